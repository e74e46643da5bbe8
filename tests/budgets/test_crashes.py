"""kill -9, on the real service in a process of its own."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import pytest

from tailspan_budgets.clock import wall_clock
from tailspan_core.api_client import ApiClient
from tailspan_core.errors import UnavailableError
from tests.support.budgets import BUDGET_YAML, budget, traffic
from tests.support.receiver import receiver
from tests.support.stack import Stack
from tests.support.waiting import wait_for


@pytest.fixture
def hook():
    with receiver() as started:
        yield started


@pytest.fixture
def stack(tmp_path, hook):
    receivers = [{"type": "webhook", "url": f"{hook.url}/s3cret"}]
    alerts = {"every": "1s", "window": "1h", "for": "0s", "rules": ["p99"], "receivers": receivers}
    return Stack(tmp_path, {"alerts": alerts}, BUDGET_YAML)


@contextmanager
def killed_afterwards(stack):
    """Yields the API's client and the process."""
    command = [sys.executable, "-m", "tailspan._service", "-c", stack.config, "collector", "budgets"]
    with ExitStack() as held:
        log = held.enter_context((stack.folder / "serve.log").open("a"))
        process = held.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log))
        held.callback(process.kill)
        wait_for(lambda: process.poll() is not None or stack.answers(stack.api_url), "the API", 180, 0.2)
        assert process.poll() is None, stack.log
        yield held.enter_context(closing(ApiClient(stack.api_url))), process


def kill_while_saving(api, process):
    """The revisions that were acknowledged before the kill."""
    acknowledged = {}

    def keep_saving():
        base = api.budgets().revision
        with suppress(UnavailableError):
            while True:
                edited = budget(("timeout: 600ms", f"timeout: {base}s"))
                base = api.save_budgets(edited, base, "Again").revision
                acknowledged[base] = edited

    with ThreadPoolExecutor() as pool:
        saving = pool.submit(keep_saving)
        try:
            wait_for(lambda: len(acknowledged) >= 3 or saving.done(), "saves")
        finally:
            process.kill()
        saving.result()
    assert len(acknowledged) >= 3
    return acknowledged


def deliveries(api):
    return [delivery for alert in api.alerts().alerts for delivery in alert.deliveries]


def test_kills_during_saves_lose_no_revision_and_no_alert_and_never_page_twice(stack, hook):
    hook.statuses += [503] * 100
    with killed_afterwards(stack) as (api, process):
        spans, protobuf = traffic(wall_clock(), 100, 2500), {"Content-Type": "application/x-protobuf"}
        httpx.post(
            f"{stack.collector_url}/v1/traces", content=spans, headers=protobuf, timeout=90
        ).raise_for_status()
        wait_for(lambda: any(delivery.error for delivery in deliveries(api)), "a failed attempt", every_s=0.3)
        [fired] = api.alerts().alerts
        acknowledged = kill_while_saving(api, process)

    hook.statuses.clear()
    with killed_afterwards(stack) as (api, process):
        wait_for(lambda: deliveries(api)[0].state == "delivered", "the delivery", every_s=0.3)
        acknowledged |= kill_while_saving(api, process)

    with killed_afterwards(stack) as (api, _):
        numbers = [revision.revision for revision in api.budget_history(limit=200).revisions]
        assert numbers == list(range(numbers[0], 0, -1))
        assert {number: api.budgets(number).budget for number in acknowledged} == acknowledged
        wait_for(lambda: api.status().evaluated_at, "a round", every_s=0.3)
        assert [(alert.id, alert.status) for alert in api.alerts().alerts] == [(fired.id, "firing")]
        api.save_budgets(budget(("1000ms", "3s")), numbers[0], "Accept it")
        wait_for(lambda: hook.bodies[-1]["status"] == "resolved", "the resolution")

    assert [(body["id"], body["status"]) for body in hook.bodies] == [
        (fired.id, "firing"),
        (fired.id, "resolved"),
    ]
    assert "did not reach 'webhook': HTTP 503" in stack.log
    assert "s3cret" not in stack.log
