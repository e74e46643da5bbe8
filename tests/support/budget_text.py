"""A budget from text, read as a file of that name would be."""

from tailspan_core.budget_files import _Document
from tailspan_core.yaml_files import parse_yaml


def parse_budget(text, source="budgets.yaml"):
    return parse_yaml(text.encode(), _Document, source).split()
