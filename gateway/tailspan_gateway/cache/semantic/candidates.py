"""The best stored answer for a question, and the features that say how far to trust it."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tailspan_core.records.cache import COSINE, PASSES_LEARNED, PASSES_STRICT, VOTE
from tailspan_gateway.cache.guard.reading import Reading
from tailspan_gateway.cache.guard.rules import learned_objection, strict_objection, substitute
from tailspan_gateway.cache.semantic.groups import Group, Question
from tailspan_gateway.routing.encoder import Vector

Neighbour = tuple[Question, float]
HasAnswer = Callable[[str], bool]

_LOWEST_COSINE = 0.5
_LOWEST_FOR_SYNONYMS = 0.85  # below it, a listed synonym is too often meant in another sense
_REVERSALS = ("swap", "opposite", "scope")  # of the nearest question, which no other makes up for
_CONTENDERS = 5
_VOTE_SHARPNESS = 20
_CENTRE_WEIGHT = 15
_WORD_WEIGHT = 0.3
_WIDEST_MARGIN = 0.3
_WIDEST_WORD_MARGIN = 8


@dataclass(frozen=True, slots=True)
class Candidate:
    question: Question
    features: dict[str, float]


def choose(
    reading: Reading, vector: Vector, neighbours: list[Neighbour], has_answer: HasAnswer
) -> Candidate | None:
    """A plain rewording if there is one, and otherwise the group that the neighbours favour."""
    if not neighbours or neighbours[0][1] < _LOWEST_COSINE:
        return None
    members: defaultdict[Group, list[Neighbour]] = defaultdict(list)
    for neighbour in neighbours:
        members[neighbour[0].group].append(neighbour)
    votes = {
        group: sum(math.exp(_VOTE_SHARPNESS * cosine) for _, cosine in own) for group, own in members.items()
    }
    rewording = _rewording(reading, neighbours, has_answer)
    contenders = sorted(votes, key=lambda group: -votes[group])[:_CONTENDERS]
    contenders += [rewording[0].group] if rewording else []
    centres = {group: group.cosine_to_centre(vector) for group in contenders}
    wordings = {group: group.likelihood_of(reading.words) for group in contenders}

    def strength(group: Group) -> float:
        return math.log(votes[group]) + _CENTRE_WEIGHT * centres[group] + _WORD_WEIGHT * wordings[group]

    group = rewording[0].group if rewording else max(contenders, key=strength)
    own = members[group]
    nearest, cosine = rewording or own[0]
    witness = nearest if rewording else _witness(reading, own, has_answer)
    share = votes[group] / sum(votes.values())
    features = {
        COSINE: cosine,
        PASSES_STRICT: rewording is not None,
        PASSES_LEARNED: witness is not None,
        "second_cosine": own[1][1] if len(own) > 1 else neighbours[-1][1],
        "margin": _margin(group, {each: near[0][1] for each, near in members.items()}, _WIDEST_MARGIN),
        VOTE: share,
        "vote_odds": math.log((share + 0.003) / (1.003 - share)),
        "members": len(own) / len(neighbours),
        "rivals": math.log(len(members)),
        "centre_cosine": centres[group],
        "centre_margin": _margin(group, centres, _WIDEST_MARGIN),
        "word_margin": _margin(group, wordings, _WIDEST_WORD_MARGIN),
        "new_words": math.log1p(sum(word not in group.words for word in reading.words)),
        "alone": group.size == 1,
        "size": math.log(group.size),
        "record": math.log((group.wrong + 1) / (group.right + 2)),
    }
    return Candidate(witness or nearest, {name: round(float(value), 4) for name, value in features.items()})


def _margin(group: Group, scores: Mapping[Group, float], widest: float) -> float:
    rival = max((score for each, score in scores.items() if each is not group), default=-math.inf)
    return max(-widest, min(scores[group] - rival, widest))


def _rewording(reading: Reading, neighbours: list[Neighbour], has_answer: HasAnswer) -> Neighbour | None:
    for question, cosine in neighbours:
        theirs = question.reading
        possible = cosine >= _LOWEST_FOR_SYNONYMS or theirs.words == reading.words
        if possible and has_answer(question.key) and strict_objection(reading, theirs) is None:
            return question, cosine
    return None


def _witness(reading: Reading, members: list[Neighbour], has_answer: HasAnswer) -> Question | None:
    """A question of the group that passes the guard and whose answer is still stored."""
    near = [question for question, _ in members]
    group = near[0].group
    swapped_in = (substitute(reading, question.reading) for question in near)
    if any(word is not None and word not in group.words for word in swapped_in):
        return None
    if learned_objection(reading, near[0].reading) in _REVERSALS:
        return None
    if all(learned_objection(reading, question.reading) for question in near):
        return None
    alive = (question for question in near + group.recent[::-1] if has_answer(question.key))
    return next((question for question in alive if not learned_objection(reading, question.reading)), None)
