"""The gateway's cache and the tuner, wired together in one process. Time is counted in requests."""

import math
import random
from collections.abc import Iterable
from typing import NamedTuple

from tailspan_budgets.analysis.tuning.evidence import Evidence, Goal, newest
from tailspan_budgets.analysis.tuning.review import Change, review
from tailspan_core.evidence import Check
from tailspan_core.records.cache import COSINE, PASSES_STRICT, MatchPolicy
from tailspan_gateway.cache.guard.reading import Reading
from tailspan_gateway.cache.keys import Label
from tailspan_gateway.cache.semantic.answers import Answer
from tailspan_gateway.cache.semantic.groups import Question
from tailspan_gateway.cache.semantic.ledger import Ledger
from tailspan_gateway.cache.semantic.memory import Memory
from tailspan_gateway.routing.encoder import Vector

_LABEL = Label("", "", "")
_HISTORY = 50


class Asked(NamedTuple):
    """One row. Without a vector, it can only match exactly."""

    text: str
    answer: Answer
    storable: bool = True
    reading: Reading | None = None
    vector: Vector | None = None


class Replay:
    def __init__(
        self, goal: Goal, policy: MatchPolicy, *, tuned: bool, expire_after: float = math.inf
    ) -> None:
        self.policies = [policy]  # newest first
        self.changes: list[tuple[int, Change]] = []
        self.shadow_checks = 0
        # Each of these is by row, and names the row whose answer it got or could have got.
        self.exact_hits: dict[int, int] = {}
        self.semantic_hits: dict[int, int] = {}
        self.rewordings: dict[int, tuple[int, float]] = {}  # with the cosine
        self.verdicts: dict[int, tuple[int, bool]] = {}  # with the judge's word
        self.questions: dict[int, Question] = {}
        self._goal = goal
        self._tuned = tuned
        self._expire_after = expire_after
        self._memory = Memory(math.inf, math.inf)
        self._ledger = Ledger(random.Random(0))
        self._checks: list[Check] = []
        self._stored: dict[str, int] = {}
        self._row = 0
        self._refit_from = 0

    def play(self, rows: Iterable[Asked]) -> "Replay":
        for asked in rows:
            self._ask(asked)
            self._row += 1
            if self._tuned and self._row % self._goal.pace.refit == 0:
                self._tune()
        return self

    def _has_answer(self, text: str) -> bool:
        return text in self._stored and self._row - self._stored[text] <= self._expire_after

    def _ask(self, asked: Asked) -> None:
        exact_hit = self._has_answer(asked.text)
        self._ledger.count(exact_hit=exact_hit)
        if exact_hit:
            self.exact_hits[self._row] = self._stored[asked.text]
            return
        if asked.reading and asked.vector is not None and self._match(asked, asked.reading, asked.vector):
            return
        if asked.storable:
            self._stored[asked.text] = self._row

    def _match(self, asked: Asked, reading: Reading, vector: Vector) -> bool:
        """Whether it is a hit. If not, its answer is evidence."""
        search = self._memory.search(_LABEL, "", reading, vector, self._has_answer)
        candidate, weight = search.candidate, 1.0
        source = self._stored[candidate.question.key] if candidate else 0
        if candidate and candidate.features[PASSES_STRICT]:
            self.rewordings[self._row] = (source, candidate.features[COSINE])
        if candidate and self.policies[0].serves(candidate.features):
            weight = self._ledger.shadow(self._goal.rules.shadow_share) if self._tuned else 0
            if not weight:
                self.semantic_hits[self._row] = source
                return True
            self.shadow_checks += 1
        if not asked.storable:
            self._ledger.skip(weight if candidate else 0)
            return False
        self.questions[self._row] = question = self._memory.add(search, asked.text, self._row)
        same = self._memory.learn(search, question, asked.answer)
        if candidate:
            self.verdicts[self._row] = (source, same)
            self._checks.append(self._ledger.check(candidate.features, same=same, weight=weight, answer_s=0))
        return False

    def _tune(self) -> None:
        self._checks = list(newest(self._checks, self._goal.pace.window))
        evidence = Evidence(self._checks, self._goal)
        if change := review(evidence, self.policies, refit=self._row >= self._refit_from):
            self.policies = [change.policy, *self.policies[:_HISTORY]]
            self.changes.append((self._row, change))
            if change.kind == "rolled_back":
                del self._checks[: change.outdated]
                self._refit_from = self._row + self._goal.pace.warm_up
