"""A report from the store says what the same spans say as a file."""

from dataclasses import replace
from datetime import timedelta

import pytest

from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.reporting import Limits, Reports
from tailspan_collector.formats import to_otlp
from tailspan_core import names
from tailspan_core.budget import Budget, Selector
from tailspan_core.errors import InputError, NotFoundError, TooLargeError
from tailspan_core.windows import Window
from tests.support import stored_traffic as shapes
from tests.support.store import fresh_store
from tests.support.stored_traffic import CHAT, SHAPES, START, WINDOW, traffic

BUDGET = Budget(interactions=(CHAT,))
EXACT = {"status", "requests", "estimated_requests", "value_ms", "p50_ms", "p95_ms", "p99_ms", "overrun_ms"}
IN_SQL = Limits(sampled_requests=300, whole_spans=0)
BUSY = Window(START + timedelta(days=1), START + timedelta(days=1, hours=1))


@pytest.fixture(scope="module")
def spans():
    return traffic(SHAPES, 40) + traffic([shapes.plain] * 3 + [shapes.tail_sampled], 1000, 2, BUSY)


@pytest.fixture(scope="module")
def store(spans):
    with fresh_store() as opened:
        opened.insert_otlp(to_otlp(spans))
        yield opened


def exact_part(report):
    objectives = {"total": EXACT, "ttft": EXACT}
    [interaction] = report.interactions
    return interaction.model_dump(
        include={"requests": True, "refused": True, "failed": True, "groups": True, **objectives}
    )


def test_a_small_window_gives_the_very_same_report(store, spans):
    expected = build_report(spans, BUDGET, window=WINDOW, group_by=["model"]).interactions[0]
    stored = Reports(store).report(BUDGET, WINDOW, group_by=["model"]).interactions[0]
    assert stored.model_dump(exclude={"warnings"}) == expected.model_dump(exclude={"warnings"})
    assert any("requests with invalid times" in warning for warning in stored.warnings)


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"group_by": ["region", "shape"]},
        {"where": {"region": "us", "nobody's": ""}},
        {"where": {"region": "us"}, "group_by": ["status"]},
    ],
    ids=str,
)
def test_clickhouse_gives_the_same_counts_and_percentiles(store, spans, asked):
    expected = build_report(spans, BUDGET, window=WINDOW, **asked)
    stored = Reports(store, IN_SQL).report(BUDGET, WINDOW, **asked)
    assert exact_part(stored) == exact_part(expected)
    assert stored.interactions[0].total.low_ms == expected.interactions[0].total.low_ms
    assert not any("approximate" in warning for warning in stored.interactions[0].warnings)


def test_a_request_belongs_to_the_window_in_which_it_starts(store, spans):
    starts = sorted(span.start_ns for span in spans if span.name == "POST /chat/v2")
    second = timedelta(seconds=1)
    # Just after an outer request began, so that only the one nested in it starts in the window.
    edge = START + (starts[5] - WINDOW.start_ns + 10**6) / 10**9 * second
    window = Window(edge, edge + 2000 * second)
    expected = exact_part(build_report(spans, BUDGET, window=window))
    for limits in (Limits(), IN_SQL):
        assert exact_part(Reports(store, limits).report(BUDGET, window)) == expected


@pytest.mark.parametrize("percentile", [50, 99, 99.9])
def test_a_sample_of_a_sample_gives_exact_figures_and_the_same_blame(store, spans, percentile):
    budget = Budget(interactions=(CHAT.model_copy(update={"percentile": percentile}),))
    reports = Reports(store, Limits(sampled_requests=400, pooled_requests=2500, whole_spans=0))
    stored, expected = reports.report(budget, BUSY), build_report(spans, budget, window=BUSY)
    assert exact_part(stored) == exact_part(expected)
    assert stored == reports.report(budget, BUSY)
    sampled, whole = stored.interactions[0].total, expected.interactions[0].total
    assert sampled.low_ms == pytest.approx(whole.low_ms, rel=0.03)
    assert sum(stage.overrun_ms for stage in sampled.stages) == pytest.approx(sampled.overrun_ms)
    for stage in sampled.stages:
        truth = next(each for each in whole.stages if each.name == stage.name)
        assert stage.overrun_ms == pytest.approx(truth.overrun_ms, abs=0.05 * whole.overrun_ms)
        assert stage.p50_ms == pytest.approx(truth.p50_ms, rel=0.25)
    if whole.overrun_ms:
        assert sampled.culprit.if_fixed_ms == pytest.approx(whole.culprit.if_fixed_ms, rel=0.05)
        assert sampled.culprit.worst_example == whole.culprit.worst_example


def test_a_rare_value_still_gets_a_full_sample(store, spans):
    where = {"region": "eu", "index": "a", "shape": "plain"}
    stored = Reports(store, Limits(pooled_requests=600)).report(BUDGET, BUSY, where=where).interactions[0]
    assert (
        stored.total.stages
        == build_report(spans, BUDGET, window=BUSY, where=where).interactions[0].total.stages
    )


