"""Every screen in Chromium, against `tailspan serve` with no tokens, holding names that look like markup."""

import csv
import re
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx
import pytest
import yaml
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.browser import browser, enter, go, open_screen, pick, settle, visitor  # noqa: F401
from tests.support.incident import Incident, send_cache_evidence
from tests.support.stack import Stack
from tests.support.waiting import wait_for

# HTML, Markdown, a Streamlit directive, TeX, a Plotly template and a Slack mention.
MARKUP = "<a href='/planted'>a</a><img src=/planted> [b](/planted) **c** :red[d] $e$ %{y} <!channel>"
FORMULA = "=HYPERLINK(1) " + MARKUP


def interaction(name, span, owner="support", stage="retrieval"):
    stages = [
        {"name": stage, "span": "retrieval", "budget": "300ms", "owner": owner, "hint": owner},
        {
            "name": "first-token",
            "span": "chat *",
            "phase": "first_token",
            "budget": "500ms",
            "owner": "inference",
        },
    ]
    return {
        "name": name,
        "owner": owner,
        "match": {"span": span},
        "total": "2s",
        "ttft": "1s",
        "stages": stages,
    }


@pytest.fixture(scope="module")
def stack(tmp_path_factory, browser):  # noqa: F811
    interactions = [
        interaction("silent", "POST /silent"),
        interaction("rare", "POST /rare"),
        interaction(MARKUP, "POST /chat", MARKUP, FORMULA),
    ]
    settings = {"alerts": {"every": "10s", "window": "30m", "for": "0s", "rules": ["p99"]}}
    settings["gateway"] = {"cache": {"mode": "strict", "threshold": 0.97, "floor": 0.8}}
    budgets = yaml.safe_dump({"interactions": interactions})
    with Stack(
        tmp_path_factory.mktemp("screens"), settings, budgets, only="collector,budgets,dashboard"
    ) as running:
        Incident(culprit=MARKUP, service=MARKUP, region=FORMULA).send(running.collector_url)
        Incident(request="POST /rare", requests=20).send(running.collector_url)
        Incident(request="POST /unbudgeted", requests=120).send(running.collector_url)
        send_cache_evidence(running.collector_url, MARKUP)
        yield running


def query_of(page):
    return {key: values[0] for key, values in parse_qs(urlsplit(page.url).query).items()}


def assert_plain_text(page, charts=0):
    expect(page.locator(".js-plotly-plot .legend")).to_have_count(charts)
    expect(page.locator(".ts").filter(has_text=MARKUP).first).to_be_visible()
    settle(page)
    assert page.locator("[*|href*='planted']:not([href*='?']), [src*='planted'], .katex").count() == 0


def test_the_overview_lists_the_worst_first_and_calls_nothing_unmeasured_healthy(stack, visitor):  # noqa: F811
    page = visitor(stack.dashboard_url)

    rows = page.locator(".interactions tr:has(td)")
    expect(rows.locator(".badge")).to_have_text(["Critical", "Too few requests", "No data"])
    expect(rows.first).to_contain_text("10.0× spent")
    assert page.locator(".good").count() == 0
    assert page.get_by_test_id("stAppDeployButton").count() == 0


def test_markup_stays_text_on_every_screen_and_a_formula_in_the_csv(stack, visitor):  # noqa: F811
    wait_for(lambda: stack.get("/alerts")["alerts"], "an alert")
    page = visitor(f"{stack.dashboard_url}/?refresh=off")
    page.get_by_role("link", name="Silence").first.click()
    page.get_by_label("Reason").fill(MARKUP)
    page.get_by_role("button", name="Silence", exact=True).click()
    expect(page.get_by_role("button", name="End silence")).to_be_visible()
    assert_plain_text(page)
    colour = page.locator(".stage", has_text=FORMULA).first.get_attribute("style")

    open_screen(page, "Interaction")
    assert_plain_text(page, charts=4)
    expect(page.locator(".legendtext", has_text="=HYPERLINK(1) <a href=")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert f"'{FORMULA}" in cells
    assert not [cell for cell in cells if cell.startswith("=")]

    open_screen(page, "Attribution")
    assert_plain_text(page, charts=1)
    page.get_by_role("link", name="Open the culprit span").click()
    expect(page.get_by_role("complementary").get_by_role("heading", name=MARKUP)).to_be_visible()
    assert_plain_text(page)
    assert page.locator(".stage", has_text=FORMULA).first.get_attribute("style") == colour

    open_screen(page, "Budgets")
    expect(page.get_by_label("Interaction name")).to_have_value(MARKUP)
    enter(page, "Owner of stage 1", "")
    expect(page.get_by_role("alert")).to_contain_text(f"Stage {FORMULA} needs an owner.")
    assert_plain_text(page)
    page.get_by_role("link", name="History").click()
    expect(page.locator(".diff")).to_be_visible()
    assert_plain_text(page)
    assert not [url for url in visitor.urls if urlsplit(url).path == "/planted"]


def test_the_url_holds_the_view(stack, visitor):  # noqa: F811
    page = visitor(f"{stack.dashboard_url}/interaction?{urlencode({'interaction': MARKUP})}&refresh=off")
    pick(page, "Time range", "Last 15 minutes")
    expect(page).to_have_url(re.compile("since=15m"))
    pick(page, "Interaction", "rare")
    expect(page.locator(".verdict .badge")).to_have_text("Too few requests")
    settle(page)
    page.get_by_role("link", name="us-east-1").click()
    expect(page.get_by_text("Only requests where")).to_be_visible()
    assert query_of(page) == {
        "interaction": "rare",
        "since": "15m",
        "where": "region=us-east-1",
        "refresh": "off",
    }

    requests = page.locator(".verdict .tile:last-child strong").first
    expect(requests).to_have_text("18")
    page.go_back()
    expect(requests).to_have_text("20")

    settle(page)
    expect(page.locator(".js-plotly-plot .legend")).to_have_count(4)
    chart = page.locator(".nsewdrag").first
    chart.hover(position={"x": 100, "y": 60})
    box = chart.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 62, steps=5)
    expect(page.locator(".select-outline").first).to_be_attached()
    page.mouse.up()
    expect(page).to_have_url(re.compile("from=.*to="))
    assert "since" not in query_of(page)


