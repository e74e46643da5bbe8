"""What the gateway accepts, and what it tells and keeps to itself."""

import gzip
import json
import logging
import os

import orjson
import pytest
from pydantic import ValidationError

from tailspan_core import names
from tailspan_core.config import Config
from tailspan_gateway import request_json
from tests.support.gateway import KEY, run_gateway, settings_for
from tests.support.upstream import Upstream, failure


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture(scope="module")
def gateway(upstream):
    with run_gateway(settings_for(upstream, shaping={"max_body": "100KB"})) as gateway:
        yield gateway


def nested(levels):
    return b'{"model":"chat","x":' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"


@pytest.mark.parametrize(
    ("content", "status", "code"),
    [
        (b"", 400, "invalid_json"),
        (b'{"model": "chat", ', 400, "invalid_json"),
        (b'{"model": "\xff"}', 400, "invalid_json"),
        (b'{"model": "chat", "temperature": NaN}', 400, "invalid_json"),
        (b"[]", 400, "invalid_request"),
        (b'{"model": ["chat"]}', 400, "invalid_request"),
        (b'{"model": "chat", "stream": "yes"}', 400, "invalid_request"),
        (b'{"model": "other"}', 404, "model_not_found"),
        (nested(129), 400, "too_deep"),
        (nested(40_000), 400, "invalid_json"),
        (b" " * 100_001, 413, "body_too_large"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_with_its_reason(gateway, content, status, code):
    reply = gateway.http.post("/v1/chat/completions", content=content)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)
    request = gateway.trace(reply)[0]
    assert (request.attributes[names.OUTCOME], request.status) == ("refused", "Unset")


def test_the_deepest_body_allowed_is_served(gateway):
    assert gateway.http.post("/v1/chat/completions", content=nested(128)).status_code == 200


@pytest.mark.parametrize("number", [10**30 + 1, 2**64, 2**64 - 1, -(2**63) - 1])
def test_a_huge_integer_keeps_its_digits_when_the_body_is_written_again(number):
    sent = {"seed": number, "tools": [{"enum": [number, 1]}]}
    _, body = request_json.parse(json.dumps(sent).encode())
    assert json.loads(orjson.dumps(body)) == sent


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_cut_emoji_is_replaced_and_a_byte_order_mark_dropped(encoding):
    raw, body = request_json.parse(json.dumps({"input": "😀 \\ud83d \ud83d"}).encode(encoding))
    assert orjson.loads(raw) == body == {"input": "😀 \\ud83d \N{REPLACEMENT CHARACTER}"}


@pytest.mark.parametrize("path", ["/v1/models", "/v1/models/chat", "/v1/models/other", "/v1/messages", "/v2"])
def test_routes_that_call_no_model_carry_the_gateways_headers_too(gateway, path):
    reply = gateway.http.get(path, headers={"traceparent": f"00-{'a' * 32}-{'b' * 16}-01"})
    assert reply.headers[names.TRACE_ID_HEADER] == "a" * 32
    assert reply.headers[names.CACHE_HEADER] == "bypass"
    assert "total;dur=" in reply.headers["server-timing"]


def test_a_compressed_body_is_never_unpacked(gateway):
    bomb = gzip.compress(b" " * 10**7)
    assert (
        gateway.http.post("/v1/messages", content=bomb, headers={"content-encoding": "gzip"}).status_code
        == 415
    )


def test_a_wrong_route_or_method_names_the_right_ones(gateway):
    missing, wrong = gateway.http.post("/chat/completions"), gateway.http.get("/v1/chat/completions")
    assert (missing.status_code, wrong.status_code, wrong.headers["allow"]) == (404, 405, "POST")
    assert "POST /v1/chat/completions" in missing.json()["error"]["message"]


@pytest.mark.parametrize("key", [KEY, "wrong"])
def test_every_reply_carries_its_trace_cache_result_and_timings(gateway, key):
    reply = gateway.chat({"authorization": f"Bearer {key}"})
    assert len(reply.headers[names.TRACE_ID_HEADER]) == 32
    assert reply.headers[names.CACHE_HEADER] == "bypass"
    assert reply.headers["server-timing"].startswith("auth;dur=")


def test_an_interactions_name_is_recorded_as_sent_and_makes_no_metric_series(gateway):
    reply = gateway.chat({names.INTERACTION_HEADER: "Kundenservice-ü".encode()})
    assert gateway.trace(reply)[0].attributes[names.INTERACTION] == "Kundenservice-ü"
    assert "Kundenservice" not in gateway.http.get("/metrics").text


def test_no_prompt_or_key_reaches_a_span_a_log_or_a_metric(upstream, caplog, monkeypatch):
    def crash(self, call):
        raise KeyError(call.body["messages"])

    prompt = [{"role": "user", "content": "my-private-question"}]
    settings = settings_for(upstream)
    settings["upstreams"]["u0"]["api_key"] = "my-private-key"
    with caplog.at_level(logging.DEBUG), run_gateway(settings) as gateway:
        gateway.chat(messages=prompt, stream=True)
        monkeypatch.setattr(upstream, "script", failure(400, "Cannot read my-private-question."))
        gateway.chat(messages=prompt)
        monkeypatch.setattr("tailspan_gateway.proxy.proxy.Proxy.plan", crash)
        crashed = gateway.chat(messages=prompt)
        metrics = gateway.http.get("/metrics").text
    assert crashed.status_code == 500
    assert f"KeyError in trace {crashed.headers[names.TRACE_ID_HEADER]}" in caplog.text
    for text in (repr(gateway.spans()), caplog.text, metrics, crashed.text):
        assert "my-private" not in text
        assert KEY not in text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": {"m": {"targets": [{"upstream": "mian"}]}}}, "did you mean 'main'"),
        ({"models": {"m": {"targets": [{"upstream": "main"}], "hedge": "75"}}}, "write it like p75, 300ms"),
        ({"models": {"m": {}}}, "either targets or a route"),
        ({"models": {"m": {"route": {"complex_reasoning": "m"}}}}, "no model with targets"),
        ({"interactions": {"i": {"retrieval": {"top_k": 3}}}}, "needs gateway.retrieval too"),
        ({"tenants": {"acme": {"regions": "eu"}}}, "no upstream has the region"),
        ({"upstreams": {"main": {"base_url": "http://user:secret@host"}}}, "no query or password"),
    ],
)
def test_a_configuration_that_cannot_work_says_why(settings, message):
    with pytest.raises(ValidationError, match=message):
        Config.model_validate({"gateway": {"upstreams": {"main": {"base_url": "http://host"}}, **settings}})


def test_a_body_of_unstated_length_is_held_to_the_limit_too(gateway):
    assert gateway.http.post("/v1/chat/completions", content=iter([b" " * 60_000] * 2)).status_code == 413


def test_each_of_several_workers_labels_its_own_series(upstream):
    with run_gateway(settings_for(upstream, workers=2)) as gateway:
        gateway.chat()
        assert gateway.metric("tailspan_gateway_requests_total", worker=str(os.getpid())) == 1
