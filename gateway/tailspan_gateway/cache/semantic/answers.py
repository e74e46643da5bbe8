"""What the judge keeps of an answer, and the signs that two answers disagree."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tailspan_gateway.cache.guard import grammar, vocabulary
from tailspan_gateway.cache.guard.rules import has_opposites
from tailspan_gateway.cache.guard.tokens import tokenize
from tailspan_gateway.routing.encoder import Vector

_CHARACTERS_READ = 4000
_PIECE_CHARACTERS = 500  # about what the encoder reads at once
_PIECES = 3
_NEARLY_ALL = 0.7
_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
_VERDICT = re.compile(r"\W*(yes|no|true|false)\s*(?:[,.!;:—–-]|$)", re.IGNORECASE)
_FORM_WORDS = (
    grammar.DETERMINERS | grammar.AUXILIARIES | grammar.FILLERS | grammar.PRONOUNS | grammar.BREAKS
).union(grammar.ROLES, grammar.OWNERS, grammar.CONJUNCTIONS, ("", "'s"))


@dataclass(frozen=True, slots=True)
class Answer:
    """With only a digest, it is the same as another only if their texts are equal."""

    digest: bytes
    vector: Vector | None = None
    words: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    numbers: frozenset[str] = frozenset()
    verdict: bool | None = None  # the yes or no that it opens with


def literal_answer(text: str) -> Answer:
    return Answer(hashlib.blake2b(text.encode(), digest_size=12).digest())


def embed_answer(text: str, embed: Callable[[str], Vector]) -> Vector:
    starts = range(0, min(len(text), _PIECES * _PIECE_CHARACTERS) or 1, _PIECE_CHARACTERS)
    pieces = [text[start : start + _PIECE_CHARACTERS] for start in starts]
    total: Vector = np.sum([embed(piece) * max(len(piece), 1) for piece in pieces], axis=0)
    return total / np.linalg.norm(total)


def read_answer(text: str, vector: Vector) -> Answer:
    tokens = tokenize(re.sub(r"(?m)^\s*\d{1,2}[.)] ", ". ", text[:_CHARACTERS_READ]))  # not a list's numbers
    opening = _VERDICT.match(text[:_PIECE_CHARACTERS])
    return Answer(
        digest=literal_answer(text).digest,
        vector=vector,
        words=frozenset(vocabulary.meaning(word) for word in set(tokens.words) - _FORM_WORDS),
        names=frozenset(map(vocabulary.meaning, tokens.names)),
        numbers=frozenset(_NUMBER.findall(" ".join(word for word in tokens.words if word != "1"))),
        verdict=opening[1].lower() in ("yes", "true") if opening else None,
    )


def contradict(one: Answer, other: Answer) -> bool:
    """One answer may leave out a detail of the other. It may not put another in its place."""
    if one.numbers - other.numbers and other.numbers - one.numbers:
        return True
    if {one.verdict, other.verdict} == {True, False}:
        return True
    shared = len(one.words & other.words)
    if shared < _NEARLY_ALL * max(len(one.words), len(other.words)) - 1:
        return False
    # Two fillings of one template: here the few words that differ are the answer.
    ours, theirs = one.words - other.words, other.words - one.words
    return bool(ours and theirs) or not vocabulary.NEGATIONS.isdisjoint(ours | theirs)


def differ_in_subject(one: Answer, other: Answer) -> bool:
    """Each has a name that the other lacks, or they use opposite words."""
    return bool(one.names - other.words and other.names - one.words) or has_opposites(one.words, other.words)
