"""The one way in which budgets change: rights, then staleness, then a revision with its diff."""

from typing import Literal

from tailspan_budgets.clock import Clock
from tailspan_budgets.revisions.diffs import changes, diff
from tailspan_core.access import Caller
from tailspan_core.budget import Budget
from tailspan_core.errors import ConflictError
from tailspan_core.records.base import Record
from tailspan_core.records.budgets import Budgets, Change, Revision, Saved
from tailspan_core.store import Store
from tailspan_core.store.revisions import Entry, RevisionLog

Source = Literal["api", "revert", "file"]

_START = Budgets(revision=0, interactions=())


class _Difference(Record):
    changed: list[str]
    diff: str


class _Body(_Difference):
    budget: Budget


class BudgetHistory:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._log = RevisionLog(store, "budgets")
        self._clock = clock
        self._last_read = _START

    def current(self) -> Budgets:
        """Asks the store each time, since another process may have saved."""
        return self.at(self._log.latest_number(), remember=True)

    def at(self, revision: int, remember: bool = False) -> Budgets:
        for known in (self._last_read, _START):
            if known.revision == revision:
                return known
        budget = _Body.model_validate_json(self._log.get(revision).body).budget
        budgets = Budgets(revision=revision, interactions=budget.interactions)
        if remember:
            self._last_read = budgets
        return budgets

    def revisions(self, limit: int, before: int | None = None) -> list[Revision]:
        return [_revision(entry) for entry in self._log.history(limit, before)]

    def save(
        self, budget: Budget, base: int, caller: Caller, change: Change, source: Source = "api"
    ) -> Saved:
        current = self.current()
        if base != current.revision:
            raise self._stale(base)
        changed = changes(current.budget, budget)
        for name, before, after in changed:
            if before:
                caller.require_owner(before.owner, f"the interaction {name!r}")
            if after:
                caller.require_owner(after.owner, f"after this edit the interaction {name!r}")
        difference = diff(current.budget, budget)
        if not difference:
            return Saved(revision=base, diff="")
        body = _Body(budget=budget, changed=[name for name, _, _ in changed], diff=difference)
        try:
            entry = self._log.append(
                body.model_dump_json(exclude_defaults=True),
                base=base,
                at=self._clock(),
                author=caller.author(change.author),
                reason=change.reason,
                source=source,
            )
        except ConflictError:
            raise self._stale(base) from None
        return Saved(revision=entry.number, diff=difference)

    def _stale(self, base: int) -> ConflictError:
        latest = self._log.latest()
        now = f"revision {latest.number}, by {latest.author} ({latest.reason})" if latest else "revision 0"
        return ConflictError(
            f"This edit is stale: it started from revision {base}, but the budgets are at {now}. "
            "Nothing was saved. Start again from the current revision."
        )


def _revision(entry: Entry) -> Revision:
    return Revision(
        revision=entry.number,
        at=entry.at,
        author=entry.author,
        reason=entry.reason,
        source=entry.source,
        **dict(_Difference.model_validate_json(entry.body)),
    )
