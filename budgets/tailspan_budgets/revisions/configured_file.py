"""Applies the file that `budgets:` names when it changes, but never over someone's edit."""

import logging
from pathlib import Path

from tailspan_budgets.clock import Clock
from tailspan_budgets.revisions.history import BudgetHistory
from tailspan_core.access import Caller
from tailspan_core.budget import Budget
from tailspan_core.budget_files import BudgetFile, load_budget
from tailspan_core.errors import ConflictError, InputError
from tailspan_core.records.budgets import Change
from tailspan_core.store import Store
from tailspan_core.store.revisions import Checkpoints

_log = logging.getLogger(__name__)


class ConfiguredFile:
    def __init__(self, path: Path, history: BudgetHistory, store: Store, clock: Clock) -> None:
        """Raises `InputError` for a bad file, which stops start-up. Later on, a bad file is a warning."""
        self.warning: str | None = None
        self._path = path
        self._history = history
        self._loads = Checkpoints(store, "budget-file")
        self._clock = clock
        self._stamp = self._read_stamp()
        self._waiting: BudgetFile | None = load_budget(path)
        self.check()

    def check(self) -> None:
        """Acts only on a file that changed here, so that replicas with different files do not take turns."""
        stamp = self._read_stamp()
        if stamp != self._stamp:
            self._stamp, self._waiting = stamp, None
            try:
                self._waiting = load_budget(self._path)
            except InputError as error:
                self._warn(f"The budget file was not applied, and the last budgets still hold. {error}")
        if self._waiting is None:
            return
        try:
            if self._apply(self._waiting):
                self._waiting = self.warning = None
        except ConflictError:
            return  # another writer came first, and the next check sees what it did

    def _apply(self, file: BudgetFile) -> bool:
        load = self._loads.latest()
        loaded = Budget.model_validate_json(load.body) if load else Budget(interactions=())
        if file.budget == loaded:
            return True
        current = self._history.current()
        edited_since = current.budget not in (loaded, file.budget) and file.revision != current.revision
        if edited_since:
            self._warn(
                f"{self._path.name} has changed but was not applied, because the budgets were edited since "
                f"it was last loaded (they are at revision {current.revision}). Make your change in what "
                "`tailspan budgets export` gives, or replace the edit with `tailspan budgets apply --force`."
            )
            return False
        change = Change(reason=f"Loaded {self._path.name}")
        self._history.save(file.budget, current.revision, Caller(self._path.name, "admin"), change, "file")
        body = file.budget.model_dump_json(exclude_defaults=True)
        self._loads.append(body, base=load.number if load else 0, at=self._clock())
        return True

    def _read_stamp(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _warn(self, warning: str) -> None:
        if warning != self.warning:
            _log.warning("%s", warning)
        self.warning = warning
