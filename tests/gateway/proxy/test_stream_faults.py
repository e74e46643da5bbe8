"""Faults that other gateways have shipped, in what a stream may look like."""

import gzip
import threading
import zlib

import openai
import pytest

from tailspan_core import names
from tests.support.gateway import KEY, QUESTION
from tests.support.upstream import DROP, HANG, Script, failure, json_reply, stream
from tests.support.wire import DONE, ROLE, STOP, Chat, chunk, compact, data, embeddings, usage_chunk

CACHED = {names.INTERACTION_HEADER: "cached"}
ERROR = data({"error": {"message": "The model fell over.", "type": "server_error"}})


def texts(gateway, model="chat", **more):
    for part in gateway.openai.chat.completions.create(model=model, messages=QUESTION, stream=True, **more):
        if part.choices and part.choices[0].delta and part.choices[0].delta.content:
            yield part.choices[0].delta.content


def drip(raw):
    return [step for index in range(len(raw)) for step in (raw[index : index + 1], 0.001)]


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_any_line_end_split_anywhere_gives_the_same_events(gateway, main, line_end):
    raw = (ROLE + chunk(content="Hi") + STOP + DONE).replace(b"\n", line_end).replace(b"data: ", b"data:")
    main.script = stream(
        *(step for piece in raw.replace(b"\r", b"\r|").split(b"|") for step in (piece, 0.002))
    )
    assert list(texts(gateway)) == ["Hi"]
    reply = gateway.chat(stream=True)
    assert reply.content.rstrip() == raw.rstrip()
    assert gateway.trace(reply)[0].attributes[names.OUTCOME] == "ok"


def test_unicode_line_separators_in_a_delta_are_unharmed(gateway, main):
    text = "a\u2028b\u2029c\u0085d"
    main.script = stream(chunk(content=text), STOP, DONE)
    reply = gateway.chat(stream=True)
    assert reply.content == chunk(content=text) + STOP + DONE
    assert names.FIRST_TEXT_S in gateway.trace(reply)[0].attributes


def test_cjk_text_survives_one_byte_a_write(gateway, main):
    main.script = stream(*drip(data({"choices": [{"delta": {"content": "你好，世界🙂"}}]})), STOP, DONE)
    assert list(texts(gateway)) == ["你好，世界🙂"]


def test_ttft_waits_past_comments_the_role_and_chunks_without_a_delta(gateway, main):
    preamble = [b": waiting\n\n", data({"id": "", "choices": []}), data({"choices": [{"index": 0}]}), ROLE]
    main.script = stream(*preamble, 0.3, chunk(content=" "), STOP, DONE)
    reply = gateway.chat(stream=True)
    assert reply.content == b"".join(preamble) + chunk(content=" ") + STOP + DONE
    assert float(gateway.attempts(reply)[0].attributes[names.FIRST_CHUNK_S]) >= 0.29


def test_a_closed_socket_is_an_error_that_the_sdk_raises_and_nothing_is_cached(gateway, main):
    main.script = stream(ROLE, chunk(content="one"), chunk(content=" two"), DROP)
    seen = []
    with pytest.raises(openai.APIError, match="closed the stream"):
        seen.extend(texts(gateway, extra_headers=CACHED))
    assert seen == ["one", " two"]
    reply = gateway.chat(CACHED, stream=True)
    assert reply.headers[names.CACHE_HEADER] == "miss"
    request, attempt = gateway.trace(reply)[0], gateway.attempts(reply)[0]
    assert (request.status, request.attributes[names.OUTCOME], attempt.status) == ("Error", "failed", "Error")


def test_half_an_event_is_not_passed_on_before_the_error(gateway, main):
    main.script = stream(chunk(content="one"), chunk(content="two")[:40])
    rest = gateway.chat(stream=True).content.removeprefix(chunk(content="one"))
    assert rest.startswith(b'data: {"error"')


@pytest.mark.parametrize(
    "ending", [[STOP], [STOP, DROP], [STOP.rstrip()], [STOP, DONE.rstrip()], [STOP, DONE, HANG]]
)
def test_a_reply_is_complete_once_every_choice_has_finished(gateway, main, ending):
    main.script = stream(chunk(content="whole"), *ending)
    reply = gateway.chat(stream=True)
    assert reply.content.removesuffix(DONE) == chunk(content="whole") + STOP
    assert gateway.trace(reply)[0].attributes[names.OUTCOME] == "ok"


