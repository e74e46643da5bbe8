import pytest

from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.analysis.suggestion import suggest
from tailspan_core import names
from tailspan_core.budget_files import dump_budget
from tailspan_core.errors import InputError
from tests.support.budget_text import parse_budget
from tests.support.traces import chat, model, span, trace, traffic


def test_a_draft_has_the_stages_of_the_traffic_in_order_and_the_traffic_keeps_it():
    spans = traffic(lambda rng, _: chat(rng), 300)
    draft = suggest(spans)
    (interaction,) = draft.interactions
    (report,) = build_report(spans, draft).interactions

    assert [(stage.name, stage.span, stage.phase, stage.alongside) for stage in interaction.stages] == [
        ("auth", ("auth",), None, ()),
        ("retrieval", ("retrieval",), None, ()),
        ("execute_tool", ("execute_tool *",), None, ("retrieval",)),
        ("first-token", ("chat *",), "first_token", ()),
        ("generation", ("chat *",), "generation", ()),
    ]
    assert (report.requests, report.total.status, report.ttft.status, report.warnings) == (
        300,
        "ok",
        "ok",
        [],
    )
    assert report.total.target_ms < 1.3 * report.total.p99_ms
    assert report.ttft.target_ms < 1.3 * report.ttft.p99_ms


def test_gateway_traffic_is_drafted_by_the_interaction_that_its_header_names():
    def make(_, n):
        attributes = {names.INTERACTION: "search" if n % 3 else "chat"}
        return span(
            "POST /v1", 0, 900, model(5, 300, 900), service=names.GATEWAY_SERVICE, attributes=attributes
        )

    drafts = suggest(traffic(make, 30)).interactions

    assert [(each.name, each.match) for each in drafts] == [("search", None), ("chat", None)]


def test_a_span_that_wraps_the_whole_request_is_no_stage():
    root = span("GET /", 0, 100, span("middleware", 1, 99, span("db", 2, 40), span("template", 40, 98)))
    (draft,) = suggest(traffic(lambda *_: root, 3)).interactions

    assert ([stage.name for stage in draft.stages], draft.ttft) == (["db", "template"], None)


def test_no_traffic_is_an_error_that_says_what_to_do():
    with pytest.raises(InputError, match="Send some traffic first"):
        suggest([])


def test_a_span_of_centuries_still_gives_a_draft_that_loads():
    draft = suggest(trace(span("GET /", 0, 1e13, span("db", 0, 1e13))))

    assert parse_budget(dump_budget(draft)).budget == draft
