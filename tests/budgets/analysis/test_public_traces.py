"""Traces that other people's systems made."""

import json

import pytest

from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.analysis.suggestion import suggest
from tailspan_budgets.analysis.trace_view import trace_views
from tailspan_collector.formats import read_spans
from tests.support.budget_text import parse_budget
from tests.support.data import data_path

# CRISP credits siblings that overlap slightly in full, so its parts add up to more than the trace.
OVERLAPPING = (10, 19, 20, 21)

VLLM_BUDGET = """
interactions:
  - name: codellama
    owner: inference
    match: {span: llm_request}
    ttft: 3s
    stages:
      - {name: queue, span: llm_request, phase: queue, budget: 500ms, owner: capacity}
      - {name: prefill, span: llm_request, phase: prefill, budget: 2s, owner: inference}
      - {name: generation, span: llm_request, phase: generation, budget: 5s, owner: inference}
"""


@pytest.mark.parametrize("case", range(1, 26))
def test_own_times_match_crisp(case):
    path = data_path(f"traces/crisp/{case}.json")
    testing = json.loads(path.read_text())["testing"]
    expected_us = testing[0] if isinstance(testing, list) else testing["opTimeExclusive"]
    (view,) = trace_views(read_spans([path]))
    found_us = {f"[{part.service}] {part.name}": part.ms * 1000 for part in view.critical_path}
    tolerance_us = 0.02 * view.duration_ms * 1000 if case in OVERLAPPING else 1e-6

    for key in expected_us.keys() | found_us.keys():
        assert found_us.get(key, 0) == pytest.approx(expected_us.get(key, 0), abs=tolerance_us)


def test_a_loaded_vllm_server_is_slow_for_its_queue():
    spans = read_spans([data_path("traces/vllm/jan20-codellama-prefill-1.traces.jsonl")])
    (interaction,) = build_report(spans, parse_budget(VLLM_BUDGET).budget).interactions

    assert (interaction.requests, round(interaction.ttft.p99_ms / 1000, 2)) == (200, 34.09)
    assert (
        interaction.verdict
        == "codellama TTFT p99 is 31.09 s over; queue (owner: capacity) accounts for 100%."
    )
    assert [stage.phase for stage in suggest(spans).interactions[0].stages] == [
        "queue",
        "prefill",
        "generation",
    ]


@pytest.mark.parametrize("name", ["helm.json", "tempo_export_with_batches.json"])
def test_an_agents_time_goes_to_its_model_calls_and_not_to_its_frameworks_waits(name):
    spans = read_spans([data_path(f"traces/jaeger-agents/{name}")])
    (interaction,) = build_report(spans, None).interactions

    assert interaction.verdict.endswith("openai.chat takes 97% of it.")
