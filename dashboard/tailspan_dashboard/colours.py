"""Colours that read on both the light and the dark theme."""

from collections import Counter
from collections.abc import Iterable

from tailspan_core.budget import Budget

ACCENT = "#5b63e8"
TARGET = "#e5484d"
NEUTRAL = "#98a1b0"
# No red: that is kept for being over budget.
_STAGES = (
    "#4c8df6", "#22b0a0", "#f2992e", "#9b72f2", "#e86bb0", "#7cb342",
    "#3cc0e8", "#b58a5c", "#d9bd2b", "#5c6bc0", "#2e8b62", "#b455c9",
)  # fmt: skip


class StageColours:
    """One colour for each stage name. Two stages of one interaction differ, while colours last."""

    def __init__(self, budget: Budget) -> None:
        self._colours: dict[str, str] = {}
        stage_lists = [[stage.name for stage in interaction.stages] for interaction in budget.interactions]
        neighbours: dict[str, set[str]] = {}
        for stages in stage_lists:
            for name in stages:
                neighbours.setdefault(name, set()).update(stages)
        uses: Counter[str] = Counter()
        for name, others in neighbours.items():
            self._colours[name] = colour = self._least_used(others, uses)
            uses[colour] += 1

    def __call__(self, stage: str | None) -> str:
        return self._colours.get(stage or "", NEUTRAL)

    def in_order(self, stages: Iterable[str]) -> list[str]:
        """As the budget lists them, with `other` last."""
        position = {name: index for index, name in enumerate(self._colours)}
        return sorted(stages, key=lambda name: (position.get(name, len(position)), name))

    def _least_used(self, neighbours: Iterable[str], uses: Counter[str]) -> str:
        nearby = Counter(self._colours.get(name) for name in neighbours)
        return min(_STAGES, key=lambda colour: (nearby[colour], uses[colour]))
