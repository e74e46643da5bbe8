"""A degraded answer says so in its own text, as each SDK reads it."""

import pytest

from tailspan_core import names
from tests.support.gateway import QUESTION, run_gateway, settings_for
from tests.support.upstream import failure

EXPECTED = "No sources.\n\nHello there."


@pytest.fixture(scope="module")
def gateway(upstream_servers):
    main, retriever = upstream_servers
    settings = settings_for(main, retrieval={"url": retriever.url, "caveat": "No sources."})
    settings["upstreams"]["u0"]["protocols"] = ["chat", "responses", "messages"]
    with run_gateway(settings) as gateway:
        yield gateway


@pytest.fixture(autouse=True)
def failing_retriever(main, spare):
    spare.script = failure(500)


def test_a_chat_completion_opens_with_the_caveat(gateway):
    completions, request = gateway.openai.chat.completions, {"model": "chat", "messages": QUESTION}
    with completions.stream(**request) as events:
        replies = [events.get_final_completion(), completions.create(**request)]
    assert [reply.choices[0].message.content for reply in replies] == [EXPECTED] * 2


def test_a_response_opens_with_the_caveat(gateway):
    responses, request = gateway.openai.responses, {"model": "chat", "input": "Say hello."}
    with responses.stream(**request) as events:
        deltas = "".join(event.delta for event in events if event.type == "response.output_text.delta")
        texts = [deltas, events.get_final_response().output_text, responses.create(**request).output_text]
    assert texts == [EXPECTED] * 3


def test_a_message_opens_with_the_caveat(gateway):
    messages, request = gateway.anthropic.messages, {"model": "chat", "max_tokens": 9, "messages": QUESTION}
    with messages.stream(**request) as events:
        assert [events.get_final_text(), messages.create(**request).content[0].text] == [EXPECTED] * 2


def test_text_for_a_parser_is_marked_only_by_the_header(gateway):
    reply = gateway.chat(response_format={"type": "json_object"})
    assert reply.json()["choices"][0]["message"]["content"] == "Hello there."
    assert reply.headers[names.DEGRADED_HEADER] == "retrieval"
