import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspan_core.errors import ConfigError
from tailspan_gateway.edge import history, pii, prompts
from tailspan_gateway.edge.output_cap import cap_output
from tailspan_gateway.edge.token_counts import TokenCounter
from tests.support.gateway import run_gateway, settings_for
from tests.support.upstream import Upstream

RULES = {
    "small": {"max_body": "1KB"},
    "capped": {"max_input_tokens": 100},
    "brief": {"max_output_tokens": 50},
    "trimmed": {"max_history_tokens": 12},
    "language": {"detect_language": True},
    **{mode: {"pii": mode} for mode in ("tag", "redact", "refuse")},
}


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def under(interaction):
    return {"x-tailspan-interaction": interaction}


@pytest.fixture(scope="module")
def provider():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture
def upstream(provider):
    provider.reset()
    return provider


@pytest.fixture(scope="module")
def gateway(provider):
    interactions = {name: {"shaping": rules} for name, rules in RULES.items()}
    with run_gateway(settings_for(provider, interactions=interactions)) as gateway:
        yield gateway


def test_a_body_over_its_interactions_limit_gets_413(gateway):
    messages = [user("x" * 1000)]
    assert gateway.chat(under("small"), messages=messages).status_code == 413
    assert gateway.chat(messages=messages).status_code == 200


@pytest.mark.parametrize(("words", "status"), [(100, 200), (101, 413)])
def test_the_token_cap_is_counted_by_the_tokenizer(gateway, words, status):
    assert gateway.chat(under("capped"), messages=[user(" international" * words)]).status_code == status


def test_tool_definitions_count_as_tokens_and_images_do_not(gateway):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "Qk9v" * 5000}}
    tool = {"type": "function", "function": {"name": "f", "description": " word" * 200}}
    assert gateway.chat(under("capped"), messages=[user([image])]).status_code == 200
    assert gateway.chat(under("capped"), tools=[tool]).json()["error"]["code"] == "too_many_tokens"


@pytest.mark.parametrize(("words", "warning"), [(4000, None), (4001, "long-system-prompt")])
def test_a_system_prompt_over_4000_tokens_is_flagged_and_served(gateway, words, warning):
    reply = gateway.chat(messages=[{"role": "system", "content": " rule" * words}, user("Hi")])
    assert (reply.status_code, reply.headers.get("x-tailspan-warning")) == (200, warning)
    assert ("tailspan.long_system_prompt" in gateway.trace(reply)[0].attributes) == bool(warning)


@pytest.mark.parametrize(
    ("text", "language"),
    [("Wo ist meine Bestellung?", "de"), ("How do I reset my password?", "en"), ("12345", "und")],
)
def test_the_language_is_on_the_reply_and_the_span(gateway, text, language):
    reply = gateway.chat(under("language"), messages=[user(text)])
    assert reply.headers["x-tailspan-language"] == language
    assert gateway.trace(reply)[0].attributes["tailspan.language"] == language


@pytest.mark.parametrize(
    ("mode", "status", "sent"),
    [("tag", 200, ["I am a@example.com"]), ("redact", 200, ["I am [EMAIL]"]), ("refuse", 400, [])],
)
def test_personal_data_is_tagged_redacted_or_refused(gateway, upstream, mode, status, sent):
    reply = gateway.chat(under(mode), messages=[user("I am a@example.com")])
    assert (reply.status_code, reply.headers["x-tailspan-pii"]) == (status, "email")
    assert [request.body["messages"][0]["content"] for request in upstream.requests] == sent
    assert "example.com" not in reply.text + repr(gateway.trace(reply))


def test_every_place_that_holds_text_is_found_and_no_other():
    body = {
        "model": "no",
        "system": [{"type": "text", "text": "1"}],
        "instructions": "2",
        "input": [{"type": "function_call_output", "call_id": "no", "output": "3"}],
        "messages": [
            assistant(None, tool_calls=[{"id": "no", "function": {"name": "no", "arguments": "4"}}]),
            assistant([{"type": "tool_use", "id": "no", "input": {"name": "5", "to": [{"url": "6"}]}}]),
            assistant([{"type": "thinking", "thinking": "no", "signature": "no"}]),
            user([{"type": "tool_result", "tool_use_id": "no", "content": [{"type": "text", "text": "7"}]}]),
            user([{"type": "document", "source": {"type": "text", "data": "8"}}]),
            user([{"type": "image", "source": {"type": "base64", "media_type": "no", "data": "no"}}]),
        ],
    }
    assert sorted(container[key] for container, key in prompts.text_places(body)) == list("12345678")


