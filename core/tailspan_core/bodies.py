"""Reads a request's body within a limit of size and of time."""

import asyncio

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from tailspan_core.errors import InputError, TooLargeError

BODY_TIMEOUT_S = 30


async def read_body(receive: Receive, max_bytes: int, timeout_s: float = BODY_TIMEOUT_S) -> bytes:
    """Raises `ClientDisconnect` if the client leaves first."""
    chunks: list[bytes] = []
    size = 0
    try:
        async with asyncio.timeout(timeout_s):
            while True:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                chunks.append(message.get("body", b""))
                size += len(chunks[-1])
                if size > max_bytes:
                    raise TooLargeError(f"The body is larger than the limit of {max_bytes:,} bytes.")
                if not message.get("more_body"):
                    return b"".join(chunks)
    except TimeoutError:
        raise InputError(f"The body did not arrive within {timeout_s:g} s.") from None
