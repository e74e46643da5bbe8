"""The floor for a Python proxy, with no auth, parsing or tracing: `python -m ... PORT UPSTREAM_URL`."""

import sys

import aiohttp
import uvicorn
from starlette.types import Receive, Scope, Send


class Relay:
    def __init__(self, upstream_url: str) -> None:
        self._upstream_url = upstream_url
        self._session: aiohttp.ClientSession | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._session is None:
            self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body", False)
        async with self._session.post(self._upstream_url + scope["path"], data=body) as reply:
            headers = [(b"content-type", reply.content_type.encode())]
            await send({"type": "http.response.start", "status": reply.status, "headers": headers})
            async for chunk in reply.content.iter_any():
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})


if __name__ == "__main__":
    relay, port = Relay(sys.argv[2]), int(sys.argv[1])
    uvicorn.run(
        relay, port=port, lifespan="off", log_level="warning", proxy_headers=False, timeout_keep_alive=75
    )
