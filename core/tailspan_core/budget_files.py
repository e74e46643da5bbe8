"""`budgets.yaml`, read and written."""

from pathlib import Path
from typing import NamedTuple

import yaml
from pydantic import NonNegativeInt

from tailspan_core.budget import Budget
from tailspan_core.yaml_files import CURLY_QUOTES, load_yaml


class BudgetFile(NamedTuple):
    budget: Budget
    revision: int | None  # the revision that the file was exported from


class _Document(Budget):
    revision: NonNegativeInt | None = None

    def split(self) -> BudgetFile:
        return BudgetFile(Budget(interactions=self.interactions), self.revision)


def load_budget(path: Path) -> BudgetFile:
    return load_yaml(path, _Document).split()


class _Dumper(yaml.CSafeDumper):
    def represent_data(self, data: object) -> yaml.Node:
        if isinstance(data, str) and data.startswith(CURLY_QUOTES):
            return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')
        return super().represent_data(data)


def dump_budget(budget: Budget, revision: int | None = None) -> str:
    """One key a line, so that a diff shows exactly what changed."""
    head = {} if revision is None else {"revision": revision}
    document = head | budget.model_dump(mode="json", exclude_defaults=True)
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
