"""Where each upstream is, how it is greeted, and the connections to it."""

import asyncio
import contextlib
import functools
import math
import random
import socket
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from urllib.parse import quote

import aiohttp
from yarl import URL

from tailspan_core import names
from tailspan_core.config.gateway import Pause, UpstreamConfig
from tailspan_gateway.protocols.protocol import Protocol
from tailspan_gateway.proxy.health import Health
from tailspan_gateway.proxy.latencies import Latencies
from tailspan_gateway.tracing.spans import Value

_PROVIDERS = {"openai": "openai", "azure": "azure.ai.openai", "anthropic": "anthropic"}
_AZURE_VERSION = "2024-10-21"
_ANTHROPIC_VERSION = "2023-06-01"
_KEEP_ALIVE_S = 90
_STALE_WITHIN_S = 1
_WARM_EVERY_S = 30
_WARM_TIMEOUT = aiohttp.ClientTimeout(total=10)
_DEFAULT_WARM_CONNECTIONS = 2
_SHORTEST_SECRET = 6  # a placeholder such as "none" is not worth spoiling a message for


class Upstream:
    session: aiohttp.ClientSession

    def __init__(self, name: str, config: UpstreamConfig) -> None:
        self.name = name
        self.config = config
        self.connections = asyncio.Semaphore(config.max_connections)
        self._last_used = -math.inf
        self._sockets_opened = 0
        key = config.api_key.get_secret_value() if config.api_key else ""
        extra = {name: value.get_secret_value() for name, value in config.headers.items()}
        self.headers = {
            "content-type": "application/json",
            "accept-encoding": "identity",  # a compressor may hold tokens back
            "user-agent": "tailspan",
            **(
                {"anthropic-version": config.api_version or _ANTHROPIC_VERSION}
                if "messages" in config.served
                else {}
            ),
            **(_credential(config.api, key) if key else {}),
            **extra,
        }
        self._secrets = [text.encode() for text in (key, *extra.values()) if len(text) >= _SHORTEST_SECRET]

    def url(self, protocol: Protocol, model: str) -> URL:
        base, version = self.config.base_url, self.config.api_version
        if self.config.api == "anthropic":
            return URL(f"{base.removesuffix('/v1')}/v1{protocol.path}")
        if self.config.api == "azure" and not base.endswith("/v1"):
            base = base.removesuffix("/openai") + "/openai"
            if protocol.name == "responses":
                return URL(f"{base}/v1{protocol.path}")
            base, version = f"{base}/deployments/{quote(model, safe='')}", version or _AZURE_VERSION
        return URL(base + protocol.path).with_query({"api-version": version} if version else {})

    def without_secrets(self, text: bytes) -> bytes:
        for secret in self._secrets:
            text = text.replace(secret, b"[redacted]")
        return text

    @contextlib.asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        proxy_url = self.config.proxy_url
        async with aiohttp.ClientSession(
            # The limit is `connections`, since a wait inside aiohttp would look like the provider's time.
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_KEEP_ALIVE_S, socket_factory=self._open_socket
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy_url.get_secret_value() if proxy_url else None,
        ) as self.session:
            warming = asyncio.create_task(self._keep_warm())
            try:
                yield
            finally:
                warming.cancel()

    async def post(
        self, url: URL, headers: dict[str, str], body: bytes, connect: aiohttp.ClientTimeout
    ) -> aiohttp.ClientResponse:
        """A kept connection that the server closes just as it is used again is not the upstream's failure."""
        self._last_used = started = time.monotonic()
        opened = self._sockets_opened
        post = functools.partial(
            self.session.post, url, data=body, headers=headers, timeout=connect, allow_redirects=False
        )
        try:
            return await post()
        except (
            aiohttp.ServerDisconnectedError,
            aiohttp.ClientOSError,
            aiohttp.ClientConnectionResetError,
        ) as error:
            was_kept = self._sockets_opened == opened and not isinstance(error, aiohttp.ClientConnectorError)
            if not was_kept or time.monotonic() - started > _STALE_WITHIN_S:
                raise
        return await post()

    def _open_socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        self._sockets_opened += 1
        return socket.socket(*address[:3])

    async def _keep_warm(self) -> None:
        """Holds a few connections open while idle, so that the next request does not wait for TLS."""
        count = self.config.warm_connections
        if count is None:
            count = _DEFAULT_WARM_CONNECTIONS if self.config.base_url.startswith("https:") else 0
        while count:
            if time.monotonic() - self._last_used >= _WARM_EVERY_S:
                await asyncio.gather(*(self._touch() for _ in range(count)))
            await asyncio.sleep(_WARM_EVERY_S)

    async def _touch(self) -> None:
        with contextlib.suppress(aiohttp.ClientError, TimeoutError):
            async with self.session.head(self.config.base_url, timeout=_WARM_TIMEOUT):
                pass


def _credential(api: str, key: str) -> dict[str, str]:
    if api == "openai":
        return {"authorization": f"Bearer {key}"}
    return {"api-key" if api == "azure" else "x-api-key": key}


class Target:
    """One model at one upstream."""

    def __init__(self, upstream: Upstream, model: str, pause: Pause, rng: random.Random) -> None:
        self.upstream = upstream
        self.model = model
        self.health = Health(pause)
        # By operation, and by whether it streams: a JSON reply's first output is all of it.
        self.latencies: dict[tuple[str, bool], Latencies] = defaultdict(lambda: Latencies(rng))
        self._urls: dict[str, URL] = {}
        self.attributes: dict[str, Value] = {
            names.PROVIDER: _PROVIDERS[upstream.config.api],
            names.REQUEST_MODEL: model,
            names.UPSTREAM: upstream.name,
            names.SERVER_ADDRESS: URL(upstream.config.base_url).host or "",
            **({names.REGION: upstream.config.region} if upstream.config.region else {}),
        }

    def url(self, protocol: Protocol) -> URL:
        if protocol.name not in self._urls:
            self._urls[protocol.name] = self.upstream.url(protocol, self.model)
        return self._urls[protocol.name]