def test_one_finished_choice_of_two_is_not_complete(gateway, main):
    main.script = stream(chunk(content="a"), STOP)
    with pytest.raises(openai.APIError):
        list(texts(gateway, n=2))


def test_an_error_after_the_preamble_falls_back_and_the_preamble_is_never_seen(gateway, main, spare):
    main.script = stream(chunk(role="assistant", extra={"id": "from-main"}), 0.02, ERROR)
    reply = gateway.chat(model="both", stream=True)
    assert b"from-main" not in reply.content
    assert b"Hello" in reply.content
    results = [
        (s.attributes[names.ATTEMPT_KIND], s.attributes[names.ATTEMPT_RESULT])
        for s in gateway.attempts(reply)
    ]
    assert results == [("first", "failed"), ("fallback", "won")]


def test_an_error_after_text_is_relayed_and_no_second_model_is_called(gateway, main, spare):
    main.script = stream(chunk(content="one"), ERROR, DONE)
    assert gateway.chat(model="both", stream=True).content == chunk(content="one") + ERROR
    with pytest.raises(openai.APIError, match="fell over"):
        list(texts(gateway, "both"))
    assert spare.requests == []


def test_an_error_wrapped_in_an_array_still_raises(gateway, main):
    main.script = stream(chunk(content="one"), data([{"error": {"message": "Quota gone."}}]))
    with pytest.raises(openai.APIError, match="Quota gone"):
        list(texts(gateway))


def test_an_empty_data_event_is_left_out(gateway, main):
    main.script = stream(chunk(content="one"), b"data:\n\n", STOP, DONE)
    assert list(texts(gateway)) == ["one"]


def test_reasoning_is_first_output_and_text_has_its_own_instant(gateway, main):
    seen = threading.Event()
    main.script = stream(ROLE, chunk(reasoning="Hmm."), seen, 0.1, chunk(content="Yes."), STOP, DONE)
    with gateway.open_chat() as reply:
        for line in reply.iter_lines():
            if "Hmm." in line:
                seen.set()
    attributes = gateway.trace(reply)[0].attributes
    assert float(attributes[names.FIRST_TEXT_S]) - float(attributes[names.FIRST_OUTPUT_S]) >= 0.09


def test_a_reply_of_tool_calls_has_a_first_output_and_no_first_text(gateway, main):
    call = {"index": 0, "id": "c1", "function": {"name": "look", "arguments": "{}"}}
    main.script = stream(ROLE, chunk(tool_calls=[call]), chunk("tool_calls"), DONE)
    attributes = gateway.trace(gateway.chat(stream=True))[0].attributes
    assert names.FIRST_OUTPUT_S in attributes
    assert names.FIRST_TEXT_S not in attributes


def test_with_usage_on_every_chunk_the_last_wins(gateway, main):
    chunks = [
        chunk(content="x", extra={"usage": {"prompt_tokens": 5, "completion_tokens": n}}) for n in (1, 2, 3)
    ]
    main.script = stream(*chunks, STOP, DONE)
    assert gateway.attempts(gateway.chat(stream=True))[0].attributes[names.OUTPUT_TOKENS] == "3"


def test_usage_is_asked_for_and_hidden_unless_the_client_asked_too(gateway, main):
    hidden = gateway.chat(stream=True)
    assert main.requests[0].body["stream_options"] == {"include_usage": True}
    assert b"usage" not in hidden.content
    assert gateway.attempts(hidden)[0].attributes[names.INPUT_TOKENS] == "12"
    assert usage_chunk() in gateway.chat(stream=True, stream_options={"include_usage": True}).content


def test_queue_prefill_and_cached_tokens_are_recorded_where_the_server_reports_them(gateway, main):
    usage = {"prompt_tokens": 2000, "prompt_tokens_details": {"cached_tokens": 1024}}
    last = usage_chunk(usage, timings={"prompt_ms": 250.0}, metrics={"queue_time_ms": 40})
    main.script = stream(chunk(content="x"), STOP, last, DONE)
    attributes = gateway.attempts(gateway.chat(stream=True))[0].attributes
    recorded = [
        attributes[key] for key in (names.SERVER_QUEUE_S, names.SERVER_PREFILL_S, names.CACHED_TOKENS)
    ]
    assert recorded == ["0.04", "0.25", "1024"]


@pytest.mark.parametrize("streamed", [True, False])
def test_a_429_keeps_its_status_body_and_retry_after(gateway, main, streamed):
    main.script = failure(429, "Slow down.", {"retry-after": "7", "set-cookie": "a=b"})
    reply = gateway.chat(stream=streamed)
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "7")
    assert reply.json()["error"]["message"] == "Slow down."
    assert "set-cookie" not in reply.headers


