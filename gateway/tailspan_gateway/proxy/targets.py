"""Which targets may serve a request, and in what order."""

import random

from cachetools import LRUCache

from tailspan_core.config.gateway import GatewayConfig
from tailspan_gateway.call import Call
from tailspan_gateway.protocols.protocol import string
from tailspan_gateway.proxy.upstreams import Target, Upstream
from tailspan_gateway.refusal import Refusal

Plan = list[tuple[str, list[Target]]]  # each model to try, with its targets

_REMEMBERED_RESPONSES = 20_000
_MAX_ID_CHARACTERS = 200


class Targets:
    def __init__(self, config: GatewayConfig, rng: random.Random) -> None:
        self.upstreams = {name: Upstream(name, upstream) for name, upstream in config.upstreams.items()}
        self.all: dict[tuple[str, str], Target] = {}
        self._regions = {name: tenant.regions for name, tenant in config.tenants.items()}
        self._of_model: dict[str, list[Target]] = {name: [] for name in config.models}
        self._holders: LRUCache[str, Target] = LRUCache(_REMEMBERED_RESPONSES)
        for name, model in config.models.items():
            for listed in model.targets:
                target = Target(self.upstreams[listed.upstream], listed.model or name, config.pause, rng)
                self._of_model[name].append(self.all.setdefault((listed.upstream, target.model), target))

    def plan(self, call: Call) -> Plan:
        """Paused targets come last: they are tried only when all the others have failed."""
        plan = self._allowed(call)
        if call.protocol.is_pinned(call.body):
            holder = self._holders.get(string(call.body.get("previous_response_id")) or "")
            model, targets = next(
                ((name, [holder]) for name, all_ in plan if holder and holder in all_), plan[0]
            )
            return [(model, targets[:1])]
        for _, targets in plan:
            if len(targets) > 1:
                targets.sort(key=lambda target: target.health.is_paused())
        return plan

    def remember(self, response_id: str | None, target: Target) -> None:
        """A request that continues this response must go where it is stored."""
        if response_id and len(response_id) <= _MAX_ID_CHARACTERS:
            self._holders[response_id] = target

    def _allowed(self, call: Call) -> Plan:
        regions, plan, spoken = self._regions.get(call.identity.tenant), [], False
        for model in call.models:
            targets = [
                each for each in self._of_model[model] if call.protocol.name in each.upstream.config.served
            ]
            spoken = spoken or bool(targets)
            if regions:
                targets = [each for each in targets if each.upstream.config.region in regions]
            if targets:
                plan.append((model, targets))
        if not spoken:
            served = {
                name
                for model in call.models
                for each in self._of_model[model]
                for name in each.upstream.config.served
            }
            message = (
                f"The model {call.model!r} cannot be called at /v1{call.protocol.path}. Its upstreams serve "
                f"{', '.join(sorted(served))}, and the gateway does not translate between protocols."
            )
            raise Refusal(400, "protocol_not_served", message)
        if not plan:
            message = f"The model {call.model!r} has no upstream in your region ({', '.join(regions or ())})."
            raise Refusal(403, "no_upstream_in_region", message)
        return plan
