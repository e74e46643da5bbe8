"""The stored questions, and the groups of those that got the same answer."""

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
    words: frozenset[str]  # that its questions have used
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

    def add_example(self, answer: Answer) -> None:
        is_new = all(answer.digest != known.digest for known in self.examples)
        if answer.vector is not None and is_new and len(self.examples) < _EXAMPLES:
            self.examples.append(answer)
            row = answer.vector[None]
            self.vectors = row if self.vectors is None else np.concatenate([self.vectors, row])

    def merge(self, other: "Group") -> "Group":
        kept, gone = (self, other) if self.size >= other.size else (other, self)
        kept.question_sum = kept.question_sum + gone.question_sum
        if len(kept.words) < _WORDS:
            kept.words |= gone.words
        kept.recent = sorted(kept.recent + gone.recent, key=lambda question: question.stored_at_s)[-_RECENT:]
        for answer in gone.examples:
            kept.add_example(answer)
        kept.size += gone.size
        kept.right += gone.right
        kept.wrong += gone.wrong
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
