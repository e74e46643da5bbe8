import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import wire
from tests.support.cache import QUESTION, ask, numbered_answers, result, said
from tests.support.gateway import KEY, run_gateway, settings_for
from tests.support.upstream import DROP, Upstream, answer, failure, json_reply, stream
from tests.support.waiting import wait_for

PURGE_TOKEN = "purge-token-for-tests"
KEYS = [
    {"key": KEY, "tenant": "acme", "role": "agent"},
    {"key": "test-key-acme-admin", "tenant": "acme", "role": "admin"},
    {"key": "test-key-globex", "tenant": "globex", "role": "agent"},
]


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def running():
    cache = {"mode": "exact", "purge_token": PURGE_TOKEN, "max_memory": "100kB"}
    interactions = {"brief": {"cache": {"ttl": "50ms"}}, "uncached": {"cache": {"mode": "off"}}}
    with (
        Upstream() as upstream,
        run_gateway(settings_for(upstream, keys=KEYS, cache=cache, interactions=interactions)) as gateway,
    ):
        yield gateway, upstream


@pytest.fixture
def upstream(running):
    running[1].reset(numbered_answers())
    return running[1]


@pytest.fixture
def gateway(running, upstream):
    running[0].http.delete("/v1/cache", headers=bearer(PURGE_TOKEN)).raise_for_status()
    return running[0]


def test_a_repeat_is_answered_without_the_upstream(gateway, upstream):
    first, second = ask(gateway), ask(gateway, metadata={"run": "2"}, service_tier="flex")
    assert (result(first), result(second)) == ("miss", "hit")
    assert second.json() == first.json()
    assert int(second.headers["age"]) >= 0
    assert len(upstream.requests) == 1


def with_image(url):
    parts = [{"type": "text", "text": QUESTION}, {"type": "image_url", "image_url": {"url": url}}]
    return {"text": parts}


@pytest.mark.parametrize(
    "variant",
    [
        lambda word: {"before": [{"role": "system", "content": word}]},
        lambda word: {
            "before": [{"role": "user", "content": word}, {"role": "assistant", "content": "Yes?"}]
        },
        lambda word: {"tools": [{"type": "function", "function": {"name": word}}]},
        lambda word: {"response_format": {"type": "json_schema", "json_schema": {"name": word}}},
        lambda word: with_image(f"data:image/png;base64,{word}"),
        lambda word: {"user": word},
        lambda word: {"a_field_from_next_year": word},
        lambda word: {"headers": {"x-tailspan-interaction": word}},
        lambda word: {"headers": {"x-tailspan-cache-version": word}},
        lambda word: {"headers": bearer(KEY if word == "left" else "test-key-globex")},
        lambda word: {"headers": bearer(KEY if word == "left" else "test-key-acme-admin")},
    ],
)
def test_one_question_in_two_contexts_is_no_hit(gateway, variant):
    replies = [ask(gateway, **variant(word)) for word in ("left", "right", "left")]
    assert list(map(result, replies)) == ["miss", "miss", "hit"]
    assert said(replies[2]) == said(replies[0]) != said(replies[1])


CALL = {"id": "call_1", "type": "function", "function": {"name": "look_up", "arguments": '{"order": 7}'}}
RICH = {"role": "assistant", "content": "Looking.", "reasoning": "It needs a tool.", "tool_calls": [CALL]}


def rich_reply(request):
    if not request.body.get("stream"):
        choice = {"index": 0, "message": RICH, "finish_reason": "tool_calls"}
        return json_reply(wire.Chat.message("") | {"choices": [choice]})
    opening = {**CALL, "index": 0, "function": {"name": "look_up", "arguments": '{"order"'}}
    return stream(
        wire.ROLE,
        *(wire.chunk(reasoning=part) for part in ("It needs", " a tool.")),
        wire.chunk(content="Looking."),
        wire.chunk(tool_calls=[opening]),
        wire.chunk(tool_calls=[{"index": 0, "function": {"arguments": ": 7}"}}]),
        *(wire.chunk("tool_calls"), wire.usage_chunk(), wire.DONE),
    )


@pytest.mark.parametrize("streams", [(True, False), (False, True)])
def test_a_stream_and_json_give_the_same_message(gateway, upstream, streams):
    upstream.reset(rich_reply)
    request = {"model": "chat", "messages": [{"role": "user", "content": QUESTION}]}
    for streamed in streams:
        if streamed:
            with gateway.openai.chat.completions.stream(
                **request, stream_options={"include_usage": True}
            ) as events:
                completion = events.get_final_completion()
        else:
            completion = gateway.openai.chat.completions.create(**request)
        choice, call = completion.choices[0], completion.choices[0].message.tool_calls[0]
        assert (choice.message.content, choice.message.reasoning) == (RICH["content"], RICH["reasoning"])
        assert (call.id, call.function.name, call.function.arguments) == ("call_1", "look_up", '{"order": 7}')
        assert choice.finish_reason == "tool_calls"
        assert completion.usage.model_dump(exclude_none=True) == wire.CHAT_USAGE
    assert len(upstream.requests) == 1


