from dataclasses import replace
from datetime import timedelta

import pytest

from tailspan_budgets.analysis.census import take_census
from tailspan_budgets.analysis.interaction_report import interaction_report
from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.analysis.requests import find_requests
from tailspan_budgets.analysis.sampling import sample_requests
from tailspan_budgets.analysis.traces import assemble
from tailspan_core import names
from tailspan_core.windows import Window, from_ns
from tests.support.budget_text import parse_budget
from tests.support.traces import (
    CHAT_BUDGET,
    CHAT_BUDGET_TEXT,
    START_NS,
    chat,
    model,
    slow_retrieval,
    span,
    trace,
    traffic,
)


def judge(spans, text=CHAT_BUDGET_TEXT, **options):
    (interaction,) = build_report(spans, parse_budget(text).budget, **options).interactions
    return interaction


def healthy(rng, _):
    return chat(rng)


def lasting(durations_ms):
    return traffic(lambda _, n: span("POST /chat", 0, durations_ms[n - 1]), len(durations_ms))


@pytest.mark.parametrize(
    ("durations_ms", "status"),
    [
        ([2000] * 100, "ok"),
        ([10] * 99 + [60_000], "ok"),
        ([10] * 98 + [2001] * 2, "over"),
        ([4000] * 100, "over"),
        ([4001] * 100, "critical"),
        ([9000] * 99, "too_few"),
        ([], "no_data"),
    ],
)
def test_the_status_follows_the_nearest_rank_percentile(durations_ms, status):
    assert judge(lasting(durations_ms)).total.status == status


def test_too_few_requests_still_get_their_figures():
    total = judge(lasting([1000, 3000])).total

    assert (total.value_ms, total.overrun_ms, total.high_ms) == (3000, 1000, None)
    assert total.verdict.endswith("from too few requests (2; it takes 100).")


def test_the_budgets_own_percentile_is_the_value():
    total = judge(lasting(range(20, 4001, 20)), CHAT_BUDGET_TEXT + "    percentile: 90").total

    assert (total.percentile, total.value_ms, total.p99_ms, total.overrun_ms) == (90, 3600, 3960, 1600)
    assert total.low_ms < total.value_ms < total.high_ms


def test_where_p99_alone_is_critical_the_stage_behind_p99_comes_first():
    spans = traffic(lambda rng, n: chat(rng, retrieval=4000 * (n % 25 == 0)), 200)
    total = judge(spans, CHAT_BUDGET_TEXT + "    percentile: 90").total

    assert (total.status, total.overrun_ms, total.stages[0].name) == ("critical", 0, "retrieval")
    assert "twice the target; retrieval (owner: search) accounts for" in total.verdict


def test_an_objective_without_a_target_has_figures_and_no_overrun():
    total = judge(traffic(slow_retrieval, 200), CHAT_BUDGET_TEXT.replace("    total: 2000ms\n", "")).total

    assert (total.status, total.target_ms, total.overrun_ms) == ("no_target", None, 0)
    assert total.stages[0].name == "retrieval"
    assert sum(stage.tail_ms for stage in total.stages) == pytest.approx(total.p99_ms - total.p50_ms)


@pytest.mark.parametrize(
    "attributes", [{names.OUTCOME: "refused"}, {names.HTTP_STATUS: 429}, {"http.status_code": 401}]
)
def test_refused_requests_are_counted_but_do_not_improve_latency(attributes):
    served = traffic(slow_retrieval, 100)
    refusal = span("POST /chat", 0, 1, attributes=attributes, status="Error")
    interaction = judge(served + [each for n in range(101, 1001) for each in trace(refusal, n)])

    assert (interaction.requests, interaction.refused, interaction.total.requests) == (1000, 900, 100)
    assert (interaction.total, interaction.ttft) == (judge(served).total, judge(served).ttft)


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "Error"},
        {"attributes": {names.OUTCOME: "abandoned"}},
        {"attributes": {names.HTTP_STATUS: 499}},
        {"attributes": {names.HTTP_STATUS: 429}},
    ],
)
def test_a_request_that_ends_before_its_first_token_counts_with_the_time_it_waited(fields):
    def make(rng, n):
        return chat(rng) if n % 20 else span("POST /chat", 0, 8000, model(10, None, 8000), **fields)

    interaction = judge(traffic(make, 200))

    assert (interaction.failed, interaction.ttft.requests, interaction.ttft.p99_ms) == (10, 200, 8000)
    assert interaction.ttft.culprit.name == "first-token"


