"""No key, token, receiver URL or prompt reaches a log, a span, a metric or a reply, on good paths or bad."""

import httpx

from tests.support.ports import free_port
from tests.support.receiver import receiver
from tests.support.stack import Stack
from tests.support.upstream import Upstream, answer, failure
from tests.support.waiting import wait_for

MARK = "c4nary"
ADMIN, INGEST, CLIENT_KEY, PROMPT = (
    f"{MARK}-{what}-0123456789" for what in ("admin", "ingest", "key", "prompt")
)
BUDGETS = "interactions: [{name: chat, owner: support, total: 1us}]"


def provider(request):
    text = request.body["messages"][-1]["content"]
    if "reject" in text:
        return failure(401, f"Incorrect API key provided: {request.headers['authorization']}")
    return (
        failure(500, f"Could not process: {text}") if "crash" in text else answer(request, f"You said {text}")
    )


def settings(upstream, pager):
    nobody = f"127.0.0.1:{free_port()}"
    return {
        "redis_url": f"redis://:{MARK}-redis@{nobody}",
        "access": {"tokens": [{"token": ADMIN, "role": "admin"}, {"token": INGEST, "role": "ingest"}]},
        "alerts": {
            "every": "1s",
            "for": "0s",
            "min_requests": 1,
            "receivers": [
                {"type": "slack", "url": f"{pager.url}/{MARK}-hook"},
                {"type": "webhook", "url": f"http://{nobody}/{MARK}-hook"},
            ],
        },
        "gateway": {
            "keys": [{"key": CLIENT_KEY, "tenant": "acme"}],
            "upstreams": {
                "up": {"base_url": upstream.base_url, "api_key": f"{MARK}-provider"},
                "down": {"base_url": f"http://{nobody}/v1", "api_key": f"{MARK}-provider"},
            },
            "models": {"chat": {"targets": [{"upstream": "down"}, {"upstream": "up"}]}},
            "retrieval": {"url": f"http://{nobody}/{MARK}-search", "api_key": f"{MARK}-search"},
            "cache": {"mode": "exact"},
        },
    }


def ask(stack, text, key=CLIENT_KEY, **body):
    return httpx.post(
        f"{stack.gateway_url}/v1/chat/completions",
        json={"model": "chat", "messages": [{"role": "user", "content": f"{text} {PROMPT}"}], **body},
        headers={"Authorization": f"Bearer {key}", "X-Tailspan-Interaction": "chat"},
        timeout=60,
    )


def test_secrets_and_prompts_stay_where_they_belong(tmp_path):
    with Upstream(provider) as upstream, receiver() as pager:
        pager.statuses += [400] * 100
        with Stack(tmp_path, settings(upstream, pager), BUDGETS) as stack:
            served = [ask(stack, "hello"), ask(stack, "hello", stream=True), ask(stack, "crash")]
            refused = [ask(stack, "reject"), ask(stack, "hello", key=f"{MARK}-wrong")]
            assert [reply.is_success for reply in served + refused] == [True, True, False, False, False]
            stack.report_of("chat", 4, token=ADMIN)

            def failed_deliveries():
                alerts = stack.get("/alerts", ADMIN)["alerts"]
                return (
                    len({d["receiver"] for alert in alerts for d in alert["deliveries"] if d["error"]}) == 2
                )

            wait_for(failed_deliveries, every_s=0.3)
            traces = [f"/traces/{reply.headers['x-tailspan-trace-id']}" for reply in served + refused]
            shown = {
                route: str(stack.get(route, ADMIN)) for route in ("/alerts", "/status", "/report", *traces)
            }
            shown |= {f"refusal {n}": reply.text + str(reply.headers) for n, reply in enumerate(refused)}
            for url in (stack.gateway_url, stack.collector_url, stack.api_url):
                for route in (f"{url}/metrics", f"{url}/readyz"):
                    shown[route] = httpx.get(route, headers={"Authorization": f"Bearer {ADMIN}"}).text
    shown |= {"log": stack.log, "pages": str([request.body for request in pager.requests])}
    assert {place: text for place, text in shown.items() if MARK in text} == {}
