"""What people come to the dashboard to do, in Chromium, against `tailspan serve` with tokens."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tailspan_core import names
from tests.support.browser import browser, enter, open_screen, pick, settle, sign_in, visitor  # noqa: F401
from tests.support.incident import Incident
from tests.support.receiver import receiver
from tests.support.stack import Stack
from tests.support.upstream import Upstream, answer
from tests.support.waiting import wait_for

VIEWER, EDITOR, SEARCH, INGEST = (
    f"{who}-0123456789abcdef" for who in ("viewer", "editor", "search", "ingest")
)
BUDGETS = """
interactions:
  - name: support-chat
    owner: support
    match: {service: chat-api, span: POST /chat}
    total: 2000ms
    stages:
      - {name: retrieval, span: retrieval, budget: 300ms, owner: search}
      - {name: model, span: "chat *", budget: 1200ms, owner: inference}
  - name: checkout
    owner: payments
    match: {span: POST /checkout}
    first_token_of: {span: "chat *"}
    total: 2000ms
    stages:
      - {name: retrieval, span: [retrieval, "lookup *"], budget: 300ms, owner: search, hint: Reindex.}
      - {name: model, span: "chat *", budget: 1200ms, owner: inference, timeout: 60s}
      - {name: audit, attributes: {step: audit}, budget: 10.5ms, owner: payments, alongside: model}
