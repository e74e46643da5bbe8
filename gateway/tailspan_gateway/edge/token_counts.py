"""Token counts by a real tokenizer, which is loaded only if something needs it."""

import logging
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from cachetools import LRUCache

from tailspan_core.errors import ConfigError

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

_log = logging.getLogger(__name__)
_PIECE = 8192
_BYTES_A_TOKEN = 4


class TokenCounter:
    """Until the tokenizer is loaded, and if it cannot be had, a token is taken to be four bytes."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._tokenizer: CompiledTokenizer | None = None
        # System prompts and earlier turns come again and again. Only their hashes are kept.
        self._known: LRUCache[int, int] = LRUCache(20_000)
        self._lock = threading.Lock()
        self._tried = False

    def load_in_background(self) -> None:
        if not self._tried:
            self._tried = True
            threading.Thread(target=self.load, name="tokenizer", daemon=True).start()

    def load(self) -> None:
        """Blocks. A bad local file is a `ConfigError`; a hub that does not answer is only a warning."""
        from tokenizers import Tokenizer

        self._tried = True
        local = self._source.endswith(".json")
        try:
            tokenizer = (Tokenizer.from_file if local else Tokenizer.from_pretrained)(self._source)
            self._tokenizer = tokenizer.compile()
        except Exception as error:  # the hub client raises those of its HTTP library too
            if local:
                raise ConfigError(
                    f"gateway.shaping.tokenizer: {self._source} is not a readable tokenizer.json"
                ) from None
            _log.warning(
                "The tokenizer %s could not be fetched (%s): token counts are estimates",
                self._source,
                type(error).__name__,
            )

    def count(self, texts: Iterable[str], limit: int) -> int:
        """Stops soon after passing `limit`, so that the work is bounded by it and not by the input."""
        total = 0
        for text in texts:
            for piece in _pieces(text):
                total += self._count_piece(piece)
                if total > limit:
                    return total
        return total

    def _count_piece(self, piece: str) -> int:
        if self._tokenizer is None:
            return -(-len(piece.encode()) // _BYTES_A_TOKEN)
        with self._lock:
            count = self._known.get(hash(piece))
        if count is None:
            count = len(
                self._tokenizer.encode(piece, add_special_tokens=False, padding=None, truncation=None)
            )
            with self._lock:
                self._known[hash(piece)] = count
        return count


def _pieces(text: str) -> Iterator[str]:
    """Cut before a space where there is one, since a token starts there anyway."""
    start = 0
    while start < len(text):
        stop = start + _PIECE
        if stop < len(text) and (space := text.rfind(" ", stop - _PIECE // 2, stop)) > 0:
            stop = space
        yield text[start:stop]
        start = stop
