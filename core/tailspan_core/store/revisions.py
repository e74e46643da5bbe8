"""Numbered series of revisions, in which only one writer can add each number.

ClickHouse has no transactions, but it drops an insert whose deduplication token it has seen. With the
series and the number as the token, the first writer wins, in whichever process it runs.
"""

import uuid
from datetime import datetime
from typing import NamedTuple

from tailspan_core.errors import ConflictError, NotFoundError
from tailspan_core.store.connection import Store
from tailspan_core.windows import from_ns

_COLUMNS = ("Series", "Number", "At", "Author", "Reason", "Source", "Body", "Writer")
_TOKENS_TRIED = 5


class Entry(NamedTuple):
    number: int
    at: datetime
    author: str
    reason: str
    source: str
    body: str


class RevisionLog:
    """Append-only, blocking and thread-safe. Numbers start at 1."""

    _table = "revisions"

    def __init__(self, store: Store, series: str) -> None:
        self._store = store
        self._series = series

    def latest_number(self) -> int:
        sql = f"SELECT max(Number) FROM {self._table} WHERE Series = {{series:String}}"
        return int(self._store.query(sql, {"series": self._series})[0][0])

    def latest(self) -> Entry | None:
        return next(iter(self.history(limit=1)), None)

    def get(self, number: int) -> Entry:
        for entry in self.history(limit=1, before=number + 1):
            if entry.number == number:
                return entry
        raise NotFoundError(f"There is no revision {number}; the newest is {self.latest_number()}.")

    def history(self, limit: int = 100, before: int | None = None) -> list[Entry]:
        """Newest first."""
        rows = self._store.query(
            f"""
            SELECT Number, toUnixTimestamp64Nano(At), Author, Reason, Source, Body FROM {self._table}
            WHERE Series = {{series:String}} AND Number < {{before:UInt64}}
            ORDER BY Number DESC LIMIT {{limit:UInt32}}
            """,
            {"series": self._series, "before": 2**63 if before is None else before, "limit": limit},
        )
        return [Entry(number, from_ns(at_ns), *texts) for number, at_ns, *texts in rows]

    def append(
        self, body: str, *, base: int, at: datetime, author: str = "", reason: str = "", source: str = "api"
    ) -> Entry:
        """Raises `ConflictError` unless `base` is the newest number. It returns once the entry is on disk."""
        entry = Entry(base + 1, at, author, reason, source, body)
        if self.latest_number() != base or not self._claim(entry):
            raise ConflictError(
                f"This change is stale: revision {base} is not the current one. Reload and make it again."
            )
        return entry

    def _claim(self, entry: Entry) -> bool:
        writer = uuid.uuid4().hex
        # A single server notes the token before the row, so a crash can leave a token spent with no row.
        # Every writer then moves on to the same next token. A cluster commits both at once, and only lags.
        for attempt in range(1 if self._store.layout.cluster else _TOKENS_TRIED):
            token = f"{self._series}/{entry.number}/{attempt}"
            settings = {"insert_deduplicate": 1, "insert_deduplication_token": token}
            self._store.insert(self._table, [(self._series, *entry, writer)], _COLUMNS, settings=settings)
            if winners := self._store.query(
                f"""
                SELECT Writer FROM {self._table}
                WHERE Series = {{series:String}} AND Number >= {{number:UInt64}} ORDER BY Number LIMIT 1
                """,
                {"series": self._series, "number": entry.number},
            ):
                return bool(winners[0][0] == writer)
        return False


class Checkpoints(RevisionLog):
    """A series of which only the latest entry is sure to be kept."""

    _table = "checkpoints"
