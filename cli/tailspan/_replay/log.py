"""A log's rows, read by the encoder and the guard once for each distinct text."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rich.progress import track

from tailspan._replay.engine import Asked
from tailspan._terminal import notices
from tailspan_gateway.cache.guard.reading import read
from tailspan_gateway.cache.personal import is_personalised
from tailspan_gateway.cache.semantic.answers import literal_answer, read_answer
from tailspan_gateway.routing.encoder import Encoder

Item = TypeVar("Item")
_MOST_THREADS = 4


def prepare(
    rows: Sequence[tuple[str, str]], encoder: Encoder | None, *, by_model: bool, by_meaning: bool
) -> list[Asked]:
    """`rows` are questions with their answers."""
    texts, answers = (list(dict.fromkeys(column)) for column in zip(*rows, strict=True))
    embeddings = _each(encoder.embed, texts, "Embedding questions") if encoder and by_meaning else {}
    readings = {text: read(text) for text, embedding in embeddings.items() if embedding.whole}
    if encoder and by_model:
        judged = _each(lambda answer: read_answer(answer, encoder), answers, "Reading answers")
    else:
        judged = {answer: literal_answer(answer) for answer in answers}
    return [
        Asked(
            text,
            judged[answer],
            storable=not is_personalised({}, text, answer, ""),
            reading=readings.get(text),
            vector=embeddings[text].vector if text in readings else None,
        )
        for text, answer in rows
    ]


def progress(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    console = notices()
    return track(items, description, total, console=console, transient=True, disable=not console.is_terminal)


def _each(work: Callable[[str], Item], texts: list[str], description: str) -> dict[str, Item]:
    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        return dict(zip(texts, progress(threads.map(work, texts), description, len(texts)), strict=True))
    finally:
        threads.shutdown(cancel_futures=True)