"""


@pytest.fixture(scope="module")
def hook():
    with receiver() as running:
        yield running


@pytest.fixture(scope="module")
def provider():
    with Upstream(lambda request: answer(request, wait=1)) as upstream:
        yield upstream


@pytest.fixture(scope="module")
def stack(tmp_path_factory, browser, hook, provider):  # noqa: F811
    settings = {
        "access": {
            "tokens": [
                {"token": VIEWER, "role": "viewer", "name": "watcher"},
                {"token": EDITOR, "role": "editor", "name": "on-call"},
                {"token": SEARCH, "role": "editor", "name": "search-team", "owners": ["search"]},
                {"token": INGEST, "role": "ingest"},
            ]
        },
        "alerts": {
            "every": "5s",
            "window": "30m",
            "for": "0s",
            "rules": ["p99"],
            "receivers": [{"type": "webhook", "url": hook.url}],
        },
        "gateway": {
            "upstreams": {"main": {"api": "openai", "base_url": provider.base_url}},
            "models": {"chat": {"targets": [{"upstream": "main", "model": "small"}]}},
        },
    }
    folder = tmp_path_factory.mktemp("journeys")
    with Stack(folder, settings, BUDGETS, only="gateway,collector,budgets,dashboard") as running:
        Incident().send(running.collector_url, INGEST)
        Incident(request="POST /checkout").send(running.collector_url, INGEST)
        yield running


def stored(stack, name):
    return next(each for each in stack.get("/budgets", VIEWER)["interactions"] if each["name"] == name)


def save(page, reason):
    page.get_by_label("Reason").fill(reason)
    page.get_by_role("button", name="Save").click()


def test_an_alerts_link_reaches_the_culprit_span_in_two_clicks(stack, hook, visitor):  # noqa: F811
    def paged():
        return [body["url"] for body in hook.bodies if body["interaction"] == "support-chat"]

    page = visitor(wait_for(paged, "the page")[0], VIEWER)
    expect(page.locator(".sentence")).to_contain_text("retrieval (owner: search)")
    expect(page.get_by_role("link", name="eu-west-1")).to_be_visible()
    page.get_by_role("link", name="Open the culprit span").click()

    selected = page.get_by_role("complementary", name="Selected span")
    expect(selected.get_by_role("heading", name="vector.query")).to_be_visible()
    expect(selected).to_contain_text("Culprit")
    expect(page.locator(".flag")).to_have_text("first token")


def test_an_edit_changes_the_verdict_and_the_gateways_timeout(stack, visitor):  # noqa: F811
    def gateway_status():
        body = {"model": "chat", "messages": [{"role": "user", "content": "Hello"}]}
        url, headers = f"{stack.gateway_url}/v1/chat/completions", {names.INTERACTION_HEADER: "checkout"}
        return httpx.post(url, json=body, headers=headers, timeout=90).status_code

    before = stored(stack, "checkout")
    assert gateway_status() == 200
    page = visitor(f"{stack.dashboard_url}/attribution?interaction=checkout&refresh=off", EDITOR)
    expect(page.locator(".verdict .badge")).to_have_text("Critical")

    open_screen(page, "Budgets")
    enter(page, "Budget of stage 1", "6000")
    expect(page.locator(".badge", has_text="5,200 ms too much")).to_be_visible()
    enter(page, "Total time target (ms)", "8000")
    expect(page.locator(".badge", has_text="Fits, 800 ms left")).to_be_visible()
    enter(page, "Timeout of stage 2", "200")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".preview .badge")).to_contain_text(["Critical", "Within budget"])
    assert stored(stack, "checkout") == before
    save(page, "The index is bigger now")
    expect(page.get_by_text("It applies to past traffic too")).to_be_visible()

    open_screen(page, "Attribution")
    expect(page.locator(".verdict .badge")).to_have_text("Within budget")
    wait_for(lambda: gateway_status() == 504, "the gateway to enforce the new timeout")
    retrieval, model, audit = before["stages"]
    stages = [retrieval | {"budget": "6000ms"}, model | {"timeout": "200ms"}, audit]
    assert stored(stack, "checkout") == before | {"total": "8000ms", "stages": stages}

    open_screen(page, "Budgets")
    page.get_by_role("link", name="History").click()
    expect(page.locator(".diff")).to_contain_text("timeout: 200ms")
    expect(page.get_by_text("on-call: The index is bigger now")).to_be_visible()
    page.get_by_role("button", name=re.compile("Revert to revision")).click()
    wait_for(lambda: stored(stack, "checkout") == before, "the revert")


def test_a_second_stale_edit_is_refused_and_not_lost(stack, visitor):  # noqa: F811
    first = visitor(f"{stack.dashboard_url}/budgets?interaction=support-chat", EDITOR)
    second = visitor(first.url)
    enter(second, "Owning team", "second")
    enter(first, "Owning team", "first")
    save(first, "Handing over")
    wait_for(lambda: stored(stack, "support-chat")["owner"] == "first", "the first edit")

    save(second, "Handing over too")

    expect(second.get_by_role("alert").filter(has_text="Not saved.")).to_contain_text("revision")
    expect(second.get_by_label("Owning team")).to_have_value("second")
    assert stored(stack, "support-chat")["owner"] == "first"
    second.get_by_role("button", name="Discard").click()
    expect(second.get_by_label("Owning team").first).to_have_value("first")


def test_a_viewer_cannot_edit_and_an_editor_only_its_own(stack, visitor):  # noqa: F811
    revision = stack.get("/budgets", VIEWER)["revision"]
    page = visitor(f"{stack.dashboard_url}/budgets?interaction=checkout", "not-a-token")
    expect(page.get_by_text("That token was not accepted")).to_be_visible()
    assert "payments" not in page.content()

    sign_in(page, VIEWER)
    expect(page.get_by_text("You cannot edit budgets.")).to_be_visible()
    expect(page.get_by_label("Total time target (ms)")).to_be_disabled()
    settle(page)
    assert page.get_by_role("button", name="Save").count() == 0
    assert VIEWER not in str(page.context.cookies())
    assert not [url for url in visitor.urls if VIEWER in url]

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, SEARCH)
    open_screen(page, "Budgets")
    enter(page, "Total time target (ms)", "9000")
    save(page, "Not mine to change")
    expect(page.get_by_role("alert").filter(has_text="Not saved.")).to_contain_text("only for search")
    assert stack.get("/budgets", VIEWER)["revision"] == revision


def test_an_alert_is_silenced_for_a_time_and_the_silence_ended(stack, visitor):  # noqa: F811
    page = visitor(stack.dashboard_url, EDITOR)
    alert = page.get_by_role("row").filter(has_text="Paging").filter(has_text="support-chat").first
    alert.get_by_role("link", name="Silence").click()
    pick(page, "For", "4 hours")
    page.get_by_label("Reason").fill("A fix is rolling out")
    page.get_by_role("button", name="Silence", exact=True).click()

    expect(alert).to_contain_text("silenced until")
    (silence,) = stack.get("/alerts", VIEWER)["silences"]
    assert (silence["interaction"], silence["author"]) == ("support-chat", "on-call")
    page.get_by_role("button", name="End silence").click()
    wait_for(lambda: not stack.get("/alerts", VIEWER)["silences"], "the silence to end")
