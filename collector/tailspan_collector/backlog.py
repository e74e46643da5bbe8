"""The bound on bytes that have been received and are not yet on disk."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from tailspan_core.errors import UnavailableError


class Backlog:
    """Used from the event loop only."""

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self.waiting_bytes = 0

    @contextmanager
    def share(self) -> Iterator["Share"]:
        share = Share(self)
        try:
            yield share
        except Exception as error:
            release_frames(error)
            raise
        finally:
            self.waiting_bytes -= share.size_bytes


class Share:
    """The part of the backlog that one request holds."""

    def __init__(self, backlog: Backlog) -> None:
        self._backlog = backlog
        self.size_bytes = 0

    def grow_to(self, size_bytes: int) -> None:
        """A request that waits alone always fits, since no retry could do better."""
        if size_bytes <= self.size_bytes:
            return
        others_bytes = self._backlog.waiting_bytes - self.size_bytes
        if others_bytes and others_bytes + size_bytes > self._backlog.limit_bytes:
            raise UnavailableError("too many spans are waiting to be stored; send these again shortly")
        self._backlog.waiting_bytes = others_bytes + size_bytes
        self.size_bytes = size_bytes


def release_frames(error: BaseException) -> None:
    """A traceback holds the request's body in a reference cycle, until Python's next full collection."""
    cause: BaseException | None = error
    while cause is not None:
        traceback.clear_frames(cause.__traceback__)
        cause = cause.__context__
