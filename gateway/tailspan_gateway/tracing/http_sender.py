"""OTLP over HTTP."""

import asyncio
import gzip
import ssl
import zlib
from collections.abc import Callable

import aiohttp

from tailspan_gateway.tracing.export import ExportError
from tailspan_gateway.tracing.settings import ExportSettings

_RETRYABLE = (408, 429, 502, 503, 504)
_MAX_REPLY_BYTES = 65_536
_COMPRESSORS: dict[str, Callable[[bytes, int], bytes]] = {"gzip": gzip.compress, "deflate": zlib.compress}
_FASTEST = 1


class HttpSender:
    def __init__(self, settings: ExportSettings) -> None:
        self._url = settings.endpoint
        self._compress = _COMPRESSORS.get(settings.compression)
        headers = {**settings.headers, "content-type": "application/x-protobuf"}
        if self._compress:
            headers["content-encoding"] = settings.compression
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=_tls(settings)),
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=settings.timeout_s),
        )

    async def send(self, request: bytes) -> bytes:
        if self._compress:
            request = await asyncio.to_thread(self._compress, request, _FASTEST)
        try:
            async with self._session.post(self._url, data=request, allow_redirects=False) as response:
                if response.status // 100 != 2:
                    raise ExportError(f"status {response.status}", retryable=response.status in _RETRYABLE)
                return await response.content.read(_MAX_REPLY_BYTES)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ExportError(type(error).__name__, retryable=True) from None

    async def close(self) -> None:
        await self._session.close()


def _tls(settings: ExportSettings) -> ssl.SSLContext | bool:
    if not (settings.certificate or settings.client_certificate):
        return True
    context = ssl.create_default_context(cafile=settings.certificate)
    if settings.client_certificate:
        context.load_cert_chain(settings.client_certificate, settings.client_key)
    return context
