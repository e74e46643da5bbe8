import pytest

from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.analysis.trace_view import trace_views
from tailspan_core import names
from tests.support.traces import CHAT_BUDGET, chat, model, span, trace, traffic


def judge(make, count=500, seed=0, **options):
    return build_report(traffic(make, count, seed), CHAT_BUDGET, **options).interactions[0]


def marks(interaction):
    return [(segment.attribute, segment.value, segment.service) for segment in interaction.total.segments]


def by_model(rng, n):
    large = n % 10 == 0
    request = chat(rng, first_token=1500 * large, resource={names.REGION: "eu" if n % 4 == 0 else "us"})
    attributes = request.child("chat large").fields["attributes"]
    attributes[names.REQUEST_MODEL] = "large" if large else "small"
    attributes[names.INPUT_TOKENS] = rng.randrange(9000, 15_000) if large else rng.randrange(200, 3000)
    return request


def test_the_model_and_the_prompts_size_come_from_the_model_span():
    assert marks(judge(by_model)) == [(names.REQUEST_MODEL, "large", None), ("prompt_size", "8k-16k", None)]


def test_a_called_services_version_is_found_behind_the_requests_own():
    def make(rng, n):
        request = chat(rng, retrieval=1500 * (n % 10 == 0), resource={names.SERVICE_VERSION: "7"})
        query = request.child("retrieval").child("POST /search").child("vector.query")
        query.fields["resource"] = {names.SERVICE_VERSION: "2.1" if n % 10 == 0 else "2.0"}
        return request

    assert marks(judge(make)) == [("service.version", "2.1", "search-api")]


@pytest.mark.parametrize("seed", range(10))
def test_attributes_that_have_nothing_to_do_with_slowness_are_not_reported(seed):
    def make(rng, n):
        attributes = {f"flag.{i}": rng.randrange(2 + i % 12) for i in range(40)}
        return span("POST /chat", 0, 3000 if n % 25 == 0 else 100, attributes=attributes)

    assert marks(judge(make, seed=seed)) == []


@pytest.mark.parametrize(
    "key", ["session.id", "userId", "gen_ai.prompt.0.content", "http.request.header.authorization", "wait_ms"]
)
def test_ids_timings_prompts_and_secrets_are_never_segments(key):
    def make(_, n):
        slow = n % 25 == 0
        return span("POST /chat", 0, 3000 if slow else 100, attributes={key: slow, "tenant.id": slow})

    assert marks(judge(make)) == [("tenant.id", "True", None)]


def test_percentiles_can_be_grouped_by_short_names():
    groups = judge(by_model, group_by=["model", "region", "absent"]).groups

    assert [(group.attribute, group.value, group.total.requests) for group in groups] == [
        ("model", "small", 450),
        ("model", "large", 50),
        ("region", "us", 375),
        ("region", "eu", 125),
        ("absent", "", 500),
    ]
    assert groups[0].ttft.p99_ms < 1000 < groups[1].ttft.p50_ms


def test_requests_can_be_filtered_by_any_attribute():
    interaction = judge(by_model, where={names.REQUEST_MODEL: "small", "region": "eu"})

    assert (interaction.requests, interaction.total.status) == (100, "ok")
    assert judge(by_model, where={"prompt_size": "8k-16k"}).requests == 50


def test_a_waterfall_leaves_out_prompts_and_secrets():
    private = ["gen_ai.input.messages", "input.value", "llm.headers", "db.statement", "url.full", "api_key"]
    call = model(0, 5, 10, attributes={names.INPUT_TOKENS: 7, **dict.fromkeys(private, "hidden")})
    (view,) = trace_views(trace(call))

    assert set(view.waterfall[0].attributes) == {names.OPERATION, names.INPUT_TOKENS, names.FIRST_CHUNK_S}
