"""Whether two groups of questions got the same answer in other words.

The cosine of two answers is weak evidence alone: two wordings of one answer are often no nearer than the
answers to two related questions. So the questions count too. A model that gives two answers to questions
that cannot be told apart is rewording itself, unless the answers contradict each other.
"""

from collections.abc import Iterable, Set
from typing import NamedTuple

from tailspan_gateway.cache.guard import vocabulary
from tailspan_gateway.cache.guard.rules import has_opposites, strict_objection
from tailspan_gateway.cache.semantic.answers import Answer
from tailspan_gateway.cache.semantic.groups import Group
from tailspan_gateway.routing.encoder import Vector

# The cosine that answers need, and how it rises with the squared distance between their mean questions.
_ALIKE = 0.78  # for the two nearest wordings
_LIKELY = 0.66
_SLOPE = 0.25
_RELATED = 0.42  # for all wordings on average, where the questions cannot be told apart
_RELATED_BASE = 0.25
_RELATED_SLOPE = 2.0
_CHANCE_MARGIN = 2.6
_FEWEST_FOR_SPREAD = 4
_USUAL_BACKGROUND = 0.3
_BACKGROUND_PRIOR = 5
_NEARLY_ALL = 0.7
_FEW_WORDS = 4


class _Match(NamedTuple):
    best: float  # the cosine of the two nearest wordings
    mean: float
    distance: float  # squared, between the mean questions
    ours: Answer
    theirs: Answer


class Judge:
    """One for each scope. It discounts what all its answers share, such as a signature."""

    __slots__ = ("_answers", "_stretch", "_sum")

    def __init__(self) -> None:
        self._sum: Vector | float = 0.0
        self._answers = 0
        self._stretch = 1.0

    def note(self, answer: Answer) -> None:
        if answer.vector is None:
            return
        self._sum = total = self._sum + answer.vector
        self._answers = count = self._answers + 1
        background = (float(total @ total) - count) / max(count * (count - 1), 1)
        excess = max(background - _USUAL_BACKGROUND, 0) * count / (count + _BACKGROUND_PRIOR)
        self._stretch = (1 - _USUAL_BACKGROUND) / max(1 - _USUAL_BACKGROUND - excess, 1e-3)

    def same_answer(self, one: Group, other: Group) -> bool:
        """Sure enough to join them for good."""
        match = self._compare(one, other)
        if match is None:
            return False
        alike = match.best >= _ALIKE + _SLOPE * match.distance
        if not alike and match.mean < max(_RELATED, _RELATED_BASE + _RELATED_SLOPE * match.distance):
            return False
        # One answer may join a group on its likeness alone, but two whole groups never do.
        needs_questions = not alike or min(one.size, other.size) >= _FEWEST_FOR_SPREAD
        if needs_questions and not _asked_alike(one, other, match.distance):
            return False
        return _agree(one, other, match)

    def likeliest(self, fresh: Group, groups: Iterable[Group]) -> Group | None:
        """The group that a new answer probably belongs to, though too loosely to stand for it later."""
        matches = [(match, group) for group in groups if (match := self._compare(fresh, group))]
        likely = [
            (match, group) for match, group in matches if match.best >= _LIKELY + _SLOPE * match.distance
        ]
        if not likely:
            return None
        match, group = max(likely, key=lambda pair: pair[0].best - _SLOPE * pair[0].distance)
        return group if _agree(fresh, group, match) else None

    def _compare(self, one: Group, other: Group) -> _Match | None:
        if one.vectors is None or other.vectors is None:
            return None
        cosines = one.vectors @ other.vectors.T
        row, column = divmod(int(cosines.argmax()), len(other.examples))
        best, mean = (
            1 - (1 - float(each)) * self._stretch
            for each in (cosines[row, column], cosines.sum() / cosines.size)
        )
        apart = one.question_sum / one.size - other.question_sum / other.size
        return _Match(best, mean, float(apart @ apart), one.examples[row], other.examples[column])


def same_for_one_question(one: Answer, other: Answer) -> bool:
    """Whether two answers to the very same question agree."""
    if one.vector is None or other.vector is None:
        return one.digest == other.digest
    return float(one.vector @ other.vector) >= _RELATED and not _contradict(one, other)


def _agree(one: Group, other: Group, match: _Match) -> bool:
    if _about_other_things(match.ours, match.theirs, one.words.keys(), other.words.keys()):
        return False
    disputes = [_contradict(ours, theirs) for ours in one.examples for theirs in other.examples]
    return not _contradict(match.ours, match.theirs) and sum(disputes) <= len(disputes) // 4


def _asked_alike(one: Group, other: Group, distance: float) -> bool:
    """Whether the groups' mean questions are about as near as two samples of one group would be."""
    count = one.size + other.size
    if count < _FEWEST_FOR_SPREAD:
        pairs = ((ours, theirs) for ours in one.recent for theirs in other.recent)
        return any(strict_objection(ours.reading, theirs.reading) is None for ours, theirs in pairs)
    scatter = count - sum(float(each.question_sum @ each.question_sum) / each.size for each in (one, other))
    by_chance = scatter / (count - 2) * (1 / one.size + 1 / other.size)
    return distance <= _CHANCE_MARGIN * by_chance + 1e-4


def _contradict(one: Answer, other: Answer) -> bool:
    """One answer may leave out a detail of the other. It may not put another in its place."""
    our_units, their_units = (
        {unit for _, unit in a.amounts - b.amounts} for a, b in ((one, other), (other, one))
    )
    if our_units & their_units:
        return True
    if {one.verdict, other.verdict} == {True, False}:
        return True
    longer = max(len(one.words), len(other.words))
    if len(one.words & other.words) < _NEARLY_ALL * longer - 1:
        return False
    # Two fillings of one template: the few words that differ may be the whole answer.
    ours, theirs = one.words - other.words, other.words - one.words
    if our_units and their_units:
        return True
    if not vocabulary.NEGATIONS.isdisjoint(ours | theirs) or has_opposites(ours, theirs):
        return True
    return bool(ours and theirs) if longer <= _FEW_WORDS else bool(ours & one.names and theirs & other.names)


def _about_other_things(one: Answer, other: Answer, asked: Set[str], also_asked: Set[str]) -> bool:
    """Whether each answer repeats something that only its own questions have."""
    ours = {word for word in one.words - other.words if word in asked and word not in also_asked}
    theirs = {word for word in other.words - one.words if word in also_asked and word not in asked}
    if not ours or not theirs:
        return False
    templated = len(one.words & other.words) >= _NEARLY_ALL * max(len(one.words), len(other.words)) - 1
    return templated or bool(ours & one.names and theirs & other.names) or has_opposites(ours, theirs)