def test_a_request_with_invalid_times_is_kept_out_and_counted():
    spans = lasting([100] * 5)
    spans[0].end_ns, spans[1].end_ns = 0, spans[1].start_ns - 1
    report = build_report(spans, CHAT_BUDGET)

    assert (report.interactions[0].requests, report.interactions[0].total.p99_ms) == (3, 100)
    assert report.warnings == ["Left out 2 spans with invalid times: no end, or an end before the start."]


def test_a_span_resent_among_new_ones_is_counted_once_and_the_new_ones_are_kept():
    spans = lasting([100, 200, 300])

    assert judge([spans[0], *spans]) == judge(spans)


def test_a_request_is_the_outermost_match_and_need_not_be_the_root():
    nested = span("POST /chat", 10, 500, span("POST /chat", 20, 400), service="chat-api")
    root = span("click", 0, 2000, nested, span("POST /chat", 600, 700, service="chat-api"), service="browser")
    total = judge(trace(root)).total

    assert (total.requests, total.p50_ms, total.p99_ms) == (2, 100, 490)


def test_requests_that_share_a_missing_parent_stay_apart():
    calls = [span("POST /chat", 0, 900, kind="Server"), span("POST /chat", 100, 300, kind="Server")]

    assert judge(trace(span("client", 0, 1000, *calls))[1:]).requests == 2


def test_a_stage_over_its_budget_is_a_warning_while_the_target_is_met():
    interaction = judge(traffic(lambda rng, _: chat(rng, auth=100), 200))

    assert interaction.total.status == "ok"
    assert interaction.warnings == [
        "Stage 'auth' (owner: identity) is over its budget of 50 ms at p99, though it causes no overrun yet."
    ]


def test_a_stage_that_selects_no_span_is_reported_with_the_nearest_names():
    (warning,) = judge(traffic(healthy, 20), CHAT_BUDGET_TEXT.replace("span: auth", "span: authn")).warnings

    assert warning.startswith("Stage 'auth' selects no span. The nearest are 'auth' in chat-api, ")


def test_a_match_that_selects_no_span_is_reported_with_the_nearest_names():
    interaction = judge(traffic(healthy, 5), CHAT_BUDGET_TEXT.replace("POST /chat", "POST /chats"))

    assert interaction.total.status == "no_data"
    assert "`match` selects no span. The nearest are 'POST /chat' in chat-api" in interaction.warnings[0]


def test_a_stage_has_its_own_hint_or_a_default():
    text = CHAT_BUDGET_TEXT.replace("owner: identity", "owner: identity, hint: Ask the identity team.")
    hints = {stage.name: stage.hint for stage in judge(traffic(healthy, 5), text).total.stages}

    assert hints["auth"] == "Ask the identity team."
    assert "top k" in hints["retrieval"]
    assert len(set(hints.values())) == len(hints)


def test_examples_are_typical_ones_and_then_the_worst():
    extra_ms = {10: 900, 20: 1500, 30: 1510, 40: 1520, 50: 2500, 60: 30_000}
    worst = judge(traffic(lambda rng, n: chat(rng, retrieval=extra_ms.get(n, 0)), 100)).total.stages[0]

    assert {int(example, 16) for example in worst.examples[:-1]} == {20, 30, 40}
    assert worst.examples[-1] == worst.worst_example == f"{60:032x}"


