"""Reads a trace file of any known format. The content decides the format, never the file's name."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

from tailspan_collector.formats import jaeger, json_text, otlp_json, zipkin
from tailspan_collector.formats.otlp_protobuf import from_otlp
from tailspan_collector.formats.values import SPAN_ID_DIGITS, TRACE_ID_DIGITS
from tailspan_core.errors import InputError, TooLargeError
from tailspan_core.spans import Span

MAX_FILE_BYTES: Final = 512 * 2**20

_UNKNOWN: Final = (
    "not a trace file of a known format. Tailspan reads OTLP (JSON, JSON lines, protobuf), "
    "Jaeger JSON, Zipkin v2 JSON and Tempo exports, plain or gzipped"
)
# The tags and lengths that open a request: its first batch, that batch's resource, and an attribute.
_PROTOBUF_OPENING: Final = re.compile(
    rb"(?:....)?\n[\x80-\xff]+[\x01-\x7f]\n[\x80-\xff]*[\x00-\x7f]\n", re.DOTALL
)
_ENVELOPES: Final = ("data", "result", "trace", "traces")


def read_spans(paths: Iterable[Path | str], *, max_bytes: int = MAX_FILE_BYTES) -> list[Span]:
    """Every span of every file, repeats included. A file with no span is an `InputError`."""
    spans = []
    for path in paths:
        try:
            spans += parse_spans(_read_bytes(Path(path), max_bytes))
        except InputError as error:
            raise type(error)(f"{path}: {error}") from error
    return spans


def parse_spans(data: bytes) -> list[Span]:
    """The spans in a file's content, once it is unpacked."""
    spans = _from_protobuf(data) or _from_json(data)
    if not spans:
        raise InputError("the file holds no spans; check the query or time range that it was exported with")
    for number, span in enumerate(spans, start=1):
        if not span.trace_id or not span.span_id:
            missing = "span" if span.trace_id else "trace"
            raise InputError(f"span {number} ({span.name[:60]!r}) has no {missing} id; every span needs one")
        span.trace_id = span.trace_id.zfill(TRACE_ID_DIGITS)
        span.span_id = span.span_id.zfill(SPAN_ID_DIGITS)
    return spans


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            content = io.BytesIO()
            while content.tell() <= max_bytes and (chunk := stream.read(2**20)):
                content.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError("the gzip data is damaged or cut short; copy or export the file again") from error
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from error
    if content.tell() > max_bytes:
        raise TooLargeError(f"it is over {max_bytes / 2**20:g} MiB unpacked; split it into several files")
    return content.getvalue()


def _from_protobuf(data: bytes) -> list[Span]:
    """Empty if it is not protobuf. The first byte cannot tell: protobuf's is also JSON's line feed."""
    try:
        return from_otlp(_without_length_prefixes(data))
    except TooLargeError:
        raise
    except InputError:
        return []


def _without_length_prefixes(data: bytes) -> bytes:
    """The OpenTelemetry Collector's file exporter puts four bytes of length before each request."""
    requests, position = [], 0
    while data[position + 4 : position + 5] == b"\n":
        start = position + 4
        position = start + int.from_bytes(data[position:start], "big")
        requests.append(data[start:position])
    return b"".join(requests) if position == len(data) else data


def _from_json(data: bytes) -> list[Span]:
    if _PROTOBUF_OPENING.match(data):
        raise InputError("it looks like OTLP protobuf that is damaged or cut short; export it again")
    opening = data[:4096].decode(json.detect_encoding(data), errors="replace").lstrip()
    if opening and opening[0] not in "[{":
        raise InputError(f"{_UNKNOWN}. This is not protobuf, and JSON would start with {{ or [")
    spans: list[Span] = []
    zipkin_records = []
    for line, document in json_text.documents(json_text.decode(data)):
        try:
            for record in _records(document):
                if record.keys() & otlp_json.ROOT_KEYS:
                    spans += otlp_json.read(record)
                elif "spans" in record:
                    spans += jaeger.read(record)
                else:
                    zipkin_records.append(record)
        except InputError as error:
            raise type(error)(f"line {line}: {error}") from error
    return spans + zipkin.read(zipkin_records)


def _records(document: object) -> Iterator[dict[str, Any]]:
    """The OTLP requests, Jaeger traces and Zipkin spans in a document, out of their lists and envelopes."""
    pending = [document]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += reversed(node)
        elif not isinstance(node, dict):
            raise InputError(_UNKNOWN)
        elif (
            node.keys() & otlp_json.ROOT_KEYS
            or ("spans" in node and ("traceID" in node or "processes" in node))
            or ("traceId" in node and "id" in node)
        ):
            yield node
        elif envelope := next((key for key in _ENVELOPES if key in node), None):
            pending.append(node[envelope] or [])
        elif node and not node.keys() & otlp_json.OTHER_SIGNALS:
            raise InputError(_UNKNOWN)
