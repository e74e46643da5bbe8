"""The questions that each scope has seen, and what their answers showed."""

from collections import Counter, OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from tailspan_gateway.cache.entries import Selector
from tailspan_gateway.cache.guard.reading import Reading
from tailspan_gateway.cache.keys import Label
from tailspan_gateway.cache.semantic.answers import Answer
from tailspan_gateway.cache.semantic.candidates import Candidate, Neighbour, choose
from tailspan_gateway.cache.semantic.groups import Group, Question
from tailspan_gateway.cache.semantic.judge import Judge
from tailspan_gateway.cache.semantic.neighbours import Neighbours
from tailspan_gateway.routing.encoder import Vector

_NEIGHBOURS = 20


@dataclass(frozen=True, slots=True)
class Search:
    label: Label
    scope: str
    reading: Reading
    vector: Vector
    neighbours: list[Neighbour]
    candidate: Candidate | None


@dataclass(slots=True)
class _Scope:
    label: Label
    index: Neighbours[Question]
    judge: Judge = field(default_factory=Judge)
    by_answer: dict[bytes, Question] = field(default_factory=dict)

    def place(self, question: Question, answer: Answer, neighbours: list[Question]) -> None:
        fresh = question.group
        fresh.add_example(answer)
        if twin := self.by_answer.get(answer.digest):
            twin.group.merge(fresh)
        else:
            self.judge.note(answer)
        groups = list(dict.fromkeys(near.group for near in neighbours))
        self._join_same(question, groups)
        if question.group.size == 1 and (likely := self.judge.likeliest(fresh, groups)):
            fresh.examples, fresh.vectors = [], None
            likely.merge(fresh)
            self._join_same(question, groups)
        else:
            self.by_answer[answer.digest], question.answer_digest = question, answer.digest

    def _join_same(self, question: Question, groups: list[Group]) -> None:
        for group in groups:
            if group.current is not question.group and self.judge.same_answer(question.group, group.current):
                question.group.merge(group.current)


class Memory:
    """Past `max_questions`, or after `keep_s`, the oldest question goes."""

    def __init__(self, max_questions: float, keep_s: float) -> None:
        self._max_questions = max_questions
        self._keep_s = keep_s
        self._scopes: dict[str, _Scope] = {}
        self._questions: OrderedDict[tuple[str, str], Question] = OrderedDict()

    def __len__(self) -> int:
        return len(self._questions)

    def search(
        self, label: Label, scope: str, reading: Reading, vector: Vector, has_answer: Callable[[str], bool]
    ) -> Search:
        neighbours = self._scopes[scope].index.nearest(vector, _NEIGHBOURS) if scope in self._scopes else []
        return Search(
            label, scope, reading, vector, neighbours, choose(reading, vector, neighbours, has_answer)
        )

    def add(self, search: Search, key: str, now_s: float) -> Question:
        """It can be matched at once, as a group of its own."""
        if earlier := self._questions.get((search.scope, key)):
            self._remove(earlier)
        question = Question(
            key, search.scope, search.reading, now_s, Group(search.vector, Counter(search.reading.words))
        )
        question.group.recent.append(question)
        if search.scope not in self._scopes:
            self._scopes[search.scope] = _Scope(search.label, Neighbours(len(search.vector)))
        self._scopes[search.scope].index.add(question, search.vector)
        self._questions[search.scope, key] = question
        self.forget_old(now_s)
        return question

    def learn(self, search: Search, question: Question, answer: Answer) -> bool:
        """Joins the question to those that got the same answer. Says whether the candidate was among them."""
        # The question may have been purged or replaced while its answer waited for the judge.
        held = self._questions.get((search.scope, question.key)) is question
        scope = self._scopes[search.scope] if held else _Scope(search.label, Neighbours(1))
        scope.place(question, answer, [near for near, _ in search.neighbours])
        group = question.group
        if search.candidate is None:
            return False
        offered = search.candidate.question.group
        offered.right += offered is group
        offered.wrong += offered is not group
        return offered is group

    def forget_old(self, now_s: float) -> None:
        while self._questions:
            oldest = next(iter(self._questions.values()))
            if len(self._questions) <= self._max_questions and now_s - oldest.stored_at_s <= self._keep_s:
                return
            self._remove(oldest)

    def purge(self, selector: Selector) -> None:
        gone = {name for name, scope in self._scopes.items() if selector.selects(scope.label)}
        self._scopes = {name: scope for name, scope in self._scopes.items() if name not in gone}
        for place in [place for place in self._questions if place[0] in gone]:
            del self._questions[place]

    def _remove(self, question: Question) -> None:
        del self._questions[question.scope, question.key]
        scope = self._scopes[question.scope]
        scope.index.remove(question)
        if scope.by_answer.get(question.answer_digest) is question:
            del scope.by_answer[question.answer_digest]
        if question in question.group.recent:
            question.group.recent.remove(question)
        if not scope.index:
            del self._scopes[question.scope]
