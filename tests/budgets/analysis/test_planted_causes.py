"""Generated traffic with a known cause. The report must name it."""

import math
from dataclasses import replace

import pytest

from tailspan_budgets.analysis.report import build_report
from tailspan_core import names
from tests.support.budget_text import parse_budget
from tests.support.traces import CHAT_BUDGET, chat, model, slow_retrieval, span, traffic

BROWSER_BUDGET = """
interactions:
  - name: page
    owner: web
    match: {service: browser}
    total: 2400ms
    ttft: 1200ms
    stages:
      - {name: network, span: fetch, budget: 150ms, owner: edge}
      - {name: server, span: "POST /chat", budget: 350ms, owner: support}
      - {name: first-token, span: "chat *", phase: first_token, budget: 600ms, owner: inference}
      - {name: generation, span: "chat *", phase: generation, budget: 900ms, owner: inference}
      - {name: post-processing, span: postprocess, budget: 100ms, owner: safety}
      - {name: render, span: render, budget: 100ms, owner: web}
"""


def judge(spans, budget=CHAT_BUDGET):
    (interaction,) = build_report(spans, budget).interactions
    return interaction


def shares(objective):
    assert objective.overrun_ms > 0
    assert sum(stage.overrun_ms for stage in objective.stages) == pytest.approx(objective.overrun_ms)
    return {stage.name: stage.overrun_ms / objective.overrun_ms for stage in objective.stages}


def p99_of_requests(spans):
    durations = sorted((each.end_ns - each.start_ns) / 1e6 for each in spans if not each.parent_id)
    return durations[math.ceil(0.99 * len(durations)) - 1]


def test_a_rare_slow_stage_is_blamed_and_not_a_larger_steady_one():
    spans = traffic(lambda rng, n: chat(rng, retrieval=550 * (n % 25 == 0), first_token=80, generation=40))
    total = judge(spans).total

    assert total.value_ms == pytest.approx(p99_of_requests(spans))
    assert shares(total)["retrieval"] == pytest.approx(1)
    by_name = {stage.name: stage for stage in total.stages}
    assert by_name["generation"].value_ms > by_name["retrieval"].value_ms


def test_the_span_that_grew_is_named_and_not_its_steady_sibling():
    interaction = judge(traffic(slow_retrieval))
    worst = interaction.total.stages[0]

    assert (worst.spans[0].service, worst.spans[0].name) == ("search-api", "vector.query")
    assert worst.spans[0].overrun_ms > 0.98 * worst.overrun_ms
    assert all(int(example, 16) % 25 == 0 for example in worst.examples)
    assert interaction.total.verdict.endswith("ms over; retrieval (owner: search) accounts for 100%.")


def test_a_much_rarer_60_second_stall_does_not_take_the_blame():
    def make(rng, n):
        return chat(rng, retrieval=rng.uniform(1400, 1700) * (n % 25 == 0), auth=60_000 * (n % 333 == 0))

    assert shares(judge(traffic(make)).total)["retrieval"] > 0.95


def test_two_independent_causes_that_hide_each_other_are_both_named():
    def make(rng, n):
        return chat(rng, retrieval=1500 * (n % 30 == 0), generation=1500 * (n % 30 == 7))

    total = judge(traffic(make)).total
    found = shares(total)

    assert found["retrieval"] == pytest.approx(0.5, abs=0.1)
    assert found["generation"] == pytest.approx(0.5, abs=0.1)
    assert all(stage.if_fixed_ms > 2000 for stage in total.stages)
    assert "retrieval" in total.verdict
    assert "generation" in total.verdict


def test_if_fixed_knows_that_a_parallel_stage_becomes_the_longest():
    def world(retrieval):
        return traffic(
            lambda rng, n: chat(rng, retrieval=retrieval * (n % 25 == 0), tools=1100 * (n % 25 == 0))
        )

    worst = judge(world(retrieval=1800)).total.stages[0]

    assert worst.name == "retrieval"
    assert worst.if_fixed_ms == pytest.approx(p99_of_requests(world(retrieval=100)), rel=0.005)
    assert worst.if_fixed_ms > 2000


