"""Requests over target by the minute, kept in memory so that a round reads only what is new."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from tailspan_budgets.analysis.burn import LONGEST_WINDOW, Tally, add_up
from tailspan_budgets.reporting import Reports
from tailspan_core.budget import OBJECTIVES, Interaction, Objective
from tailspan_core.errors import TooLargeError
from tailspan_core.windows import Window

# A long history is read over several rounds, newest first, so that it never holds up the p99 rule.
REQUESTS_A_ROUND = 1_000_000
_FIRST_SLICE_MINUTES = 64
_SLICE_GROWTH = 8
_WIDEST_GAP_MINUTES = 60  # within one query
_REACH_BACK_MINUTES = 2  # a late span can change a request that started a little before it
_HISTORY_MINUTES = LONGEST_WINDOW // timedelta(minutes=1)


class Tallies:
    """One interaction's. A change to its budget needs new tallies, which re-judge its history."""

    def __init__(self, interaction: Interaction, reports: Reports) -> None:
        self.interaction = interaction
        self._reports = reports
        # Minutes are counted from the epoch.
        self._tallies: dict[Objective, dict[int, Tally]] = {objective: {} for objective in OBJECTIVES}
        self._to_read: set[int] = set()
        self._newest = 0
        self._read_from: int | None = None
        self._slice_minutes = _FIRST_SLICE_MINUTES
        self._up_to_date = False

    def refresh(self, now: datetime, changed_minutes: Iterable[datetime]) -> None:
        """Reads the time since the last call, and the older minutes for which spans have arrived since."""
        self._up_to_date = False
        self._move_to(_minute(now), map(_minute, changed_minutes))
        requests = queries = 0
        # The first query of a round is the new minutes, so the history needs a second to advance.
        while self._to_read and (requests < REQUESTS_A_ROUND or queries < 2):
            requests += self._read(self._next_slice(), now)
            queries += 1
        self._up_to_date = True

    def over(self, objective: Objective, length: timedelta) -> Tally | None:
        """Whole minutes, so up to a minute more than asked. None until all of them have been read."""
        first = self._newest - length // timedelta(minutes=1)
        if not self._up_to_date or self._read_from is None or first < self._read_from:
            return None
        tallies = self._tallies[objective]
        return add_up(filter(None, map(tallies.get, range(first, self._newest + 1))))

    def _move_to(self, newest: int, changed: Iterable[int]) -> None:
        oldest = newest - _HISTORY_MINUTES
        for minute in (*range(max(min(self._newest, newest), oldest), newest + 1), *changed):
            self._to_read.update(range(minute - _REACH_BACK_MINUTES, minute + 1))
        self._to_read = {minute for minute in self._to_read if oldest <= minute <= newest}
        for tallies in self._tallies.values():
            for minute in [minute for minute in tallies if minute < oldest]:
                del tallies[minute]
        self._newest = newest

    def _next_slice(self) -> range:
        first = last = max(self._to_read)
        for minute in sorted(self._to_read, reverse=True):
            if last - minute >= self._slice_minutes or first - minute > _WIDEST_GAP_MINUTES:
                break
            first = minute
        return range(first, last + 1)

    def _read(self, minutes: range, now: datetime) -> int:
        start, end = (
            datetime.fromtimestamp(60 * minute, now.tzinfo) for minute in (minutes.start, minutes.stop)
        )
        try:
            counts = self._reports.over_target(self.interaction, Window(start, min(end, now)))
        except TooLargeError:
            self._slice_minutes = max(len(minutes) // _SLICE_GROWTH, 1)
            raise
        for tallies in self._tallies.values():
            for minute in minutes:
                tallies.pop(minute, None)
        for count in counts:
            tally = Tally(count.requests, count.weight, count.over_weight)
            self._tallies[count.objective][_minute(count.minute)] = tally
        self._to_read.difference_update(minutes)
        self._read_from = min(minutes.start, self._read_from or minutes.start)
        requests = sum(count.requests for count in counts if count.objective == "total")
        if len(minutes) == self._slice_minutes and requests * _SLICE_GROWTH <= REQUESTS_A_ROUND:
            self._slice_minutes *= _SLICE_GROWTH
        return requests


def _minute(instant: datetime) -> int:
    return int(instant.timestamp()) // 60
