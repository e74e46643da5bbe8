"""`tailspan classifier train|eval`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from rich import box
from rich.progress import track
from rich.table import Column as TableColumn
from rich.table import Table

from tailspan._commands._options import INPUT_FILE, config_option, json_option
from tailspan._tables import QUERY_TITLES, Column, plain, read_columns
from tailspan._terminal import notices, print_json, printable, results, warn
from tailspan_core.config import load_config
from tailspan_core.config.routing import TIERS
from tailspan_core.errors import InputError
from tailspan_gateway.routing import training
from tailspan_gateway.routing.encoder import Encoder, Vector, load_encoder
from tailspan_gateway.routing.head import BUILT_IN, load_head

_LABELS_SHOWN = 10

_file_argument = click.argument("file", type=INPUT_FILE)
_text_option = click.option("--text-column", metavar="NAME", help="The column of queries. [default: text]")
_label_option = click.option("--label-column", metavar="NAME", help="The column of labels. [default: label]")


@click.group()
def command() -> None:
    """Train and evaluate a classifier head on a CSV of `text,label` rows."""


@command.command()
@_file_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="head.json",
    show_default=True,
    help="Where to write the head.",
)
@_text_option
@_label_option
@config_option
@json_option
def train(
    file: Path,
    output: Path,
    text_column: str | None,
    label_column: str | None,
    config_path: Path | None,
    as_json: bool,
) -> None:
    """Train a head on FILE, and print its cross-validated scores."""
    if not output.parent.is_dir() or output.resolve() == file.resolve():
        raise InputError(f"Cannot write {output}: name a file other than the CSV, in a folder that exists.")
    # A repeated row would be scored by a fold that was trained on it.
    texts, labels = zip(*dict.fromkeys(_read_examples(file, text_column, label_column)), strict=True)
    try:
        training.check_labels(labels)
    except InputError as error:
        raise InputError(f"{file}: {error}.") from None
    encoder = load_encoder(load_config(config_path).gateway.encoder)
    vectors = _embed(encoder, texts)
    with notices().status("Training"):
        head, scores = training.train(vectors, labels, encoder)
    try:
        with click.open_file(str(output), "w", encoding="utf-8", atomic=True) as stream:
            stream.write(head.model_dump_json() + "\n")
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from None
    notices().print(f"Wrote {printable(str(output))}. The scores are from cross-validation.", soft_wrap=True)
    _show(scores, as_json)


@command.command("eval")
@_file_argument
@click.option(
    "--head",
    "head_name",
    metavar="FILE",
    default="head.json",
    show_default=True,
    help="A head file, or `tier` or `intent` for a built-in one.",
)
@_text_option
@_label_option
@config_option
@json_option
def evaluate(
    file: Path,
    head_name: str,
    text_column: str | None,
    label_column: str | None,
    config_path: Path | None,
    as_json: bool,
) -> None:
    """Score a head on FILE, which should hold queries that it was not trained on."""
    encoder = load_encoder(load_config(config_path).gateway.encoder)
    built_in = head_name in ("tier", "intent")
    head = load_head(BUILT_IN / f"{head_name}.json" if built_in else Path(head_name), encoder)
    texts, labels = zip(*_read_examples(file, text_column, label_column, head.labels), strict=True)
    if unknown := [label for label in labels if label not in head.labels]:
        warn(f"{len(unknown)} rows count as wrong: the head lacks their labels, such as {unknown[0][:60]!r}.")
    _show(training.score(head.probabilities(_embed(encoder, texts)), head.labels, labels), as_json)


def _read_examples(
    file: Path, text_column: str | None, label_column: str | None, known: Sequence[str] = TIERS
) -> list[tuple[str, str]]:
    """Labels that differ only in case or separators are one label, in its known or commonest spelling."""
    text = Column("text", "--text-column", text_column, QUERY_TITLES)
    label = Column("label", "--label-column", label_column, ("category", "class", "tier", "intent"))
    rows = read_columns(file, [text, label])
    spellings: dict[str, str] = {}
    for spelling in [*known, *(label for label, _ in Counter(row[1] for row in rows).most_common())]:
        spellings.setdefault(plain(spelling), spelling)
    return [(text, spellings[plain(label)]) for text, label in rows]


def _embed(encoder: Encoder, texts: Sequence[str]) -> Vector:
    console = notices()
    shown = track(texts, "Embedding", console=console, transient=True, disable=not console.is_terminal)
    return np.stack([encoder.embed(text).vector for text in shown])


def _show(scores: training.Scores, as_json: bool) -> None:
    if as_json:
        print_json(scores)
        return
    console = results()
    console.print(
        f"Accuracy {scores.accuracy:.1%} on {scores.examples:,} examples of {len(scores.labels)} labels"
    )
    console.print(f"Calibration error {scores.calibration_error:.1%}")
    if scores.confident_accuracy is not None:
        share, right = scores.confident_share, scores.confident_accuracy
        console.print(f"Confidence above 0.9 for {share:.1%} of them, and {right:.1%} of those right")
    title = "Label" if len(scores.labels) <= _LABELS_SHOWN else "Weakest labels"
    figures = (TableColumn(name, justify="right") for name in ("Examples", "Precision", "Recall"))
    table = Table(title, *figures, box=box.SIMPLE_HEAD)
    for row in sorted(scores.labels, key=lambda row: row.recall)[:_LABELS_SHOWN]:
        precision = "–" if row.precision is None else f"{row.precision:.1%}"
        table.add_row(printable(row.label), f"{row.examples:,}", precision, f"{row.recall:.1%}")
    console.print(table)
