"""ClickHouse and the analysis give each request the same times."""

from dataclasses import replace

import pytest

from tailspan_budgets.analysis.requests import find_requests
from tailspan_budgets.analysis.traces import assemble
from tailspan_collector.formats import to_otlp
from tailspan_core.budget import OBJECTIVES, Selector
from tailspan_core.dimensions import value_of
from tailspan_core.spans import NS_PER_MS
from tailspan_core.store.requests.scope import find_scope
from tailspan_core.store.requests.table import Plan, RequestTable
from tests.support.store import fresh_store
from tests.support.stored_traffic import CHAT, SHAPES, WINDOW, traffic

INTERACTIONS = {
    "stages imply the answer": CHAT,
    "no stages": CHAT.model_copy(update={"stages": ()}),
    "first_token_of a call": CHAT.model_copy(update={"first_token_of": Selector(span="chat big")}),
    "first_token_of a wrapper": CHAT.model_copy(update={"first_token_of": Selector(span=["answer", "POST"])}),
    "the gateway's header": CHAT.model_copy(update={"match": None}),
    "a whole service": CHAT.model_copy(update={"match": Selector(service="app")}),
    "several services": CHAT.model_copy(update={"match": Selector(span="POST /*")}),
    "an attribute": CHAT.model_copy(
        update={"match": Selector(span="POST /chat", attributes={"cloud.region": "eu"})}
    ),
}
DIMENSIONS = ["shape", "region", "model", "index", "prompt_size", "nobody's"]


@pytest.fixture(scope="module")
def stored():
    spans = traffic(SHAPES, 50)
    with fresh_store() as store:
        store.insert_otlp(to_otlp(spans))
        yield store, assemble(spans)


def analysed(traces, interaction, dimensions):
    def ns(ms):
        return -1 if ms is None else round(ms * NS_PER_MS)

    return {
        (
            *(
                request.start_ns,
                request.outcome,
                *(ns(request.value_ms(each)) for each in OBJECTIVES),
                request.weight,
            ),
            *(value_of(request.attributes, dimension) for dimension in dimensions),
        )
        for request in find_requests(traces, interaction)
        if WINDOW.start_ns <= request.start_ns < WINDOW.end_ns
    }


def measured(table):
    values = "".join(f", {table.column(dimension)}" for dimension in table.scope.dimensions)
    rows = table.select(
        f"started_ns, ['ok', 'refused', 'failed'][outcome + 1], total_ns, ttft_ns, weight{values}"
    )
    assert len(set(rows)) == len(rows)
    return set(rows)


def without(shapes, rows):
    return {row for row in rows if row[5] not in shapes}


@pytest.mark.parametrize("plan", [Plan.MIXED, Plan.BY_ANCESTRY])
@pytest.mark.parametrize("name", INTERACTIONS)
def test_every_request_has_the_same_times_outcome_and_weight(stored, name, plan):
    store, traces = stored
    table = RequestTable(store, find_scope(store, INTERACTIONS[name], WINDOW, ["shape"]), plan=plan)
    expected = analysed(traces, INTERACTIONS[name], ["shape"])
    assert len(expected) > 100
    # Skew that leaves a call inside its request shows only to the climb. The report's sample catches it.
    unseen = {"skewed"} if plan is Plan.MIXED else set()
    # Where every span of a cycle matches, none is outermost.
    unseen |= {"in_a_cycle"} if name == "a whole service" else set()
    assert without(unseen, measured(table)) == without(unseen, expected)


def test_every_request_has_the_same_attributes(stored):
    store, traces = stored
    table = RequestTable(store, find_scope(store, CHAT, WINDOW, DIMENSIONS))
    unseen = {"skewed", "invalid_times"}  # ClickHouse takes no attribute from a span with invalid times
    assert without(unseen, measured(table)) == without(unseen, analysed(traces, CHAT, DIMENSIONS))


@pytest.mark.parametrize(
    ("shape", "plan"),
    [
        *(
            (shape, Plan.BY_TRACE)
            for shape in ("plain", "outcomes", "repeated", "hedged", "behind_a_gateway")
        ),
        *((shape, Plan.MIXED) for shape in ("under_a_browser", "nested_matches", "fanned_out")),
    ],
)
def test_ancestors_are_followed_only_where_a_trace_is_not_one_request(stored, shape, plan):
    store, _ = stored
    match = Selector(span="POST /chat*", attributes={"shape": shape})
    table = RequestTable(store, find_scope(store, CHAT.model_copy(update={"match": match}), WINDOW))
    assert measured(table)
    assert table.plan is plan


def test_the_plans_for_large_windows_give_the_same_times(store):
    def deep(draft):
        draft.through_gateway(draft.add(None, "click", 0, 2500, service="web"))

    spans = traffic([deep], 20)
    store.insert_otlp(to_otlp(spans))
    web = CHAT.model_copy(update={"match": Selector(service=("web", "app"))})
    for interaction, plan, matches in (
        (CHAT, Plan.BY_TIMES, 20),
        (CHAT, Plan.MIXED, 10**6),
        (web, Plan.MIXED, 60),
    ):
        scope = replace(find_scope(store, interaction, WINDOW), matches=matches)
        table = RequestTable(store, scope, plan=plan)
        assert (measured(table), table.plan) == (analysed(assemble(spans), interaction, []), plan)
