"""`compare` on generated traces with a planted cause."""

import json
import random
from dataclasses import replace
from datetime import timedelta

import pytest

from tailspan_budgets.analysis.comparison import compare
from tailspan_collector.formats import to_otlp
from tailspan_core.spans import Span
from tests.support import budgets
from tests.support.cli import tailspan
from tests.support.store import fresh_store

CALLS = {
    "auth": ("check", 2),
    "search": ("vector.query", 40),
    "llm": ("generate", 900),
    "audit": ("write", 8),
}


def traffic(seed, count=300, extra=None, entry=None, kinds=True, network=None):
    """A service `api` that calls four others in turn. `extra` and `network` add ms by service."""
    rng, spans = random.Random(seed), []
    for _ in range(count):
        trace_id, start_ns = rng.randbytes(16).hex(), 10**18
        name = entry(rng) if entry else "POST /chat"
        root = Span(trace_id, "f" * 16, "", "api", name, start_ns, start_ns, "Server")
        added = extra(rng, name) if extra else {}
        now_ns = start_ns + int((1 + added.get("api", 0)) * 1e6)
        for number, (service, (operation, usual_ms)) in enumerate(CALLS.items()):
            work_ns = int((usual_ms * rng.lognormvariate(0, 0.3) + added.get(service, 0)) * 1e6)
            way_ns = int((rng.uniform(0.3, 0.7) + (network or {}).get(service, 0) / 2) * 1e6)
            end_ns = now_ns + work_ns + 2 * way_ns
            client = Span(
                trace_id, f"c{number:015}", root.span_id, "api", f"call {service}", now_ns, end_ns, "Client"
            )
            server = Span(trace_id, f"5{number:015}", client.span_id, service, operation, 0, 0, "Server")
            server.start_ns, server.end_ns, now_ns = now_ns + way_ns, end_ns - way_ns, end_ns
            spans += [client, server]
        root.end_ns = now_ns
        spans.append(root)
    return spans if kinds else [replace(span, kind="Unspecified") for span in spans]


def adding(**added_ms):
    return lambda rng, entry: added_ms


def confident(comparison):
    return [suspect.service for suspect in comparison.suspects if suspect.confident]


BASELINE = traffic(0)


def test_the_slower_service_comes_first_with_its_span_and_times():
    comparison = compare(BASELINE, traffic(1, extra=adding(search=350)))
    first = comparison.suspects[0]
    assert (first.service, first.span, first.percentile, first.requests) == (
        "search",
        "vector.query",
        50,
        300,
    )
    assert (first.baseline_ms, first.current_ms) == (pytest.approx(40, abs=4), pytest.approx(390, abs=4))
    assert first.growth_ms == pytest.approx(350, abs=4)
    assert confident(comparison) == ["search"]
    assert next(s.current_ms for s in comparison.suspects if s.service == "llm") == pytest.approx(900, abs=60)
    assert sorted(suspect.service for suspect in comparison.suspects) == sorted(["api", *CALLS])


def test_a_large_slowdown_beats_a_tiny_span_that_tripled():
    comparison = compare(BASELINE, traffic(1, extra=adding(llm=250, auth=4)))
    assert [suspect.service for suspect in comparison.suspects[:2]] == ["llm", "auth"]
    assert confident(comparison) == ["llm"]


def test_a_small_but_certain_growth_is_listed_above_a_large_spans_noise():
    for seed in range(1, 6):
        assert compare(BASELINE, traffic(seed, extra=adding(auth=8))).suspects[0].service == "auth"


@pytest.mark.parametrize("count", [5, 40, 300])
def test_noise_gives_no_confident_suspect(count):
    for seed in range(1, 9):
        comparison = compare(traffic(seed, count), traffic(seed + 100, count))
        assert (confident(comparison), comparison.verdict) == ([], "No service is clearly slower.")


def test_a_slower_tail_is_found_and_shown_at_a_percentile_that_has_it():
    current = traffic(1, extra=lambda rng, _: {"search": 1500 * (rng.random() < 0.07)})
    first = compare(BASELINE, current).suspects[0]
    assert (first.service, first.confident) == ("search", True)
    assert first.percentile > 50
    assert first.current_ms > 1500 > 100 > first.baseline_ms


def test_a_median_that_moved_by_chance_does_not_stand_for_a_slower_tail():
    for seed in range(1, 7):
        current = traffic(seed, extra=lambda rng, _: {"llm": 4000 * (rng.random() < 0.05)})
        first = compare(BASELINE, current).suspects[0]
        assert (first.service, first.current_ms - first.baseline_ms > 2000) == ("llm", True)


def test_one_stall_does_not_outweigh_a_steady_slowdown():
    stalls = [60_000]
    current = traffic(1, extra=lambda *_: {"search": 100, "audit": stalls.pop() if stalls else 0})
    assert confident(compare(BASELINE, current)) == ["search"]


@pytest.mark.parametrize("kinds", [True, False])
def test_a_slow_network_is_charged_to_the_service_behind_it(kinds):
    comparison = compare(traffic(0, kinds=kinds), traffic(1, kinds=kinds, network={"audit": 200}))
    assert confident(comparison) == ["audit"]
    assert (comparison.suspects[0].span, comparison.suspects[0].call) == ("write", "api -> audit")


def test_waiting_that_grew_towards_every_callee_is_the_callers():
    assert confident(compare(BASELINE, traffic(1, network=dict.fromkeys(CALLS, 50)))) == ["api"]


def test_two_slow_networks_are_still_the_callees():
    assert confident(compare(BASELINE, traffic(1, network={"auth": 300, "audit": 100}))) == ["auth", "audit"]