def test_a_response_is_replayed_with_the_callers_own_metadata(gateway, upstream):
    upstream.reset(
        lambda request: json_reply(wire.Responses.message("Hi.") | {"metadata": request.body["metadata"]})
    )
    for caller in ("first", "second"):
        reply = gateway.openai.responses.create(model="chat", input=QUESTION, metadata={"caller": caller})
        assert (reply.output_text, reply.metadata) == ("Hi.", {"caller": caller})
    assert len(upstream.requests) == 1


@pytest.mark.parametrize(
    "script",
    [
        failure(500),
        stream(wire.ROLE, wire.chunk(content="Half"), DROP),
        stream(wire.ROLE, wire.chunk(content="Half"), wire.chunk("length"), wire.DONE),
        stream(wire.ROLE, wire.chunk(content="Half"), wire.data({"error": {"message": "Lost."}})),
    ],
    ids=["failed", "broken", "cut off", "error event"],
)
def test_an_unfinished_reply_is_not_stored(gateway, upstream, script):
    upstream.reset(script)
    ask(gateway, stream=True)
    upstream.reset()
    assert result(ask(gateway)) == "miss"


def test_ttl_and_mode_are_set_for_each_interaction(gateway):
    brief = {"x-tailspan-interaction": "brief"}
    ask(gateway), ask(gateway, headers=brief)
    wait_for(lambda: result(ask(gateway, headers=brief)) == "miss", "the answer to expire")
    assert result(ask(gateway)) == "hit"
    assert [result(ask(gateway, headers={"x-tailspan-interaction": "uncached"})) for _ in "12"] == [
        "bypass"
    ] * 2


def test_memory_stays_under_its_cap_and_the_least_used_goes(gateway, upstream):
    upstream.reset(lambda request: answer(request, "x" * 10_000))
    for number in range(20):
        ask(gateway, f"Question {number}"), ask(gateway)
    assert 50_000 < gateway.metric("tailspan_gateway_cache_bytes") <= 100_000
    assert [result(ask(gateway, text)) for text in (QUESTION, "Question 19", "Question 0")] == [
        "hit",
        "hit",
        "miss",
    ]


@pytest.mark.parametrize(
    ("control", "outcome", "later"),
    [
        ("no-store", "bypass", 1),
        ("private", "bypass", 1),
        ("No-Cache", "bypass", 2),
        ("max-age=0", "bypass", 2),
        ("max-age=600", "hit", 1),
        ("max-age=soon", "bypass", 2),
    ],
)
def test_cache_control_is_honoured(gateway, control, outcome, later):
    ask(gateway)
    assert result(ask(gateway, headers={"cache-control": control})) == outcome
    assert said(ask(gateway)) == f"This is answer {later}."


def test_only_if_cached_never_goes_upstream(gateway, upstream):
    assert ask(gateway, headers={"cache-control": "only-if-cached"}).status_code == 504
    assert not upstream.requests


def test_identical_requests_in_flight_share_one_call(gateway, upstream):
    release = threading.Event()
    upstream.reset(lambda request: answer(request, wait=release))
    with ThreadPoolExecutor(6) as threads:
        replies = [threads.submit(ask, gateway, stream=number % 2 == 0) for number in range(6)]
        wait_for(lambda: gateway.metric("tailspan_gateway_cache_waiting") == 5, "five to wait")
        release.set()
    assert sorted(result(reply.result()) for reply in replies) == ["hit"] * 5 + ["miss"]
    assert len(upstream.requests) == 1


def test_when_the_first_caller_leaves_another_takes_its_place(gateway, upstream):
    upstream.reset(stream(wire.ROLE, wire.chunk(content="Never"), threading.Event()))
    with ThreadPoolExecutor(3) as threads:
        with gateway.open_chat(messages=[{"role": "user", "content": QUESTION}]):
            upstream.script = answer
            replies = [threads.submit(ask, gateway) for _ in range(3)]
            wait_for(lambda: gateway.metric("tailspan_gateway_cache_waiting") == 3, "three to wait")
        assert [said(reply.result()) for reply in replies] == ["Hello there."] * 3
    assert len(upstream.requests) == 2


