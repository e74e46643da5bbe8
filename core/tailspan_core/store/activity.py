"""What has arrived, whichever interaction it belongs to."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from tailspan_core.budget import Selector
from tailspan_core.spans import NS_PER_S
from tailspan_core.store.connection import Store
from tailspan_core.store.requests.scope import in_window
from tailspan_core.store.requests.selectors import Bindings, selects
from tailspan_core.store.traces import Arrivals
from tailspan_core.windows import Window, from_ns

_MINUTE_NS = 60 * NS_PER_S
_LONGEST_HISTORY = timedelta(days=4)


class TraceSample(NamedTuple):
    keys: list[int]
    arrivals: Arrivals


def sample_traces(store: Store, window: Window, spans: int, selector: Selector | None = None) -> TraceSample:
    """Traces that have about this many selected spans in the window between them, chosen by their hash."""
    bindings = Bindings()
    condition = f"{in_window(window)} AND {selects(selector or Selector(), bindings)}"
    [(keys, first_s, last_s)] = store.scan(
        f"""SELECT groupUniqArray(TraceKey), toUnixTimestamp(min(Received)), toUnixTimestamp(max(Received))
        FROM (SELECT TraceKey, Received FROM span_times WHERE {condition} ORDER BY TraceKey LIMIT {spans})""",
        bindings,
    )
    return TraceSample(keys, Arrivals(first_s, last_s, window.start_ns, window.end_ns))


def newest_arrival(store: Store) -> datetime | None:
    """Answered from the parts' own index."""
    [(newest,)] = store.query("SELECT toUnixTimestamp(max(Received)) FROM span_times")
    return datetime.fromtimestamp(newest, UTC) if newest else None


def changed_minutes(store: Store, received_since: datetime) -> list[datetime]:
    """The minutes in which the spans that arrived lately began, as far back as any alert looks."""
    reach = Window(received_since - _LONGEST_HISTORY, received_since + _LONGEST_HISTORY)
    rows = store.scan(
        f"""SELECT DISTINCT intDiv(StartNs, {_MINUTE_NS}) AS minute FROM span_times
        WHERE Received >= {int(received_since.timestamp())} AND {in_window(reach)}
        ORDER BY minute"""
    )
    return [from_ns(minute * _MINUTE_NS) for (minute,) in rows]
