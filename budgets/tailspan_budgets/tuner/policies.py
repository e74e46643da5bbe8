"""Each interaction's cache policy, as an append-only series of revisions."""

from datetime import datetime
from typing import Literal

from tailspan_core.config.cache import TunerMode
from tailspan_core.records.base import Record
from tailspan_core.records.cache import CacheRevision, MatchPolicy, Outcome
from tailspan_core.store import Store
from tailspan_core.store.evidence import newest_revisions
from tailspan_core.store.revisions import Entry, RevisionLog

_SERIES = "cache:"
_HISTORY = 50


class State(Record):
    """What a revision stores."""

    kind: Literal["tuned", "rolled_back", "applied", "reverted", "mode"] = "mode"
    tuner: TunerMode | None = None
    policy: MatchPolicy | None = None
    encoder: str = ""
    evidence: Outcome | None = None
    evidence_from_ns: int = 0  # older checks are about traffic that is gone
    rolled_back_ns: int = 0


class Revision(CacheRevision):
    state: State


class Policies:
    """Blocking and thread-safe."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._histories: dict[str, list[Revision]] = {}

    def histories(self) -> dict[str, list[Revision]]:
        """The latest revisions of each interaction that has any, newest first."""
        known, histories = self._histories, {}
        for name, number in newest_revisions(self._store, _SERIES).items():
            unchanged = known.get(name) and known[name][0].number == number
            histories[name] = (
                known[name] if unchanged else list(map(_revision, self._log(name).history(_HISTORY)))
            )
        self._histories = histories
        return histories

    def get(self, interaction: str, number: int) -> Revision:
        return _revision(self._log(interaction).get(number))

    def append(
        self, interaction: str, state: State, *, base: int, at: datetime, author: str, reason: str
    ) -> None:
        self._log(interaction).append(state.model_dump_json(), base=base, at=at, author=author, reason=reason)

    def _log(self, interaction: str) -> RevisionLog:
        return RevisionLog(self._store, _SERIES + interaction)


def _revision(entry: Entry) -> Revision:
    state = State.model_validate_json(entry.body)
    return Revision(
        number=entry.number, at=entry.at, author=entry.author, reason=entry.reason, state=state, **dict(state)
    )