@pytest.mark.parametrize("pooled", [300, 3000])
def test_a_filtered_and_grouped_report_puts_the_requests_together_once(store, spans, monkeypatch, pooled):
    asked = {"where": {"region": "eu", "index": "a"}, "group_by": ["shape"]}
    queries, scan = [], store.scan
    monkeypatch.setattr(
        store, "scan", lambda sql, *rest, **more: queries.append(sql) or scan(sql, *rest, **more)
    )
    stored = Reports(store, replace(IN_SQL, pooled_requests=pooled)).report(BUDGET, BUSY, **asked)
    assert exact_part(stored) == exact_part(build_report(spans, BUDGET, window=BUSY, **asked))
    assert sum("GROUP BY TraceKey" in sql for sql in queries) == 1


def test_large_traces_are_sampled_within_the_limit_on_spans(store):
    [chat] = Reports(store, Limits(sampled_spans=600, whole_spans=0)).report(BUDGET, BUSY).interactions
    assert (chat.requests, chat.total.culprit.name) == (4000, "retrieval")


def test_what_only_the_analysis_can_measure_is_exact_when_it_fits_and_flagged_when_not():
    def lost_a_span(draft):
        draft.through_gateway(draft.add(None, "click", 0, 2500, service="web"))
        draft.spans = [span for span in draft.spans if span.name != "POST"]

    spans = traffic([lost_a_span, shapes.plain], 100)
    with fresh_store() as store:
        store.insert_otlp(to_otlp(spans))
        exact = Reports(store, Limits(sampled_requests=50)).report(BUDGET, WINDOW)
        flagged = Reports(store, Limits(sampled_requests=50, whole_spans=0)).report(BUDGET, WINDOW)
    assert exact_part(exact) == exact_part(build_report(spans, BUDGET))
    assert "percentiles are approximate" in flagged.interactions[0].warnings[-1]


@pytest.mark.parametrize(
    "text",
    ["'); DROP TABLE spans; --", "100%_a\\", "{text0:String} %(x)s $a$", "a\n\0\t.[(é", "\\N"],
    ids=ascii,
)
def test_quotes_and_sql_in_names_patterns_attributes_and_filters_stay_data(store, text):
    window = Window(START - timedelta(days=len(text)), START - timedelta(days=len(text) - 1))
    spans = [
        replace(
            span,
            name=f"{name} 1" if not span.parent_id else span.name,
            attributes={**span.attributes, text: text},
        )
        for seed, name in enumerate([text, "100xxa\\"], 10 * len(text))
        for span in traffic([shapes.plain], 3, seed, window)
    ]
    store.insert_otlp(to_otlp(spans))
    match = Selector(span=f"{text}*", attributes={text: text})
    budget = Budget(interactions=(CHAT.model_copy(update={"match": match, "name": text}),))
    reports = Reports(store, Limits(sampled_requests=1))
    [found] = reports.report(budget, window, where={text: text}, group_by=[text]).interactions
    assert [(group.attribute, group.value, group.total.requests) for group in found.groups] == [
        (text, text, 3)
    ]


def test_an_interaction_without_requests_has_no_data_and_names_the_nearest_spans(store):
    budget = Budget(interactions=(CHAT.model_copy(update={"match": Selector(span="POST /caht")}),))
    [chat] = Reports(store).report(budget, BUSY).interactions
    assert chat.total.status == "no_data"
    assert "The nearest are 'POST /chat' in app" in chat.warnings[0]
    for group_by in ([], ["model"]):
        report = Reports(store, IN_SQL).report(BUDGET, BUSY, where={"region": "mars"}, group_by=group_by)
        [chat] = report.interactions
        assert (chat.total.status, chat.requests, chat.groups) == ("no_data", 0, [])


def test_without_a_budget_each_entry_span_is_reported(store, spans):
    reports = Reports(store, Limits(sampled_spans=3000))
    report = reports.report(None, BUSY)
    assert exact_part(report) == exact_part(build_report(spans, None, window=BUSY))
    assert reports.resolve(None, report.interactions[0].name, BUSY).match.span == ("POST /chat",)


def test_an_unknown_interaction_or_too_many_attributes_are_refused(store):
    with pytest.raises(NotFoundError, match="did you mean 'chat'"):
        Reports(store).report(BUDGET, WINDOW, interaction="caht")
    with pytest.raises(TooLargeError, match="at most 20"):
        Reports(store).report(BUDGET, WINDOW, group_by=[str(number) for number in range(21)])
    with pytest.raises(InputError, match="not valid Unicode"):
        Reports(store).report(BUDGET, WINDOW, group_by=["\ud800"])


def test_a_trace_is_found_by_its_id_in_either_case(store, spans):
    trace_id = next(span.trace_id for span in spans if span.service == names.GATEWAY_SERVICE)
    assert Reports(store).trace(trace_id.upper(), BUDGET).interaction == "chat"
    with pytest.raises(NotFoundError):
        Reports(store).trace("f" * 32, BUDGET)
    with pytest.raises(InputError, match="not a trace id"):
        Reports(store).trace("' OR 1=1", BUDGET)


def test_suggest_and_compare_work_from_a_sample(store):
    reports = Reports(store, Limits(whole_spans=4000))
    assert "retrieval" in [stage.name for stage in reports.suggest(BUSY).interactions[0].stages]
    assert 300 < reports.compare(WINDOW, BUSY).current.requests < 700
    with pytest.raises(InputError, match="baseline window holds no spans"):
        reports.compare(Window(START - timedelta(hours=2), START - timedelta(hours=1)), BUSY)
