"""The tuner: its rounds, its alarms, and the edits that people make to it."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from tailspan_budgets.alerting.readings import CacheAlarm
from tailspan_budgets.analysis.tuning.evidence import Goal
from tailspan_budgets.analysis.tuning.review import review
from tailspan_budgets.analysis.tuning.rollback import find_trouble
from tailspan_budgets.tuner.journal import Journal
from tailspan_budgets.tuner.policies import Policies, State
from tailspan_budgets.tuner.reports import find_hit, report_of
from tailspan_budgets.tuner.subject import Subject
from tailspan_core import names
from tailspan_core.config import Config
from tailspan_core.config.cache import rules_by_interaction
from tailspan_core.errors import ConflictError, NotFoundError
from tailspan_core.records.cache import (
    DEFAULT_INTERACTION,
    CacheEdit,
    CachePolicy,
    CacheRevert,
    CacheTuning,
    CacheTunings,
    TunerModeEdit,
    WrongHitReceipt,
)
from tailspan_core.store import Store
from tailspan_core.store.traces import read_trace
from tailspan_core.windows import to_ns

_AUTHOR = "tuner"
_ALARM_LASTS = timedelta(minutes=15)


class Tuner:
    """Blocking and thread-safe. The store holds all that matters, so any process can answer the API."""

    def __init__(self, config: Config, store: Store, clock: Callable[[], datetime]) -> None:
        self._general = config.gateway.cache
        self._rules = rules_by_interaction(self._general, config.gateway.interactions)
        self._pace = config.gateway.cache.tuning
        self._store = store
        self._clock = clock
        self._journal = Journal(store, self._pace.window)
        self._policies = Policies(store)
        self._refreshed_at: datetime | None = None
        self._reviewed_at: datetime | None = None
        self._fitted_ns: dict[str, int] = {}

    def round(self, now: datetime) -> None:
        # A tenth less, so that a caller with the same period never just misses a round.
        if self._reviewed_at and now - self._reviewed_at < 0.9 * self._pace.every:
            return
        self._reviewed_at = now
        for subject in self._subjects(now, fresh=True):
            if subject.mode != "off" and subject.goal.rules.is_semantic and subject.items:
                with suppress(ConflictError):  # someone has just edited it: the next round sees that
                    self._review(subject, now)

    def policies(self) -> dict[str, CachePolicy]:
        policies = {subject.name: subject.for_gateways() for subject in self._subjects(self._clock())}
        return {name: policy for name, policy in policies.items() if policy.revision or policy.reported}

    def alarms(self, now: datetime) -> list[CacheAlarm]:
        alarms = []
        for subject in self._subjects(now):
            rollback = next((each for each in subject.history if each.kind == "rolled_back"), None)
            if rollback and now - rollback.at < _ALARM_LASTS:
                alarms.append(CacheAlarm(subject.name, rollback.reason, subject.evidence.requests))
            elif subject.mode != "off" and (trouble := find_trouble(subject.evidence, subject.policies[0])):
                alarms.append(CacheAlarm(subject.name, f"{trouble.reason}.", subject.evidence.requests))
        return alarms

    def tunings(self) -> CacheTunings:
        subjects = self._subjects(self._clock(), fresh=True)
        return CacheTunings(interactions=[each.status() for each in subjects if each.goal.rules.is_semantic])

    def set_mode(self, interaction: str, edit: TunerModeEdit, author: str) -> CacheTuning:
        subject = self._subject(interaction)
        reason = f"Set the tuner to {edit.tuner}."
        return self._edit(subject, edit, author, reason, kind="mode", tuner=edit.tuner, evidence=None)

    def apply(self, interaction: str, edit: CacheEdit, author: str) -> CacheTuning:
        subject = self._subject(interaction)
        better = subject.recommendation()
        if better is None:
            raise ConflictError("There is no recommendation to apply now. Reload to see the latest evidence.")
        changes = {"policy": better.policy, "evidence": better.evidence, "encoder": subject.encoder}
        return self._edit(subject, edit, author, better.reason, kind="applied", **changes)

    def revert(self, interaction: str, edit: CacheRevert, author: str) -> CacheTuning:
        """A tuner in `auto` would undo it, so it is set to `recommend`."""
        subject = self._subject(interaction)
        target = self._policies.get(interaction, edit.to).state if edit.to else State()
        tuner = "recommend" if subject.mode == "auto" else subject.state.tuner
        changes = {"policy": target.policy, "encoder": target.encoder, "evidence": None, "tuner": tuner}
        return self._edit(
            subject, edit, author, f"Went back to revision {edit.to}.", kind="reverted", **changes
        )

    def report_wrong_hit(self, trace_id: str) -> WrongHitReceipt:
        hit = find_hit(trace_id, read_trace(self._store, trace_id))
        now = self._clock()
        self._store.insert_otlp(report_of(hit, to_ns(now)))
        self._journal.refresh(now)
        return WrongHitReceipt(trace_id=trace_id, interaction=hit.attributes.get(names.CACHE_INTERACTION, ""))

    def _review(self, subject: Subject, now: datetime) -> None:
        waited = subject.requests_since(subject.state.rolled_back_ns) >= self._pace.warm_up
        due = subject.requests_since(self._fitted_ns.get(subject.name, 0)) >= self._pace.refit
        refit = subject.mode == "auto" and waited and due
        if refit:
            self._fitted_ns[subject.name] = subject.items[-1].at_ns
        if subject.mode == "recommend" and subject.policies[0] == subject.goal.baseline:
            return  # the operator's own threshold is theirs to change; `alarms` tells them
        if change := review(subject.evidence, subject.policies, refit=refit):
            changes: dict[str, object] = {
                "kind": change.kind,
                "policy": change.policy,
                "evidence": change.evidence,
            }
            if change.kind == "rolled_back":
                start_ns = subject.items[change.outdated].at_ns
                changes |= {"evidence_from_ns": start_ns, "rolled_back_ns": to_ns(now)}
            state = subject.state.model_copy(update={**changes, "encoder": subject.encoder})
            self._policies.append(
                subject.name, state, base=subject.revision, at=now, author=_AUTHOR, reason=change.reason
            )

    def _edit(
        self, subject: Subject, edit: CacheEdit, author: str, reason: str, **changes: Any
    ) -> CacheTuning:
        state, now = subject.state.model_copy(update=changes), self._clock()
        reason = edit.reason or reason
        self._policies.append(subject.name, state, base=edit.revision, at=now, author=author, reason=reason)
        return self._subject(subject.name).status()

    def _subject(self, interaction: str) -> Subject:
        for subject in self._subjects(self._clock(), fresh=True):
            if subject.name == interaction and subject.goal.rules.is_semantic:
                return subject
        raise NotFoundError(
            f"No interaction called {interaction[:100]!r} has a cache in strict or learned mode."
        )

    def _subjects(self, now: datetime, *, fresh: bool = False) -> list[Subject]:
        configured = [name for name, rules in self._rules.items() if rules.mode != "off"]
        if self._general.mode == "off" and not configured:
            return []
        if fresh or self._refreshed_at is None or now - self._refreshed_at >= self._pace.every:
            self._journal.refresh(now)
            self._refreshed_at = now
        histories = self._policies.histories()
        known = sorted({*configured, *histories, *self._journal.items}) or [DEFAULT_INTERACTION]
        goals = {name: Goal(self._rules.get(name, self._general), self._pace) for name in known}
        return [Subject(name, goals[name], histories.get(name, []), self._journal.of(name)) for name in known]
