import os
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.gateway import KEY, settings_for
from tests.support.ports import free_port
from tests.support.stack import Stack
from tests.support.upstream import Upstream
from tests.support.waiting import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples/rag_app"


def test_a_slow_tool_gives_a_partial_answer_and_a_retry_gives_the_whole(tmp_path):
    budgets, url = (EXAMPLE / "budgets.yaml").read_text(), f"http://127.0.0.1:{free_port()}"
    with Upstream() as upstream, Stack(tmp_path, {"gateway": settings_for(upstream)}, budgets) as stack:
        environment = {
            "PORT": url.rpartition(":")[2],
            "OTEL_EXPORTER_OTLP_ENDPOINT": stack.collector_url,
            "OTEL_BSP_SCHEDULE_DELAY": "100",
            "TAILSPAN_API_URL": stack.api_url,
            "TAILSPAN_GATEWAY_URL": f"{stack.gateway_url}/v1",
            "TAILSPAN_GATEWAY_KEY": KEY,
        }
        with subprocess.Popen([sys.executable, "app.py"], cwd=EXAMPLE, env=os.environ | environment) as app:
            try:
                wait_for(lambda: stack.answers(url), "the example to start")
                asked = {"question": "Where is my order?"}
                first, retry = (httpx.post(f"{url}/chat", json=asked, timeout=60).json() for _ in range(2))
                report = stack.report_of("order-help", 2)
            finally:
                app.terminate()
    assert first == {"answer": "Hello there.", "missing": ["order status"]}
    assert retry["missing"] == []
    assert "Order 1001 is on its way." in upstream.requests[-1].body["messages"][-1]["content"]
    (tools,) = [stage for stage in report["total"]["stages"] if stage["name"] == "tools"]
    assert 990 <= tools["p99_ms"] < 5000
