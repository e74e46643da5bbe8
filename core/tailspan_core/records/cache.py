"""The cache's policy, the evidence for it, and what the tuner shows of both.

Every rate is a share of all the requests that the cache looked up, and a shadow check counts as a miss.
"""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from tailspan_core.config.cache import CacheMode, CacheRules, TunerMode
from tailspan_core.records.base import Ms, Record

DEFAULT_INTERACTION = "default"  # of a request that names none
EXACT_ONLY = 1.01  # a threshold that no cosine reaches

# What is known of the best stored answer for a request. The learned rule may use any others too.
Features = Mapping[str, float]
COSINE = "cosine"
VOTE = "vote"
PASSES_STRICT = "passes_strict"
PASSES_LEARNED = "passes_learned"


class LearnedRule(Record):
    """A logistic model of the chance that a stored answer is wrong, and the most that is accepted."""

    intercept: float
    weights: dict[str, float]
    cutoff: float

    def risk(self, features: Features) -> float:
        logit = self.intercept + sum(weight * features.get(name, 0) for name, weight in self.weights.items())
        return (1 + math.tanh(logit / 2)) / 2


class MatchPolicy(Record):
    """When to serve a match by meaning: by `rule` if there is one, or else from the cosine `threshold`."""

    threshold: float
    rule: LearnedRule | None = None

    @classmethod
    def in_effect(cls, tuned: "MatchPolicy | None", rules: CacheRules) -> "MatchPolicy":
        """The configuration has the last word: no rule in `strict`, and no threshold below the floor."""
        if tuned is None or (tuned.rule and rules.mode != "learned"):
            return cls(threshold=rules.first_threshold)
        return (
            tuned
            if tuned.threshold >= rules.lowest_threshold
            else cls(threshold=rules.lowest_threshold, rule=tuned.rule)
        )

    def serves(self, features: Features) -> bool:
        if self.rule is not None:
            return bool(features[PASSES_LEARNED]) and self.rule.risk(features) <= self.rule.cutoff
        return bool(features[PASSES_STRICT]) and features[COSINE] >= self.threshold

    def describe(self) -> str:
        if self.rule is not None:
            return f"learned, risk up to {self.rule.cutoff:.1%}"
        return "exact matches only" if self.threshold > 1 else f"cosine {self.threshold:g}"


class CachePolicy(Record):
    """What a gateway is told about one interaction. `match` holds only for the encoder with this checksum."""

    revision: int
    tuner: TunerMode | None
    match: MatchPolicy | None
    encoder: str
    reported: dict[str, float] = Field(
        default_factory=dict, description="Keys of wrong hits, with Unix times."
    )


class Outcome(Record):
    """What a policy does with recent traffic. `wrong_bound` is the upper end of a 95% interval."""

    requests: int
    checks: int
    hit_rate: float
    wrong_rate: float
    wrong_bound: float
    saved_ms: Ms = Field(description="Upstream time saved for each request, on average.")


class CurvePoint(Outcome):
    threshold: float = Field(description="A cosine; on the learned curve, a cut-off for the risk.")


class Recommendation(Record):
    policy: MatchPolicy
    reason: str
    evidence: Outcome


class CacheRevision(Record):
    number: int
    at: datetime
    author: str
    reason: str
    kind: Literal["tuned", "rolled_back", "applied", "reverted", "mode"]
    tuner: TunerMode | None = Field(description="Null where the configuration's mode holds.")
    policy: MatchPolicy | None = Field(description="Null where the configuration's threshold holds.")
    encoder: str
    evidence: Outcome | None


class CacheTuning(Record):
    interaction: str
    mode: CacheMode
    tuner: TunerMode
    max_wrong: float
    floor: float
    revision: int
    policy: MatchPolicy
    summary: str
    current: Outcome | None = Field(description="Null until there is evidence.")
    reported: int = Field(description="Hits that users reported as wrong, among these requests.")
    curve: list[CurvePoint]
    learned_curve: list[CurvePoint]
    recommendation: Recommendation | None
    history: list[CacheRevision] = Field(description="Newest first.")


class CacheTunings(Record):
    interactions: list[CacheTuning]


class CacheEdit(Record):
    model_config = ConfigDict(defer_build=False)

    revision: int = Field(ge=0, le=2**31, description="The revision that the edit started from.")
    reason: str = Field(default="", max_length=1000)


class TunerModeEdit(CacheEdit):
    tuner: TunerMode


class CacheRevert(CacheEdit):
    to: int = Field(ge=0, le=2**31, description="0 is the configuration's threshold.")


class WrongHit(Record):
    model_config = ConfigDict(defer_build=False)

    trace_id: str = Field(pattern=r"^[0-9a-fA-F]{32}$")


class WrongHitReceipt(WrongHit):
    interaction: str


class Purged(Record):
    removed: int = Field(description="Answers that this gateway or Redis held.")
    shared: bool = Field(description="Whether Redis has told the other gateways.")
