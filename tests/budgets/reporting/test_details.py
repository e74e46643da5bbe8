"""Series, the log of slow requests, savings, and the counts behind burn rates."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.analysis.requests import find_requests
from tailspan_budgets.analysis.traces import assemble
from tailspan_budgets.reporting import Limits, Reports
from tailspan_collector.formats import to_otlp
from tailspan_core import names
from tailspan_core.budget import OBJECTIVES, Budget
from tailspan_core.records.series import Savings
from tailspan_core.windows import Window, from_ns
from tests.support.store import fresh_store
from tests.support.stored_traffic import CHAT, START, WINDOW, outcomes, plain, repeated, tail_sampled, traffic

MINUTE = timedelta(minutes=1)
FIRST_MINUTES = Window(START, START + 10 * MINUTE)
QUIET = Window(START - 60 * MINUTE, START - 30 * MINUTE)
SPANS = traffic([plain, tail_sampled, repeated, outcomes], 250, window=FIRST_MINUTES)


@pytest.fixture(scope="module")
def reports():
    with fresh_store() as store:
        store.insert_otlp(to_otlp(SPANS))
        yield Reports(store)


def test_each_point_is_the_report_on_its_step_and_gaps_are_points_too(reports):
    series = reports.series(CHAT, WINDOW, {"region": "us"})
    assert (series.step_s, len(series.points)) == (60, 60)
    assert [point.total.requests for point in series.points[11:]] == [0] * 49
    for point in series.points[:10:4]:
        step = Window(point.start, point.start + MINUTE)
        [chat] = build_report(
            SPANS, Budget(interactions=(CHAT,)), window=step, where={"region": "us"}
        ).interactions
        for objective in OBJECTIVES:
            figures = getattr(point, objective).model_dump()
            assert figures == getattr(chat, objective).model_dump(include=set(figures))
            assert sum(getattr(point, f"{objective}_stages_ms").values()) == pytest.approx(figures["p99_ms"])


def test_the_stages_over_time_show_what_made_the_tail_slow(reports):
    slow = [point for point in reports.series(CHAT, WINDOW).points if (point.total.p99_ms or 0) > 2200]
    assert len(slow) > 5
    assert all(point.total_stages_ms["retrieval"] > 1400 for point in slow)


def test_the_log_holds_the_requests_above_p95_slowest_first(reports):
    log = reports.slow_requests(CHAT, WINDOW, "ttft")
    assert log.above_ms == build_report(SPANS, Budget(interactions=(CHAT,))).interactions[0].ttft.p95_ms
    waits_ms = [each.value_ms("ttft") or 0 for each in find_requests(assemble(SPANS), CHAT)]
    assert [each.ttft_ms for each in log.requests] == sorted(ms for ms in waits_ms if ms > log.above_ms)[
        ::-1
    ][:100]
    assert log.requests[0].stage == "retrieval"
    assert log.requests[0].context["region"] in ("eu", "us")


def test_requests_over_target_are_counted_by_the_minute_with_their_weights(reports):
    expected = Counter()
    for request in find_requests(assemble(SPANS), CHAT):
        for objective in OBJECTIVES:
            if (ms := request.value_ms(objective)) is not None:
                minute = from_ns(request.start_ns).replace(second=0, microsecond=0)
                expected[minute, objective, "weight"] += request.weight
                expected[minute, objective, "over_weight"] += request.weight * (
                    ms > CHAT.target_ms(objective)
                )
    counted = {
        (count.minute, count.objective, field): getattr(count, field)
        for count in reports.over_target(CHAT, WINDOW)
        for field in ("weight", "over_weight")
    }
    assert counted == pytest.approx(dict(expected))


def test_a_window_without_requests_is_empty_and_no_error(reports):
    assert {point.total.requests for point in reports.series(CHAT, QUIET).points} == {0}
    assert reports.slow_requests(CHAT, QUIET, "total").requests == []
    assert reports.slow_requests(CHAT, WINDOW, "total", {"region": "mars"}).above_ms is None
    assert reports.savings(CHAT, QUIET) == Savings(requests=0)
    assert reports.over_target(CHAT, QUIET) == []


def test_savings_come_from_the_gateway_beneath_the_request():
    def through(total_ms, said, usage=None):
        def shape(draft):
            request = draft.add(None, "POST /chat", 0, total_ms)
            gateway = draft.add(request, "POST /v1", 0, total_ms, said, names.GATEWAY_SERVICE)
            if usage:
                draft.add(gateway, "chat big", 0, total_ms, usage)
            draft.spans *= 2

        return shape

    usage = {names.INPUT_TOKENS: "1000", names.CACHED_TOKENS: "800"}
    shapes = [
        through(10, {names.CACHE_RESULT: "hit", names.CACHE_SAVED_S: "1.51", names.TIER: "trivial"}),
        through(300, {names.CACHE_RESULT: "miss", names.TIER: "trivial", names.HEDGE_RESULT: "lost"}, usage),
        through(
            1000,
            {names.TIER: "complex_reasoning", names.HEDGE_RESULT: "won", names.HEDGE_SAVED_S: "0.4"},
            usage,
        ),
    ]
    with fresh_store() as store:
        store.insert_otlp(to_otlp(traffic(shapes, 10)))
        assert Reports(store).savings(CHAT, WINDOW) == Savings(
            requests=30,
            cache_hits=10,
            cache_saved_ms=15_000,
            hedges=20,
            hedges_won=10,
            hedge_saved_ms=4000,
            routed=10,
            routing_saved_ms=7000,
            input_tokens=20_000,
            cached_input_tokens=16_000,
        )


def test_late_spans_mark_the_minute_in_which_they_began():
    now = datetime.now(UTC).replace(second=0, microsecond=0)
    late = Window(now - 300 * MINUTE, now - 299.5 * MINUTE)
    with fresh_store() as store:
        reports = Reports(store)
        assert reports.newest_span_at() is None
        store.insert_otlp(to_otlp(traffic([plain], 3, window=late)))
        assert reports.newest_span_at() >= now
        assert reports.changed_minutes(now) == [late.start]
        assert reports.changed_minutes(now + 60 * MINUTE) == []


@pytest.mark.parametrize("start", [START, datetime(1970, 1, 1, tzinfo=UTC)], ids=["now", "1970"])
def test_times_from_a_nanosecond_to_a_year_are_all_just_numbers(store, start):
    """ClickHouse gives a literal the smallest type that holds it, and some pairs of types do not mix."""
    window = Window(start, start + 60 * MINUTE)
    durations_ms = [1e-6, 0.03, 3000, 6000, 365 * 86_400_000]
    shapes = [lambda draft, ms=ms: draft.model(None, 0, ms, ms / 2, "POST /chat") for ms in durations_ms]
    store.insert_otlp(to_otlp(traffic(shapes, 1, window=window)))
    reports = Reports(store, Limits(sampled_requests=2))
    points = [point for point in reports.series(CHAT, window).points if point.total.requests]
    assert sorted(sum(point.total_stages_ms.values()) for point in points) == pytest.approx(durations_ms)
    assert reports.report(Budget(interactions=(CHAT,)), window).interactions[0].total.p50_ms == 3000
    assert sum(count.over_weight for count in reports.over_target(CHAT, window)) == 6
