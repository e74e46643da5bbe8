from dataclasses import replace

import pytest

from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.analysis.trace_view import trace_views
from tailspan_core import names
from tailspan_core.spans import NS_PER_MS, Event
from tailspan_core.windows import format_instant, from_ns
from tests.support.budget_text import parse_budget
from tests.support.traces import CHAT_BUDGET, CHAT_BUDGET_TEXT, model, span, trace

PHASES = parse_budget("""
interactions:
  - name: chat
    owner: support
    ttft: 1s
    stages:
      - {name: wait, span: "chat *", phase: first_token, budget: 100ms, owner: a}
      - {name: queue, span: "chat *", phase: queue, budget: 100ms, owner: b}
      - {name: prefill, phase: prefill, budget: 100ms, owner: c}
      - {name: model, span: "chat *", budget: 100ms, owner: d}
""").budget


def ttft_with(**fields):
    """The model call starts 200 ms into the request."""
    root, call = trace(span("POST /chat", 0, 2000, span("llm", 200, 2000)))
    filled = {key: make(call.start_ns) for key, make in fields.items()}
    return trace_views([root, replace(call, **filled)])[0].ttft_ms


def judged(root, budget=CHAT_BUDGET):
    return build_report(trace(root), budget).interactions[0]


def stage_ms(objective):
    return {stage.name: stage.p99_ms for stage in objective.stages if stage.p99_ms}


def gateway(end_ms, output_ms, *children):
    attributes = {names.INTERACTION: "chat", names.FIRST_OUTPUT_S: output_ms / 1000}
    return span("POST /v1", 0, end_ms, *children, service=names.GATEWAY_SERVICE, attributes=attributes)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("gen_ai.response.time_to_first_chunk", "0.35"),
        ("gen_ai.latency.time_to_first_token", "0.35"),
        ("gen_ai.server.time_to_first_token", "3.5e-1"),
        ("ai.response.msToFirstChunk", "350"),
        ("ai.stream.msToFirstChunk", "350.0"),
        ("gen_ai.client.operation.time_to_first_chunk", "0.35"),
    ],
)
def test_each_emitters_delay_is_read_in_its_unit_and_counted_from_the_requests_start(key, value):
    assert ttft_with(attributes=lambda _: {key: value}) == 550


@pytest.mark.parametrize(
    "name", ["First Token Stream Event", "gen_ai.content.completion.chunk", "llm.content.completion.chunk"]
)
def test_the_earliest_token_event_counts(name):
    def events(start_ns):
        named = [(900, name), (350, name), (10, "gen_ai.content.prompt")]
        return [Event(start_ns + ms * NS_PER_MS, text, {}) for ms, text in named]

    assert ttft_with(events=events) == 550


@pytest.mark.parametrize("quotes", ["{}", '"{}"', '"\\"{}\\""'])
def test_langfuses_instant_is_read_with_or_without_quotes(quotes):
    def attributes(start_ns):
        instant = format_instant(from_ns(start_ns + 350 * NS_PER_MS))
        return {"langfuse.observation.completion_start_time": quotes.format(instant)}

    assert ttft_with(attributes=attributes) == 550


@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf", "1e300", "soon", ""])
def test_a_delay_that_is_zero_or_no_number_is_unknown(value):
    assert ttft_with(attributes=lambda _: {"gen_ai.server.time_to_first_token": value}) is None


def test_a_first_token_is_never_later_than_its_span():
    assert ttft_with(attributes=lambda _: {names.FIRST_CHUNK_S: "350"}) == 2000


def agent():
    planning = model(0, 100, 300, name="chat small")
    return span("POST /chat", 0, 2000, planning, span("execute_tool a", 300, 700), model(700, 1200, 2000))


def test_of_several_calls_the_earliest_first_token_is_the_default():
    assert judged(agent()).ttft.value_ms == 100


def test_first_token_of_says_whose_first_token_the_user_sees():
    budget = parse_budget(CHAT_BUDGET_TEXT + "    first_token_of: chat large").budget
    ttft = judged(agent(), budget).ttft

    assert ttft.value_ms == 1200
    assert stage_ms(ttft) == {"first-token": 600, "generation": 200, "tools": 400}
    assert {stage.name for stage in ttft.stages if stage.overrun_ms} == {"generation", "tools"}


def test_a_generation_stage_implies_whose_first_token_it_is():
    budget = parse_budget(CHAT_BUDGET_TEXT.replace("chat *", "chat large")).budget

    assert judged(agent(), budget).ttft.value_ms == 1200


