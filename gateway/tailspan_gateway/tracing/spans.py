"""The span recorder. A span here is a few fields and two clock readings, so a request can afford many."""

import asyncio
import random
import re
import time
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import Final, Self

from opentelemetry import trace as otel
from opentelemetry.sdk.trace import sampling

from tailspan_core import names
from tailspan_core.spans import KINDS, NS_PER_S
from tailspan_gateway.refusal import Refusal

Value = str | bool | int | float | tuple[str, ...] | tuple[float, ...]

INTERNAL: Final = KINDS.index("Internal")
SERVER: Final = KINDS.index("Server")
CLIENT: Final = KINDS.index("Client")

_TRACEPARENT = re.compile(
    r"(?:00|(?!00|ff)([0-9a-f]{2}))-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(?(1)(?:-.*)?)"
)
_TRACESTATE = re.compile(r"[ -~]{1,512}")


class Span:
    """Times are monotonic. As a context manager it ends itself, and fails if an exception passes."""

    __slots__ = ("attributes", "end_ns", "failed", "kind", "name", "parent_id", "span_id", "start_ns")

    def __init__(self, name: str, kind: int, parent_id: bytes) -> None:
        self.name = name
        self.kind = kind
        self.span_id = random.getrandbits(64).to_bytes(8)
        self.parent_id = parent_id
        self.attributes: dict[str, Value] = {}
        self.failed = False
        self.end_ns = 0
        self.start_ns = time.monotonic_ns()

    @property
    def elapsed_s(self) -> float:
        """Its duration, or its age while it is open."""
        return ((self.end_ns or time.monotonic_ns()) - self.start_ns) / NS_PER_S

    def fail(self, error_type: str) -> None:
        self.failed = True
        self.attributes[names.ERROR_TYPE] = error_type

    def end(self, error: BaseException | None = None) -> None:
        if self.end_ns:
            return
        self.end_ns = time.monotonic_ns()
        if error is not None and not isinstance(error, asyncio.CancelledError):
            # Only the kind of error is kept: its text may quote a prompt or a key.
            self.fail(error.code if isinstance(error, Refusal) else type(error).__name__)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.end(error)


class Trace:
    """One request's spans. `finish` hands them to the exporter."""

    __slots__ = ("_sink", "epoch_ns", "root", "sampled", "spans", "state", "trace_id")

    def __init__(
        self, root: Span, trace_id: bytes, state: str, sampled: bool, sink: Callable[["Trace"], None]
    ) -> None:
        self.root = root
        self.trace_id = trace_id
        self.state = state
        self.sampled = sampled
        self.spans = [root]
        self.epoch_ns = time.time_ns() - time.monotonic_ns()
        self._sink = sink

    def start(self, name: str, kind: int = INTERNAL) -> Span:
        span = Span(name, kind, self.root.span_id)
        self.spans.append(span)
        return span

    def headers_for(self, span: Span) -> dict[str, str]:
        """What makes another service's spans children of `span`."""
        headers = {"traceparent": f"00-{self.trace_id.hex()}-{span.span_id.hex()}-0{self.sampled:d}"}
        if self.state:
            headers["tracestate"] = self.state
        return headers

    def finish(self) -> None:
        self.root.end()
        for span in self.spans:
            span.end_ns = span.end_ns or max(self.root.end_ns, span.start_ns)
        if self.sampled:
            self._sink(self)


class Tracer:
    def __init__(
        self, sink: Callable[[Trace], None], sampler: sampling.Sampler = sampling.DEFAULT_ON
    ) -> None:
        self._sink = sink
        self._sampler = sampler

    def start_trace(self, name: str, kind: int = INTERNAL, headers: Mapping[str, str] | None = None) -> Trace:
        """Continues the `traceparent` among `headers`, if there is a valid one."""
        found = _TRACEPARENT.fullmatch(headers.get("traceparent", "")) if headers else None
        if headers and found and int(found[2], 16) and int(found[3], 16):
            trace_id, parent_id = bytes.fromhex(found[2]), bytes.fromhex(found[3])
            state, wanted = headers.get("tracestate", ""), bool(int(found[4], 16) & 1)
            state = state if _TRACESTATE.fullmatch(state) else ""
        else:
            trace_id, parent_id, state, wanted = random.randbytes(16), b"", "", True
        if self._sampler is not sampling.DEFAULT_ON:
            wanted = self._ask_sampler(name, trace_id, parent_id, wanted)
        return Trace(Span(name, kind, parent_id), trace_id, state, wanted, self._sink)

    def _ask_sampler(self, name: str, trace_id: bytes, parent_id: bytes, parent_sampled: bool) -> bool:
        number = int.from_bytes(trace_id)
        parent = otel.SpanContext(number, int.from_bytes(parent_id), True, otel.TraceFlags(parent_sampled))
        context = otel.set_span_in_context(otel.NonRecordingSpan(parent))
        return (
            self._sampler.should_sample(context, number, name).decision is sampling.Decision.RECORD_AND_SAMPLE
        )
