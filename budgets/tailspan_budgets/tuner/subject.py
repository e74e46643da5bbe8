"""One interaction as the tuner sees it now: its goal, its policy and the evidence."""

from functools import cached_property

from tailspan_budgets.analysis.tuning.evidence import Evidence, Goal, newest
from tailspan_budgets.analysis.tuning.proposal import cutoff_curve, recommend, threshold_curve
from tailspan_budgets.analysis.tuning.risk import fit_rule
from tailspan_budgets.tuner.journal import Item
from tailspan_budgets.tuner.policies import Revision, State
from tailspan_core.config.cache import TunerMode
from tailspan_core.records.cache import CachePolicy, CacheRevision, CacheTuning, MatchPolicy, Recommendation
from tailspan_core.spans import NS_PER_S

_REPORTED_KEYS = 1000


class Subject:
    def __init__(self, name: str, goal: Goal, history: list[Revision], items: list[Item]) -> None:
        self.name = name
        self.goal = goal
        self.history = history
        self.revision = history[0].number if history else 0
        self.state = history[0].state if history else State()
        self.mode: TunerMode = self.state.tuner or goal.rules.tuner_mode
        self.encoder = next((item.encoder for item in reversed(items) if item.encoder), self.state.encoder)
        self._all_items = items

    @cached_property
    def items(self) -> list[Item]:
        """Those that still say something about the traffic."""
        start_ns = self.state.evidence_from_ns
        items = [item for item in self._all_items if item.at_ns >= start_ns and item.encoder == self.encoder]
        return items[len(items) - len(newest([item.check for item in items], self.goal.pace.window)) :]

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence([item.check for item in self.items], self.goal)

    @cached_property
    def policies(self) -> list[MatchPolicy]:
        """Newest first, as a gateway would take them."""
        return [self._in_effect(each.state) for each in self.history] or [self.goal.baseline]

    def requests_since(self, start_ns: int) -> int:
        return sum(item.check.requests for item in self.items if item.at_ns > start_ns)

    def recommendation(self) -> Recommendation | None:
        return None if self.mode == "off" else recommend(self.evidence, self.policies[0])

    def for_gateways(self) -> CachePolicy:
        reported = [(key, item.at_ns / NS_PER_S) for item in self._all_items for key in item.keys]
        return CachePolicy(
            revision=self.revision,
            tuner=self.state.tuner,
            match=self.state.policy,
            encoder=self.state.encoder,
            reported=dict(reported[-_REPORTED_KEYS:]),
        )

    def status(self) -> CacheTuning:
        evidence, rules, policy = self.evidence, self.goal.rules, self.policies[0]
        rule = (policy.rule or fit_rule(evidence)) if rules.mode == "learned" and evidence.requests else None
        return CacheTuning(
            interaction=self.name,
            mode=rules.mode,
            tuner=self.mode,
            max_wrong=rules.max_wrong,
            floor=rules.lowest_threshold,
            revision=self.revision,
            policy=policy,
            summary=self._summary(),
            current=evidence.outcome(policy) if evidence.requests else None,
            reported=int(evidence.reported.sum()),
            curve=threshold_curve(evidence) if evidence.requests else [],
            learned_curve=cutoff_curve(evidence, rule) if rule else [],
            recommendation=self.recommendation(),
            history=[CacheRevision(**dict(each)) for each in self.history],
        )

    def _in_effect(self, state: State) -> MatchPolicy:
        return MatchPolicy.in_effect(state.policy if state.encoder == self.encoder else None, self.goal.rules)

    def _summary(self) -> str:
        policy, requests, warm_up = (
            self.policies[0].describe(),
            self.evidence.requests,
            self.goal.pace.warm_up,
        )
        if self.mode == "off":
            return f"The tuner is off, so wrong answers are not measured. The policy is {policy}."
        if requests < warm_up:
            return f"Gathering evidence: {requests:,} of {warm_up:,} requests. The policy is {policy}."
        outcome = self.evidence.outcome(self.policies[0])
        return (
            f"{outcome.hit_rate:.0%} of the last {requests:,} requests are hits and {outcome.wrong_rate:.1%} "
            f"are wrong, against a budget of {100 * self.goal.rules.max_wrong:g}%. The policy is {policy}."
        )
