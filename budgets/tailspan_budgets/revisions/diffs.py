"""What differs between two budgets."""

import difflib
from typing import NamedTuple

from tailspan_core.budget import Budget, Interaction
from tailspan_core.budget_files import dump_budget

_CONTEXT_LINES = 4  # enough to show a stage's name above its budget


class Changed(NamedTuple):
    name: str
    before: Interaction | None
    after: Interaction | None


def changes(before: Budget, after: Budget) -> list[Changed]:
    names = dict.fromkeys(
        interaction.name for budget in (after, before) for interaction in budget.interactions
    )
    pairs = (Changed(name, before.interaction(name), after.interaction(name)) for name in names)
    return [pair for pair in pairs if pair.before != pair.after]


def diff(before: Budget, after: Budget) -> str:
    """A unified diff of the YAML, with each changed interaction as a file. Empty if they are the same."""
    lines: list[str] = []
    for name, old, new in changes(before, after):
        title = name if name.isprintable() else repr(name)
        lines += difflib.unified_diff(_lines(old), _lines(new), title, title, n=_CONTEXT_LINES, lineterm="")
    if not lines:
        orders = ([f"- name: {i.name!r}" for i in budget.interactions] for budget in (before, after))
        lines += difflib.unified_diff(next(orders), next(orders), "order", "order", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _lines(interaction: Interaction | None) -> list[str]:
    return [] if interaction is None else dump_budget(Budget(interactions=(interaction,))).splitlines()[1:]
