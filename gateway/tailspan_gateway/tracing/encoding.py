"""Writes spans as OTLP protobuf. Building the library's message objects would cost more than the proxying."""

import functools
import struct
from collections.abc import Iterable, Mapping

from tailspan_gateway.tracing.spans import Trace, Value

SCOPE_NAME = "tailspan"

# The length of each id and the tag of each field, from opentelemetry/proto/trace/v1/trace.proto.
_TRACE_ID, _SPAN_ID, _PARENT_ID = b"\x0a\x10", b"\x12\x08", b"\x22\x08"
_KIND_TIMES_FLAGS = struct.Struct("<BBBQBQ2sI")
_STATUS_UNSET, _STATUS_ERROR = b"\x7a\x00", b"\x7a\x02\x18\x02"
_PARENT_IS_LOCAL, _PARENT_IS_REMOTE = 0x100, 0x300
_DOUBLE = struct.Struct("<Bd")
_MAX_LENGTH = 1000  # of a text value


def encode_trace(trace: Trace) -> bytes:
    """The trace as `ScopeSpans.spans` fields, ready to be joined with others by `encode_request`."""
    head = _TRACE_ID + trace.trace_id + (_field(3, trace.state.encode()) if trace.state else b"") + _SPAN_ID
    epoch_ns, encoded = trace.epoch_ns, []
    for span in trace.spans:
        flags = _PARENT_IS_REMOTE if span is trace.root and span.parent_id else _PARENT_IS_LOCAL
        start_ns, end_ns = epoch_ns + span.start_ns, epoch_ns + span.end_ns
        parts = [
            head,
            span.span_id,
            _PARENT_ID + span.parent_id if span.parent_id else b"",
            _name(span.name),
            _KIND_TIMES_FLAGS.pack(0x30, span.kind, 0x39, start_ns, 0x41, end_ns, b"\x85\x01", flags),
            _STATUS_ERROR if span.failed else _STATUS_UNSET,
        ]
        for key, value in span.attributes.items():
            if isinstance(value, float):
                parts.append(_before_double(key) + _DOUBLE.pack(0x21, value))
            elif isinstance(value, tuple) and value and not isinstance(value[0], str):
                parts.append(_attribute(key, value))
            else:
                parts.append(_known_attribute(key, value[:_MAX_LENGTH] if type(value) is str else value))
        encoded.append(_field(2, b"".join(parts)))
    return b"".join(encoded)


def encode_request(resource: Mapping[str, str], traces: Iterable[bytes]) -> bytes:
    """An `ExportTraceServiceRequest`."""
    attributes = b"".join(_attribute(key, value, field=1) for key, value in resource.items())
    scope = _field(1, _field(1, SCOPE_NAME.encode()))
    return _field(1, _field(1, attributes) + _field(2, b"".join([scope, *traces])))


@functools.lru_cache(maxsize=1024)
def _name(name: str) -> bytes:
    return _field(5, name.encode())


@functools.lru_cache(maxsize=256)
def _before_double(key: str) -> bytes:
    return _attribute(key, 0.0)[: -_DOUBLE.size]


def _attribute(key: str, value: Value, field: int = 9) -> bytes:
    return _field(field, _field(1, key.encode()) + _field(2, _any_value(value)))


_known_attribute = functools.lru_cache(maxsize=4096, typed=True)(_attribute)


def _any_value(value: Value) -> bytes:
    if isinstance(value, float):
        return _DOUBLE.pack(0x21, value)
    if isinstance(value, str):
        return _field(1, value[:_MAX_LENGTH].encode(errors="replace"))
    if isinstance(value, int):
        return (b"\x10" if isinstance(value, bool) else b"\x18") + _varint(value % 2**64)
    return _field(5, b"".join([_field(1, _any_value(item)) for item in value]))


def _field(number: int, payload: bytes) -> bytes:
    size = len(payload)
    if size < 0x80:
        return b"%c%c%b" % (number << 3 | 2, size, payload)
    return b"%c%b%b" % (number << 3 | 2, _varint(size), payload)


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)
