"""The demo's simulated workload, with the cache, routing and hedging each switched on in turn."""

import asyncio
import contextlib
import random
import socket
import tempfile
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from tailspan._demo import settings as demo
from tailspan._demo.backends import simulated_backends
from tailspan._demo.questions import any_question
from tailspan._demo.traffic import Audience, send_traffic
from tailspan._supervisor import Supervisor
from tailspan_core.addresses import Address
from tailspan_core.api_client import ApiClient
from tailspan_core.config import Config, load_config
from tailspan_core.listeners import bind
from tailspan_core.records.report import ObjectiveReport
from tailspan_core.windows import Window

REQUESTS_PER_S = 50
LAST_SPANS_S = 2
TURNS = ((), ("cache",), ("routing",), ("hedging",), ("cache", "routing", "hedging"))


def settings_with(features: tuple[str, ...], backends_url: str) -> dict[str, Any]:
    settings = demo.demo_settings(backends_url)
    demo.use_free_ports(settings)
    settings["gateway"]["interactions"] = {
        "assistant": {
            "cache": {"mode": "strict" if "cache" in features else "off"},
            **({} if "hedging" in features else {"hedge": "off"}),
        }
    }
    return settings


async def play(config: Config, backends: socket.socket, model: str, seconds: float) -> None:
    stop = asyncio.Event()
    async with simulated_backends(backends, config, random.Random(1)):
        asyncio.get_running_loop().call_later(seconds, stop.set)
        audience = Audience("assistant", model, REQUESTS_PER_S, any_question)
        await send_traffic(config.gateway, [audience], random.Random(2), stop)


def measure(features: tuple[str, ...], seconds: float) -> ObjectiveReport:
    with tempfile.TemporaryDirectory() as folder, bind(Address("127.0.0.1", 0)) as backends:
        url = f"http://127.0.0.1:{backends.getsockname()[1]}"
        path = demo.write_settings(settings_with(features, url), Path(folder))
        config = load_config(path)
        with (
            Supervisor(config, path, ["gateway", "collector", "budgets"]) as supervisor,
            contextlib.closing(ApiClient(config.api.base_url)) as api,
        ):
            supervisor.wait_until_up(threading.Event())
            start = datetime.now(UTC)
            asyncio.run(play(config, backends, "auto" if "routing" in features else "large", seconds))
            time.sleep(LAST_SPANS_S)
            ttft = api.report(Window(start, datetime.now(UTC)), "assistant").interactions[0].ttft
    assert ttft is not None
    return ttft


@click.command(help=__doc__)
@click.option("--quick", is_flag=True)
def main(quick: bool) -> None:
    print("TTFT in ms from a cold start, as Tailspan reports it. The provider and the users are simulated.")
    print(f"{'switched on':<26}{'requests':>9}{'p50':>9}{'p95':>9}{'p99':>9}")
    for features in TURNS:
        ttft = measure(features, 3 if quick else 90)
        figures = "".join(
            f"{value:>9.0f}" for value in (ttft.requests, ttft.p50_ms, ttft.p95_ms, ttft.p99_ms)
        )
        print(f"{', '.join(features) or 'nothing':<26}{figures}", flush=True)


if __name__ == "__main__":
    main()
