"""The tier and the intent of a query, from the embedding that the cache uses too."""

import asyncio
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tailspan_core.config.routing import TIERS, ClassifierConfig
from tailspan_core.errors import ConfigError, InputError
from tailspan_gateway.routing.embedder import Embedder

if TYPE_CHECKING:
    from tailspan_gateway.routing.encoder import Encoder
    from tailspan_gateway.routing.head import Head, Prediction

Question = Literal["tier", "intent"]
_log = logging.getLogger(__name__)


class Classifier:
    """Until `start`, it has loaded nothing."""

    def __init__(self, config: ClassifierConfig, embedder: Embedder) -> None:
        self._config = config
        self._embedder = embedder
        self._heads: dict[Question, Head] = {}
        self._loading: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Loads once, however many ask. A head that the operator named and that is unusable is an error."""
        self._loading = self._loading or asyncio.create_task(self._load())
        await asyncio.shield(self._loading)

    async def classify(self, text: str) -> "tuple[dict[Question, Prediction], bool]":
        """What each head says, and whether the encoder read all of the text. Nothing without the encoder."""
        embedding = await self._embedder.embed(text) if self._heads else None
        if embedding is None:
            return {}, False
        return {name: head.predict(embedding.vector) for name, head in self._heads.items()}, embedding.whole

    async def _load(self) -> None:
        await self._embedder.start()
        if self._embedder.encoder is not None:
            self._heads = await asyncio.to_thread(self._read_heads, self._embedder.encoder)

    def _read_heads(self, encoder: "Encoder") -> "dict[Question, Head]":
        from tailspan_gateway.routing.head import BUILT_IN, load_head

        paths: dict[Question, Path | None] = {"tier": self._config.tier, "intent": self._config.intent}
        heads = {}
        for name, path in paths.items():
            try:
                heads[name] = load_head(path or BUILT_IN / f"{name}.json", encoder)
            except InputError as error:
                if path:
                    raise ConfigError(f"gateway.classifier.{name}: {error}") from None
                _log.warning("The built-in %s head is not used. %s", name, error)
        if "tier" in heads and (others := sorted(set(heads["tier"].labels) - set(TIERS))):
            raise ConfigError(
                f"gateway.classifier.tier: the head has the label {others[0]!r}. "
                f"Train it on the labels {', '.join(TIERS)}."
            )
        return heads
