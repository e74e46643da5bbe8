"""Replies as providers send them, written apart from the gateway's own protocol code."""

import json
import re

DONE = b"data: [DONE]\n\n"
CHAT_USAGE = {"prompt_tokens": 12, "completion_tokens": 3, "total_tokens": 15}
_CHAT_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "real-model"}


def data(payload):
    return b"data: %s\n\n" % json.dumps(payload, ensure_ascii=False).encode()


def compact(event):
    """The event with no spaces in its JSON, as OpenAI and vLLM write it."""
    return b"data: %s\n\n" % json.dumps(json.loads(event[6:]), separators=(",", ":")).encode()


def named(kind, **fields):
    return b"event: %s\n" % kind.encode() + data({"type": kind, **fields})


def words(text):
    return re.findall(r"\s*\S+", text)


def chunk(finish=None, index=0, extra=None, **delta):
    choice = {"index": index, "delta": delta, "finish_reason": finish}
    return data({**_CHAT_HEAD, "object": "chat.completion.chunk", "choices": [choice], **(extra or {})})


def usage_chunk(usage=CHAT_USAGE, **extra):
    return data({**_CHAT_HEAD, "object": "chat.completion.chunk", "choices": [], "usage": usage, **extra})


ROLE = chunk(role="assistant", content="")
STOP = chunk("stop")


def embeddings():
    vector = {"object": "embedding", "index": 0, "embedding": [0.25, -0.5]}
    usage = {"prompt_tokens": 2, "total_tokens": 2}
    return {"object": "list", "data": [vector], "model": "real-model", "usage": usage}


class Chat:
    @staticmethod
    def message(text):
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return {**_CHAT_HEAD, "object": "chat.completion", "choices": [choice], "usage": CHAT_USAGE}

    @staticmethod
    def events(text):
        return [ROLE, *(chunk(content=word) for word in words(text)), STOP, usage_chunk(), DONE]


class Messages:
    @staticmethod
    def message(text):
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "real-model",
            "content": [{"type": "text", "text": text}] if text else [],
            "stop_reason": "end_turn" if text else None,
            "stop_sequence": None,
            "usage": {"input_tokens": 2, "cache_read_input_tokens": 10, "output_tokens": 3 if text else 1},
        }

    @staticmethod
    def block(index, start, *deltas):
        return [
            named("content_block_start", index=index, content_block=start),
            *(named("content_block_delta", index=index, delta=delta) for delta in deltas),
            named("content_block_stop", index=index),
        ]

    @classmethod
    def around(cls, blocks, stop_reason="end_turn"):
        closing = {"stop_reason": stop_reason, "stop_sequence": None}
        return [
            named("message_start", message=cls.message("")) + named("ping"),
            *blocks,
            named("message_delta", delta=closing, usage={"output_tokens": 3}),
            named("message_stop"),
        ]

    @classmethod
    def events(cls, text):
        deltas = [{"type": "text_delta", "text": word} for word in words(text)]
        return cls.around(cls.block(0, {"type": "text", "text": ""}, *deltas))


class Responses:
    @staticmethod
    def response(output, status="completed"):
        usage = {"input_tokens": 12, "input_tokens_details": {"cached_tokens": 10}, "output_tokens": 3}
        head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "real-model"}
        return {**head, "status": status, "output": output, "error": None, "usage": usage if output else None}

    @classmethod
    def message(cls, text):
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed"}
        return cls.response([{**item, "content": [part]}])

    @classmethod
    def events(cls, text):
        response = cls.message(text)
        item = response["output"][0]
        part, place = item["content"][0], {"item_id": "msg_1", "output_index": 0, "content_index": 0}
        return [
            named("response.created", response=cls.response([], "in_progress"))
            + named("response.output_item.added", output_index=0, item={**item, "content": []})
            + named("response.content_part.added", part={**part, "text": ""}, **place),
            *(named("response.output_text.delta", delta=word, logprobs=[], **place) for word in words(text)),
            named("response.output_text.done", text=text, logprobs=[], **place),
            named("response.content_part.done", part=part, **place),
            named("response.output_item.done", output_index=0, item=item),
            named("response.completed", response=response),
        ]


PROTOCOLS = {"completions": Chat, "messages": Messages, "responses": Responses}
