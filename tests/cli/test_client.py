import asyncio
import subprocess
import sys
import threading

import pytest
from fastapi import FastAPI
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tailspan.client import Budgets, Outcome, TailspanError
from tailspan_core.records.policy import GatewayPolicy
from tests.support.budget_text import parse_budget
from tests.support.servers import running
from tests.support.waiting import wait_for

BUDGET = """
interactions:
  - name: chat
    owner: support
    total: 5s
    stages:
      - {name: tools, service: shop, span: "execute_tool *", budget: 10ms, owner: agents, timeout: 50ms}
      - {name: patient, span: lookup, budget: 10ms, owner: agents, timeout: 5m}
"""


@pytest.fixture
def spans():
    return InMemorySpanExporter()


@pytest.fixture
def tracing(spans):
    provider = TracerProvider(resource=Resource({"service.name": "shop"}))
    provider.add_span_processor(SimpleSpanProcessor(spans))
    return provider


@pytest.fixture
def file(tmp_path):
    (tmp_path / "budgets.yaml").write_text(BUDGET)
    return tmp_path / "budgets.yaml"


@pytest.fixture
def chat(file, tracing):
    return Budgets(file, tracer_provider=tracing).interaction("chat")


async def test_slow_work_is_cancelled_and_gives_the_fallback(chat, spans):
    work = asyncio.create_task(asyncio.sleep(60))
    assert await chat.run("execute_tool weather", work, fallback="unknown") == Outcome(
        "unknown", timed_out=True
    )
    assert work.cancelled()
    (span,) = spans.get_finished_spans()
    assert span.name == "execute_tool weather"
    assert dict(span.attributes) == {"tailspan.degraded": "tools", "error.type": "timeout"}


async def test_work_that_no_stage_selects_has_no_timeout(chat):
    assert await chat.run("render", asyncio.sleep(0.1, "page"), fallback=None) == Outcome(
        "page", timed_out=False
    )


async def test_the_works_own_timeout_is_raised_and_its_text_is_not_recorded(chat, spans):
    async def work():
        raise TimeoutError("a private prompt")

    with pytest.raises(TimeoutError):
        await chat.run("lookup", work(), fallback=None)
    (span,) = spans.get_finished_spans()
    assert span.attributes["error.type"] == "TimeoutError"
    assert "private" not in span.to_json()


def test_blocking_work_gives_the_fallback_too(chat):
    release = threading.Event()
    assert chat.run_sync("execute_tool weather", release.wait, fallback=[]) == Outcome([], timed_out=True)
    release.set()


def test_headers_name_the_interaction_and_continue_the_trace_from_a_thread(chat, spans):
    headers = chat.run_sync("lookup", chat.headers, fallback=None).value
    (span,) = spans.get_finished_spans()
    assert headers["X-Tailspan-Interaction"] == "chat"
    assert f"{span.context.trace_id:032x}-{span.context.span_id:016x}" in headers["traceparent"]


def test_an_edit_arrives_without_a_restart_and_outlives_the_api(file, tracing, caplog):
    api, served = FastAPI(), [GatewayPolicy(revision=0, budget=parse_budget("interactions: []").budget)]
    api.get("/api/v1/policy")(lambda: served[-1].model_dump(mode="json"))

    def times_out(budgets):
        work = asyncio.sleep(0.2)
        return asyncio.run(budgets.interaction("chat").run("execute_tool x", work, fallback=None)).timed_out

    with running(api) as url:
        budgets = Budgets(file, api_url=url, poll_every_s=0.05, tracer_provider=tracing)
        assert times_out(budgets)
        served.append(GatewayPolicy(revision=1, budget=parse_budget(BUDGET.replace("50ms", "1m")).budget))
        wait_for(lambda: not times_out(budgets))
    with budgets:
        wait_for(lambda: "Keeping the last known budgets" in caplog.text)
        assert not times_out(budgets)


def test_a_missing_file_is_an_error_that_names_it():
    with pytest.raises(TailspanError, match=r"Cannot read nowhere\.yaml"):
        Budgets("nowhere.yaml")


def test_importing_the_client_loads_no_service():
    code = "import sys, tailspan.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"tailspan_gateway", "tailspan_budgets", "tailspan_core.store", "numpy", "fastapi"}
