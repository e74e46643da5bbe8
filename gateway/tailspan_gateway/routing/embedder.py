"""The encoder as the gateway uses it: off the event loop, behind an LRU, and never a cause of failure."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from cachetools import LRUCache

from tailspan_core.config.encoder import EncoderConfig
from tailspan_core.errors import UnavailableError

if TYPE_CHECKING:
    from tailspan_gateway.routing.encoder import Embedding, Encoder

_log = logging.getLogger(__name__)
_LONGEST_TEXT = 10_000  # past what any encoder reads, and it bounds the LRU's memory


class Embedder:
    """Until `start`, it has imported neither numpy nor onnxruntime."""

    def __init__(self, config: EncoderConfig, encoder: "Encoder | None" = None) -> None:
        self.encoder = encoder
        self._config = config
        self._threads = ThreadPoolExecutor(config.threads, thread_name_prefix="encoder")
        self._recent: LRUCache[str, Embedding] = LRUCache(config.remembered)
        self._waiting = 0
        self._overloaded = False

    @property
    def problem(self) -> str:
        """Why `embed` gave nothing."""
        return "unavailable" if self.encoder is None else "overloaded"

    @property
    def idle(self) -> bool:
        return self._waiting == 0

    async def start(self) -> None:
        """Loads and warms the model, or logs why it cannot."""
        if self.encoder is not None:
            return
        from tailspan_gateway.routing.encoder import load_encoder

        try:
            self.encoder = await asyncio.to_thread(load_encoder, self._config)
        except UnavailableError as error:
            _log.warning("%s Until a restart, the cache matches exactly and no query is classified.", error)

    async def embed(self, text: str) -> "Embedding | None":
        """Nothing when the model is missing or too many texts are waiting for it."""
        text = text[:_LONGEST_TEXT]
        embedding = self._recent.get(text)
        if embedding is not None or self.encoder is None:
            return embedding
        if self._waiting >= self._config.max_waiting:
            if not self._overloaded:
                _log.warning("The encoder is overloaded: requests go on without it until its queue clears.")
            self._overloaded = True
            return None
        self._waiting += 1
        try:
            embedding = await asyncio.get_running_loop().run_in_executor(
                self._threads, self.encoder.embed, text
            )
        finally:
            self._waiting -= 1
            self._overloaded = self._overloaded and self._waiting > 0
        self._recent[text] = embedding
        return embedding

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
