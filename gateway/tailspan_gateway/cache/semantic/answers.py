"""What the judge keeps of an answer."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tailspan_gateway.cache.guard import grammar, vocabulary
from tailspan_gateway.cache.guard.tokens import tokenize
from tailspan_gateway.routing.encoder import Encoder, Vector

_CHARACTERS_READ = 4000
_PIECE_CHARACTERS = 500  # about what the encoder reads at once
_PIECES = 3
_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
_VERDICT = re.compile(r"\W*(yes|no|true|false)\s*(?:[,.!;:—–-]|$)", re.IGNORECASE)
_FORM_WORDS = grammar.FORM_WORDS.union(grammar.BREAKS, grammar.OWNERS, grammar.CONJUNCTIONS, ("", "'s"))


@dataclass(frozen=True, slots=True)
class Answer:
    """With only a digest, it is the same as another only if their texts are equal."""

    digest: bytes
    vector: Vector | None = None
    words: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    amounts: frozenset[tuple[str, str]] = frozenset()  # each number, and the kind of thing that it counts
    verdict: bool | None = None  # the yes or no that it opens with


def literal_answer(text: str) -> Answer:
    return Answer(hashlib.blake2b(text.encode(), digest_size=12).digest())


def read_answer(text: str, encoder: Encoder) -> Answer:
    starts = range(0, min(len(text), _PIECES * _PIECE_CHARACTERS) or 1, _PIECE_CHARACTERS)
    pieces = [text[start : start + _PIECE_CHARACTERS] for start in starts]
    total: Vector = np.sum([encoder.embed(piece).vector * max(len(piece), 1) for piece in pieces], axis=0)
    tokens = tokenize(re.sub(r"(?m)^\s*\d{1,2}[.)] ", ". ", text[:_CHARACTERS_READ]))  # not a list's numbers
    opening = _VERDICT.match(text[:_PIECE_CHARACTERS])
    return Answer(
        digest=literal_answer(text).digest,
        vector=total / np.linalg.norm(total),
        words=frozenset(vocabulary.meaning(word) for word in set(tokens.words) - _FORM_WORDS),
        names=frozenset(map(vocabulary.meaning, tokens.names)),
        amounts=frozenset(_amounts(tokens.words)),
        verdict=opening[1].lower() in ("yes", "true") if opening else None,
    )


def _amounts(words: list[str]) -> Iterator[tuple[str, str]]:
    for place, word in enumerate(words):
        if numbers := _NUMBER.findall(word):
            sign = "-" if word[0] == "-" else ""
            beside = map(
                vocabulary.meaning, [*words[place + 1 : place + 5], *words[max(place - 1, 0) : place]]
            )
            unit = next(
                (near for near in beside if near in vocabulary.UNITS or near in vocabulary.PERIODS), ""
            )
            yield from ((sign + number, unit) for number in numbers)
