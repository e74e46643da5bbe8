"""Sets the demo up, plays it, and ends with the report."""

import asyncio
import contextlib
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from tailspan._demo import settings as demo
from tailspan._demo.narrator import Narrator
from tailspan._demo.story import Story
from tailspan._report_view import print_report
from tailspan._supervisor import SERVICES, Supervisor, stop_signal
from tailspan._terminal import results
from tailspan_core.addresses import Address
from tailspan_core.api_client import ApiClient
from tailspan_core.budget import Budget
from tailspan_core.budget_files import load_budget
from tailspan_core.config import Config, load_config
from tailspan_core.listeners import bind

_LAST_SPANS_S = 2  # the gateway exports in batches


@dataclass(frozen=True)
class Options:
    length_s: float | None
    free_ports: bool
    data_dir: Path | None
    deployment: Config | None
    token: str | None


def run_demo(options: Options) -> None:
    with (
        stop_signal() as stop,
        tempfile.TemporaryDirectory(prefix="tailspan-demo-") as folder,
        bind(Address("127.0.0.1", 0)) as backends,
    ):
        path = _configure(options, f"http://127.0.0.1:{backends.getsockname()[1]}", Path(folder))
        config = load_config(path)
        results().print("Starting Tailspan. The first run downloads a 23 MB sentence encoder.")
        with (
            Supervisor(config, path, ["gateway"] if options.deployment else SERVICES) as supervisor,
            contextlib.closing(ApiClient(config.api.base_url, options.token)) as api,
        ):
            supervisor.wait_until_up(stop)
            if stop.is_set():
                return
            if options.deployment:
                _add_budgets(api)
            _introduce(config, supervisor)
            narrator = Narrator(api, results())
            asyncio.run(Story(config, supervisor, narrator, options.length_s).play(backends, stop))
            _report(api, narrator, stop)


def _configure(options: Options, backends_url: str, folder: Path) -> Path:
    settings = demo.demo_settings(backends_url)
    if options.free_ports or options.deployment:
        demo.use_free_ports(settings)
    if options.deployment:
        demo.send_to(settings, options.deployment)
    if options.data_dir:
        settings["data_dir"] = str(options.data_dir.absolute())
    return demo.write_settings(settings, folder)


def _add_budgets(api: ApiClient) -> None:
    current = api.budgets()
    missing = [
        i for i in load_budget(demo.BUDGETS).budget.interactions if not current.budget.interaction(i.name)
    ]
    if missing:
        budget = Budget(interactions=(*current.interactions, *missing))
        api.save_budgets(budget, current.revision, "Add the demo's interactions")


def _introduce(config: Config, supervisor: Supervisor) -> None:
    console = results()
    console.print("\nTailspan is running. Ctrl-C stops it.", style="bold")
    console.print("The LLM provider, the retriever and the users are simulated. Everything else is real.\n")
    client = f'OpenAI(base_url="{config.gateway.base_url}/v1", api_key="demo")  # model="chat"'
    directory = supervisor.directory(dashboard_query="/?since=5m&refresh=5s")
    console.print(f"{directory}\n\nPoint your own client at it:\n  {client}\n", soft_wrap=True)


def _report(api: ApiClient, narrator: Narrator, stop: threading.Event) -> None:
    if not stop.wait(_LAST_SPANS_S):
        results().print()
        print_report(results(), api.report(narrator.so_far()))