def test_each_breakdown_adds_up_to_its_percentile():
    ttft = judge(traffic(slow_retrieval, 500)).ttft

    assert [each.value_ms for each in ttft.breakdown] == [ttft.p50_ms, ttft.p95_ms, ttft.p99_ms]
    for each in ttft.breakdown:
        assert sum(each.stages_ms.values()) == pytest.approx(each.value_ms)
    assert ttft.breakdown[0].stages_ms["retrieval"] < 200 < 1500 < ttft.breakdown[2].stages_ms["retrieval"]


def test_a_window_holds_the_requests_that_start_in_it():
    start = from_ns(START_NS) + timedelta(milliseconds=200)
    total = judge(lasting([1, 2, 3, 4, 5]), window=Window(start, start + timedelta(milliseconds=200))).total

    assert (total.requests, total.p50_ms, total.p99_ms) == (2, 2, 3)


def test_the_worst_interaction_comes_first():
    quiet = '  - {name: quiet, owner: a, match: {span: "POST /chat"}, total: 1m}\n'
    budget = parse_budget(CHAT_BUDGET_TEXT.replace("interactions:\n", f"interactions:\n{quiet}")).budget
    report = build_report(traffic(slow_retrieval, 100), budget)

    assert [each.name for each in report.interactions] == ["support-chat", "quiet"]


def test_a_weighted_sample_gives_the_answer_of_all_requests():
    def make(rng, n):
        return chat(rng, retrieval=rng.expovariate(1 / 900) * (n % 9 == 0), auth=1400 * (n % 60 == 1))

    (interaction,) = CHAT_BUDGET.interactions
    requests = find_requests(assemble(traffic(make, 4000)), interaction)
    census, sample = take_census(requests, interaction), sample_requests(requests, 600)
    exact, sampled = (interaction_report(interaction, each, census).total for each in (requests, sample))

    assert len(sample) <= 600
    assert sampled.overrun_ms == exact.overrun_ms == pytest.approx(sum(s.overrun_ms for s in sampled.stages))
    for truth, estimate in zip(exact.stages[:2], sampled.stages, strict=False):
        assert estimate.name == truth.name
        assert estimate.overrun_ms == pytest.approx(truth.overrun_ms, abs=0.1 * exact.overrun_ms)
        assert estimate.if_fixed_ms == pytest.approx(truth.if_fixed_ms, rel=0.05)


def test_without_a_budget_each_entry_span_shows_where_its_tail_goes():
    def make(rng, n):
        return span(f"GET /orders/{n}", 0, 5) if n % 3 == 0 else slow_retrieval(rng, n)

    chats, orders = build_report(traffic(make, 600), None).interactions
    worst = chats.total.stages[0]

    assert [(each.name, each.requests) for each in (chats, orders)] == [
        ("POST /chat", 400),
        ("GET /orders/*", 200),
    ]
    assert (chats.total.status, chats.ttft.status) == ("no_target", "no_target")
    assert (worst.name, worst.owner, worst.budget_ms, worst.spans[0].name) == (
        "retrieval",
        None,
        None,
        "vector.query",
    )
    assert worst.tail_ms > 0.85 * (chats.total.p99_ms - chats.total.p50_ms)


def test_without_a_budget_the_caches_own_checks_are_no_interaction():
    check = trace(span(names.CACHE_CHECK_SPAN, 0, 900, service=names.GATEWAY_SERVICE), 2)
    report = build_report(lasting([100]) + check, None)

    assert [each.name for each in report.interactions] == ["POST /chat"]


def test_without_a_budget_the_names_listed_are_capped():
    report = build_report([replace(each, name=f"job {n}") for n, each in enumerate(lasting([1] * 60))], None)

    assert len(report.interactions) == 50
    assert report.warnings == ["Only the 50 most common of 60 entry spans are shown."]


def test_cache_hits_are_not_taken_for_requests_with_missing_spans():
    def make(rng, n):
        return chat(rng) if n % 10 else span("POST /chat", 0, 20, span("auth", 1, 9))

    exact_fit = CHAT_BUDGET_TEXT.replace("2000ms", "1850ms")

    assert judge(traffic(make, 100), exact_fit).warnings == []