def test_a_bad_url_parameter_gets_a_message(stack, visitor):  # noqa: F811
    page = visitor(f"{stack.dashboard_url}/?since=yesterday&refresh=0&silence=nobody")
    expect(page.get_by_text("'yesterday' is not a duration")).to_be_visible()
    for link, message in {
        "attribution?from=2030-01-01&to=2020-01-01&objective=cost": "The time window is empty",
        "attribution?interaction=nobody": "nobody",
        "interaction?where=region": "is not KEY=VALUE",
        "interaction?interaction=silent&from=1970-01-01&to=1970-01-02&by=%00": "No data",
        "trace?id=..": "This view cannot be shown.",
        "trace?id=" + "0" * 31 + "1&span=x": "0001",
        "budgets?tab=history&revision=" + "9" * 5000: "What revision",
        "cache?interaction=nobody&tab=x": "Recommendation",
    }.items():
        go(page, link)
        expect(page.locator(".ts").filter(has_text=message).first).to_be_visible()
        settle(page)


def test_a_half_made_edit_outlasts_refreshes_and_other_screens(stack, visitor):  # noqa: F811
    page = visitor(f"{stack.dashboard_url}/budgets?interaction=rare&refresh=5s")
    enter(page, "Budget of stage 1", "123")
    expect(page.get_by_text("the stages take 623 ms of 2,000 ms")).to_be_visible()

    open_screen(page, "Overview")
    requests = page.locator(".tile", has_text="Requests").locator("strong")
    expect(requests).to_have_text("220")
    Incident(request="POST /silent", requests=5).send(stack.collector_url)
    expect(requests).to_have_text("225")

    open_screen(page, "Budgets")
    expect(page.get_by_label("Budget of stage 1")).to_have_value("123")


def test_a_new_budget_starts_from_a_suggestion(stack, visitor):  # noqa: F811
    page = visitor(f"{stack.dashboard_url}/budgets?tab=new")
    suggestion = page.get_by_test_id("stHorizontalBlock").filter(has_text="unbudgeted")
    suggestion.get_by_role("button", name="Start from this").click()
    enter(page, "Interaction name", "search")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Give a reason")
    page.get_by_label("Reason").fill("A first budget")
    page.get_by_role("button", name="Save").click()

    expect(page).to_have_url(re.compile("interaction=search"))
    assert stack.report_of("search", 120)["total"]["status"] == "ok"


def test_a_cache_recommendation_is_applied_and_reverted(stack, visitor):  # noqa: F811
    def gateways_are_told():
        return stack.get("/policy")["cache"][MARKUP]["match"]

    page = visitor(f"{stack.dashboard_url}/cache?refresh=off")
    policy = page.locator(".tile.policy strong")
    expect(policy).to_have_text("cosine 0.97")
    expect(page.locator(".js-plotly-plot .legend")).to_have_count(2)
    expect(page.get_by_role("combobox", name="Interaction")).to_have_value(MARKUP)

    page.get_by_role("button", name="Apply recommendation").click()
    expect(page.get_by_text("The recommendation is applied.")).to_be_visible()
    threshold = gateways_are_told()["threshold"]
    assert 0.8 < threshold < 0.95
    expect(policy).to_have_text(f"cosine {threshold:g}")

    page.get_by_role("button", name="Revert").click()
    expect(policy).to_have_text("cosine 0.97")
    assert gateways_are_told() is None

    page.get_by_role("radio", name="Off").click()
    expect(page.get_by_text("The tuner is off")).to_be_visible()


def test_with_no_tokens_other_web_pages_are_refused(stack):
    own, other = stack.dashboard_url, stack.api_url
    stream = f"{own.replace('http', 'ws')}/_stcore/stream"

    assert httpx.get(own, headers={"Origin": own}).status_code == 200
    assert httpx.get(own, headers={"Origin": other}).status_code == 403
    assert httpx.get(own, headers={"Host": "rebound.invalid"}).status_code == 403
    assert "frame-ancestors 'none'" in httpx.get(own).headers["Content-Security-Policy"]
    with connect(stream, origin=own, proxy=None):
        pass
    with pytest.raises(InvalidStatus, match="403"), connect(stream, origin=other, proxy=None):
        pass
