"""Refuses a body of countless tiny fields before a parser turns each into an object many times its size."""

from typing import Final

from google.protobuf.descriptor import Descriptor
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tailspan_collector.formats.otlp_protobuf import UNDECODABLE
from tailspan_core.errors import InputError, TooLargeError

MAX_FIELDS: Final = 4_000_000

_TOO_MANY: Final = f"the request holds more than {MAX_FIELDS:,} fields; send smaller batches"
_SMALLEST_FIELD_BYTES: Final = 2
_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES: Final = {1: 8, 5: 4}
_MAX_DEPTH: Final = 100

_Schema = dict[int, "_Schema"]  # the fields that are messages, by number


def check_json(body: bytes) -> None:
    if len(body) > MAX_FIELDS and sum(map(body.count, (b",", b"{", b"["))) > MAX_FIELDS:
        raise TooLargeError(_TOO_MANY)


def check_protobuf(body: bytes) -> None:
    """Only a body large enough to hold too many fields is walked."""
    if len(body) <= MAX_FIELDS * _SMALLEST_FIELD_BYTES:
        return
    try:
        _walk(body, _schema(ExportTraceServiceRequest.DESCRIPTOR, {}))
    except (IndexError, KeyError) as error:
        raise InputError(UNDECODABLE) from error


def _schema(message: Descriptor, known: dict[str, _Schema]) -> _Schema:
    if message.full_name not in known:
        known[message.full_name] = schema = {}
        for field in message.fields:
            if field.message_type:
                schema[field.number] = _schema(field.message_type, known)
    return known[message.full_name]


def _walk(body: bytes, schema: _Schema) -> None:
    position, end = 0, len(body)
    enclosing: list[tuple[_Schema, int]] = []
    for _ in range(MAX_FIELDS):
        while position >= end:
            if not enclosing:
                return
            schema, end = enclosing.pop()
        tag, position = _varint(body, position)
        if tag & 7 == _DELIMITED:
            size, position = _varint(body, position)
            if tag >> 3 in schema and len(enclosing) < _MAX_DEPTH:
                enclosing.append((schema, end))
                schema, end = schema[tag >> 3], position + size
            else:
                position += size
        elif tag & 7 == _VARINT:
            position = _varint(body, position)[1]
        else:
            position += _FIXED_BYTES[tag & 7]
    raise TooLargeError(_TOO_MANY)


def _varint(body: bytes, position: int) -> tuple[int, int]:
    if (value := body[position]) < 0x80:
        return value, position + 1
    value = 0
    for index in range(10):
        byte = body[position + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise InputError(UNDECODABLE)
