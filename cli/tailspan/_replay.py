"""A log of questions and answers, run through the gateway's cache and the tuner in one process."""

import math
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tailspan_budgets.analysis.tuning.evidence import Evidence, Goal, newest
from tailspan_budgets.analysis.tuning.review import Change, review
from tailspan_core.evidence import Check
from tailspan_core.records.cache import MatchPolicy
from tailspan_gateway.cache.guard.reading import Reading
from tailspan_gateway.cache.keys import Label
from tailspan_gateway.cache.semantic.answers import Answer
from tailspan_gateway.cache.semantic.ledger import Ledger
from tailspan_gateway.cache.semantic.memory import Memory
from tailspan_gateway.routing.encoder import Vector

_LABEL = Label("", "", "")
_HISTORY = 50


class Asked(NamedTuple):
    """One row. Without a vector, it can only match exactly."""

    text: str
    reading: Reading | None = None
    vector: Vector | None = None
    answer: Answer | None = None


@dataclass
class Played:
    hits: dict[int, int] = field(
        default_factory=dict
    )  # for each row that was a hit, the row that answered it
    exact_hits: int = 0
    shadow_checks: int = 0
    changes: list[tuple[int, Change]] = field(default_factory=list)


class Replay:
    """Time is counted in requests."""

    def __init__(
        self, goal: Goal, *, tuned: bool, expire_after: float = math.inf, max_questions: int
    ) -> None:
        self.policies: list[MatchPolicy] = [goal.baseline]
        self.memory = Memory(max_questions, math.inf)
        self.played = Played()
        self._goal = goal
        self._tuned = tuned
        self._expire_after = expire_after
        self._ledger = Ledger(random.Random(0))
        self._checks: list[Check] = []
        self._stored: dict[str, int] = {}
        self._row = 0
        self._refit_from = 0

    def play(self, rows: Iterable[Asked], advance: Callable[[], object] = lambda: None) -> Played:
        for asked in rows:
            self._ask(asked)
            self._row += 1
            if self._tuned and self._row % self._goal.pace.refit == 0:
                self._tune()
            advance()
        return self.played

    def _has_answer(self, text: str) -> bool:
        return text in self._stored and self._row - self._stored[text] <= self._expire_after

    def _ask(self, asked: Asked) -> None:
        exact_hit = self._has_answer(asked.text)
        self._ledger.count(exact_hit=exact_hit)
        if exact_hit:
            self.played.hits[self._row] = self._stored[asked.text]
            self.played.exact_hits += 1
            return
        if asked.reading is None or asked.vector is None:
            self._stored[asked.text] = self._row
            return
        search = self.memory.search(_LABEL, "", asked.reading, asked.vector, self._has_answer)
        candidate, weight = search.candidate, 1.0
        if candidate and self.policies[0].serves(candidate.features):
            weight = self._ledger.shadow(self._goal.rules.shadow_share) if self._tuned else 0
            if not weight:
                self.played.hits[self._row] = self._stored[candidate.question.key]
                return
            self.played.shadow_checks += 1
        self._stored[asked.text] = self._row
        question = self.memory.add(search, asked.text, self._row)
        if self._tuned and asked.answer:
            same = self.memory.learn(search, question, asked.answer)
            if candidate:
                self._checks.append(
                    self._ledger.check(candidate.features, same=same, weight=weight, answer_s=0)
                )

    def _tune(self) -> None:
        self._checks = list(newest(self._checks, self._goal.pace.window))
        change = review(
            Evidence(self._checks, self._goal), self.policies, refit=self._row >= self._refit_from
        )
        if change:
            self.policies = [change.policy, *self.policies[:_HISTORY]]
            self.played.changes.append((self._row, change))
            if change.kind == "rolled_back":
                del self._checks[: change.outdated]
                self._refit_from = self._row + self._goal.pace.warm_up