def test_other_requests_are_served_while_a_huge_prompt_is_scanned(gateway, monkeypatch):
    scanning, release, find = threading.Event(), threading.Event(), pii.find

    def held_find(text, kinds):
        if len(text) > 500_000:
            scanning.set()
            release.wait(120)
        return find(text, kinds)

    monkeypatch.setattr(pii, "find", held_find)
    with ThreadPoolExecutor(1) as pool:
        huge = pool.submit(gateway.chat, under("tag"), messages=[user("word " * 200_000 + "a@example.com")])
        assert scanning.wait(90)
        assert gateway.chat(stream=True).status_code == 200
        assert gateway.chat(under("tag"), messages=[user("word " * 5000)]).status_code == 200
        assert not huge.done()
        release.set()
        assert huge.result().headers["x-tailspan-pii"] == "email"


@pytest.mark.parametrize(
    ("protocol", "given_body", "expected"),
    [
        ("chat", {}, {"max_completion_tokens": 2000}),
        ("chat", {"max_tokens": 9000}, {"max_tokens": 2000}),
        ("chat", {"max_tokens": -1}, {"max_tokens": 2000}),
        ("chat", {"max_tokens": 10}, {"max_tokens": 10}),
        ("responses", {"max_output_tokens": None}, {"max_output_tokens": 2000}),
        ("embeddings", {}, {}),
        (
            "messages",
            {"max_tokens": 9000, "thinking": {"budget_tokens": 8000}},
            {"max_tokens": 2000, "thinking": {"budget_tokens": 1999}},
        ),
    ],
)
def test_the_output_cap_only_ever_lowers_the_clients_own(protocol, given_body, expected):
    cap_output(given_body, protocol, 2000)
    assert given_body == expected


def test_the_output_cap_reaches_the_upstream(gateway, upstream):
    gateway.chat(under("brief"), max_tokens=500)
    assert upstream.requests[0].body["max_tokens"] == 50


def test_the_oldest_turns_go_and_the_system_prompt_stays(gateway, upstream):
    system, last = {"role": "system", "content": " rule" * 50}, user(" question" * 50)
    turns = [[user(f" {word}" * 3), assistant(" yes" * 3)] for word in ("one", "two", "three")]
    reply = gateway.chat(under("trimmed"), messages=[system, *turns[0], *turns[1], *turns[2], last])
    assert upstream.requests[0].body["messages"] == [system, *turns[1], *turns[2], last]
    assert gateway.trace(reply)[0].attributes["tailspan.trimmed_messages"] == "2"


TOOL_PAIRS = [
    lambda name: (assistant(None, tool_calls=[{"id": name}]), {"role": "tool", "tool_call_id": name}),
    lambda name: (
        assistant([{"type": "tool_use", "id": name}]),
        user([{"type": "tool_result", "tool_use_id": name}, {"type": "text", "text": "And hurry."}]),
    ),
    lambda name: ({"type": "function_call", "call_id": name}, {"call_id": name, "output": "done"}),
]


@given(st.sampled_from(TOOL_PAIRS), st.lists(st.sampled_from("uacr"), max_size=25), st.integers(1, 40))
def test_a_trim_never_parts_a_tool_call_from_its_result(pair, plan, max_tokens):
    items, unanswered = [user("First.")], []
    for number, step in enumerate(plan):
        if step == "c":
            call, result = pair(f"<{number}>")
            items.append(call)
            unanswered.append(result)
        elif step == "r" and unanswered:
            items.append(unanswered.pop(0))
        else:
            items.append((user if step == "u" else assistant)("Some more words."))
    items += unanswered
    kept = list(items)
    dropped = history.trim(kept, max_tokens, TokenCounter("unloaded"))
    assert kept == items[dropped:]
    assert prompts.starts_turn(kept[0])
    assert {json.dumps(kept).count(f"<{number}>") for number in range(len(plan))} <= {0, 2}


def test_a_missing_tokenizer_file_stops_start_up(tmp_path):
    with pytest.raises(ConfigError, match=r"gateway\.shaping\.tokenizer"):
        TokenCounter(str(tmp_path / "tokenizer.json")).load()
