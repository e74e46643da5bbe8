"""What must hold for any spans at all, however tangled."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.analysis.requests import find_requests
from tailspan_budgets.analysis.suggestion import suggest
from tailspan_budgets.analysis.trace_view import trace_views
from tailspan_budgets.analysis.traces import assemble
from tailspan_core import names
from tailspan_core.budget_files import dump_budget
from tailspan_core.errors import InputError
from tailspan_core.spans import KINDS, NS_PER_MS, Span
from tests.support.budget_text import parse_budget
from tests.support.traces import CHAT_BUDGET, CHAT_BUDGET_TEXT, START_NS, model, span, trace

NAMES = [
    "POST /chat",
    "auth",
    "retrieval",
    "execute_tool a",
    "chat a",
    "chat b",
    "p http receive",
    "other",
    "",
]
ATTRIBUTES = [
    {},
    {},
    {names.FIRST_CHUNK_S: "0.3"},
    {names.FIRST_OUTPUT_S: "1.2"},
    {names.FIRST_CHUNK_S: "0.9", names.SERVER_QUEUE_S: "0.5", names.SERVER_PREFILL_S: "0.7"},
    {names.ATTEMPT_RESULT: "lost"},
    {names.ATTEMPT_RESULT: "failed"},
    {names.HTTP_STATUS: "429"},
]


def tangle(rng):
    """Up to four traces, with orphans, cycles, repeats, skew and impossible times."""
    spans = []
    for number in range(rng.randint(1, 4)):
        count = rng.randint(1, 12)
        for index in range(count):
            start_ns = START_NS + rng.randrange(30) * 100 * NS_PER_MS * bool(index)
            parent = rng.randrange(index) if index and rng.random() < 0.9 else rng.randrange(count + 2)
            made = Span(
                trace_id=f"{number:032x}",
                span_id=f"{index:016x}",
                parent_id=f"{parent:016x}" if index or rng.random() < 0.2 else "",
                service=rng.choice(["chat-api", "chat-api", "search-api"]) if index else "chat-api",
                name=rng.choice(NAMES) if index else "POST /chat",
                start_ns=start_ns,
                end_ns=start_ns + rng.randrange(-1, 30 if index else 60) * 100 * NS_PER_MS,
                kind=rng.choice(KINDS),
                status=rng.choice(["Unset"] * 5 + ["Error"]),
                attributes=rng.choice(ATTRIBUTES),
                trace_state=rng.choice(["", "ot=th:c"]),
            )
            spans += [made] * rng.choice([1, 1, 1, 2])
    return spans


tangles = st.randoms(use_true_random=True).map(tangle)


@settings(max_examples=200)
@given(tangles)
def test_a_path_adds_up_to_its_request_and_every_span_has_a_row(spans):
    for view in trace_views(spans, CHAT_BUDGET):
        assert all(part.ms >= 0 for part in view.critical_path)
        assert sum(part.ms for part in view.critical_path) == pytest.approx(view.duration_ms)
        assert 0 <= (view.ttft_ms or 0) <= view.duration_ms
        assert len({row.span_id for row in view.waterfall}) == len(view.waterfall) == view.spans


@settings(max_examples=200)
@given(tangles)
def test_shares_are_never_negative_and_add_up_to_the_overrun(spans):
    for objective in build_report(spans, CHAT_BUDGET).interactions[0].objectives.values():
        shares_ms = [stage.overrun_ms for stage in objective.stages]
        assert shares_ms == sorted(shares_ms, reverse=True)
        assert min(shares_ms, default=0) >= 0
        assert sum(shares_ms) == pytest.approx(objective.overrun_ms, abs=1e-4)
        for stage in objective.stages:
            assert 0 <= stage.if_fixed_ms <= objective.value_ms
            assert sum(each.overrun_ms for each in stage.spans) <= stage.overrun_ms + 1e-4


@given(tangles, st.randoms(use_true_random=True), st.sampled_from([CHAT_BUDGET, None]))
def test_the_order_of_spans_changes_nothing(spans, rng, budget):
    shuffled = rng.sample(spans, len(spans))

    assert build_report(shuffled, budget) == build_report(spans, budget)
    assert trace_views(shuffled, budget) == trace_views(spans, budget)


@given(tangles)
def test_a_suggestion_is_a_valid_budget_or_says_that_nothing_was_served(spans):
    if not any(each.total.requests for each in build_report(spans, None).interactions):
        with pytest.raises(InputError, match="no served requests"):
            suggest(spans)
    else:
        draft = suggest(spans)
        assert parse_budget(dump_budget(draft)).budget == draft


def wide(count):
    calls = (model(i, None, i + 2, status="Error") if i % 2 else span("auth", i, i + 1) for i in range(count))
    return trace(span("POST /chat", 0, count + 5000, *calls, model(count, count + 10, count + 5000)))


def deep(count):
    inner = model(count, count + 3000, 9 * count)
    for level in reversed(range(count)):
        inner = span("retrieval" if level else "POST /chat", level, 10 * count - level, inner)
    return trace(inner)


def orphaned(count):
    spans = wide(count)
    for each in spans[1:]:
        each.parent_id = f"f{each.span_id[1:]}"
    return spans


def test_nested_model_calls_do_not_pile_up_phases():
    inner = span("decode", 500, 501)
    for level in reversed(range(500)):
        inner = model(level, 1000, 5000 - level, inner, attributes={names.SERVER_QUEUE_S: 0.0001})
    (interaction,) = parse_budget(CHAT_BUDGET_TEXT.replace("first_token", "queue")).budget.interactions
    (request,) = find_requests(assemble(trace(span("POST /chat", 0, 5000, inner))), interaction)

    assert max(map(len, request.staging.timelines)) < 40


def calls_made(spans):
    """A measure of work that does not depend on the machine's load."""
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        build_report(spans, CHAT_BUDGET), build_report(spans, None), trace_views(spans, CHAT_BUDGET)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("shape", [wide, deep, orphaned])
def test_eight_times_the_spans_take_about_eight_times_the_work(shape):
    assert calls_made(shape(1600)) < 10 * calls_made(shape(200))


def test_a_trace_10_000_deep_is_analysed():
    spans = deep(10_000)

    assert build_report(spans, CHAT_BUDGET).interactions[0].total.culprit.name == "generation"
    assert trace_views(spans)[0].waterfall[-1].depth == 10_000


def test_a_trace_of_100_000_spans_is_analysed():
    total = build_report(wide(100_000), CHAT_BUDGET).interactions[0].total

    assert sum(stage.p99_ms for stage in total.stages) == total.value_ms == 105_000