def test_if_fixed_is_not_held_up_by_a_span_for_each_streamed_chunk():
    def make(rng, n):
        request = chat(rng, generation=3000 * (n % 25 == 0))
        call = request.child("chat large")
        times = range(round(call.start_ms) + 510, round(call.end_ms), 200)
        request.children += [span("POST /chat http send", at, at + 0.1) for at in times]
        return request

    worst = judge(traffic(make, 500)).total.stages[0]

    assert worst.name == "generation"
    assert worst.if_fixed_ms < 1650


@pytest.mark.parametrize("fields", [{}, {"service": "worker", "kind": "Consumer"}])
def test_a_background_write_that_outlives_the_reply_is_not_blamed(fields):
    def make(rng, n):
        request = slow_retrieval(rng, n)
        request.children.append(span("history.write", 20, request.end_ms + 5000, **fields))
        return request

    total = judge(traffic(make)).total

    assert total.value_ms == judge(traffic(slow_retrieval)).total.value_ms
    assert shares(total)["retrieval"] == pytest.approx(1)


def test_an_untraced_gap_goes_to_other_and_the_interactions_owner():
    worst = judge(traffic(lambda rng, n: chat(rng, gap=1500 * (n % 25 == 0)))).total.stages[0]

    assert (worst.name, worst.owner, worst.budget_ms) == ("other", "support", 150)
    assert worst.spans[0].name == "POST /chat"


@pytest.mark.parametrize("skew_ms", [-5000, -40, 40, 5000])
def test_a_service_with_a_skewed_clock_is_still_named(skew_ms):
    spans = [
        replace(each, start_ns=each.start_ns + skew_ms * 10**6, end_ns=each.end_ns + skew_ms * 10**6)
        if each.service == "search-api"
        else each
        for each in traffic(slow_retrieval, 300)
    ]

    assert judge(spans) == judge(traffic(slow_retrieval, 300))


def test_forty_small_sequential_calls_add_up():
    def make(rng, n):
        calls = 40 if n % 25 == 0 else 2
        request = chat(rng, tools=35 * calls, retrieval=-25)
        tool = request.child("execute_tool orders")
        request.children.remove(tool)
        step = (tool.end_ms - tool.start_ms) / calls
        starts = [tool.start_ms + step * i for i in range(calls)]
        request.children += [span("execute_tool lookup", start, start + step) for start in starts]
        return request

    total = judge(traffic(make)).total

    assert shares(total)["tools"] > 0.99
    assert total.stages[0].if_fixed_ms < 2000


def test_a_ttft_overrun_is_told_apart_from_slow_generation():
    def make(rng, n):
        return chat(rng, first_token=700 * (n % 10 == 0), generation=4000 * (n % 10 == 5))

    interaction = judge(traffic(make))

    assert shares(interaction.ttft)["first-token"] == pytest.approx(1)
    assert "generation" not in shares(interaction.ttft)
    assert shares(interaction.total)["generation"] > 0.9


def test_one_bad_region_is_the_segment():
    def make(rng, n):
        region = "eu-west-1" if n % 5 == 0 else rng.choice(["us-east-1", "us-west-2"])
        attributes = {"request.id": n, "user.name": f"u{rng.randrange(400)}", "plan": rng.choice("abc")}
        slow = region == "eu-west-1" and rng.random() < 0.2
        return chat(rng, retrieval=1500 * slow, attributes=attributes, resource={names.REGION: region})

    (segment,) = judge(traffic(make)).total.segments

    assert (segment.attribute, segment.value) == ("cloud.region", "eu-west-1")
    assert (segment.share_of_slow, segment.share_of_all) == (1, 0.2)


def test_every_batch_sent_twice_changes_nothing_but_a_warning():
    spans = traffic(slow_retrieval, 300)
    once, twice = build_report(spans, CHAT_BUDGET), build_report(spans + spans, CHAT_BUDGET)

    assert twice.interactions == once.interactions
    assert (once.warnings, twice.warnings) == ([], ["Repeated spans were counted once (2,400 duplicates)."])


