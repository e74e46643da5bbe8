"""The best stored answer for a question, and the features that say how far to trust it."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tailspan_core.records.cache import COSINE, PASSES_LEARNED, PASSES_STRICT
from tailspan_gateway.cache.guard.reading import Reading
from tailspan_gateway.cache.guard.rules import learned_objection, strict_objection, substitute
from tailspan_gateway.cache.semantic.groups import Group, Question
from tailspan_gateway.routing.encoder import Vector

Neighbour = tuple[Question, float]

LOWEST_COSINE = 0.5
_REVERSALS = ("swap", "opposite", "scope")  # of the nearest question, which no other makes up for
_VOTE_SHARPNESS = 20
_WIDEST_MARGIN = 0.3


@dataclass(frozen=True, slots=True)
class Candidate:
    question: Question
    features: dict[str, float]


def choose(
    reading: Reading, vector: Vector, neighbours: list[Neighbour], has_answer: Callable[[str], bool]
) -> Candidate | None:
    """A plain rewording if there is one, and otherwise the group that the neighbours favour."""
    if not neighbours or neighbours[0][1] < LOWEST_COSINE:
        return None
    members: defaultdict[Group, list[Neighbour]] = defaultdict(list)
    for neighbour in neighbours:
        members[neighbour[0].group].append(neighbour)
    votes = {group: _vote(own) for group, own in members.items()}
    centres = {group: _cosine_to_centre(group, vector) for group in members}

    rewording = _rewording(reading, neighbours, has_answer)
    group = (
        rewording[0].group
        if rewording
        else max(votes, key=lambda one: votes[one] * math.exp(10 * centres[one]))
    )
    own, rivals = members[group], [rival for rival in members if rival is not group]
    nearest, cosine = rewording or own[0]
    witness = nearest if rewording else _witness(reading, own, has_answer)
    share = votes[group] / sum(votes.values())
    features = {
        COSINE: cosine,
        PASSES_STRICT: rewording is not None,
        PASSES_LEARNED: witness is not None,
        "margin": min(cosine - max((members[rival][0][1] for rival in rivals), default=0), _WIDEST_MARGIN),
        "vote": share,
        "vote_odds": math.log((share + 0.003) / (1.003 - share)),
        "members": len(own) / len(neighbours),
        "rivals": math.log1p(len(rivals)),
        "alone": group.size == 1,
        "second_cosine": own[1][1] if len(own) > 1 else neighbours[-1][1],
        "centre_cosine": centres[group],
        "centre_margin": min(
            centres[group] - max((centres[rival] for rival in rivals), default=0), _WIDEST_MARGIN
        ),
        "size": math.log(group.size),
        "new_words": math.log1p(len(reading.words - group.words)),
        "rival_words": math.log1p(
            len(reading.words - group.words & frozenset().union(*(r.words & reading.words for r in rivals)))
        ),
        "record": math.log((group.wrong + 1) / (group.right + 2)),
    }
    return Candidate(witness or nearest, {name: round(float(value), 4) for name, value in features.items()})


def _vote(members: list[Neighbour]) -> float:
    return sum(math.exp(_VOTE_SHARPNESS * (cosine - 1)) for _, cosine in members)


def _cosine_to_centre(group: Group, vector: Vector) -> float:
    return float(group.question_sum @ vector / np.sqrt(group.question_sum @ group.question_sum))


def _rewording(
    reading: Reading, neighbours: list[Neighbour], has_answer: Callable[[str], bool]
) -> Neighbour | None:
    for question, cosine in neighbours:
        theirs = question.reading
        possible = theirs.words == reading.words or theirs.plain == reading.plain
        if possible and has_answer(question.key) and strict_objection(reading, theirs) is None:
            return question, cosine
    return None


def _witness(
    reading: Reading, members: list[Neighbour], has_answer: Callable[[str], bool]
) -> Question | None:
    """A question of the group that passes the guard and whose answer is still stored."""
    group = members[0][0].group
    near = [question for question, _ in members]
    swapped_in = (substitute(reading, question.reading) for question in near)
    if any(word is not None and word not in group.words for word in swapped_in):
        return None
    if learned_objection(reading, near[0].reading) in _REVERSALS:
        return None
    if all(learned_objection(reading, question.reading) for question in near):
        return None
    alive = (question for question in near + group.recent[::-1] if has_answer(question.key))
    return next((question for question in alive if not learned_objection(reading, question.reading)), None)
