"""Reads an upstream's reply that is not a stream."""

import aiohttp

from tailspan_gateway.call import Call
from tailspan_gateway.protocols.protocol import Json
from tailspan_gateway.proxy import failures
from tailspan_gateway.proxy.failures import UpstreamFailure
from tailspan_gateway.proxy.upstreams import Upstream

MAX_REPLY_BYTES = 256 * 2**20
_MAX_ERROR_BYTES = 2**20
_KEPT_HEADERS = (
    b"retry-after",
    b"x-should-retry",
    b"x-request-id",
    b"request-id",
    b"x-ratelimit-",
    b"anthropic-ratelimit-",
)


def headers_to_pass_on(response: aiohttp.ClientResponse) -> dict[str, str]:
    return {
        name.decode("latin-1").lower(): value.decode("latin-1")
        for name, value in response.raw_headers
        if name.lower().startswith(_KEPT_HEADERS)
    }


async def read_error(response: aiohttp.ClientResponse, upstream: Upstream) -> UpstreamFailure:
    body = upstream.without_secrets(await _read(response, _MAX_ERROR_BYTES) or b"")
    return failures.from_status(upstream.name, response.status, headers_to_pass_on(response), body)


async def read_reply(response: aiohttp.ClientResponse, upstream: Upstream, call: Call) -> tuple[bytes, Json]:
    """The bytes, and what they say: nothing, for an object that is not strict JSON (one with NaN, say)."""
    body = await _read(response, MAX_REPLY_BYTES)
    if body is None:
        raise failures.broken(upstream.name, "reply_too_large", f"sent over {MAX_REPLY_BYTES // 2**20} MiB")
    message = failures.parse_object(call.protocol.worth_parsing(body))
    if message.get("error"):
        raise failures.from_error_in_reply(upstream.name, upstream.without_secrets(body))
    if not message and (call.stream or not _looks_like_an_object(body)):
        raise failures.broken(upstream.name, "bad_reply", "answered with something other than JSON")
    return body, message


def _looks_like_an_object(body: bytes) -> bool:
    return body.startswith(b'{"') and body.rstrip().endswith(b"}")


async def _read(response: aiohttp.ClientResponse, max_bytes: int) -> bytes | None:
    chunks, size = [], 0
    while chunk := await response.content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > max_bytes:
            return None
    return b"".join(chunks)
