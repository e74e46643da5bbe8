"""How long an attempt may take: the budget's stage timeouts, or else the configured ones."""

from datetime import timedelta
from typing import NamedTuple

from tailspan_core.budget import Phase
from tailspan_core.config.gateway import Timeouts
from tailspan_gateway.call import Call
from tailspan_gateway.proxy.failures import UpstreamFailure
from tailspan_gateway.refusal import StageTimeout
from tailspan_gateway.tracing.spans import Span


class Limit(NamedTuple):
    seconds: float
    name: str
    is_stage: bool = False

    def failure(self, upstream: str) -> UpstreamFailure:
        if self.is_stage:
            timeout = StageTimeout(self.name, self.seconds)
            return UpstreamFailure(timeout.status, timeout.code, timeout.message, headers=timeout.headers)
        message = f"The upstream {upstream!r} ran past the {self.name} timeout of {self.seconds * 1000:g} ms."
        return UpstreamFailure(504, f"{self.name}_timeout", message)


class Limits(NamedTuple):
    opening: Limit  # until first output, which for a JSON reply is all of it
    whole: Limit
    generation: Limit | None
    stall: Limit


def limits_for(call: Call, span: Span, timeouts: Timeouts) -> Limits:
    def of_stage(phase: Phase | None) -> Limit | None:
        stage = call.stages.selecting(span.name, phase, span.attributes)
        return Limit(stage.timeout.total_seconds(), stage.name, True) if stage and stage.timeout else None

    whole = of_stage(None) or _configured("reply", timeouts.reply)
    first, generation = of_stage("first_token"), of_stage("generation")
    if call.stream:
        opening = min(whole, first or _configured("first_token", timeouts.first_token))
    elif first and generation:
        opening = min(
            whole, Limit(first.seconds + generation.seconds, f"{first.name} + {generation.name}", True)
        )
    else:
        opening = whole
    return Limits(opening, whole, generation, _configured("stall", timeouts.stall))


def _configured(name: str, timeout: timedelta) -> Limit:
    return Limit(timeout.total_seconds(), name)
