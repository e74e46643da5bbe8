"""Chromium, driven by Playwright, with a record of everything that its pages asked for."""

import contextlib
import os
import re
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require

PATIENCE_MS = 90_000
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@contextlib.contextmanager
def chromium():
    program = require("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Playwright adds --no-sandbox unless told otherwise, and only root needs it.
        yield playwright.chromium.launch(
            executable_path=program, args=_FLAGS, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture(scope="module")
def browser():
    """One profile for a module's tests, so that they share its cache of scripts."""
    with chromium() as launched:
        context = launched.new_context(viewport={"width": 1366, "height": 900}, reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        yield context


@pytest.fixture
def visitor(browser):
    """Opens a URL in a new tab. Afterwards, checks that no page went beyond loopback or broke."""
    urls, faults = [], []

    def visit(url, token=None):
        page = browser.new_page()
        page.on("request", lambda request: urls.append(request.url))
        page.on("websocket", lambda socket: urls.append(socket.url))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        if token is not None:
            page.request.post(urljoin(url, "sign-in"), form={"token": token}, max_redirects=0)
        page.goto(url)
        return page

    visit.urls = urls
    yield visit
    for page in browser.pages:
        page.close()
    browser.clear_cookies()
    assert {urlsplit(url).hostname for url in urls if re.match("http|ws", url)} == {"127.0.0.1"}
    assert not faults


def sign_in(page, token):
    page.get_by_label("Access token").fill(token)
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()


def settle(page):
    """Waits until the script has run to its end, and checks that neither it nor the API failed."""
    expect(page.locator(".ts").first).to_be_attached()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    assert page.get_by_test_id("stException").count() == 0
    assert page.get_by_text("API down").count() == 0


def open_screen(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title, level=1)).to_be_visible()
    settle(page)


def go(page, link):
    """Changes the address as the back button does, which spares loading the page again."""
    page.evaluate(
        "link => { history.pushState(null, '', link); dispatchEvent(new PopStateEvent('popstate')) }", link
    )


def enter(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    field.press("Enter")


def pick(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()
