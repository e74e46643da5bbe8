import json
import logging
import subprocess
from datetime import timedelta

import aiohttp
import httpx
import pytest

from tailspan_budgets.alerting.book import AlertBook
from tailspan_budgets.alerting.routing import queue_messages
from tailspan_budgets.clock import wall_clock
from tailspan_budgets.notifiers.courier import Courier
from tailspan_budgets.notifiers.messages import message
from tailspan_core.config.alerts import AlertsConfig
from tailspan_core.errors import UnavailableError
from tests.support.budgets import START, FakeClock, alert
from tests.support.ports import free_port
from tests.support.programs import require
from tests.support.receiver import receiver
from tests.support.waiting import wait_for

HOSTILE = "<!channel> <@U1> <b>x</b> *bold* [a](http://x.invalid) &amp; =1+1"


def configured(**settings):
    return AlertsConfig.model_validate({"receivers": [settings]}).receivers[0]


class Post:
    """A courier with a queue that the test fills."""

    def __init__(self, store, clock=None, **settings):
        self.clock = clock or FakeClock()
        self.book = AlertBook(store, self.clock)
        self.receiver = configured(**{"type": "webhook", **settings})
        self.courier = Courier(self.receiver, self.book, timedelta(hours=1), self.clock, lambda *_: None)

    def fire(self, **fields):
        self._queue(lambda alerts: [*alerts, alert(**fields)])

    def resolve(self):
        over = {"status": "resolved", "resolved_at": self.clock(), "resolution": "Recovered."}
        self._queue(lambda alerts: [each.model_copy(update=over) for each in alerts])

    async def send(self):
        """Until nothing more is due. Returns the wait."""
        async with aiohttp.ClientSession() as session:
            while not (wait_s := await self.courier.step(session)):
                pass
        return wait_s

    @property
    def deliveries(self):
        return [(d.state, d.attempts, d.error) for each in self.book.open_alerts() for d in each.deliveries]

    def _queue(self, change):
        self.book.update(lambda alerts: queue_messages(change(alerts), [self.receiver], [], self.clock()))


@pytest.fixture
def hook():
    with receiver() as started:
        yield started


async def test_a_failing_receiver_is_retried_with_backoff_and_hears_of_events_in_order(store, hook):
    hook.statuses += [500, 503]
    post = Post(store, url=hook.url, token="t0ken")
    post.fire(id="one")
    assert await post.send() == 1
    assert post.deliveries == [("pending", 1, "HTTP 500")]
    post.clock.advance(seconds=1)
    post.resolve()
    assert await post.send() == 2
    post.clock.advance(seconds=2)
    await post.send()

    assert [(body["id"], body["status"]) for body in hook.bodies] == [("one", "firing"), ("one", "resolved")]
    assert [r.headers["Idempotency-Key"] for r in hook.requests] == ["one-firing"] * 3 + ["one-resolved"]
    assert hook.requests[0].headers["Authorization"] == "Bearer t0ken"
    assert post.deliveries == [("delivered", 3, None), ("delivered", 1, None)]


async def test_a_message_goes_through_the_proxy_with_the_urls_password(store, hook):
    address = f"127.0.0.1:{free_port()}"
    post = Post(store, url=f"http://user:pass@{address}/hook", proxy=hook.url)
    post.fire()
    await post.send()
    [request] = hook.requests
    assert (request.path, request.headers["Authorization"]) == (
        f"http://{address}/hook",
        "Basic dXNlcjpwYXNz",
    )


async def test_retry_after_is_honoured(store, hook):
    hook.statuses, hook.headers = [429], {"Retry-After": "17"}
    post = Post(store, url=hook.url)
    post.fire()
    assert await post.send() == 17


@pytest.mark.parametrize("status", [400, 404, 307])
async def test_a_refusal_or_redirect_fails_at_once_and_holds_up_nothing(store, hook, status):
    hook.statuses, hook.headers = [status], {"Location": f"{hook.url}/elsewhere"}
    post = Post(store, url=hook.url)
    post.fire()
    post.fire(rule="burn_1h")
    await post.send()
    assert post.deliveries == [("failed", 1, f"HTTP {status}"), ("delivered", 1, None)]
    assert len(hook.requests) == 2


async def test_a_dead_receiver_is_given_up_in_the_end_and_its_url_is_never_told(store, caplog):
    caplog.set_level(logging.DEBUG)
    port = free_port()
    post = Post(store, url=f"http://user:s3cret@127.0.0.1:{port}/s3cret?key=s3cret")
    post.fire()
    await post.send()
    post.clock.advance(hours=1)
    await post.send()

    assert post.deliveries == [("failed", 2, "cannot connect: check the receiver's host and port")]
    assert "did not reach 'webhook'" in caplog.text
    assert "s3cret" not in caplog.text + post.book.open_alerts()[0].model_dump_json() + repr(post.receiver)


