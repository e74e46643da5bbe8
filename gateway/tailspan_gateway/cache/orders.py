"""What holds for one interaction now: the configuration, and whatever the tuner has changed."""

from collections.abc import Mapping
from typing import NamedTuple

from tailspan_core.config.cache import CacheRules
from tailspan_core.records.cache import CachePolicy, MatchPolicy


class Orders(NamedTuple):
    rules: CacheRules
    tuned: CachePolicy | None

    @property
    def measures(self) -> bool:
        return ((self.tuned and self.tuned.tuner) or self.rules.tuner_mode) != "off"

    @property
    def reported(self) -> Mapping[str, float]:
        """The keys of wrong hits, and when each was reported."""
        return self.tuned.reported if self.tuned else {}

    def match_policy(self, encoder: str) -> MatchPolicy:
        tuned = self.tuned.match if self.tuned and self.tuned.encoder == encoder else None
        return MatchPolicy.in_effect(tuned, self.rules)
