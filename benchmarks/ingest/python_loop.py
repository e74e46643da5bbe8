"""The baseline: Python decodes each span and inserts rows. It pays for no network and checks nothing."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from benchmarks.ingest.workload import SPANS_A_REQUEST, Result, request_bodies
from tailspan_core.config.storage import StorageSettings
from tailspan_core.spans import KINDS, STATUS_CODES
from tailspan_core.store import open_store

_REQUESTS_AN_INSERT = 40
_SETTINGS = {"optimize_on_insert": 0}  # as the collector's inserts have it
_COLUMNS = (
    *("Received", "TraceKey", "TraceId", "SpanId", "ParentSpanId", "TraceState", "SpanName", "SpanKind"),
    *("ServiceName", "StartNs", "EndNs", "ResourceAttributes", "ScopeName", "ScopeVersion"),
    *("SpanAttributes", "StatusCode", "StatusMessage"),
)


def measure(folder: Path, requests: int, indexed: bool) -> Result:
    """Into the collector's own tables, or into a copy of the span table that feeds no index for reports."""
    bodies = request_bodies(requests)
    with closing(open_store(StorageSettings(data_dir=folder))) as store:
        store.command("CREATE TABLE bare_spans AS spans")
        table = "spans" if indexed else "bare_spans"
        store.insert(table, list(_rows(request_bodies(1, seed=1))), _COLUMNS, settings=_SETTINGS)
        started_s, cpu_started_s = time.perf_counter(), time.process_time()
        for start in range(0, requests, _REQUESTS_AN_INSERT):
            store.insert(
                table, list(_rows(bodies[start : start + _REQUESTS_AN_INSERT])), _COLUMNS, settings=_SETTINGS
            )
        wall_s = time.perf_counter() - started_s
        return Result(requests * SPANS_A_REQUEST, wall_s, time.process_time() - cpu_started_s)


def _rows(bodies: Iterable[bytes]) -> Iterator[tuple[object, ...]]:
    received_s = int(time.time())
    for body in bodies:
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            resource = _text_map(batch.resource.attributes)
            service = resource["service.name"]
            for group in batch.scope_spans:
                scope, version = group.scope.name, group.scope.version
                for span in group.spans:
                    trace_id, status = span.trace_id, span.status
                    yield (
                        received_s,
                        int.from_bytes(trace_id[:8]),
                        trace_id.hex(),
                        span.span_id.hex(),
                        span.parent_span_id.hex(),
                        span.trace_state,
                        span.name,
                        KINDS[span.kind],
                        service,
                        span.start_time_unix_nano,
                        span.end_time_unix_nano,
                        resource,
                        scope,
                        version,
                        _text_map(span.attributes),
                        STATUS_CODES[status.code],
                        status.message,
                    )


def _text_map(pairs: Iterable[KeyValue]) -> dict[str, str]:
    return {
        pair.key: str(getattr(value := pair.value, value.WhichOneof("value") or "string_value"))
        for pair in pairs
    }
