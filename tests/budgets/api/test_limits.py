import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tailspan_budgets.reporting import Reports
from tailspan_budgets.routes import parameters
from tailspan_budgets.routes.guard import MAX_BODY_BYTES
from tailspan_core.errors import UnavailableError
from tailspan_core.records.report import Report
from tailspan_core.store import Store
from tests.support.budgets import running_api
from tests.support.store import fresh_store
from tests.support.waiting import wait_for

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def http():
    with fresh_store() as store, running_api(store) as url, httpx.Client(base_url=url, timeout=90) as client:
        yield client


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b" " * (MAX_BODY_BYTES + 1), 413, "limit"),
        (b"[" * 100_000, 400, "recursion limit"),
        (b'{"reason": "\\ud800"}', 400, "not valid JSON"),
        (b'{"revision": NaN}', 400, "not valid JSON"),
        (b"\xff\xfe", 400, "not valid JSON"),
        (b"", 400, "missing"),
        (b"[]", 400, "body"),
        (b'{"interactions": [], "revision": 0}', 400, "'reason' is missing"),
        (b'{"interactions": [], "revision": 99999999999999999999999, "reason": "x"}', 400, "revision"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_gets_one_message(http, body, status, message):
    reply = http.put("/api/v1/budgets", content=body, headers=JSON)
    assert reply.status_code == status
    assert message in reply.json()["detail"]


def test_a_body_of_another_type_is_told_to_be_json(http):
    assert "Content-Type: application/json" in http.put("/api/v1/budgets", data={"a": "b"}).json()["detail"]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("report?since=60", 400),
        ("report?since=401d", 413),
        ("report?from=2026-03-02&to=2026-03-01", 400),
        ("report?where=region", 400),
        ("report?interaction=';DROP TABLE spans;--", 404),
        ("report?where=a'%00\\=b'&group_by={x:String}", 200),
        ("compare?since=1h", 400),
        ("traces/not-hex", 400),
        (f"traces/{'ab' * 16}", 404),
        ("budgets?revision=7", 404),
        ("budgets/history?limit=0", 400),
    ],
)
def test_a_bad_query_is_refused_or_stays_data(http, path, status):
    assert http.get(f"/api/v1/{path}").status_code == status


def test_a_wrong_method_is_told_every_allowed_one(http):
    assert http.options("/api/v1/budgets").headers["Allow"] == "GET, PUT"
    assert http.get("/api/v1/silences/any").headers["Allow"] == "DELETE"


def test_a_silence_must_be_short_and_name_something_known(http):
    def silence(**wanted):
        return http.post(
            "/api/v1/silences", json={"duration": "1h", "reason": "Deploy", **wanted}
        ).status_code

    assert [silence(duration="31d"), silence(interaction="typo"), silence(rule="p98"), silence()] == [
        400,
        404,
        400,
        201,
    ]


def test_the_openapi_page_loads_only_from_its_own_host(http):
    page = http.get("/docs")
    assets = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert "//" not in "".join(assets)
    assert [http.get(asset).status_code for asset in assets] == [200] * 3
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_slow_reports_are_bounded_and_hold_up_nothing_else(http, monkeypatch):
    running, finish = [], threading.Event()

    def slow_report(*_, **__):
        running.append(True)
        finish.wait(90)
        return Report(interactions=[])

    monkeypatch.setattr(Reports, "report", slow_report)
    monkeypatch.setattr(parameters, "REPORTS_WAITING", 3)
    with ThreadPoolExecutor(6) as pool:
        replies = [pool.submit(http.get, "/api/v1/report") for _ in range(6)]
        wait_for(lambda: any(reply.done() for reply in replies) and len(running) >= 2, "the refusal")
        assert [http.get(path).status_code for path in ("/healthz", "/api/v1/policy")] == [200, 200]
        assert len(running) == parameters.REPORTS_AT_ONCE
        finish.set()
    assert sorted(reply.result().status_code for reply in replies) == [200] * 5 + [503]


def test_a_fault_is_answered_without_its_details(http, monkeypatch):
    monkeypatch.setattr(Reports, "report", lambda *_, **__: {}["s3cret"])
    reply = http.get("/api/v1/report", headers={"Connection": "close"})
    assert (reply.status_code, "s3cret" in reply.json()["detail"]) == (500, False)


def test_a_store_that_is_down_gives_503_and_the_api_recovers(http, monkeypatch):
    def down(*_, **__):
        raise UnavailableError("ClickHouse does not answer.")

    paths = ["/readyz", *(f"/api/v1/{name}" for name in ("report", "budgets", "alerts", "policy", "status"))]
    with monkeypatch.context() as patch:
        patch.setattr(Store, "query", down)
        assert {http.get(path).status_code for path in paths} == {503}
        assert http.get("/healthz").status_code == http.get("/metrics").status_code == 200
    assert {http.get(path).status_code for path in paths} == {200}
