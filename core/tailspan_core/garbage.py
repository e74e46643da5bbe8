"""Keeps the garbage collector's pauses, which stall every stream and every sender, short and rare."""

import contextlib
import gc
from collections.abc import Iterator

# The young generations are small enough to scan in a millisecond or two, and the full scan is rare.
_THRESHOLDS = (2000, 2, 100)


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


def release(error: BaseException) -> None:
    """For an error that something keeps. Its frames would hold it, and the request's body, in a cycle."""
    error.__traceback__ = None
