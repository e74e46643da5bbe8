"""How long an attempt may take: the budget's stage timeouts, or else the configured ones."""

from datetime import timedelta
from typing import NamedTuple

from tailspan_core.budget import Phase
from tailspan_core.config.gateway import Timeouts
from tailspan_gateway.call import Call
from tailspan_gateway.proxy.failures import UpstreamFailure, from_timeout
from tailspan_gateway.refusal import StageTimeout
from tailspan_gateway.tracing.spans import Span


class Limit(NamedTuple):
    seconds: float
    name: str
    is_stage: bool = False

    def failure(self, upstream: str) -> UpstreamFailure:
        if self.is_stage:
            return from_timeout(StageTimeout(self.name, self.seconds))
        message = f"The upstream {upstream!r} ran past the {self.name} timeout of {self.seconds * 1000:g} ms."
        return UpstreamFailure(504, f"{self.name}_timeout", message)


class Limits(NamedTuple):
    opening: Limit  # until first output, which for a JSON reply is all of it
    whole: Limit
    generation: Limit | None
    stall: Limit


def limits_for(call: Call, span: Span, timeouts: Timeouts) -> Limits:
    whole = _of_stage(call, span, None) or _configured("reply", timeouts.reply)
    generation = _of_stage(call, span, "generation")
    # A server tells its queue and prefill times only afterwards, so only their sum can be enforced.
    first = _of_stage(call, span, "first_token") or _sum(
        _of_stage(call, span, "queue"), _of_stage(call, span, "prefill")
    )
    if call.stream:
        opening = first or _configured("first_token", timeouts.first_token)
    else:
        opening = _sum(first, generation) or whole
    return Limits(min(opening, whole), whole, generation, _configured("stall", timeouts.stall))


def _of_stage(call: Call, span: Span, phase: Phase | None) -> Limit | None:
    stage = call.stages.selecting(span.name, phase, span.attributes)
    return Limit(stage.timeout.total_seconds(), stage.name, True) if stage and stage.timeout else None


def _sum(one: Limit | None, other: Limit | None) -> Limit | None:
    return Limit(one.seconds + other.seconds, f"{one.name} + {other.name}", True) if one and other else None


def _configured(name: str, timeout: timedelta) -> Limit:
    return Limit(timeout.total_seconds(), name)
