"""The recent evidence of each interaction, kept up to date from the store."""

import threading
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from tailspan_core import names
from tailspan_core.evidence import Check, read_check
from tailspan_core.spans import NS_PER_S
from tailspan_core.store import Store
from tailspan_core.store.evidence import EvidenceSpan, read_evidence
from tailspan_core.windows import to_ns

_MAX_INTERACTIONS = 100
_KEPT_NS = 86_400 * NS_PER_S
_LATE_NS = 60 * NS_PER_S  # how late a span may arrive, or how far ahead its clock may be
_REPORTS_KEPT = 500
_MOST_AT_ONCE = 200_000


class Item(NamedTuple):
    at_ns: int
    encoder: str
    check: Check
    keys: list[str]  # of a reported hit


class Journal:
    """Blocking and thread-safe. After the first, a read costs only what has arrived since."""

    def __init__(self, store: Store, window: int) -> None:
        self._store = store
        self._window = window
        self._lock = threading.Lock()
        self._read_to_ns = 0
        self.items: dict[str, dict[str, Item]] = {}

    def refresh(self, now: datetime) -> None:
        now_ns = to_ns(now)
        with self._lock:
            start_ns = max(self._read_to_ns - _LATE_NS, now_ns - _KEPT_NS)
            spans = read_evidence(
                self._store, start_ns, now_ns + _LATE_NS, each=self._window, most=_MOST_AT_ONCE
            )
            merged = defaultdict(dict, {name: dict(items) for name, items in self.items.items()})
            for span in spans:
                items = merged[span.attributes.get(names.CACHE_INTERACTION, "")]
                if span.id not in items and (item := _item(span)):
                    items[span.id] = item
            kept = {name: self._newest(items, now_ns) for name, items in merged.items()}
            busiest = sorted((name for name in kept if kept[name]), key=lambda name: -len(kept[name]))
            self.items = {name: kept[name] for name in busiest[:_MAX_INTERACTIONS]}
            self._read_to_ns = now_ns

    def of(self, interaction: str) -> list[Item]:
        """Oldest first."""
        return list(self.items.get(interaction, {}).values())

    def _newest(self, items: dict[str, Item], now_ns: int) -> dict[str, Item]:
        """Reports stay longer than checks, since they keep their answers withdrawn."""
        alive = [pair for pair in items.items() if pair[1].at_ns >= now_ns - _KEPT_NS]
        alive.sort(key=lambda pair: pair[1].at_ns)
        older, recent = alive[: -self._window], alive[-self._window :]
        return dict([pair for pair in older if pair[1].keys][-_REPORTS_KEPT:] + recent)


def _item(span: EvidenceSpan) -> Item | None:
    check = read_check(span.attributes)
    keys = span.attributes.get(names.CACHE_KEYS, "").split()[:2]
    return check and Item(span.start_ns, span.attributes.get(names.ENCODER_SHA256, ""), check, keys)