def test_a_first_token_of_that_selects_nothing_is_reported():
    interaction = judged(agent(), parse_budget(CHAT_BUDGET_TEXT + "    first_token_of: chat larg").budget)

    assert interaction.ttft is None
    assert (
        "selects no span, so TTFT is not measured. The nearest are 'chat large'" in interaction.warnings[-1]
    )


def test_the_layer_nearest_the_user_is_believed():
    server = model(110, 400, 990, name="llm_request", service="vllm", kind="Server")

    assert judged(span("POST /chat", 0, 1000, model(100, 450, 1000, server))).ttft.value_ms == 450


def test_work_that_is_still_running_at_the_first_token_is_not_on_its_path():
    root = span("POST /chat", 0, 2000, span("execute_tool a", 0, 1900), model(100, 500, 2000))

    assert stage_ms(judged(root).ttft) == {"other": 100, "first-token": 400}


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("cancelled_ms", [1901, 2500, 2501, 9000])
def test_a_stalled_attempt_is_the_first_tokens_time_however_late_it_is_cancelled(cancelled_ms, wrapped):
    calls = [model(0, None, cancelled_ms), model(1500, 1900, 2500)]
    attempts = [span("attempt", call.start_ms, call.end_ms, call) for call in calls] if wrapped else calls
    interaction = judged(span("POST /chat", 0, 2502, *attempts))

    assert stage_ms(interaction.ttft) == {"first-token": 1900}
    assert stage_ms(interaction.total) == {"first-token": 1900, "generation": 600, "other": 2}


def test_a_stalled_attempt_that_was_awaited_to_its_end_is_on_the_way_to_the_first_token():
    root = span("POST /chat", 0, 3000, model(0, None, 3000, status="Error"), model(1500, 1900, 2500))

    assert stage_ms(judged(root).ttft) == {"first-token": 1900}


def test_a_cache_hit_has_a_first_token_without_a_model_span():
    assert judged(gateway(5, 4, span("cache", 1, 3)), PHASES).ttft.value_ms == 4


def test_time_goes_to_the_narrowest_phase_which_a_server_beneath_may_report():
    reported = {names.SERVER_QUEUE_S: 0.5, names.SERVER_PREFILL_S: 0.2}
    server = model(110, 820, 1990, name="llm_request", service="vllm", kind="Server", attributes=reported)
    interaction = judged(gateway(2000, 831, model(100, 830, 2000, server)), PHASES)

    assert stage_ms(interaction.total) == {
        "other": 100,
        "wait": 30,
        "queue": 500,
        "prefill": 200,
        "model": 1170,
    }
    assert stage_ms(interaction.ttft) == {"other": 101, "wait": 30, "queue": 500, "prefill": 200}


def test_a_phase_that_the_server_does_not_report_is_said_so():
    warnings = judged(gateway(2000, 831, model(100, 830, 2000)), PHASES).warnings

    assert "Stage 'queue' selects no time: its spans do not report the phase queue." in warnings


def test_of_two_stages_on_one_span_the_first_listed_wins():
    text = CHAT_BUDGET_TEXT.replace("span: auth", 'span: [auth, "retriev*"]')
    root = span("POST /chat", 0, 100, span("retrieval", 0, 100))

    assert stage_ms(judged(root, parse_budget(text).budget).total) == {"auth": 100}


def test_time_goes_to_the_nearest_enclosing_span_that_a_stage_selects():
    root = span("POST /chat", 0, 100, span("retrieval", 0, 100, span("GET", 10, 90, span("auth", 20, 50))))

    assert stage_ms(judged(root).total) == {"retrieval": 70, "auth": 30}


def test_a_reply_that_was_not_streamed_is_all_generation():
    interaction = judged(span("POST /chat", 0, 900, model(0, None, 900)))

    assert stage_ms(interaction.total) == {"generation": 900}
    assert interaction.ttft is None
    assert "No span reports a first token" in interaction.warnings[-1]


def test_a_reply_that_was_not_streamed_may_use_the_first_tokens_budget_too():
    total = judged(span("POST /chat", 0, 2900, span("retrieval", 0, 1500), model(1500, None, 2900))).total

    assert {stage.name: stage.overrun_ms for stage in total.stages if stage.overrun_ms} == {"retrieval": 900}
    assert [stage.name for stage in total.stages if stage.over_budget] == ["retrieval"]


def test_failures_give_a_ttft_only_where_no_request_succeeded_without_a_first_token():
    failed = trace(span("POST /chat", 0, 5000, model(0, None, 5000), status="Error"), 2)
    silent = trace(span("POST /chat", 0, 900, model(0, None, 900)))

    assert build_report(failed, CHAT_BUDGET).interactions[0].ttft.value_ms == 5000
    assert build_report(failed + silent, CHAT_BUDGET).interactions[0].ttft is None