@pytest.mark.parametrize("stalled_for_ms", [1900, 60_000], ids=["cancelled", "left running"])
@pytest.mark.parametrize(
    "marks", [{}, {"status": "Error"}, {"attributes": {names.ATTEMPT_RESULT: "lost"}}], ids=str
)
def test_a_stalled_attempt_overtaken_by_its_hedge_is_the_models_time(marks, stalled_for_ms):
    def make(rng, n):
        request = chat(rng, gap=1500 * (n % 25 == 0))
        if n % 25 == 0:
            start_ms = request.child("chat large").start_ms - 1500
            request.children.append(model(start_ms, None, start_ms + stalled_for_ms, **marks))
        return request

    interaction = judge(traffic(make, 300))

    assert shares(interaction.ttft)["first-token"] == pytest.approx(1)
    assert shares(interaction.total)["first-token"] == pytest.approx(1)
    assert interaction.total.value_ms < 3200


def test_tail_sampled_traces_are_weighted_back():
    def make(rng, n):
        return chat(rng, retrieval=rng.uniform(1400, 1700) * (n % 40 == 1), auth=6000 * (n % 400 == 2))

    everything = traffic(make, 4000)
    slow = {each.trace_id for each in everything if each.end_ns - each.start_ns > 2e9}
    sampled = [
        each if each.trace_id in slow else replace(each, trace_state="vendor=x,ot=rv:0123456789abcd;th:f")
        for each in everything
        if each.trace_id in slow or int(each.trace_id, 16) % 16 == 0
    ]
    total = judge(sampled).total

    assert total.value_ms == pytest.approx(p99_of_requests(everything), rel=0.005)
    assert p99_of_requests(sampled) > 7000
    assert (total.requests, total.estimated_requests) == (360, 4110)
    assert shares(total)["retrieval"] > 0.95


@pytest.mark.parametrize("cause", ["network", "post-processing", "render"])
def test_a_trace_rooted_in_the_browser_names_each_of_its_stages(cause):
    def make(rng, n):
        extra = {cause: 1500 * (n % 25 == 0)}
        request = chat(rng, service="chat-api")
        served_ms = request.end_ms + 40 + extra.get("post-processing", 0)
        request.children.append(span("postprocess", request.end_ms, served_ms))
        request.end_ms = served_ms
        start_ms, fetched_ms = -40 - extra.get("network", 0), served_ms + 40
        shown_ms = fetched_ms + 30 + extra.get("render", 0)
        fetch = span("fetch", start_ms, fetched_ms, request, kind="Client")
        return span(
            "click", start_ms - 5, shown_ms, fetch, span("render", fetched_ms, shown_ms), service="browser"
        )

    interaction = judge(traffic(make, 300), parse_budget(BROWSER_BUDGET).budget)

    assert shares(interaction.total)[cause] == pytest.approx(1)
    assert interaction.ttft.status == ("over" if cause == "network" else "ok")


def test_stages_declared_alongside_that_ran_in_turn_share_the_excess():
    def make(rng, n):
        call = model(595, 1195, 2095)
        return span("POST /chat", 0, 2095, span("retrieval", 5, 300), span("execute_tool a", 300, 595), call)

    total = judge(traffic(make, 100)).total

    assert total.overrun_ms == 95
    assert shares(total) == pytest.approx(
        {"retrieval": 0.5, "tools": 0.5, "auth": 0, "first-token": 0, "generation": 0, "other": 0}
    )


def test_spans_that_never_arrived_do_not_shift_the_blame_to_other():
    spans = [each for each in traffic(slow_retrieval) if not each.parent_id or int(each.trace_id, 16) % 7]
    interaction = judge(spans)

    assert interaction.total.value_ms == pytest.approx(p99_of_requests(spans))
    assert shares(interaction.total)["retrieval"] == pytest.approx(1)
    assert "missing or late in 142 of the 1,000 requests" in interaction.warnings[0]


@pytest.mark.parametrize("lesser_every", [2, 10])
def test_an_untraced_path_that_skips_a_usual_span_is_not_taken_for_missing_spans(lesser_every):
    def make(rng, n):
        if n % 25:
            return chat(rng, generation=1000 * (n % lesser_every == 0))
        return span("POST /chat", 0, 4000, span("auth", 1, 10), model(3000, 3400, 4000))

    assert shares(judge(traffic(make, 300)).total)["other"] > 0.8
