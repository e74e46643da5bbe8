"""What a span's attributes say about a request: its first token, its outcome and its weight.

Reports over files call these functions, and reports over the store build their SQL from the same tables.
"""

import re
from datetime import UTC, datetime
from typing import Final, Literal

from tailspan_core import names
from tailspan_core.budget import Interaction, Selector
from tailspan_core.spans import NS_PER_MS, NS_PER_S, Span
from tailspan_core.windows import to_ns

Outcome = Literal["ok", "refused", "failed"]

# Time from the span's start, and its unit in nanoseconds. The first one above zero counts.
FIRST_TOKEN_DELAYS: Final = {
    names.FIRST_OUTPUT_S: NS_PER_S,
    names.FIRST_CHUNK_S: NS_PER_S,  # OpenTelemetry, LiteLLM
    "gen_ai.latency.time_to_first_token": NS_PER_S,  # vLLM, SGLang
    "gen_ai.server.time_to_first_token": NS_PER_S,  # OpenLIT
    "ai.response.msToFirstChunk": NS_PER_MS,  # Vercel AI SDK
    "ai.stream.msToFirstChunk": NS_PER_MS,
    "gen_ai.client.operation.time_to_first_chunk": NS_PER_S,
}
FIRST_TOKEN_INSTANT: Final = "langfuse.observation.completion_start_time"
FIRST_TOKEN_EVENTS: Final = frozenset(
    {
        "First Token Stream Event",  # OpenInference
        "gen_ai.content.completion.chunk",  # OpenLLMetry
        "llm.content.completion.chunk",
    }
)
_FIRST_TOKEN_KEYS: Final = frozenset({*FIRST_TOKEN_DELAYS, FIRST_TOKEN_INSTANT})

GENERATING_OPERATIONS: Final = ("chat", "text_completion", "generate_content")
MODEL_KEYS: Final = (names.REQUEST_MODEL, "llm.model_name")
_MODEL_SPAN_PREFIXES: Final = tuple(f"{operation} " for operation in GENERATING_OPERATIONS)

# A model call that starts later than this after its request span ended is not that request's answer.
ANSWER_GRACE_NS: Final = NS_PER_S
# One that streams has a reader, so it may come after a long retrieval or an agent's tools.
STREAMED_ANSWER_GRACE_NS: Final = 60 * NS_PER_S
UNANSWERED_ATTEMPTS: Final = ("lost", "failed")

# Where kinds are not set, a span of another service that fills this much of its parent is serving it.
SERVING_SHARE: Final = 0.8

HTTP_STATUS_KEYS: Final = (names.HTTP_STATUS, "http.status_code")
GAVE_UP_STATUSES: Final = (408, 499)

# A start of zero beside an end later than this was never set.
UNSET_START_END_NS: Final = 10**15
_LONGEST_DELAY_NS: Final = 10**18
_THRESHOLD: Final = re.compile(r"(?:^|,)\s*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})(?:[;,\s]|$)")


def has_valid_times(span: Span) -> bool:
    unset = span.end_ns == 0 or (span.start_ns == 0 and span.end_ns > UNSET_START_END_NS)
    return span.start_ns <= span.end_ns and not unset


def delay_ns(span: Span, key: str, unit_ns: int = NS_PER_S) -> int | None:
    """The attribute as a length of time, or None where it is absent, zero or not one."""
    try:
        delay = float(span.attributes.get(key, 0)) * unit_ns
    except ValueError:
        return None
    return round(delay) if 0 < delay < _LONGEST_DELAY_NS else None


def first_token_ns(span: Span) -> int | None:
    """When the span says that its first token came, held within the span."""
    instant = None
    if not _FIRST_TOKEN_KEYS.isdisjoint(span.attributes):
        instant = _from_attributes(span)
    if instant is None and span.events:
        times = (event.time_ns for event in span.events if event.name in FIRST_TOKEN_EVENTS)
        instant = min(times, default=None)
    return None if instant is None else max(span.start_ns, min(instant, span.end_ns))


def _from_attributes(span: Span) -> int | None:
    for key, unit_ns in FIRST_TOKEN_DELAYS.items():
        if key in span.attributes and (delay := delay_ns(span, key, unit_ns)):
            return span.start_ns + delay
    try:
        instant = datetime.fromisoformat(span.attributes.get(FIRST_TOKEN_INSTANT, "").strip('\\" '))
    except ValueError:
        return None
    return to_ns(instant if instant.tzinfo else instant.replace(tzinfo=UTC))


def is_model_call(span: Span) -> bool:
    """Whether the span is a call that generates text, even if it reports no first token."""
    operation = span.attributes.get(names.OPERATION)
    if operation is not None:
        return operation in GENERATING_OPERATIONS
    if span.name.startswith(_MODEL_SPAN_PREFIXES):
        return True
    return not span.attributes.keys().isdisjoint(MODEL_KEYS) and "embed" not in span.name.lower()


def outcome(request: Span, called_model: bool) -> Outcome:
    """A request that its client abandoned counts as failed."""
    stated = request.attributes.get(names.OUTCOME)
    if stated is not None:
        return "ok" if stated == "ok" else "refused" if stated == "refused" else "failed"
    text = next((request.attributes[key] for key in HTTP_STATUS_KEYS if key in request.attributes), "")
    status = int(text) if len(text) == 3 and text.isdecimal() else 0
    if 400 <= status < 500 and status not in GAVE_UP_STATUSES and not called_model:
        return "refused"
    failed = status >= 400 or request.status == "Error" or names.ERROR_TYPE in request.attributes
    return "failed" if failed else "ok"


def sampling_weight(span: Span) -> float:
    """How many requests this one stands for, by the sampling threshold in its tracestate."""
    found = span.trace_state and _THRESHOLD.search(span.trace_state.lower())
    return 2**56 / (2**56 - int(found[1].ljust(14, "0"), 16)) if found else 1.0


def answer_selector(interaction: Interaction) -> Selector | None:
    """The model calls whose first token the user sees: `first_token_of`, or else what the stages imply."""
    generating = (stage for stage in interaction.stages if stage.phase == "generation")
    return interaction.first_token_of or next(generating, None)
