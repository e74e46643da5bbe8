"""Reading recent traces leaves older parts alone, and still finds their late and misdated spans."""

import time

from tailspan_core.spans import NS_PER_S
from tailspan_core.store.traces import Arrivals, read_traces

HOUR_S = 3600
NOW_S = int(time.time())
RECENT = Arrivals(NOW_S, NOW_S, (NOW_S - 60) * NS_PER_S, NOW_S * NS_PER_S)


def add(store, name, received_s, start_s):
    row = (received_s, 7, "trace", name, name, start_s * NS_PER_S, (start_s + 1) * NS_PER_S)
    columns = ("Received", "TraceKey", "TraceId", "SpanId", "SpanName", "StartNs", "EndNs")
    store.insert("spans", [row], columns)


def test_a_span_that_is_late_or_has_a_wrong_clock_is_read_with_its_trace(store):
    add(store, "prompt", NOW_S, NOW_S - 5)
    add(store, "late", NOW_S + 5 * HOUR_S, NOW_S - 5)
    add(store, "wrong clock", NOW_S - 60, NOW_S - 9 * HOUR_S)
    add(store, "no start", NOW_S + 60, 0)
    found = read_traces(store, [7], RECENT, 100).spans
    assert {span.name for span in found} == {"prompt", "late", "wrong clock", "no start"}


def test_the_parts_of_earlier_hours_are_not_read(store):
    for hours in range(6):
        add(store, f"span {hours}", NOW_S - hours * HOUR_S, NOW_S - hours * HOUR_S - 5)
    [(_, _, parts, *_)] = store.query(f"EXPLAIN ESTIMATE SELECT * FROM spans WHERE {RECENT.condition}")
    assert parts == 1
