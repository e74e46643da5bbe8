"""Whether two groups of questions got the same answer in other words.

The cosine of two answers is weak evidence alone: two wordings of one answer are often no nearer than the
answers to two related questions. So the questions count too. A model that gives two answers to questions
that cannot be told apart is rewording itself, unless the answers contradict each other.
"""

import numpy as np

from tailspan_gateway.cache.guard.rules import strict_objection
from tailspan_gateway.cache.semantic.answers import contradict, differ_in_subject
from tailspan_gateway.cache.semantic.groups import Group

_ALIKE = 0.74  # answers this near need only related questions
_ALIKE_SLOPE = 0.25
_RELATED = 0.42  # answers this near need questions that cannot be told apart
_RELATED_SLOPE = 1.5
_CHANCE_MARGIN = 2.0
_FEWEST_FOR_SPREAD = 4


def same_answer(one: Group, other: Group) -> bool:
    ours = [answer.vector for answer in one.examples if answer.vector is not None]
    theirs = [answer.vector for answer in other.examples if answer.vector is not None]
    if not ours or not theirs:
        return False
    cosines = np.array(ours) @ np.array(theirs).T
    apart = one.question_sum / one.size - other.question_sum / other.size
    distance = float(apart @ apart)
    row, column = divmod(int(cosines.argmax()), len(theirs))
    nearest = one.examples[row], other.examples[column]
    if cosines.mean() >= _RELATED + _RELATED_SLOPE * distance and _asked_alike(one, other, distance):
        pass
    elif (
        cosines.max() < _ALIKE + _ALIKE_SLOPE * distance
        or differ_in_subject(*nearest)
        or (min(one.size, other.size) >= _FEWEST_FOR_SPREAD and not _asked_alike(one, other, distance))
    ):
        return False
    disputes = sum(contradict(ours, theirs) for ours in one.examples for theirs in other.examples)
    return not contradict(*nearest) and disputes <= cosines.size // 4


def _asked_alike(one: Group, other: Group, distance: float) -> bool:
    """Whether the groups' mean questions are about as near as two samples of one group would be."""
    count = one.size + other.size
    if count < _FEWEST_FOR_SPREAD:
        pairs = ((ours, theirs) for ours in one.recent for theirs in other.recent)
        return any(strict_objection(ours.reading, theirs.reading) is None for ours, theirs in pairs)
    scatter = sum(
        group.size - float(group.question_sum @ group.question_sum) / group.size for group in (one, other)
    )
    by_chance = scatter / (count - 2) * (1 / one.size + 1 / other.size)
    return distance <= _CHANCE_MARGIN * by_chance + 1e-4
