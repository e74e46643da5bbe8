"""Configured timeouts, and those of a budget's stages."""

import itertools
import json

import pytest

from tailspan_core import names
from tests.support.gateway import QUESTION, run_gateway, settings_for
from tests.support.upstream import HANG, Script, answer, stream
from tests.support.wire import ROLE, Messages, chunk

STAGES = {
    "first-token": {"span": "chat model-u0", "phase": "first_token"},
    "generation": {"span": "chat *", "phase": "generation"},
    "model": {"span": "chat *"},
    "by-attribute": {"attributes": {names.UPSTREAM: "u0"}},
    "whole-request": {"span": "POST *"},
    "elsewhere": {"service": "search-api"},
}


def for_ever(first, then):
    return lambda _: Script(itertools.chain([first], itertools.cycle([then, 0.01])))


def last_error(reply):
    return json.loads(reply.text.rpartition("data: ")[2])["error"]


@pytest.fixture(scope="module")
def gateway(upstream_servers):
    timed = {"budget": "100ms", "timeout": "150ms", "owner": "team"}
    interactions = [
        {"name": name, "owner": "team", "total": "1s", "stages": [{"name": name, **timed, **stage}]}
        for name, stage in STAGES.items()
    ]
    settings = settings_for(*upstream_servers, pause={"after_failures": 1000})
    settings["upstreams"]["u0"]["protocols"] = ["chat", "messages"]
    settings["models"]["alone"] = {"targets": settings["models"]["chat"]["targets"][:1]}
    settings["interactions"] = {
        "deadline": {"timeouts": {"first_token": "150ms"}},
        "stall": {"timeouts": {"stall": "150ms"}},
    }
    with run_gateway(settings, {"revision": 1, "budget": {"interactions": interactions}}) as gateway:
        yield gateway


def named(interaction):
    return {names.INTERACTION_HEADER: interaction}


def test_comments_do_not_put_off_the_first_token_deadline(gateway, main):
    main.script = for_ever(ROLE, b": still here\n\n")
    reply = gateway.chat(named("deadline"), model="alone", stream=True)
    assert (reply.status_code, reply.json()["error"]["code"]) == (504, "first_token_timeout")


def test_a_stall_between_tokens_ends_the_stream_with_an_error_event(gateway, main):
    main.script = for_ever(chunk(content="one"), b": still here\n\n")
    reply = gateway.chat(named("stall"), stream=True)
    assert last_error(reply)["code"] == "stall_timeout"
    assert main.requests[0].closed.wait(60)


def test_a_stall_in_a_messages_stream_is_a_named_error_event(gateway, main):
    main.script = stream(*Messages.events("Hello there.")[:3], HANG)
    body = {"model": "chat", "messages": QUESTION, "stream": True}
    reply = gateway.http.post("/v1/messages", json=body, headers=named("stall"))
    assert "event: error\n" in reply.text
    assert last_error(reply)["type"] == "timeout_error"


@pytest.mark.parametrize("stage", ["first-token", "model", "by-attribute", "whole-request"])
def test_a_stages_timeout_before_any_output_is_a_504_that_names_it(gateway, main, stage):
    main.script = stream(ROLE, HANG)
    reply = gateway.chat(named(stage), model="alone", stream=True)
    assert (reply.status_code, reply.headers["x-should-retry"]) == (504, "false")
    assert repr(stage) in reply.json()["error"]["message"]
    request = gateway.trace(reply)[0]
    assert (request.attributes[names.OUTCOME], request.attributes[names.ERROR_TYPE]) == (
        "failed",
        "stage_timeout",
    )
    assert all(sent.closed.wait(60) for sent in main.requests)


@pytest.mark.parametrize("stage", ["generation", "model", "whole-request"])
def test_a_stages_timeout_ends_an_endless_stream(gateway, main, stage):
    main.script = for_ever(chunk(content="one"), chunk(content="more"))
    assert repr(stage) in last_error(gateway.chat(named(stage), model="alone", stream=True))["message"]


def test_a_missed_first_token_falls_back(gateway, main, spare):
    main.script = stream(ROLE, HANG)
    reply = gateway.chat(named("first-token"), stream=True)
    assert "Hello" in reply.text
    assert gateway.attempts(reply)[0].attributes[names.ERROR_TYPE] == "stage_timeout"


@pytest.mark.parametrize(
    ("headers", "streamed"),
    [(None, True), (named("unknown"), True), (named("elsewhere"), True), (named("first-token"), False)],
)
def test_a_timeout_that_does_not_select_the_call_leaves_it_alone(gateway, main, headers, streamed):
    main.script = lambda request: answer(request, wait=0.2)
    assert "Hello" in gateway.chat(headers, model="alone", stream=streamed).text