def test_a_gzipped_error_is_decoded(gateway, main):
    body = gzip.compress(b'{"error": {"message": "Too long."}}')
    main.script = Script([body], 400, {"content-encoding": "gzip", "content-length": str(len(body))})
    reply = gateway.chat()
    assert (reply.status_code, reply.json()["error"]["message"]) == (400, "Too long.")
    assert "content-encoding" not in reply.headers


def test_a_gzipped_stream_is_decoded(gateway, main):
    packer, events = zlib.compressobj(wbits=31), [chunk(content="zipped"), STOP, DONE]
    steps = [packer.compress(event) + packer.flush(zlib.Z_SYNC_FLUSH) for event in events] + [packer.flush()]
    main.script = Script(steps, headers={"content-type": "text/event-stream", "content-encoding": "gzip"})
    reply = gateway.chat(stream=True)
    assert reply.content == b"".join(events)
    assert "content-encoding" not in reply.headers


def test_the_callers_credential_never_goes_upstream(gateway, main, spare):
    main.script = failure(500)
    gateway.chat({"x-api-key": KEY, "api-key": KEY, "cookie": f"session={KEY}"}, model="both")
    assert main.requests[0].headers["authorization"] == "Bearer provider-secret"
    assert "authorization" not in spare.requests[0].headers
    assert KEY not in repr(main.requests + spare.requests)


@pytest.mark.parametrize(
    "script",
    [
        failure(401, "Incorrect API key provided: provid***cret"),
        failure(403, "The key provider-secret is blocked."),
        stream(chunk(content="x"), data({"error": {"message": "provider-secret has run out"}})),
    ],
)
def test_the_upstreams_key_never_reaches_the_client(gateway, main, script):
    main.script = script
    text = gateway.chat(stream=True).text
    assert "error" in text
    assert "provid" not in text


@pytest.mark.parametrize(
    "script",
    [
        json_reply({"error": {"message": "No."}}),
        Script([b"<html>"], headers={}),
        Script([b"{", DROP], headers={}),
    ],
)
@pytest.mark.parametrize("streamed", [True, False])
def test_a_200_that_holds_no_answer_is_a_502(gateway, main, script, streamed):
    main.script = script
    reply = gateway.chat(stream=streamed)
    assert reply.status_code == 502
    assert reply.json()["error"]["message"]


def test_json_in_answer_to_a_streamed_request_is_streamed(gateway, main):
    main.script = json_reply(Chat.message("All at once."))
    assert list(texts(gateway)) == ["All at once."]


def test_an_event_past_the_size_limit_ends_the_stream_with_an_error(gateway, main):
    main.script = stream(chunk(content="one"), b"data: ", *[b"x" * 2**20] * 17, HANG)
    assert b"event_too_large" in gateway.chat(stream=True).content
    assert main.requests[0].closed.wait(60)


def test_a_reply_that_is_not_strict_json_is_passed_on_as_it_is(gateway, main):
    main.script = json_reply({**Chat.message("Half an emoji: \ud83d"), "logprob": float("-inf")})
    assert gateway.chat(CACHED, user="lenient").content == main.script.steps[1]


def test_a_large_batch_of_embeddings_is_passed_on_and_its_usage_recorded(gateway, main):
    batch = embeddings()
    main.script = json_reply({**batch, "data": batch["data"] * 5000})
    reply = gateway.http.post("/v1/embeddings", json={"model": "chat", "input": ["a"] * 5000})
    assert reply.content == main.script.steps[1]
    assert gateway.attempts(reply)[0].attributes[names.INPUT_TOKENS] == "2"


def test_text_that_is_passed_on_unparsed_hides_neither_the_finish_nor_the_usage(gateway, main):
    texts = [compact(chunk(content=word)) for word in ("a", " b", " c")]
    last = compact(chunk("length", content=" d", extra={"usage": {"completion_tokens": 4}}))
    steps = [texts[0], 0.01, texts[1], 0.01, texts[2][:20], 0.01, texts[2][20:], 0.01, last, 0.01, DONE]
    main.script = stream(*steps)
    reply = gateway.chat(stream=True)
    assert reply.content == b"".join([*texts, last, DONE])
    [attempt] = gateway.attempts(reply)
    assert attempt.attributes[names.OUTPUT_TOKENS] == "4"
    assert "length" in attempt.attributes[names.FINISH_REASONS]
