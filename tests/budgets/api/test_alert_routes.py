from contextlib import closing

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tailspan_budgets.clock import wall_clock
from tailspan_budgets.service import Service
from tailspan_core.api_client import ApiClient
from tailspan_core.config import Config
from tests.support.budgets import FakeClock, budget, running_api, traffic
from tests.support.receiver import receiver
from tests.support.waiting import wait_for

QUICK = {"every": "1s", "for": "0s", "rules": ["p99"]}


def samples(url):
    families = text_string_to_metric_families(httpx.get(f"{url}/metrics").text)
    return {
        (s.name, *(value for _, value in sorted(s.labels.items()))): s.value
        for f in families
        for s in f.samples
    }


def test_an_incident_reaches_the_webhook_the_api_and_the_metrics_and_a_failed_delivery_shows(store):
    store.insert_otlp(traffic(wall_clock(), 120, 2500))
    with receiver() as hook, receiver() as broken:
        broken.statuses.append(404)
        receivers = [{"type": "webhook", "url": hook.url}, {"type": "slack", "url": f"{broken.url}/s3cret"}]
        with (
            running_api(store, alerts={**QUICK, "receivers": receivers}) as url,
            closing(ApiClient(url)) as api,
        ):
            api.save_budgets(budget(), 0, "Start")
            [firing] = wait_for(lambda: hook.bodies, "the alert")
            warnings = wait_for(lambda: api.status().warnings, "the failed delivery", every_s=0.3)
            [shown], metrics = api.alerts().alerts, samples(url)
            api.save_budgets(budget(("1000ms", "3s")), 1, "Accept it")
            wait_for(lambda: len(hook.bodies) == 2, "the resolution")
            after = api.alerts()

    assert {
        "id": shown.id,
        "status": "firing",
        "severity": "page",
        "interaction": "chat",
        "objective": "total",
        "rule": "p99",
        "value_ms": 2500,
        "target_ms": 1000,
        "requests": 120,
        "stage": "retrieval",
        "owner": "search",
        "segment": None,
        "url": shown.url,
    }.items() <= firing.items()
    assert (hook.bodies[1]["id"], hook.bodies[1]["status"]) == (shown.id, "resolved")
    assert (after.alerts, [alert.id for alert in after.resolved]) == ([], [shown.id])
    assert warnings == ["An alert has not reached the receiver 'slack': HTTP 404."]
    assert "s3cret" not in after.model_dump_json() + str(metrics)
    assert {
        ("tailspan_latency_seconds", "chat", "total", "99"): 2.5,
        ("tailspan_target_seconds", "chat", "total"): 1,
        ("tailspan_overrun_seconds", "chat", "total"): 1.5,
        ("tailspan_stage_overrun_seconds", "chat", "total", "search", "retrieval"): 1.5,
        ("tailspan_burn_rate", "chat", "total", "1h"): 100,
        ("tailspan_alert", "chat", "total", "p99", "page", "firing"): 1,
        ("tailspan_alert_deliveries_total", "slack", "failed"): 1,
        ("tailspan_evaluator_leader",): 1,
    }.items() <= metrics.items()


def test_of_two_services_on_one_server_one_pages_and_the_other_takes_over_without_paging_again(store):
    store.embedded = False
    store.insert_otlp(traffic(wall_clock(), 120, 2500))

    def role(url):
        return httpx.get(f"{url}/readyz").json()["evaluator"]

    with receiver() as hook:
        alerts = {**QUICK, "receivers": [{"type": "webhook", "url": hook.url}]}
        leader = running_api(store, alerts=alerts)
        first = leader.__enter__()
        wait_for(lambda: role(first) == "leader", "the lease", every_s=0.3)
        with running_api(store, alerts=alerts) as second, closing(ApiClient(second)) as api:
            api.save_budgets(budget(), 0, "Start")
            wait_for(lambda: hook.bodies, "the alert")
            assert (role(second), api.alerts().alerts[0].status) == ("standby", "firing")
            leader.__exit__(None, None, None)
            wait_for(
                lambda: ("tailspan_target_seconds", "chat", "total") in samples(second),
                "a round",
                every_s=0.3,
            )
            api.save_budgets(budget(("1000ms", "3s")), 1, "Accept it")
            wait_for(lambda: hook.bodies[-1]["status"] == "resolved", "the resolution")
    assert [body["status"] for body in hook.bodies] == ["firing", "resolved"]


def test_an_evaluator_that_has_stopped_is_stale_and_shows_no_figures(store, tmp_path):
    (tmp_path / "budgets.yaml").write_text("interactions: [{name: chat, owner: support, total: 1s}]")
    clock = FakeClock()
    service = Service(Config(budgets=tmp_path / "budgets.yaml"), store, clock)

    def state():
        labels = {"interaction": "chat", "objective": "total"}
        target = service.metrics.registry.get_sample_value("tailspan_target_seconds", labels)
        return service.status().evaluator_stale, target

    service.evaluate()
    assert state() == (False, 1)
    clock.advance(seconds=91)
    assert state() == (True, None)
