"""Hits and wrong answers on BANKING77, and the guard's record: `python -m benchmarks.cache_replay [--quick]`.

It reads `$TAILSPAN_TEST_DATA/queries/banking77`, which PolyAI collected and labelled (CC BY 4.0). The answers
and the pairs in `cache_data/` are model-written.
"""

import os
import random
import time
from collections import defaultdict
from pathlib import Path
from unittest import mock

import click

from benchmarks.gateway.figures import judge, show
from tailspan._replay.engine import Asked, Replay
from tailspan._replay.log import prepare
from tailspan._tables import Column, read_columns
from tailspan_budgets.analysis.tuning.evidence import Goal
from tailspan_core.config.cache import CacheRules, TuningConfig
from tailspan_core.config.encoder import EncoderConfig
from tailspan_gateway.cache.guard.reading import read
from tailspan_gateway.cache.guard.rules import strict_objection
from tailspan_gateway.cache.semantic import candidates
from tailspan_gateway.cache.semantic.answers import Answer, read_answer
from tailspan_gateway.routing.encoder import Encoder, load_encoder

_DATA = Path(__file__).parent / "cache_data"
# The guard is fitted to the first two. Fitting it to the others would spoil them as a measure.
_PAIRS = (
    "near_misses",
    "rewordings",
    "held_out/near_misses",
    "held_out/rewordings",
    "held_out/structure_misses",
    "held_out/unusual_rewordings",
)
Log = list[tuple[Asked, str]]  # each row with its true label


def _table(path: Path, *titles: str) -> list[tuple[str, str]]:
    return [(first, second) for first, second in read_columns(path, [Column(title, "") for title in titles])]


def _guard(encoder: Encoder) -> None:
    print("Pairs above cosine 0.95")
    for name in _PAIRS:
        pairs = _table(_DATA / f"{name}.csv", "first", "second")
        close = [
            pair for pair in pairs if encoder.embed(pair[0]).vector @ encoder.embed(pair[1]).vector >= 0.95
        ]
        served = sum(strict_objection(read(one), read(other)) is None for one, other in close)
        show(name, {"without the guard": len(close), "served by strict": served}, digits=0)
        judge(
            "served, in %",
            100 * served / len(close),
            **({"at_least": 80} if name.endswith("rewordings") else {"at_most": 0}),
        )


def _replay(name: str, log: Log, rules: CacheRules, least_hits: float | None = None) -> Replay:
    goal, cpu_s, wall_s = Goal(rules, TuningConfig()), time.process_time(), time.perf_counter()
    replay = Replay(goal, goal.baseline, tuned=rules.mode == "learned").play(asked for asked, _ in log)
    hits = replay.exact_hits | replay.semantic_hits
    wrong = sum(log[row][1] != log[source][1] for row, source in hits.items())
    rates = {"hits %": 100 * len(hits) / len(log), "wrong %": 100 * wrong / len(log)}
    show(name, rates | {"CPU s": time.process_time() - cpu_s, "wall s": time.perf_counter() - wall_s})
    if least_hits is not None:
        judge("wrong, in %", rates["wrong %"], at_most=100 * rules.max_wrong)
    if least_hits:
        judge("hits, in %", rates["hits %"], at_least=least_hits)
    return replay


def _judge_errors(replay: Replay, log: Log) -> None:
    verdicts: defaultdict[bool, list[bool]] = defaultdict(list)
    for row, (source, same) in replay.verdicts.items():
        verdicts[log[row][1] == log[source][1]].append(same)
    errors = {
        "same called different %": 100 * verdicts[True].count(False) / len(verdicts[True]),
        "different called same %": 100 * verdicts[False].count(True) / len(verdicts[False]),
    }
    show("the judge", errors, digits=1)


@click.command()
@click.option(
    "--quick", is_flag=True, help="A tenth of the data and one shuffle, which cannot reach the targets."
)
@click.option("--seed", "seeds", type=int, multiple=True, default=(11, 12, 13), help="A shuffle to replay.")
def main(quick: bool, seeds: tuple[int, ...]) -> None:
    encoder = load_encoder(EncoderConfig())
    _guard(encoder)
    if "TAILSPAN_TEST_DATA" not in os.environ:
        print("The replay is skipped: TAILSPAN_TEST_DATA is not set.")
        return
    folder = Path(os.environ["TAILSPAN_TEST_DATA"], "queries", "banking77")
    rows = [row for name in ("train.csv", "test.csv") for row in _table(folder / name, "text", "category")]
    rows = rows[:: 10 if quick else 1]
    labelled = list(
        zip(prepare(rows, encoder, by_model=False, by_meaning=True), (row[1] for row in rows), strict=True)
    )
    answers: defaultdict[str, list[Answer]] = defaultdict(list)
    for intent, answer in _table(_DATA / "banking_answers.csv", "intent", "answer"):
        answers[intent].append(read_answer(answer, encoder))

    learned = CacheRules(mode="learned")
    for seed in seeds[: 1 if quick else None]:
        chance = random.Random(seed)
        log = chance.sample(labelled, len(labelled))
        print(f"BANKING77, {len(log):,} requests, shuffle {seed}, cold start")
        _replay("learned, within 2%", log, learned, least_hits=60)
        _replay("learned, within 1%", log, CacheRules(mode="learned", max_wrong=0.01), least_hits=0)
        worded = [(asked._replace(answer=chance.choice(answers[label])), label) for asked, label in log]
        _judge_errors(_replay("the same 2%, with the judge", worded, learned, least_hits=45), worded)
        if seed == seeds[0]:
            _replay("strict, at 0.95", log, CacheRules(mode="strict"))
        with mock.patch.multiple(candidates, learned_objection=lambda *_: None, substitute=lambda *_: None):
            _replay("learned, 2%, without the guard", log, learned)


if __name__ == "__main__":
    main()
