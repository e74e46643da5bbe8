import copy
import json

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailspan_gateway.protocols import sse
from tailspan_gateway.protocols.chat import Chat
from tailspan_gateway.protocols.messages import Messages
from tailspan_gateway.protocols.responses import Responses
from tests.support import wire
from tests.support.wire import compact

PAIRS = [(Chat(), wire.Chat), (Messages(), wire.Messages), (Responses(), wire.Responses)]
each_protocol = pytest.mark.parametrize(
    ("protocol", "provider"), PAIRS, ids=["chat", "messages", "responses"]
)
WITH_USAGE = {"stream_options": {"include_usage": True}}
JUNK = [None, True, -1, 1.5, "", "x", [], {}, [[]], [{}], {"type": []}, ["x"]]


def payloads(raw):
    return [json.loads(event.data) for event in sse.Parser().feed(raw) if event.data != b"[DONE]"]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@each_protocol
def test_a_stream_assembles_to_the_json_reply_and_replays_to_itself(protocol, provider):
    message = provider.message("One two three.")
    assert protocol.assemble(payloads(b"".join(provider.events("One two three.")))) == message
    assert protocol.assemble(payloads(protocol.replay(message, WITH_USAGE))) == message
    assert protocol.answer_text(message) == "One two three."
    assert protocol.is_complete(message)


@each_protocol
def test_a_caveat_opens_the_text_once_in_either_form(protocol, provider):
    message, expected = provider.message("One two."), provider.message("Note. One two.")
    protocol.add_caveat(message, "Note. ")
    assert message == expected
    events, add = payloads(b"".join(provider.events("One two."))), protocol.caveat_adder("Note. ")
    changed = sum(add(event) for event in events)
    assert protocol.assemble(events) == expected
    assert json.dumps(events).count("Note. One") == changed == (5 if protocol.name == "responses" else 1)


def test_tool_calls_without_an_index_are_told_apart_by_their_ids():
    fragments = [
        {"id": "a", "function": {"name": "f", "arguments": "{"}},
        {"function": {"arguments": "}"}},
        {"id": "b", "function": {"name": "f", "arguments": "{}"}},
    ]
    raw = b"".join(wire.chunk(tool_calls=[fragment]) for fragment in fragments) + wire.STOP
    calls = Chat().assemble(payloads(raw))["choices"][0]["message"]["tool_calls"]
    assert calls == [{"id": name, "function": {"name": "f", "arguments": "{}"}} for name in "ab"]


def test_tool_calls_in_an_unknown_place_still_assemble_to_json():
    choice = {"other": {"tool_calls": [{"index": 0, "id": "a"}]}, "finish_reason": "stop"}
    assert (
        orjson.loads(orjson.dumps(Chat().assemble([{"choices": [choice]}])))["choices"][0]["other"]
        == choice["other"]
    )


def test_a_block_with_an_unknown_delta_is_not_assembled():
    block = wire.Messages.block(0, {"type": "novel"}, {"type": "novel_delta", "novel": "x"})
    assert Messages().assemble(payloads(b"".join(wire.Messages.around(block)))) is None


@each_protocol
@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 999), st.sampled_from(JUNK)), min_size=1, max_size=4))
def test_a_field_of_the_wrong_type_never_raises(protocol, provider, damage):
    events, message = payloads(b"".join(provider.events("One two."))), copy.deepcopy(provider.message("One."))
    for number, junk in damage:
        for spots in ([spot for event in events for spot in places(event)], list(places(message))):
            holder, key = spots[number % len(spots)]
            holder[key] = copy.deepcopy(junk)
    reader, add = protocol.reader({}), protocol.caveat_adder("Note. ")
    for event in events:
        reader.read(event)
        add(event)
    for reply in (message, reader.outline(), protocol.assemble(events) or {}):
        protocol.summarize(reply)
        protocol.is_complete(reply)
        protocol.add_caveat(reply, "Note. ")
        assert isinstance(protocol.answer_text(reply), str)
        assert payloads(protocol.replay(reply, WITH_USAGE)) is not None


@given(st.text(min_size=1), st.sampled_from([{}, {"usage": None}, {"obfuscation": "x1"}]))
def test_a_chunk_of_text_is_known_without_parsing(text, extra):
    event = compact(wire.chunk(content=f" {text}", extra=extra))
    assert Chat().reader({}).is_only_text(event) or any(key in text for key in ("usage", "error", "finish"))


@pytest.mark.parametrize(
    "event",
    [
        compact(wire.chunk("stop", content="last")),
        compact(wire.chunk(content="")),
        compact(wire.chunk(content="a", extra={"usage": {"prompt_tokens": 1}})),
        compact(wire.chunk(content="a", extra={"error": {"message": "overloaded"}})),
        compact(wire.chunk(reasoning='"delta":{"content":"a')),
        compact(wire.chunk(content="a"))[:-1],
        compact(wire.chunk(content="a")) + wire.DONE,
        b"event: error\n" + compact(wire.chunk(content="a")),
    ],
)
def test_a_chunk_with_more_than_text_is_left_to_the_parser(event):
    assert not Chat().reader({}).is_only_text(event)
