"""The official SDKs, unchanged. Each rich reply is read live, then again from the cache in both forms."""

import anthropic
import openai
import pytest

from tailspan_core import names
from tests.support.gateway import QUESTION
from tests.support.upstream import DROP, failure, json_reply, stream
from tests.support.wire import DONE, ROLE, Messages, Responses, chunk, named, usage_chunk

CACHED = {names.INTERACTION_HEADER: "cached"}
CLAUDE = {"model": "claude", "max_tokens": 50, "messages": QUESTION}


def test_chat_reasoning_and_tool_calls(gateway, main):
    def call(index, arguments, **opening):
        function = {"arguments": arguments} | ({"name": "weather"} if opening else {})
        return chunk(tool_calls=[{"index": index, "function": function, **opening}])

    main.script = stream(
        ROLE + chunk(reasoning="Two ") + chunk(reasoning="cities."),
        call(0, "", id="c0", type="function") + call(0, '{"city":') + call(0, '"Oslo"}'),
        call(1, '{"city":"Lima"}', id="c1", type="function") + chunk("tool_calls") + usage_chunk() + DONE,
    )
    request = {"model": "chat", "messages": QUESTION, "extra_headers": CACHED}

    def streamed():
        with gateway.openai.chat.completions.stream(
            **request, stream_options={"include_usage": True}
        ) as events:
            return events.get_final_completion()

    for completion in (streamed(), streamed(), gateway.openai.chat.completions.create(**request)):
        choice = completion.choices[0]
        calls = [(call.id, call.function.name, call.function.arguments) for call in choice.message.tool_calls]
        assert calls == [("c0", "weather", '{"city":"Oslo"}'), ("c1", "weather", '{"city":"Lima"}')]
        assert (choice.message.reasoning, choice.finish_reason) == ("Two cities.", "tool_calls")
        assert completion.usage.total_tokens == 15
    assert len(main.requests) == 1


def test_messages_thinking_and_tool_use(gateway, main):
    thinking = [
        {"type": "thinking_delta", "thinking": "Hmm."},
        {"type": "signature_delta", "signature": "sig"},
    ]
    arguments = [{"type": "input_json_delta", "partial_json": part} for part in ("", '{"city":', '"Oslo"}')]
    blocks = [
        *Messages.block(0, {"type": "thinking", "thinking": "", "signature": ""}, *thinking),
        *Messages.block(1, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Looking."}),
        *Messages.block(2, {"type": "tool_use", "id": "t1", "name": "weather", "input": {}}, *arguments),
    ]
    main.script = stream(*Messages.around(blocks, "tool_use"))
    request = {**CLAUDE, "extra_headers": {**CACHED, "anthropic-beta": "some-beta"}}

    def streamed():
        with gateway.anthropic.messages.stream(**request) as events:
            return events.get_final_message()

    for message in (streamed(), streamed(), gateway.anthropic.messages.create(**request)):
        thought, text, tool = message.content
        assert (thought.thinking, thought.signature, text.text) == ("Hmm.", "sig", "Looking.")
        assert (tool.input, message.stop_reason, message.usage.output_tokens) == (
            {"city": "Oslo"},
            "tool_use",
            3,
        )
    [sent] = main.requests
    assert (sent.path, sent.headers["x-api-key"]) == ("/v1/messages", "provider-secret")
    assert sent.headers["anthropic-beta"] == "some-beta"


def test_responses_reasoning_and_function_calls(gateway, main):
    reasoning = {"id": "r1", "type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm."}]}
    call = {"id": "f1", "type": "function_call", "call_id": "c1", "name": "weather", "arguments": '{"a":1}'}
    main.script = json_reply(Responses.response([reasoning, *Responses.message("Looking.")["output"], call]))
    request = {"model": "chat", "input": "Weather?", "extra_headers": CACHED}
    live = gateway.openai.responses.create(**request)
    with gateway.openai.responses.stream(**request) as events:
        deltas = [event.delta for event in events if event.type.endswith(".delta")]
        replayed = events.get_final_response()
    assert deltas == ["Hmm.", "Looking.", '{"a":1}']
    for response in (live, replayed):
        assert (response.output_text, response.output[2].arguments) == ("Looking.", '{"a":1}')
    assert len(main.requests) == 1


