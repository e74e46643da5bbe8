"""Keeps the garbage collector's pauses, which stall every stream, short and rare."""

import contextlib
import gc
from collections.abc import Iterator

# A request that succeeds leaves no cycles, so nearly every collection finds nothing.
_THRESHOLDS = (5000, 20, 20)


@contextlib.contextmanager
def brief_pauses() -> Iterator[None]:
    """Enter it after start-up: what exists by then is never examined again."""
    before = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*before)
        gc.unfreeze()
