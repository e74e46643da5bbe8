"""Requests over target by the minute, kept in memory so that a round reads only what is new."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from tailspan_budgets.analysis.burn import LONGEST_WINDOW, Tally, add_up
from tailspan_budgets.reporting import Reports
from tailspan_core.budget import OBJECTIVES, Interaction, Objective
from tailspan_core.windows import Window

_MINUTE = timedelta(minutes=1)
# A late span can change a request that started a little before it.
_REACH_BACK = timedelta(minutes=2)
_MAX_QUERIES = 4


class Tallies:
    """One interaction's. A change to its budget needs new tallies, which re-judge its history."""

    def __init__(self, interaction: Interaction, reports: Reports) -> None:
        self.interaction = interaction
        self._reports = reports
        self._read_until: datetime | None = None
        self._minutes: dict[Objective, dict[datetime, Tally]] = {objective: {} for objective in OBJECTIVES}

    def refresh(self, now: datetime, changed_minutes: Iterable[datetime]) -> None:
        """Reads the time since the last call, and the older minutes for which spans have arrived since."""
        oldest = _floor(now - LONGEST_WINDOW)
        stale = [Window(min(self._read_until or oldest, now), now)]
        stale += [Window(minute, minute + _MINUTE) for minute in changed_minutes if oldest <= minute < now]
        for window in _joined(
            Window(max(_floor(w.start - _REACH_BACK), oldest), min(w.end, now)) for w in stale
        ):
            counts = self._reports.over_target(self.interaction, window)
            for objective, minutes in self._minutes.items():
                kept = {
                    m: t for m, t in minutes.items() if m >= oldest and not window.start <= m < window.end
                }
                self._minutes[objective] = kept
            for count in counts:
                tally = Tally(count.requests, count.weight, count.over_weight)
                self._minutes[count.objective][count.minute] = tally
        self._read_until = now

    def over(self, objective: Objective, length: timedelta, now: datetime) -> Tally:
        """Whole minutes, so the window is up to a minute longer than asked."""
        start = _floor(now - length)
        return add_up(tally for minute, tally in self._minutes[objective].items() if minute >= start)


def _floor(instant: datetime) -> datetime:
    return instant.replace(second=0, microsecond=0)


def _joined(windows: Iterable[Window]) -> list[Window]:
    """A few windows that cover them all, split at the widest gaps."""
    apart: list[Window] = []
    for window in sorted(windows, key=lambda window: window.start):
        if apart and window.start <= apart[-1].end:
            apart[-1] = Window(apart[-1].start, max(apart[-1].end, window.end))
        else:
            apart.append(window)
    widest = sorted(range(1, len(apart)), key=lambda i: apart[i - 1].end - apart[i].start)[: _MAX_QUERIES - 1]
    firsts = [0, *sorted(widest)]
    return [
        Window(apart[a].start, apart[b - 1].end)
        for a, b in zip(firsts, [*firsts[1:], len(apart)], strict=True)
    ]
