"""No data, a stale evaluator and a dead API never look healthy."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from playwright.sync_api import expect

from tailspan_core.records.alerts import Alert, Alerts, Delivery
from tailspan_core.records.status import ServiceStatus
from tailspan_dashboard.markup import render
from tailspan_dashboard.view import View
from tests.support.browser import browser, open_screen, visitor  # noqa: F401
from tests.support.incident import Incident
from tests.support.ports import free_port
from tests.support.stack import Stack

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)


def rendered(template, status, **context):
    visit = SimpleNamespace(status=status, visitor=SimpleNamespace(open_access=True), can_edit=True)
    return render(
        template, visit=visit, view=View.parse("overview", {}, NOW), link_to=lambda _: "", **context
    )


def test_a_page_under_a_path_goes_from_no_data_to_no_budget_to_api_down(tmp_path_factory, visitor):  # noqa: F811
    services = Stack(tmp_path_factory.mktemp("services"), only="collector,budgets")
    listen = f"127.0.0.1:{free_port()}"
    home = f"http://{listen}/latency"
    settings = services.settings | {"dashboard": {"listen": listen, "url": home}}
    with Stack(tmp_path_factory.mktemp("dashboard"), settings, only="dashboard"):
        with services:
            page = visitor(f"{home}/?refresh=5s")
            expect(page.get_by_role("heading", name="No data yet")).to_be_visible()
            expect(page.get_by_text(f"OTEL_EXPORTER_OTLP_ENDPOINT={services.collector_url}")).to_be_visible()
            open_screen(page, "Cache")
            expect(page.get_by_text("the cache does not match by meaning")).to_be_visible()
            open_screen(page, "Overview")

            Incident().send(services.collector_url)
            expect(page.locator(".interactions .badge")).to_have_text("No target")
            assert page.locator(".good").count() == 0

        expect(page.get_by_role("alert")).to_contain_text("API down")
        expect(page.locator(".interactions")).to_have_count(0)


def test_a_stale_evaluator_is_announced_and_an_empty_list_of_alerts_is_not_trusted():
    status = ServiceStatus(now=NOW, evaluated_at=NOW - timedelta(minutes=9), evaluator_stale=True)

    header = rendered("header", status, titles={})

    assert "Evaluator stale" in header
    assert "9 min ago" in header
    assert "No alert is firing" not in rendered("alerts", status, alerts=Alerts(alerts=[]))


def test_a_failed_delivery_is_shown_even_for_an_alert_that_is_folded_into_another():
    page = Alert(
        id="a", status="firing", severity="page", interaction="chat", objective="total", rule="p99",
        summary="Slow.", since=NOW, window_start=NOW, window_end=NOW, url="",
    )  # fmt: skip
    failed = Delivery(
        receiver="slack", event="firing", state="failed", queued_at=NOW, attempts=3, error="HTTP 500"
    )
    burn = page.model_copy(update={"id": "b", "rule": "burn_1h", "covered_by": "a", "deliveries": [failed]})

    html = rendered("alerts", ServiceStatus(now=NOW), alerts=Alerts(alerts=[page, burn]))

    assert html.count("<tr>") == 1
    assert "to slack after 3 attempts: HTTP 500" in html
