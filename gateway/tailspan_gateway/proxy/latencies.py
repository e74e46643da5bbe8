"""A target's recent times to first output, and what they say about hedging."""

import bisect
import math
import random
from collections import deque
from collections.abc import Sequence

_WINDOW = 1000
_TAIL_PERCENTILE = 99
_CANDIDATE_PERCENTILES = (95, 90, 85, 80, 75)  # cheapest first
_WORTHWHILE_RATIO = 0.5
_WORTHWHILE_GAIN_S = 0.05
_NEARLY_BEST = 0.9


class Latencies:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._arrivals: deque[float] = deque()
        self.sorted_s: list[float] = []
        self.seen = 0

    def add(self, seconds: float) -> None:
        if len(self._arrivals) == _WINDOW:
            del self.sorted_s[bisect.bisect_left(self.sorted_s, self._arrivals.popleft())]
        self._arrivals.append(seconds)
        bisect.insort(self.sorted_s, seconds)
        self.seen += 1

    def add_cut_short(self, seconds: float) -> None:
        """For an attempt cancelled before any output. It counts as one of the known times that are longer.

        Taken at face value, such times would hide the tail for exactly as long as hedging cut it.
        """
        longer = self._longer_than(seconds)
        self.add(self._rng.choice(longer) if longer else seconds)

    def expected_wait_s(self, waited_s: float) -> float:
        """How much longer an attempt with no output so far would take; 0 if none is known to take longer."""
        longer = self._longer_than(waited_s)
        return percentile(longer, 50) - waited_s if longer else 0.0

    def _longer_than(self, seconds: float) -> list[float]:
        return self.sorted_s[bisect.bisect_right(self.sorted_s, seconds) :]


def percentile(sorted_s: Sequence[float], rank: float) -> float:
    return sorted_s[max(0, math.ceil(len(sorted_s) * rank / 100 - 1e-9) - 1)]


def hedged_percentile(
    first_s: Sequence[float], second_s: Sequence[float], delay_s: float, rank: float
) -> float:
    """The percentile of min(first, delay + second), for sorted samples of two independent attempts."""

    def within_rank(seconds: float) -> bool:
        first_late = 1 - bisect.bisect_right(first_s, seconds) / len(first_s)
        second_late = 1 - bisect.bisect_right(second_s, seconds - delay_s + 1e-12) / len(second_s)
        return first_late * second_late <= 1 - rank / 100 + 1e-12

    by_first = first_s[bisect.bisect_left(first_s, True, key=within_rank)]
    by_second = second_s[bisect.bisect_left(second_s, True, key=lambda own: within_rank(own + delay_s))]
    return min(by_first, by_second + delay_s)


def paying_delay_s(first_s: Sequence[float], second_s: Sequence[float]) -> float | None:
    """The cheapest delay that gets nearly all of the possible gain, if hedging would at least halve p99."""
    # The slowest sample is set aside: in a short window it is the p99, and one outlier is not yet a tail.
    first_s = first_s[:-1]
    unhedged_s = percentile(first_s, _TAIL_PERCENTILE)
    delays_s = [percentile(first_s, rank) for rank in _CANDIDATE_PERCENTILES]
    gains_s = [
        unhedged_s - hedged_percentile(first_s, second_s, delay, _TAIL_PERCENTILE) for delay in delays_s
    ]
    best_s = max(gains_s)
    if best_s < max(_WORTHWHILE_RATIO * unhedged_s, _WORTHWHILE_GAIN_S):
        return None
    return next(delay for delay, gain in zip(delays_s, gains_s, strict=True) if gain >= _NEARLY_BEST * best_s)