async def test_a_message_sent_while_the_store_fails_is_not_sent_again(store, hook, monkeypatch):
    def full_disk(*_, **__):
        raise UnavailableError("ClickHouse failed with NOT_ENOUGH_SPACE.")

    post = Post(store, url=hook.url)
    post.fire()
    with monkeypatch.context() as patch:
        patch.setattr(store, "insert", full_disk)
        for _ in range(2):
            with pytest.raises(UnavailableError):
                await post.send()
    await post.send()
    assert len(hook.requests) == 1
    assert post.deliveries == [("delivered", 1, None)]


@pytest.mark.parametrize("event", ["firing", "resolved"])
def test_slack_shows_markup_and_mentions_as_text(event):
    hostile = alert(summary=HOSTILE, interaction=HOSTILE, status="resolved", resolution="Recovered.")
    body = message(configured(type="slack", url="http://127.0.0.1:1"), hostile, event, START)
    words, link = (block["text"] for block in body["blocks"])

    assert (body["mrkdwn"], words["type"]) == (False, "plain_text")
    assert "&lt;!channel&gt; &lt;@U1&gt; &lt;b&gt;x&lt;/b&gt; *bold*" in words["text"]
    assert "&amp;amp;" in words["text"]
    assert json.dumps(body).count("<") == 1
    assert link["text"].startswith("<http://127.0.0.1:8501/attribution?interaction=chat&amp;objective=total|")


def test_long_text_is_cut_to_each_receivers_limit():
    long = alert(summary="é<" * 2000)
    slack = message(configured(type="slack", url="http://127.0.0.1:1"), long, "firing", START)
    pagerduty = message(configured(type="pagerduty", routing_key="k"), long, "firing", START)
    assert 2990 < len(slack["text"]) <= 3000
    assert slack["text"].endswith(("é", "&lt;"))
    assert 1020 < len(pagerduty["payload"]["summary"].encode()) <= 1024


async def test_pagerduty_gets_a_trigger_and_a_resolve_with_one_key(store, hook):
    hook.statuses += [202, 202]
    post = Post(store, type="pagerduty", url=f"{hook.url}/v2/enqueue", routing_key="R0UTING")
    post.fire(id="one")
    post.resolve()
    await post.send()

    trigger, resolve = hook.bodies
    assert resolve == {"routing_key": "R0UTING", "dedup_key": "one", "event_action": "resolve"}
    assert (trigger["dedup_key"], trigger["event_action"]) == ("one", "trigger")
    assert {"summary": "chat is slow.", "source": "chat", "severity": "critical"}.items() <= trigger[
        "payload"
    ].items()


@pytest.mark.parametrize("path", ["", "/", "/api/v2/alerts"])
async def test_alertmanager_is_reminded_of_a_firing_alert_each_minute(store, hook, path):
    post = Post(store, type="alertmanager", url=hook.url + path)
    post.fire()
    await post.send()
    told = len(hook.bodies)
    await post.send()
    post.clock.advance(minutes=1)
    await post.send()

    assert len(hook.bodies) == told + 1
    assert hook.bodies[-1][0]["endsAt"] > hook.bodies[0][0]["endsAt"]
    assert {request.path for request in hook.requests} == {"/api/v2/alerts"}


@pytest.fixture
def alertmanager(tmp_path, hook):
    """A real one, which passes what it gets on to `hook`."""
    program, address = require("prometheus-alertmanager", "alertmanager"), f"127.0.0.1:{free_port()}"
    settings = {
        "route": {"receiver": "hook", "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "hook", "webhook_configs": [{"url": hook.url, "send_resolved": True}]}],
    }
    (tmp_path / "alertmanager.yml").write_text(json.dumps(settings))
    flags = ["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="]

    def ready():
        try:
            return httpx.get(f"http://{address}/-/ready").is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen([program, *flags, f"--web.listen-address={address}"], cwd=tmp_path) as process:
        try:
            wait_for(ready, "Alertmanager")
            yield f"http://{address}"
        finally:
            process.kill()


async def test_a_real_alertmanager_gets_a_firing_and_a_resolved_alert(store, hook, alertmanager):
    post = Post(store, wall_clock, type="alertmanager", url=alertmanager)
    post.fire(fired_at=wall_clock(), summary=HOSTILE, stage="retrieval", value_ms=4210)
    await post.send()
    [firing] = wait_for(lambda: hook.bodies, "the firing alert")[0]["alerts"]
    post.resolve()
    await post.send()
    wait_for(lambda: hook.bodies[-1]["status"] == "resolved", "the resolved alert")

    assert firing["status"] == "firing"
    assert firing["labels"] == {
        "alertname": "TailspanLatency",
        "interaction": "chat",
        "objective": "total",
        "rule": "p99",
        "severity": "page",
        "owner": "search",
    }
    assert (firing["annotations"]["summary"], firing["annotations"]["stage"]) == (HOSTILE, "retrieval")
    assert hook.bodies[-1]["alerts"][0]["fingerprint"] == firing["fingerprint"]
