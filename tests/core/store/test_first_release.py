"""What the first release stored must give the same answers after every later migration.

`first_release/` holds its span tables, some spans and their report. Never regenerate those files.
"""

import json
from pathlib import Path

import pytest

from tailspan_budgets.reporting import Limits, Reports
from tailspan_collector.formats import read_spans, to_otlp
from tailspan_core.budget_files import load_budget
from tailspan_core.store.ledger import Migration, known_migrations, migrate
from tailspan_core.windows import Window
from tests.support.store import fresh_store, schema_of
from tests.support.stored_traffic import START

FOLDER = Path(__file__).parent / "first_release"
WINDOW = Window(START, START.replace(hour=13))
FIGURES = {"requests", "estimated_requests", "p50_ms", "p95_ms", "p99_ms", "overrun_ms"}


def released_statements(layout):
    return (FOLDER / "schema.sql").read_text().replace("`tailspan`", f"`{layout.database}`").split(";\n\n")


def answers(store, limits):
    budget = load_budget(FOLDER / "budgets.yaml").budget
    [chat] = Reports(store, limits).report(budget, WINDOW, group_by=["shape"]).interactions
    counts = dict.fromkeys(("requests", "refused", "failed", "groups"), True)
    return chat.model_dump(include={**counts, "total": FIGURES, "ttft": FIGURES})


@pytest.fixture(scope="module")
def migrated():
    with fresh_store(migrations=[Migration(1, "spans", released_statements)]) as store:
        store.insert_otlp(to_otlp(read_spans([FOLDER / "spans.jsonl"])))
        migrate(store, known_migrations())
        yield store


@pytest.mark.parametrize(
    "limits", [Limits(), Limits(sampled_requests=10, whole_spans=0)], ids=["whole", "in SQL"]
)
def test_its_spans_give_the_same_report(migrated, limits):
    assert answers(migrated, limits) == json.loads((FOLDER / "report.json").read_text())


def test_its_tables_become_those_of_a_new_store(migrated, store):
    """This fails when the first migration, or a convention that it works out, changes without a new one."""
    assert schema_of(migrated) == schema_of(store)