def test_a_responses_stream_is_timed_at_its_first_delta(gateway, main):
    opening, *rest = Responses.events("Hello there.")
    main.script = stream(opening, 0.2, *rest)
    reply = gateway.http.post("/v1/responses", json={"model": "chat", "input": "Hi", "stream": True})
    assert reply.content == opening + b"".join(rest)
    attributes = gateway.attempts(reply)[0].attributes
    assert float(attributes[names.FIRST_CHUNK_S]) >= 0.19
    assert (attributes[names.INPUT_TOKENS], attributes[names.CACHED_TOKENS]) == ("12", "10")


def test_a_messages_stream_is_timed_at_its_first_delta_and_counts_cached_input(gateway, main):
    opening, start, *rest = Messages.events("Hello there.")
    main.script = stream(opening, start, 0.2, *rest)
    attributes = gateway.attempts(gateway.http.post("/v1/messages", json={**CLAUDE, "stream": True}))[
        0
    ].attributes
    assert float(attributes[names.FIRST_CHUNK_S]) >= 0.19
    assert (attributes[names.INPUT_TOKENS], attributes[names.CACHED_TOKENS]) == ("12", "10")


@pytest.mark.parametrize("ending", [DROP, named("error", code="server_error", message="Flat.")])
def test_a_broken_responses_stream_raises(gateway, main, ending):
    main.script = stream(*Responses.events("Hello there.")[:2], ending)
    with pytest.raises(openai.APIError):
        list(gateway.openai.responses.create(model="chat", input="Hi", stream=True))


@pytest.mark.parametrize(
    "ending", [DROP, named("error", error={"type": "overloaded_error", "message": "Busy."})]
)
def test_a_broken_messages_stream_raises(gateway, main, ending):
    main.script = stream(*Messages.events("Hello there.")[:3], ending)
    with pytest.raises(anthropic.APIStatusError):
        list(gateway.anthropic.messages.create(**CLAUDE, stream=True))


def test_an_overload_before_any_output_is_a_529(gateway, main):
    overloaded = named("error", error={"type": "overloaded_error", "message": "Busy."})
    main.script = stream(Messages.events("x")[0], overloaded)
    with pytest.raises(anthropic.APIStatusError, match="Busy") as raised:
        gateway.anthropic.messages.create(**CLAUDE, stream=True)
    assert raised.value.status_code == 529


def test_errors_come_as_each_sdks_own_exceptions(gateway, main):
    main.script = failure(429)
    with pytest.raises(openai.RateLimitError):
        gateway.openai.chat.completions.create(model="chat", messages=QUESTION)
    with pytest.raises(openai.NotFoundError, match="not configured"):
        gateway.openai.chat.completions.create(model="nope", messages=QUESTION)
    with pytest.raises(anthropic.AuthenticationError) as raised:
        gateway.anthropic.with_options(api_key="wrong").messages.create(**CLAUDE)
    assert (raised.value.body["type"], raised.value.body["error"]["type"]) == (
        "error",
        "authentication_error",
    )


def test_a_model_is_not_translated_to_another_protocol(gateway, main):
    with pytest.raises(openai.BadRequestError, match="serve messages"):
        gateway.openai.chat.completions.create(model="claude", messages=QUESTION)
    with pytest.raises(anthropic.BadRequestError, match="does not translate"):
        gateway.anthropic.messages.create(**{**CLAUDE, "model": "chat"})
    assert main.requests == []


def test_embeddings(gateway, main):
    reply = gateway.openai.embeddings.with_raw_response.create(model="chat", input="Hi")
    assert reply.parse().data[0].embedding == [0.25, -0.5]
    assert gateway.attempts(reply)[0].name == "embeddings model-u0"


def test_both_sdks_list_the_models(gateway):
    for client in (gateway.openai, gateway.anthropic):
        assert [model.id for model in client.models.list()] == ["chat", "both", "claude"]
        assert client.models.retrieve("both").id == "both"
    assert gateway.http.get("/v1/models", headers={"authorization": "Bearer wrong"}).status_code == 401
