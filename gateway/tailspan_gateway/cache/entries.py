"""The answers that this process holds, and the purges that apply to them."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache, TLRUCache

from tailspan_gateway.cache.keys import Label

_OVERHEAD_BYTES = 1000  # the entry's objects, and its places in the cache's tables
_LARGEST_SHARE = 4  # no answer takes more than a quarter of the memory
_PURGES_KEPT = 10_000


@dataclass(frozen=True, slots=True)
class Entry:
    """Times are Unix times, since other gateways read them."""

    key: str
    label: Label
    body: bytes
    duration_s: float
    asked_at_s: float
    stored_at_s: float
    expires_at_s: float


class Selector(NamedTuple):
    """The labels that a purge applies to. None stands for any."""

    tenant: str | None = None
    interaction: str | None = None
    version: str | None = None

    def selects(self, label: Label) -> bool:
        return all(wanted in (None, value) for wanted, value in zip(self, label, strict=True))


class Entries:
    """Past `max_bytes`, the answer that was used least recently goes."""

    def __init__(self, max_bytes: int, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._entries: TLRUCache[str, Entry] = TLRUCache(
            max_bytes, lambda _key, entry, _now: entry.expires_at_s, clock, _size_bytes
        )
        self._purged_at_s: LRUCache[tuple[str | None, ...], float] = LRUCache(_PURGES_KEPT)

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def size_bytes(self) -> float:
        return self._entries.currsize

    def get(self, key: str, max_age_s: float = math.inf) -> Entry | None:
        entry = self._entries.get(key)
        return entry if entry and self._clock() - entry.stored_at_s <= max_age_s else None

    def put(self, entry: Entry) -> bool:
        """Refuses an answer that is too large, or whose request began before a purge that selects it."""
        if _size_bytes(entry) * _LARGEST_SHARE > self._entries.maxsize:
            return False
        if self._purged_at_s:
            selectors = itertools.product(*((value, None) for value in entry.label))
            if any(self._purged_at_s.get(selector, 0) >= entry.asked_at_s for selector in selectors):
                return False
        self._entries[entry.key] = entry
        return True

    def remove(self, key: str) -> None:
        self._entries.pop(key, None)

    def has_purged(self, selector: Selector, at_s: float) -> bool:
        return self._purged_at_s.get(selector, 0) >= at_s

    def purge(self, selector: Selector, at_s: float) -> int:
        self._purged_at_s[selector] = at_s
        held = (self._entries.get(key) for key in list(self._entries))
        keys = [
            entry.key
            for entry in held
            if entry and entry.asked_at_s <= at_s and selector.selects(entry.label)
        ]
        for key in keys:
            self.remove(key)
        return len(keys)


def _size_bytes(entry: Entry) -> int:
    return len(entry.body) + _OVERHEAD_BYTES
