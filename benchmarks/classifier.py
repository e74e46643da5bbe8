"""A head trained on BANKING77, beside simpler classifiers: `python -m benchmarks.classifier [--quick]`.

It reads `$TAILSPAN_TEST_DATA/queries/banking77`, which PolyAI collected and labelled (CC BY 4.0).
"""

import os
import time
from pathlib import Path

import click
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.gateway.figures import judge, show
from tailspan._tables import Column, read_columns
from tailspan_core.config.encoder import EncoderConfig
from tailspan_gateway.routing import training
from tailspan_gateway.routing.encoder import load_encoder
from tailspan_gateway.routing.head import Head


def _read(path: Path, every: int) -> tuple[list[str], list[str]]:
    rows = read_columns(path, [Column("text", ""), Column("category", "")])[::every]
    return [text for text, _ in rows], [label for _, label in rows]


@click.command()
@click.option("--quick", is_flag=True, help="A tenth of the data, which cannot reach the target.")
def main(quick: bool) -> None:
    if "TAILSPAN_TEST_DATA" not in os.environ:
        print("Skipped: TAILSPAN_TEST_DATA is not set.")
        return
    folder = Path(os.environ["TAILSPAN_TEST_DATA"], "queries", "banking77")
    texts, labels = _read(folder / "train.csv", 10 if quick else 1)
    test_texts, test_labels = _read(folder / "test.csv", 10 if quick else 1)
    encoder = load_encoder(EncoderConfig())
    cpu_s, wall_s = time.process_time(), time.perf_counter()
    vectors, test_vectors = (
        np.stack([encoder.embed(t).vector for t in each]) for each in (texts, test_texts)
    )
    head = Head(training.train(vectors, labels, encoder)[0])
    scores = training.score(head.probabilities(test_vectors), head.labels, test_labels)
    cost = {"CPU s": time.process_time() - cpu_s, "wall s": time.perf_counter() - wall_s}

    print(f"BANKING77: trained on {len(texts):,} queries, tested on {len(test_texts):,}")
    figures = {"right %": scores.accuracy * 100, "calibration error %": scores.calibration_error * 100}
    show("Tailspan's head", figures | cost, digits=1)
    words = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC()).fit(texts, labels)
    for name, predicted in {
        "nearest neighbour, same vectors": np.array(labels)[(test_vectors @ vectors.T).argmax(axis=1)],
        "TF-IDF and a linear SVM": words.predict(test_texts),
    }.items():
        accuracy = float(np.mean(predicted == np.array(test_labels)))
        show(
            name,
            {"right %": accuracy * 100, "errors over the head's": (1 - accuracy) / (1 - scores.accuracy)},
        )
    if not quick:
        judge("right, in %", scores.accuracy * 100, at_least=92)


if __name__ == "__main__":
    main()
