"""When to send a duplicate, and whether there is allowance left for one."""

from datetime import timedelta

from tailspan_core.config.gateway import Hedge, HedgePercentile
from tailspan_gateway.proxy.latencies import Latencies, paying_delay_s, percentile

_MIN_SAMPLES = 20
_MIN_SAMPLES_FOR_AUTO = 50
_DECIDE_EVERY = 25
_FIRST_CREDIT, _MAX_CREDIT = 10.0, 20.0


class Hedger:
    """One model's hedges. Each request earns `max_extra` of a hedge, so an outage adds only that share."""

    def __init__(self, max_extra: float) -> None:
        self._max_extra = max_extra
        self._credit = _FIRST_CREDIT if max_extra else 0.0
        self._decisions: dict[tuple[Latencies, Latencies], tuple[int, float | None]] = {}

    def earn(self) -> None:
        self._credit = min(self._credit + self._max_extra, _MAX_CREDIT)

    def spend(self) -> bool:
        if self._credit < 1:
            return False
        self._credit -= 1
        return True

    def delay_s(self, hedge: Hedge, first: Latencies, second: Latencies) -> float | None:
        if isinstance(hedge, timedelta):
            return hedge.total_seconds()
        if isinstance(hedge, HedgePercentile):
            return percentile(first.sorted_s, hedge.percentile) if first.seen >= _MIN_SAMPLES else None
        if hedge == "off" or first.seen < _MIN_SAMPLES_FOR_AUTO:
            return None
        due, delay_s = self._decisions.get((first, second), (0, None))
        if first.seen >= due:
            # A spare that has hardly been called counts as being like the first, until hedges measure it.
            delay_s = paying_delay_s(
                first.sorted_s, (second if second.seen >= _MIN_SAMPLES else first).sorted_s
            )
            self._decisions[first, second] = (first.seen + _DECIDE_EVERY, delay_s)
        return delay_s
