"""The stored questions, and the groups of those that got the same answer."""

import math
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field

import numpy as np

from tailspan_gateway.cache.guard.reading import Reading
from tailspan_gateway.cache.semantic.answers import Answer
from tailspan_gateway.routing.encoder import Vector

_EXAMPLES = 8
_RECENT = 4
_WORDS = 500


@dataclass(slots=True, eq=False)
class Group:
    question_sum: Vector
    words: Counter[str]  # how many of its questions have used each
    recent: list["Question"] = field(default_factory=list)
    examples: list[Answer] = field(default_factory=list)  # in different wordings
    vectors: Vector | None = None  # of the examples
    size: int = 1
    right: int = 0  # checks of its answer as the one to serve
    wrong: int = 0
    merged_into: "Group | None" = None

    @property
    def current(self) -> "Group":
        group = self
        while group.merged_into is not None:
            group = group.merged_into
        return group

    def cosine_to_centre(self, vector: Vector) -> float:
        return float(self.question_sum @ vector) / math.sqrt(self.question_sum @ self.question_sum)

    def likelihood_of(self, words: Set[str]) -> float:
        """The logarithm of the chance that one of its questions uses them all."""
        return sum(math.log((self.words[word] + 0.1) / (self.size + 10)) for word in words)

    def add_example(self, answer: Answer) -> None:
        is_new = all(answer.digest != known.digest for known in self.examples)
        if answer.vector is not None and is_new and len(self.examples) < _EXAMPLES:
            self.examples.append(answer)
            row = answer.vector[None]
            self.vectors = row if self.vectors is None else np.concatenate([self.vectors, row])

    def merge(self, other: "Group") -> "Group":
        kept, gone = (self, other) if self.size >= other.size else (other, self)
        kept.question_sum = kept.question_sum + gone.question_sum
        kept.words.update(gone.words)
        if len(kept.words) > 2 * _WORDS:
            kept.words = Counter(dict(kept.words.most_common(_WORDS)))
        kept.recent = sorted(kept.recent + gone.recent, key=lambda question: question.stored_at_s)[-_RECENT:]
        for answer in gone.examples:
            kept.add_example(answer)
        kept.size += gone.size
        kept.right += gone.right
        kept.wrong += gone.wrong
        # Its questions still point at it, so it lets go of what it holds.
        gone.words, gone.question_sum = kept.words, kept.question_sum[:0].copy()
        gone.merged_into, gone.recent, gone.examples, gone.vectors = kept, [], [], None
        return kept


@dataclass(slots=True, eq=False)
class Question:
    """It outlives its answer, since it still shows where one group ends and the next begins."""

    key: str
    scope: str
    reading: Reading
    stored_at_s: float
    _group: Group
    answer_digest: bytes = b""

    @property
    def group(self) -> Group:
        self._group = self._group.current
        return self._group
