"""Server-sent events, framed as bytes so that each can be forwarded exactly as it came."""

import codecs
import re
from typing import Any, NamedTuple

import orjson

MAX_EVENT_BYTES = 16 * 2**20

_EVENT_END = re.compile(rb"(?:\r\n|\n|\r(?!\n)){2}")
_LONGEST_END = len(b"\r\n\r\n")


class EventTooLargeError(Exception):
    pass


class Event(NamedTuple):
    raw: bytes
    name: bytes
    data: bytes | None  # None for a comment, or anything else without a data line


class Parser:
    """The `raw` of the events that it returns, joined, are the bytes that it was fed."""

    __slots__ = ("_after_cr", "_max_bytes", "_pending")

    def __init__(self, max_bytes: int = MAX_EVENT_BYTES) -> None:
        self._max_bytes = max_bytes
        self._pending = bytearray()
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[Event]:
        if not self.is_between_events() or b"\r" in chunk or len(chunk) > self._max_bytes:
            return self._feed_any(chunk)
        if chunk.startswith(b"data: ") and chunk.find(b"\n") == len(chunk) - 2 and chunk.endswith(b"\n"):
            return [Event(chunk, b"", chunk[6:-2])]  # most reads are one such event
        *blocks, rest = chunk.split(b"\n\n")
        self._pending += rest
        return [_event(block + b"\n\n") for block in blocks]

    def is_between_events(self) -> bool:
        return not (self._pending or self._after_cr)

    def close(self) -> Event | None:
        """A last event that lacks its empty line, with that line added."""
        if not self._pending.strip():
            return None
        return _event(bytes(self._pending.rstrip(b"\r\n")) + b"\n\n")

    def _feed_any(self, chunk: bytes) -> list[Event]:
        events, pending = [], self._pending
        if self._after_cr and chunk:
            self._after_cr = False
            if chunk.startswith(b"\n"):
                # It completes the CRLF that ended the last event, and a client may be waiting for it.
                events.append(Event(b"\n", b"", None))
                chunk = chunk[1:]
        scanned = max(0, len(pending) - _LONGEST_END + 1)
        pending += chunk
        start = 0
        for end in [found.end() for found in _EVENT_END.finditer(pending, scanned)]:
            self._check_size(end - start)
            events.append(_event(bytes(pending[start:end])))
            start = end
        if start:
            self._after_cr = start == len(pending) and pending.endswith(b"\r")
            del pending[:start]
        self._check_size(len(pending))
        return events

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise EventTooLargeError


def _event(raw: bytes) -> Event:
    name, data = b"", []
    # Unlike str.splitlines, this cuts only at CR and LF.
    for line in raw.removeprefix(codecs.BOM_UTF8).splitlines():
        field, _, value = line.partition(b":")
        if field == b"data":
            data.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.removeprefix(b" ")
    return Event(raw, name, b"\n".join(data) if data else None)


def encode(payload: Any, name: str = "") -> bytes:
    data = b"data: " + orjson.dumps(payload) + b"\n\n"
    return b"event: " + name.encode() + b"\n" + data if name else data
