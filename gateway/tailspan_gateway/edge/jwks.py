"""An identity provider's signing keys, kept in memory and followed as they rotate."""

import asyncio
import logging
import time
from collections.abc import Callable

import aiohttp
import jwt

from tailspan_core.errors import UnavailableError
from tailspan_gateway.side_calls import describe, read_json

_log = logging.getLogger(__name__)
_MAX_BYTES = 2**20
_TIMEOUT = aiohttp.ClientTimeout(total=5)
# Anyone can send a token with a made-up key id, so those cause at most one fetch in this time.
_COOL_DOWN_S = 5.0


class KeySet:
    def __init__(
        self,
        url: str,
        refresh_s: float,
        on_change: Callable[[], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._url = url
        self._refresh_s = refresh_s
        self._on_change = on_change
        self._clock = clock
        self._document: object = None
        self._keys: list[jwt.PyJWK] = []
        self._quiet_until_s = 0.0
        self._fetching = asyncio.Lock()

    async def follow(self) -> None:
        """Runs until cancelled. While the provider is unreachable, the last keys stay in use."""
        while True:
            async with self._fetching:
                await self._fetch()
            await asyncio.sleep(self._refresh_s)

    async def find(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        """Raises `UnavailableError` if the provider has never answered."""
        if not self._matching(key_id, algorithm):
            async with self._fetching:
                if not self._matching(key_id, algorithm) and self._clock() >= self._quiet_until_s:
                    await self._fetch()
                    if not self._matching(key_id, algorithm):
                        self._quiet_until_s = self._clock() + _COOL_DOWN_S
        if self._document is None:
            raise UnavailableError("The identity provider's keys could not be fetched. Try again shortly.")
        return self._matching(key_id, algorithm)

    def _matching(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        return [key for key in self._keys if key.algorithm_name == algorithm and key_id in (None, key.key_id)]

    async def _fetch(self) -> None:
        try:
            async with aiohttp.request("GET", self._url, timeout=_TIMEOUT, allow_redirects=False) as response:
                document = await read_json(response, _MAX_BYTES)
            if document == self._document:
                return
            keys = jwt.PyJWKSet(document["keys"]).keys if document["keys"] else []
        except (
            aiohttp.ClientError,
            OSError,
            jwt.PyJWTError,
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
        ) as error:
            _log.warning("gateway.jwt.jwks_url gave no keys (%s): the last ones stay in use", describe(error))
            return
        self._document = document
        self._keys = [key for key in keys if key.public_key_use in (None, "sig")]
        self._on_change()
