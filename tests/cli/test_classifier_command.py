import json
from pathlib import Path

import numpy as np
import pytest

from tailspan._tables import Column, read_columns
from tailspan_gateway.routing import training
from tailspan_gateway.routing.head import BUILT_IN
from tests.support.cli import tailspan
from tests.support.gateway import run_gateway

HELD_OUT = Path(__file__).parents[1] / "gateway" / "routing"
EXAMPLES = """text,category
Where is my parcel?,delivery
Has my order shipped yet?,Delivery
When will the package arrive?,delivery
The courier never came,ｄｅｌｉｖｅｒｙ.
I was charged twice,billing
Send me last month's invoice,billing
Why did the price go up?,BILLING
I need to update my credit card,billing
"""


def scores(*arguments):
    result = tailspan("classifier", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(("name", "floor"), [("tier", 0.85), ("intent", 0.92)])
def test_a_built_in_head_is_right_on_queries_that_it_has_not_seen(name, floor):
    held_out = HELD_OUT / f"held_out_{name}.csv"
    seen, unseen = (read_columns(path, [Column("text", "")]) for path in (BUILT_IN / f"{name}.csv", held_out))
    assert not {text.lower() for (text,) in seen} & {text.lower() for (text,) in unseen}
    result = scores("eval", held_out, "--head", name)
    assert result["accuracy"] >= floor
    assert result["confident_accuracy"] >= 0.9


def test_a_built_in_head_is_what_its_examples_give(tmp_path):
    scores("train", BUILT_IN / "intent.csv", "-o", tmp_path / "intent.json")
    fresh, shipped = (json.loads((folder / "intent.json").read_text()) for folder in (tmp_path, BUILT_IN))
    assert np.corrcoef(np.ravel(fresh["weights"]), np.ravel(shipped["weights"]))[0, 1] > 0.98


def test_a_trained_head_can_be_evaluated_and_served(tmp_path):
    examples, unseen, head = tmp_path / "train.csv", tmp_path / "test.csv", tmp_path / "head.json"
    examples.write_text(EXAMPLES)
    unseen.write_text("text,label\nMy package is late,DELIVERY\nThe invoice is wrong,billing\nHi,other\n")
    assert [row["label"] for row in scores("train", examples, "-o", head)["labels"]] == [
        "billing",
        "delivery",
    ]

    result = tailspan("classifier", "eval", unseen, "--head", head)
    assert "Accuracy 66.7% on 3 examples" in result.stdout
    assert "'other'" in result.stderr
    with run_gateway({"classifier": {"intent": head}}) as gateway:
        assert gateway.http.get("/v1/intent?q=my+parcel+is+lost").headers["x-edge-intent"] == "delivery"


@pytest.mark.parametrize(
    ("content", "output", "message"),
    [
        ("text,label\na,x\nb,x\n", "head.json", "two or more"),
        (EXAMPLES + "Refund me,biling\n", "head.json", "'biling' has one example"),
        (EXAMPLES, "train.csv", "other than the CSV"),
        (EXAMPLES, "missing/head.json", "folder that exists"),
    ],
)
def test_training_that_cannot_work_is_refused_and_writes_nothing(tmp_path, content, output, message):
    (tmp_path / "train.csv").write_text(content)
    result = tailspan("classifier", "train", tmp_path / "train.csv", "-o", tmp_path / output)
    assert result.exit_code == 2
    assert message in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


def test_scores_are_those_worked_out_by_hand():
    probabilities = np.array([[0.95, 0.05], [0.95, 0.05], [0.35, 0.65], [0.35, 0.65]])
    result = training.score(probabilities, ["a", "b"], ["a", "b", "b", "b"])
    assert (result.accuracy, result.confident_share, result.confident_accuracy) == (0.75, 0.5, 0.5)
    assert result.calibration_error == pytest.approx((0.45 + 0.35) / 2)
    assert [(row.precision, row.recall) for row in result.labels] == [(0.5, 1), (1, 2 / 3)]
