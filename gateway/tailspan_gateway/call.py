"""One request's state, which each step of the pipeline reads and adds to."""

import asyncio
from dataclasses import dataclass, field
from types import TracebackType
from typing import Literal

from tailspan_core import names
from tailspan_gateway.protocols.protocol import Conversation, Json, Protocol
from tailspan_gateway.refusal import StageTimeout
from tailspan_gateway.stages import Stages
from tailspan_gateway.tracing.spans import INTERNAL, Span, Trace

CacheResult = Literal["hit", "miss", "bypass"]


@dataclass(frozen=True, slots=True)
class Identity:
    tenant: str = "default"
    role: str = ""
    user: str = ""
    locale: str = ""
    priority: Literal["realtime", "batch"] = "realtime"


ANONYMOUS = Identity()


@dataclass(slots=True, repr=False, eq=False)
class Call:
    protocol: Protocol
    headers: dict[str, str]  # names in lower case
    peer_ip: str
    trace: Trace
    interaction: str | None
    stages: Stages
    identity: Identity = ANONYMOUS

    raw_body: bytes = b""  # as the client sent it
    body: Json = field(default_factory=dict)
    rewritten: bool = False
    model: str = ""  # the name that the client asked for
    stream: bool = False

    models: tuple[str, ...] = ()  # tried in turn until one gives output; the router may replace them
    cache_result: CacheResult = "bypass"
    keep_reply: bool = False  # asks the proxy to put the whole `Reply` together
    degraded: str | None = None
    caveat: str | None = None
    query: bytes = b""
    reply_headers: dict[str, str] = field(default_factory=dict)

    @property
    def span(self) -> Span:
        """The request's own span."""
        return self.trace.root

    @property
    def shown_caveat(self) -> str | None:
        """What goes in front of the answer's text. Text that is meant for a parser gets nothing."""
        if (
            self.caveat
            and isinstance(self.protocol, Conversation)
            and not self.protocol.wants_json(self.body)
        ):
            return self.caveat.rstrip() + "\n\n"
        return None

    def rewrite(self, body: Json) -> None:
        """Sends `body` upstream in place of the client's bytes."""
        self.body = body
        self.rewritten = True

    def degrade(self, stage: str, caveat: str) -> None:
        """The answer goes ahead without `stage`: it opens with `caveat`, and is not kept."""
        self.degraded = self.span.attributes[names.DEGRADED] = stage
        self.reply_headers[names.DEGRADED_HEADER] = stage
        self.caveat = caveat

    def timeout_s(self, span_name: str) -> float | None:
        """The `timeout` of the budget's stage that selects this span."""
        stage = self.stages.selecting(span_name)
        return stage.timeout.total_seconds() if stage and stage.timeout else None

    def step(self, name: str, default_timeout_s: float | None = None, kind: int = INTERNAL) -> "Step":
        """`async with call.step("cache") as span:` opens a span and enforces its stage's timeout."""
        return Step(self.trace.start(name, kind), self.stages, default_timeout_s)


class Step:
    """Ends its span, and raises `StageTimeout` once the time is up. Plain `with` sets no timer."""

    __slots__ = ("_overrun", "_span", "_timer")

    def __init__(self, span: Span, stages: Stages, default_timeout_s: float | None = None) -> None:
        self._span = span
        self._timer: asyncio.Timeout | None = None
        self._overrun = None if default_timeout_s is None else (span.name, default_timeout_s)
        stage = stages.selecting(span.name, None, span.attributes)
        if stage and stage.timeout:
            self._overrun = (stage.name, stage.timeout.total_seconds())

    def __enter__(self) -> Span:
        return self._span

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._span.end(error)

    async def __aenter__(self) -> Span:
        if self._overrun:
            self._timer = await asyncio.timeout(self._overrun[1]).__aenter__()
        return self._span

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._timer and self._overrun:
            try:
                await self._timer.__aexit__(kind, error, traceback)
            except TimeoutError:
                timeout = StageTimeout(*self._overrun)
                self._span.end(timeout)
                raise timeout from None
        self._span.end(error)
