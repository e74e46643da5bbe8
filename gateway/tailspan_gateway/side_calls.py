"""Calls to the operator's own services, such as a retriever or an identity provider."""

from typing import Any

import aiohttp
import orjson


class BadReplyError(ValueError):
    """Its message holds neither the address nor the reply, so it may be logged."""


def open_session() -> aiohttp.ClientSession:
    """Without cookies, which would pass from one tenant's call to another's, or a pool to wait for."""
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())


async def read_json(response: aiohttp.ClientResponse, max_bytes: int) -> Any:
    if response.status != 200:
        raise BadReplyError(f"status {response.status}")
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > max_bytes:
            raise BadReplyError(f"a reply over {max_bytes // 2**20} MiB")
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        raise BadReplyError("a reply that is not JSON") from None


def describe(error: Exception) -> str:
    """Without the URL that aiohttp puts in its messages, which may hold a secret."""
    return str(error) if isinstance(error, BadReplyError) else type(error).__name__
