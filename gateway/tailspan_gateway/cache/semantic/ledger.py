"""Which would-be hits are checked, and how many requests each piece of evidence stands for."""

import random

from tailspan_core.evidence import Check
from tailspan_core.records.cache import Features


class Ledger:
    """One for each interaction."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._requests = 0
        self._exact_hits = 0
        self._until_shadow = 0
        self._unjudged = {True: 0.0, False: 0.0}

    def count(self, *, exact_hit: bool) -> None:
        self._requests += 1
        self._exact_hits += exact_hit

    def shadow(self, share: float) -> float:
        """The weight of this would-be hit as a shadow check, or zero if it is to be served."""
        gap = round(1 / share)
        if not self._until_shadow:
            # Gaps vary, so that no rhythm in the traffic is missed.
            self._until_shadow = gap + self._chance.randint(-(gap // 2), gap // 2)
        self._until_shadow -= 1
        return 0.0 if self._until_shadow else float(gap)

    def skip(self, weight: float) -> None:
        """A check that never got its verdict. The next of its kind stands for it."""
        self._unjudged[weight > 1] += weight

    def check(self, features: Features, *, same: bool, weight: float, answer_s: float) -> Check:
        shadow = weight > 1
        total = weight + self._unjudged[shadow]
        check = Check(
            features, same, "shadow" if shadow else "miss", total, self._requests, self._exact_hits, answer_s
        )
        self._requests = self._exact_hits = 0
        self._unjudged[shadow] = 0
        return check
