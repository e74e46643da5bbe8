"""Silences. Each revision holds those in force, so reading them never slows."""

import threading
import uuid
from datetime import timedelta

from tailspan_budgets.clock import Clock
from tailspan_core.errors import InputError, NotFoundError
from tailspan_core.records.alerts import NewSilence, Silence
from tailspan_core.records.base import Record
from tailspan_core.store import Store
from tailspan_core.store.revisions import RevisionLog

MAX_SILENCES = 200
LONGEST_SILENCE = timedelta(days=30)


class _InForce(Record):
    silences: list[Silence]


class Silences:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._log = RevisionLog(store, "silences")
        self._clock = clock
        self._writing = threading.Lock()

    def in_force(self) -> list[Silence]:
        return self._read()[1]

    def get(self, silence_id: str) -> Silence:
        for silence in self.in_force():
            if silence.id == silence_id:
                return silence
        raise NotFoundError("No silence with this id is in force. It may have ended already.")

    def add(self, wanted: NewSilence, author: str) -> Silence:
        if wanted.duration > LONGEST_SILENCE:
            raise InputError(f"A silence can last {LONGEST_SILENCE.days}d at most.")
        silence = Silence(
            id=uuid.uuid4().hex,
            interaction=wanted.interaction,
            rule=wanted.rule,
            until=self._clock() + wanted.duration,
            author=author,
            reason=wanted.reason,
        )
        with self._writing:
            number, silences = self._read()
            if len(silences) >= MAX_SILENCES:
                raise InputError(f"{MAX_SILENCES} silences are in force, which is the limit. End one first.")
            self._write([*silences, silence], number, author, wanted.reason)
        return silence

    def end(self, silence: Silence, author: str) -> Silence:
        with self._writing:
            number, silences = self._read()
            self._write([s for s in silences if s.id != silence.id], number, author, f"Ended {silence.id}")
        return silence.model_copy(update={"until": self._clock()})

    def _read(self) -> tuple[int, list[Silence]]:
        entry = self._log.latest()
        if entry is None:
            return 0, []
        now = self._clock()
        return entry.number, [s for s in _InForce.model_validate_json(entry.body).silences if s.until > now]

    def _write(self, silences: list[Silence], base: int, author: str, reason: str) -> None:
        body = _InForce(silences=silences).model_dump_json()
        self._log.append(body, base=base, at=self._clock(), author=author, reason=reason)
