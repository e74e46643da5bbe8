"""A simulated LLM provider that speaks chat completions."""

import asyncio
import contextlib
import random
import time
import uuid
from typing import Any

import orjson
from aiohttp import web

from tailspan._demo.questions import answer_to

_MEDIAN_TTFT_S = {"simulated-small": 0.06, "simulated-medium": 0.2, "simulated-large": 0.4}
_STALL_SHARE = 0.02
_STALL_S = 1.5
_WORDS_A_CHUNK = 3
_CHUNK_GAP_S = 0.04
_CACHED_PREFIX_TOKENS = 1024


class Provider:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    async def chat(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        question = str((body.get("messages") or [{}])[-1].get("content"))
        words = [f"{word} " for word in answer_to(question, self._rng).split()]
        head = {"id": f"simulated-{uuid.uuid4().hex}", "created": int(time.time()), "model": body["model"]}
        usage = _usage(len(question.split()), len(words))
        ttft_s = self._ttft_s(body["model"])
        if not body.get("stream"):
            await asyncio.sleep(ttft_s + len(words) / _WORDS_A_CHUNK * _CHUNK_GAP_S)
            message = {"role": "assistant", "content": "".join(words)}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return web.json_response(
                {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
            )

        head["object"] = "chat.completion.chunk"
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with contextlib.suppress(ConnectionError):  # the gateway hangs up on a hedge that lost
            await response.prepare(request)
            await response.write(_chunk(head, {"role": "assistant"}))
            await asyncio.sleep(ttft_s)
            for start in range(0, len(words), _WORDS_A_CHUNK):
                await response.write(
                    _chunk(head, {"content": "".join(words[start : start + _WORDS_A_CHUNK])})
                )
                await asyncio.sleep(_CHUNK_GAP_S)
            await response.write(_chunk(head, {}, "stop"))
            if (body.get("stream_options") or {}).get("include_usage"):
                await response.write(_event({**head, "choices": [], "usage": usage}))
            await response.write(b"data: [DONE]\n\n")
        return response

    def _ttft_s(self, model: str) -> float:
        stall_s = _STALL_S if self._rng.random() < _STALL_SHARE else 0
        return _MEDIAN_TTFT_S.get(model, 0.2) * self._rng.lognormvariate(0, 0.2) + stall_s


def _usage(question_tokens: int, answer_tokens: int) -> dict[str, Any]:
    prompt_tokens = _CACHED_PREFIX_TOKENS + question_tokens
    return {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": answer_tokens,
        "total_tokens": prompt_tokens + answer_tokens,
        "prompt_tokens_details": {"cached_tokens": _CACHED_PREFIX_TOKENS},
    }


def _chunk(head: dict[str, Any], delta: dict[str, str], finish_reason: str | None = None) -> bytes:
    return _event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


def _event(data: dict[str, Any]) -> bytes:
    return b"data: %b\n\n" % orjson.dumps(data)
