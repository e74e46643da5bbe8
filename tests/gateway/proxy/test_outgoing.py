"""What upstreams are sent."""

import pytest

from tailspan_core.config.gateway import UpstreamConfig
from tailspan_gateway.protocols.chat import Chat
from tailspan_gateway.protocols.messages import Messages
from tailspan_gateway.protocols.responses import Responses
from tailspan_gateway.proxy.upstreams import Upstream
from tests.support.gateway import QUESTION, run_gateway, settings_for

SYSTEM = {"role": "system", "content": "Be brief."}
MARKER = {"cache_control": {"type": "ephemeral"}}


@pytest.fixture(scope="module")
def gateway(upstream_servers):
    main = upstream_servers[0]
    settings = settings_for(main)
    settings["upstreams"] = {
        "plain": {"base_url": main.base_url, "stream_usage": False},
        "ollama": {"base_url": main.base_url, "max_tokens_field": "max_tokens", "headers": {"X-Team": "a"}},
        "caching": {"base_url": main.base_url, "prompt_caching": True, "protocols": ["chat", "messages"]},
        "azure": {"api": "azure", "base_url": main.url, "api_key": "azure-secret"},
    }
    settings["models"] = {name: {"targets": [{"upstream": name}]} for name in settings["upstreams"]}
    with run_gateway(settings) as gateway:
        yield gateway


def test_a_body_that_needs_no_change_goes_byte_for_byte(gateway, main):
    raw = b'{ "model":"plain", "stream":true,\n "seed":1234567890123456789012345, "new":1.0, "messages":[] }'
    gateway.http.post("/v1/chat/completions", content=raw)
    assert main.requests[0].raw == raw


def test_unknown_fields_and_their_order_survive_a_change(gateway, main):
    gateway.chat(model="ollama", max_completion_tokens=5, zeta={"b": 1, "a": 2})
    sent = main.requests[0]
    assert sent.raw.endswith(b'"max_tokens":5,"zeta":{"b":1,"a":2}}')
    assert sent.headers["x-team"] == "a"


def test_azure_gets_its_deployment_version_and_key_header(gateway, main):
    gateway.chat(model="azure").raise_for_status()
    sent = main.requests[0]
    assert (sent.path, sent.query) == ("/openai/deployments/azure/chat/completions", "api-version=2024-10-21")
    assert (sent.headers["api-key"], "authorization" in sent.headers) == ("azure-secret", False)


@pytest.mark.parametrize(
    ("api", "base_url", "protocol", "expected"),
    [
        ("anthropic", "https://host", Messages(), "https://host/v1/messages"),
        ("anthropic", "https://host/v1/", Messages(), "https://host/v1/messages"),
        ("azure", "https://host/openai/v1", Chat(), "https://host/openai/v1/chat/completions"),
        ("azure", "https://host/", Responses(), "https://host/openai/v1/responses"),
        ("openai", "https://host/v1beta/openai/", Chat(), "https://host/v1beta/openai/chat/completions"),
    ],
)
def test_base_urls_are_taken_as_each_provider_prints_them(api, base_url, protocol, expected):
    assert str(Upstream("u", UpstreamConfig(api=api, base_url=base_url)).url(protocol, "m")) == expected


def test_requests_that_share_a_system_prompt_share_a_prompt_cache_key(gateway, main):
    for system, question in ((SYSTEM, "a"), (SYSTEM, "b"), ({**SYSTEM, "content": "Other."}, "a")):
        gateway.chat(model="caching", messages=[system, {"role": "user", "content": question}])
    gateway.chat(model="caching", messages=[SYSTEM], prompt_cache_key="mine")
    first, second, other, own = (request.body["prompt_cache_key"] for request in main.requests)
    assert first == second != other
    assert own == "mine"


def test_the_system_prompt_is_marked_unless_the_client_marks_its_own(gateway, main):
    body = {"model": "caching", "system": "Be brief.", "messages": QUESTION}
    gateway.http.post("/v1/messages", json=body)
    gateway.http.post("/v1/messages", json={**body, **MARKER})
    assert main.requests[0].body["system"] == [{"type": "text", "text": "Be brief.", **MARKER}]
    assert main.requests[1].body["system"] == "Be brief."