def test_a_call_whose_server_span_is_missing_is_charged_to_its_usual_callee():
    current = [span for span in traffic(1, extra=adding(search=500)) if span.service != "search"]
    assert confident(compare(BASELINE, current)) == ["search"]


def test_without_kinds_an_entry_span_with_one_child_keeps_its_own_time():
    def two_spans(spans):
        kept = [span for span in spans if span.name in ("POST /chat", "generate")]
        return [replace(span, parent_id=span.parent_id and "f" * 16) for span in kept]

    current = traffic(1, kinds=False, extra=adding(api=300))
    assert confident(compare(two_spans(traffic(0, kinds=False)), two_spans(current))) == ["api"]


def test_more_requests_of_a_slow_kind_are_not_a_slowdown():
    def mix(seed, slow_share):
        def entry(rng):
            return f"GET /export/{rng.randrange(10**6)}" if rng.random() < slow_share else "POST /chat"

        return traffic(seed, entry=entry, extra=lambda _, name: {"search": 800 * ("export" in name)})

    assert confident(compare(mix(0, 0.2), mix(1, 0.7))) == []


def test_slow_traces_that_a_sampler_favours_are_weighted_down():
    def slow_tail(rng, _):
        return {"search": 2000 * (rng.random() < 0.05)}

    everything = traffic(1, 1200, extra=slow_tail)
    slow = {
        span.trace_id for span in everything if span.end_ns - span.start_ns > 2e9 and span.service == "search"
    }
    sampled = [
        span if span.trace_id in slow else replace(span, trace_state="ot=th:c")
        for span in everything
        if span.trace_id in slow or span.trace_id[-1] in "cdef"
    ]
    baseline = traffic(0, extra=slow_tail)
    assert confident(compare(baseline, sampled)) == []
    assert confident(compare(baseline, [replace(span, trace_state="") for span in sampled])) == ["search"]


@pytest.mark.parametrize("share_before", [0, 0.1])
def test_a_step_that_is_new_or_runs_more_often_is_found(share_before):
    def with_reranking(seed, share):
        spans, rng = traffic(seed), random.Random(seed)
        for root in [span for span in spans if not span.parent_id and rng.random() < share]:
            end_ns = root.end_ns + 300_000_000
            spans.append(Span(root.trace_id, "e" * 16, root.span_id, "ranker", "rerank", root.end_ns, end_ns))
            root.end_ns = end_ns
        return spans

    comparison = compare(with_reranking(0, share_before), with_reranking(1, 0.8))
    assert confident(comparison) == ["ranker"]
    assert (comparison.suspects[0].baseline_ms, comparison.suspects[0].current_ms) == (0, 300)


def test_work_that_nobody_waits_for_is_no_suspect():
    def with_consumer(seed, length_ns):
        spans = traffic(seed)
        return spans + [
            Span(
                s.trace_id,
                "e" * 16,
                s.span_id,
                "mail",
                "send",
                s.start_ns,
                s.start_ns + length_ns,
                "Consumer",
            )
            for s in spans
            if not s.parent_id
        ]

    assert confident(compare(with_consumer(0, 10**6), with_consumer(1, 10**10))) == []


def test_one_trace_a_side_is_ranked_but_never_confident():
    comparison = compare(traffic(0, 1), traffic(1, 1, extra=adding(search=2000)))
    assert (comparison.suspects[0].service, confident(comparison)) == ("search", [])
    assert "little can be told" in comparison.notes[0]


def test_order_and_repeats_change_nothing():
    current = traffic(1, extra=adding(search=90))
    assert compare(BASELINE[::-1] * 2, current[::-1]) == compare(BASELINE, current)


def test_an_empty_side_is_said_to_be():
    assert compare([], BASELINE).verdict == "Nothing to compare: there are no baseline requests."


def test_the_command_takes_several_files_a_side_and_keeps_names_as_text(tmp_path):
    current = traffic(1, 100, extra=adding(search=350))
    parts = {"a": BASELINE[:900], "b": BASELINE[900:1800], "c": current[:450], "d": current[450:]}
    for name, spans in parts.items():
        renamed = [replace(span, name=span.name.replace("vector", "[red]\x1b[2J")) for span in spans]
        (tmp_path / name).write_bytes(to_otlp(renamed))
    arguments = ["--baseline", tmp_path / "a", tmp_path / "b", f"--current={tmp_path / 'c'}", tmp_path / "d"]

    printed = json.loads(tailspan("compare", *arguments, "--json").stdout)
    assert (printed["baseline"]["requests"], printed["current"]["requests"]) == (200, 100)
    assert printed["suspects"][0]["service"] == "search"
    assert tailspan("compare", *arguments).stdout.startswith(
        "search got slower: [red]\ufffd[2J.query went from"
    )
    assert tailspan("compare", *arguments[:3]).exit_code == 2
    assert tailspan("compare", *arguments, "--since", "1h").exit_code == 2


def test_the_command_compares_a_window_with_the_one_before_or_with_another():
    with fresh_store() as store, budgets.running_api(store) as url:
        for hours_ago, total_ms in ((5, 600), (1, 700), (0, 900)):
            store.insert_otlp(budgets.traffic(budgets.START - timedelta(hours=hours_ago), 40, total_ms))

        def first_suspect(*options):
            result = tailspan("compare", "--api", url, "--to", "2026-03-01T12:00Z", "--json", *options)
            first = json.loads(result.stdout)["suspects"][0]
            return first["span"], first["baseline_ms"], first["current_ms"]

        assert first_suspect() == ("retrieve", 200, 400)
        assert first_suspect("--baseline-to", "2026-03-01T07:00Z") == ("retrieve", 100, 400)
