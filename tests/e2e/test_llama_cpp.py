"""Runs when TAILSPAN_TEST_GGUF names a model file and `llama-server` is on PATH."""

import os
import subprocess

import httpx
import openai
import pytest

from tests.support.ports import free_port
from tests.support.programs import require
from tests.support.stack import Stack
from tests.support.waiting import wait_for

MODEL = os.environ.get("TAILSPAN_TEST_GGUF")
pytestmark = pytest.mark.skipif(not MODEL, reason="TAILSPAN_TEST_GGUF is not set")

BUDGETS = """
interactions:
  - name: local
    owner: ml
    total: 60s
    ttft: 30s
    stages:
      - {name: prefill, span: "chat *", phase: prefill, budget: 20s, owner: ml}
      - {name: generation, span: "chat *", phase: generation, budget: 30s, owner: ml}
"""


@pytest.fixture
def llama_url():
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [require("llama-server"), "-m", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "-t", "1", "-c", "1024", "--offline"]) as server:
        try:
            wait_for(lambda: Stack.answers(url) and httpx.get(f"{url}/health").is_success, "llama-server")
            yield url
        finally:
            server.terminate()


def test_streams_from_a_real_model_show_in_the_report(tmp_path, llama_url):
    gateway = {
        "upstreams": {"llama": {"base_url": f"{llama_url}/v1"}},
        "models": {"chat": {"targets": [{"upstream": "llama", "model": "local"}]}},
    }
    with Stack(tmp_path, {"gateway": gateway}, BUDGETS) as stack:
        client = openai.OpenAI(
            base_url=f"{stack.gateway_url}/v1",
            api_key="none",
            default_headers={"X-Tailspan-Interaction": "local"},
        )
        for country in ("France", "Japan", "Kenya"):
            messages = [{"role": "user", "content": f"What is the capital of {country}?"}]
            chunks = client.chat.completions.create(
                model="chat", messages=messages, stream=True, max_tokens=12
            )
            assert len([chunk for chunk in chunks if chunk.choices[0].delta.content]) > 1
        report = stack.report_of("local", 3)
    assert 0 < report["ttft"]["p50_ms"] < report["total"]["p50_ms"]
    stage_ms = {stage["name"]: stage["p50_ms"] for stage in report["total"]["stages"]}
    assert min(stage_ms["prefill"], stage_ms["generation"]) > 1
