"""The concurrency limit as a request meets it: its priority, its deadline, and its wait as a span."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from prometheus_client import CollectorRegistry, Gauge

from tailspan_core import names
from tailspan_core.config.edge import Admission, Priority, overridden
from tailspan_core.config.gateway import GatewayConfig
from tailspan_gateway.call import Call
from tailspan_gateway.edge.slots import Reason, ShedError, Slot, Slots
from tailspan_gateway.refusal import Refusal

_PRIORITY_HEADER = names.PRIORITY_HEADER.lower()
_PRIORITIES: tuple[Priority, ...] = ("realtime", "batch")
_MESSAGES: dict[Reason, str] = {
    "queue_full": "The gateway's queue is full.",
    "deadline": "The gateway is too busy to start this request within its deadline.",
    "timeout": "The request's deadline passed while it waited for the gateway.",
}


class Admitter:
    def __init__(self, general: Admission, config: GatewayConfig, registry: CollectorRegistry) -> None:
        self._slots = Slots(general.max_concurrent, general.max_queue, general.batch_share)
        self._general = general
        self._rules = {name: overridden(general, own.admission) for name, own in config.interactions.items()}
        for name, text, read in (
            ("admitted", "Requests that hold a slot.", self._slots.held),
            ("queued", "Requests that wait for a slot.", self._slots.waiting),
        ):
            gauge = Gauge(f"tailspan_gateway_{name}", text, ["priority"], registry=registry)
            for priority in _PRIORITIES:
                gauge.labels(priority).set_function(partial(read, priority))

    @asynccontextmanager
    async def admit(self, call: Call) -> AsyncIterator[None]:
        slot = await self._wait(call)
        try:
            yield
        finally:
            self._slots.release(slot)

    async def _wait(self, call: Call) -> Slot:
        rules = self._rules.get(call.interaction or "", self._general)
        # A caller may lower its priority, never raise it.
        asked = call.headers.get(_PRIORITY_HEADER, "").lower()
        priority: Priority = (
            "batch" if "batch" in (call.identity.priority, rules.priority, asked) else "realtime"
        )
        call.span.attributes[names.PRIORITY] = priority
        with call.step(names.QUEUE_SPAN):
            try:
                return await self._slots.acquire(priority, _patience_s(call, rules))
            except ShedError as shed:
                code = f"shed_{shed.reason}"
                raise Refusal(503, code, _MESSAGES[shed.reason], retry_after_s=max(shed.wait_s, 1)) from None


def _patience_s(call: Call, rules: Admission) -> float:
    limits_s = [rules.max_wait.total_seconds(), call.timeout_s(names.QUEUE_SPAN)]
    if rules.shed_over_budget and (budget := call.stages.interaction):
        targets = filter(None, (budget.ttft, budget.total))
        limits_s += [target.total_seconds() - call.span.elapsed_s for target in targets]
    return min(limit_s for limit_s in limits_s if limit_s is not None)
