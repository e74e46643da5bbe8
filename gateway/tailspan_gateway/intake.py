"""Reads and checks a request's body."""

from collections.abc import Container

from starlette.types import Receive

from tailspan_core import names
from tailspan_core.bodies import read_body
from tailspan_core.errors import InputError, TooLargeError
from tailspan_gateway import request_json
from tailspan_gateway.call import Call
from tailspan_gateway.protocols.protocol import Conversation
from tailspan_gateway.refusal import Refusal


async def read_request(call: Call, receive: Receive, max_bytes: int, models: Container[str]) -> None:
    call.raw_body, call.body = request_json.parse(await _read(call, receive, max_bytes))
    model, stream = call.body.get("model"), call.body.get("stream")
    if not isinstance(model, str):
        raise Refusal(400, "invalid_request", "The body needs a `model`. GET /v1/models lists them.")
    if model not in models:
        raise unknown_model(model)
    if not isinstance(stream, bool | None):
        raise Refusal(400, "invalid_request", "`stream` must be true or false.")
    call.span.attributes[names.MODEL] = call.model = model
    call.models = (model,)
    call.stream = bool(stream) and isinstance(call.protocol, Conversation)


def unknown_model(name: str) -> Refusal:
    message = f"The model {name[:100]!r} is not configured. GET /v1/models lists those that are."
    return Refusal(404, "model_not_found", message)


async def _read(call: Call, receive: Receive, max_bytes: int) -> bytes:
    if call.headers.get("content-encoding", "identity").lower() != "identity":
        raise Refusal(415, "unsupported_encoding", "The gateway takes no compressed bodies. Send plain JSON.")
    if int(call.headers.get("content-length", 0)) > max_bytes:
        raise _too_large(max_bytes)
    try:
        return await read_body(receive, max_bytes)
    except TooLargeError:
        raise _too_large(max_bytes) from None
    except InputError as error:
        raise Refusal(408, "body_too_slow", str(error), headers={"connection": "close"}) from None


def _too_large(max_bytes: int) -> Refusal:
    return Refusal(413, "body_too_large", f"The body is larger than the limit of {max_bytes:,} bytes.")
