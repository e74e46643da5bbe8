"""Colours that read on both the light and the dark theme."""

from collections import Counter
from collections.abc import Iterable
from zlib import crc32

from tailspan_core.budget import Budget
from tailspan_core.names import OTHER_STAGE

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
        """Traffic that has no budget still has stages, which get their colours from their names."""
        if stage is None or stage == OTHER_STAGE:
            return NEUTRAL
        return self._colours.get(stage) or _STAGES[crc32(stage.encode()) % len(_STAGES)]

    def _least_used(self, neighbours: Iterable[str], uses: Counter[str]) -> str:
        nearby = Counter(self._colours.get(name) for name in neighbours)
        return min(_STAGES, key=lambda colour: (nearby[colour], uses[colour]))
