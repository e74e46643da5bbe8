"""A replay's hits, and how many of them were wrong."""

from collections.abc import Callable, Hashable, Mapping, Sequence

from tailspan._replay.engine import Asked, Replay
from tailspan._replay.log import progress
from tailspan_budgets.analysis.tuning.evidence import Goal
from tailspan_core.config.cache import CacheMode
from tailspan_core.records.base import Record
from tailspan_core.records.cache import EXACT_ONLY, MatchPolicy
from tailspan_gateway.cache.semantic.judge import same_for_one_question

_THRESHOLDS = (0.99, 0.97, 0.95, 0.93, 0.9, 0.85, 0.8)


class Rates(Record):
    """Shares of all requests."""

    hit_rate: float
    wrong_rate: float


class AtThreshold(Rates):
    threshold: float


class ReplayResult(Rates):
    requests: int
    mode: CacheMode
    max_wrong: float
    exact: Rates
    shadow_checks: int
    revisions: int
    rollbacks: int
    policy: str
    thresholds: list[AtThreshold]


def replay_log(
    rows: Sequence[Asked], truths: Sequence[Hashable] | None, goal: Goal, expire_after: float
) -> ReplayResult:
    """A hit is right if the rows' `truths` are equal or, without them, if the judge says so in the end."""
    rules = goal.rules
    # A pass in which nothing is served by meaning shows every rewording, and shows the judge every answer.
    survey = Replay(goal, MatchPolicy(threshold=EXACT_ONLY), tuned=False, expire_after=expire_after)
    played = survey.play(progress(rows, "Trying thresholds", len(rows)))
    if rules.is_semantic:
        played = Replay(goal, goal.baseline, tuned=rules.tuner_mode == "auto", expire_after=expire_after)
        played.play(progress(rows, "Replaying", len(rows)))
    same = _equal(truths) if truths else _judged(rows, survey)

    def rates(hits: Mapping[int, int]) -> dict[str, float]:
        wrong = sum(not same(row, source) for row, source in hits.items())
        return {"hit_rate": len(hits) / len(rows), "wrong_rate": wrong / len(rows)}

    def at(threshold: float) -> AtThreshold:
        served = {row: source for row, (source, cosine) in survey.rewordings.items() if cosine >= threshold}
        return AtThreshold(threshold=threshold, **rates(survey.exact_hits | served))

    return ReplayResult(
        **rates(played.exact_hits | played.semantic_hits),
        requests=len(rows),
        mode=rules.mode,
        max_wrong=rules.max_wrong,
        exact=Rates(**rates(played.exact_hits)),
        shadow_checks=played.shadow_checks,
        revisions=len(played.changes),
        rollbacks=sum(change.kind == "rolled_back" for _, change in played.changes),
        policy=played.policies[0].describe(),
        thresholds=[at(threshold) for threshold in _THRESHOLDS] if rules.is_semantic else [],
    )


def _equal(truths: Sequence[Hashable]) -> Callable[[int, int], bool]:
    return lambda row, source: truths[row] == truths[source]


def _judged(rows: Sequence[Asked], survey: Replay) -> Callable[[int, int], bool]:
    groups = {rows[row].answer.digest: question.group for row, question in survey.questions.items()}

    def same(row: int, source: int) -> bool:
        ours, theirs = rows[row].answer, rows[source].answer
        if ours.digest in groups and theirs.digest in groups:
            return groups[ours.digest] is groups[theirs.digest]
        return same_for_one_question(ours, theirs)

    return same