def test_a_reply_to_a_request_from_before_a_purge_is_not_stored(gateway, upstream):
    release = threading.Event()
    upstream.reset(lambda request: answer(request, wait=release))
    with ThreadPoolExecutor(1) as threads:
        threads.submit(ask, gateway)
        wait_for(lambda: upstream.requests)
        gateway.http.delete("/v1/cache", headers=bearer(PURGE_TOKEN))
        release.set()
    assert result(ask(gateway)) == "miss"


CALLERS = [
    {},
    bearer("test-key-globex"),
    {"x-tailspan-interaction": "faq"},
    {"x-tailspan-cache-version": "v2"},
]


@pytest.mark.parametrize(
    ("key", "query", "status", "gone"),
    [
        (PURGE_TOKEN, "tenant=globex", 200, [1]),
        (PURGE_TOKEN, "interaction=faq", 200, [2]),
        (PURGE_TOKEN, "version=v2", 200, [3]),
        (PURGE_TOKEN, "tenant=globex&version=v2", 200, []),
        (PURGE_TOKEN, "tenat=globex", 400, []),
        (PURGE_TOKEN, "tenant=", 400, []),
        ("test-key-acme-admin", "", 200, [0, 2, 3]),
        ("test-key-acme-admin", "tenant=globex", 403, []),
        (KEY, "tenant=acme", 403, []),
        ("unknown", "", 401, []),
    ],
)
def test_a_purge_removes_what_its_caller_may_select(gateway, key, query, status, gone):
    for headers in CALLERS:
        ask(gateway, headers=headers)
    assert gateway.http.delete(f"/v1/cache?{query}", headers=bearer(key)).status_code == status
    assert [n for n, headers in enumerate(CALLERS) if result(ask(gateway, headers=headers)) == "miss"] == gone


def as_person(gateway, name, plan="Gold"):
    declared = json.dumps({"name": name, "plan": plan}, ensure_ascii=False).encode()
    system = {"role": "system", "content": f"You talk to {name}, who is on {plan}."}
    return ask(gateway, headers={"x-tailspan-personal": declared}, before=[system])


def test_declared_values_are_filled_in_for_each_caller(gateway, upstream):
    upstream.reset(lambda request: answer(request, "Hello Ada Lovelace, Gold members use the link."))
    as_person(gateway, "Ada Lovelace")
    reply = as_person(gateway, "Zoë Brontë", "Silver")
    assert (result(reply), said(reply)) == ("hit", "Hello Zoë Brontë, Silver members use the link.")


@pytest.mark.parametrize("text", ["Hello Ada.", "HELLO ADA LOVELACE", "Dear\nLovelace", "See ada_lovelace."])
def test_a_reply_that_keeps_part_of_a_value_is_not_stored(gateway, upstream, text):
    upstream.reset(lambda request: answer(request, text))
    as_person(gateway, "Ada Lovelace")
    assert result(as_person(gateway, "Alan Turing")) == "miss"


@pytest.mark.parametrize("header", ["name=Ada", "[]", '{"a b": "Ada"}', '{"name": null}'])
def test_malformed_personal_values_are_refused(gateway, header):
    reply = ask(gateway, headers={"x-tailspan-personal": header})
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "invalid_personal_values")


@pytest.mark.parametrize(
    ("question", "text", "outcome"),
    [
        ("My name is Ada. Where is the shop?", "Hi Ada, it is in town.", "miss"),
        ("Is ada@example.com on the list?", "It is.", "miss"),
        ("How do I reach you?", "Write to help@example.com.", "hit"),
    ],
)
def test_an_undeclared_personal_reply_is_not_stored(gateway, upstream, question, text, outcome):
    upstream.reset(lambda request: answer(request, text))
    assert [result(ask(gateway, question)) for _ in "12"] == ["miss", outcome]


def test_exact_mode_loads_neither_numpy_nor_the_encoder():
    program = """
import asyncio, sys
from tailspan_core.config import Config
from tailspan_gateway.app import create_app

async def start(app):
    async with app.router.lifespan_context(app):
        print(sorted({"numpy", "onnxruntime", "tokenizers"} & set(sys.modules)))

gateway = {"cache": {"mode": "exact"}}
asyncio.run(start(create_app(Config.model_validate({"gateway": gateway, "api": {"url": sys.argv[1]}}), {})))
"""
    with Upstream(failure(503)) as api:
        done = subprocess.run(
            [sys.executable, "-c", program, api.url], capture_output=True, text=True, check=True
        )
    assert done.stdout == "[]\n"
