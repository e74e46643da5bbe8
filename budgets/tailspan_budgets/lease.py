"""Of several budgets services on one ClickHouse, the holder of this lease evaluates, pages and tunes.

Each renewal is a numbered checkpoint that only one writer can add. A standby takes over once it has seen
no new number for a whole term. Each process times that by its own clock, so clocks need not agree.
"""

import time
import uuid
from collections.abc import Callable
from datetime import datetime

from tailspan_budgets.clock import Clock
from tailspan_core.errors import ConflictError
from tailspan_core.records.base import Record
from tailspan_core.store import Store
from tailspan_core.store.revisions import Checkpoints

RENEW_EVERY_S = 5
TERM_S = 30
# The holder stops early, so that a message which it has begun to send is done before a standby starts.
_TRUSTED_S = 15


class _Term(Record):
    holder: str | None = None
    evaluated_at: datetime | None = None


class Lease:
    def __init__(self, store: Store, clock: Clock, monotonic: Callable[[], float] = time.monotonic) -> None:
        self.evaluated_at: datetime | None = None  # the holder sets it, and standbys learn it
        self._alone = store.embedded  # the data folder's lock admits one process
        self._checkpoints = Checkpoints(store, "lease")
        self._clock = clock
        self._monotonic = monotonic
        self._id = uuid.uuid4().hex
        self._trusted_until = 0.0
        self._seen = (0, 0.0)

    @property
    def held(self) -> bool:
        return self._alone or self._monotonic() < self._trusted_until

    def renew(self) -> None:
        if self._alone:
            return
        started = self._monotonic()
        number, term = self._read()
        if term.holder not in (None, self._id):
            self._trusted_until, self.evaluated_at = 0, term.evaluated_at
            if number != self._seen[0]:
                self._seen = (number, self._monotonic())
            if started - self._seen[1] < TERM_S:
                return
        self._trusted_until = started + _TRUSTED_S if self._write(number, self._id) else 0

    def release(self) -> None:
        """Lets a standby take over without waiting out the term."""
        if self._trusted_until:
            self._trusted_until = 0
            number, term = self._read()
            if term.holder == self._id:
                self._write(number, None)

    def _read(self) -> tuple[int, _Term]:
        entry = self._checkpoints.latest()
        return (0, _Term()) if entry is None else (entry.number, _Term.model_validate_json(entry.body))

    def _write(self, base: int, holder: str | None) -> bool:
        term = _Term(holder=holder, evaluated_at=self.evaluated_at)
        try:
            self._checkpoints.append(term.model_dump_json(), base=base, at=self._clock())
        except ConflictError:
            return False
        return True
