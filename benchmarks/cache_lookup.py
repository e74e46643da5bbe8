"""The time of a hit, beside the bare encoder's: `python -m benchmarks.cache_lookup [--quick]`.

The questions that are hit are real. Embedding 100,000 more would take minutes, so the other entries are
their vectors with noise added, at cosines of about 0.7 to 0.9, which crowds each neighbourhood.
"""

import asyncio
import itertools
import math
import time

import click
import numpy as np
from prometheus_client import CollectorRegistry

from benchmarks.gateway.figures import judge, percentile_ms, show
from tailspan_core.config.cache import CacheConfig
from tailspan_core.config.encoder import EncoderConfig
from tailspan_gateway.cache.entries import Entries, Entry
from tailspan_gateway.cache.guard.reading import read
from tailspan_gateway.cache.keys import Address, Label, address_of
from tailspan_gateway.cache.orders import Orders
from tailspan_gateway.cache.semantic.memory import Search
from tailspan_gateway.cache.semantic.service import Attempt, SemanticCache
from tailspan_gateway.call import Call
from tailspan_gateway.protocols.chat import Chat
from tailspan_gateway.routing.embedder import Embedder
from tailspan_gateway.routing.encoder import Encoder, load_encoder
from tailspan_gateway.stages import Stages
from tailspan_gateway.tracing.spans import Tracer

_LABEL = Label("acme", "support", "1")
_VERBS = "change cancel renew track return share print export repair insure transfer upgrade register store"
_THINGS = "order ticket booking passport laptop licence parcel policy invoice bicycle camera contract voucher"
_ENDINGS = ("", " from the mobile app", " while I am travelling abroad")


class _Bench:
    def __init__(self, encoder: Encoder, size: int) -> None:
        config = CacheConfig(mode="strict", tuner="off", max_questions=size)
        self._orders = Orders(config, None)
        self._tracer = Tracer(lambda trace: None)
        self.entries = Entries(2**32, time.time)
        embedder = Embedder(EncoderConfig(remembered=1), encoder)
        self._cache = SemanticCache(
            config, embedder, self.entries, self._tracer, CollectorRegistry(), time.time
        )

    def address(self, text: str) -> Address:
        call = Call(Chat(), {}, "", self._tracer.start_trace("request"), None, Stages(None, {}))
        return address_of(call, {"model": "chat", "messages": [{"role": "user", "content": text}]}, _LABEL)

    async def look_up(self, text: str) -> Attempt:
        address, span = self.address(text), self._tracer.start_trace("cache").root
        attempt = self.entries.get(address.key) or await self._cache.attempt(
            address, "", self._orders, math.inf, span
        )
        assert isinstance(attempt, Attempt)
        return attempt

    def store(self, key: str, search: Search) -> None:
        entry = Entry(key, _LABEL, b"{}", 1, time.time(), time.time(), math.inf)
        self.entries.put(entry)
        self._cache.keep(Attempt(search, learns=False), entry, "", "")


async def _measure(encoder: Encoder, size: int, tasks: list[str]) -> float:
    bench, chance = _Bench(encoder, size), np.random.default_rng(0)
    real = [(await bench.look_up(f"How do I {task}?")).search for task in tasks]
    others = [read(f"What about {task}?") for task in tasks]
    for number in range(size - len(real)):
        near, reading = real[number % len(real)], others[number % len(real)]
        vector = near.vector + chance.uniform(0.025, 0.05) * chance.standard_normal(
            len(near.vector), np.float32
        )
        bench.store(
            str(number), Search(_LABEL, near.scope, reading, vector / np.linalg.norm(vector), [], None)
        )
    for task, search in zip(tasks, real, strict=True):
        bench.store(bench.address(f"How do I {task}?").key, search)

    times_s: dict[str, list[float]] = {"bare encoder": [], "semantic hit": [], "exact hit": []}
    cpu_s = dict.fromkeys(times_s, 0.0)
    hits = 0
    for task, name in itertools.product(tasks, times_s):
        wall_start_s, cpu_start_s = time.perf_counter(), time.process_time()
        if name == "bare encoder":
            encoder.embed(f"How can I {task}?")
        elif name == "semantic hit":
            hits += (await bench.look_up(f"How can I {task}?")).entry is not None
        else:
            assert bench.entries.get(bench.address(f"How do I {task}?").key)
        times_s[name].append(time.perf_counter() - wall_start_s)
        cpu_s[name] += time.process_time() - cpu_start_s

    print(f"{size:,} entries in one scope; {hits} of {len(tasks)} rewordings were hits")
    for name, each in times_s.items():
        figures = {"p50 ms": percentile_ms(each, 50), "p99 ms": percentile_ms(each, 99)}
        show(name, figures | {"CPU ms": cpu_s[name] / len(each) * 1000})
    return percentile_ms(times_s["semantic hit"], 50) / percentile_ms(times_s["bare encoder"], 50)


@click.command()
@click.option("--quick", is_flag=True, help="Fewer questions, and 10,000 entries only.")
def main(quick: bool) -> None:
    encoder = load_encoder(EncoderConfig())
    parts = itertools.product(_VERBS.split(), _THINGS.split(), _ENDINGS)
    tasks = [f"{verb} my {thing}{ending}" for verb, thing, ending in parts][:: 7 if quick else 1]
    for size in (10_000,) if quick else (10_000, 100_000):
        judge(
            "a semantic hit over the bare encoder, at p50",
            asyncio.run(_measure(encoder, size, tasks)),
            at_most=2,
        )


if __name__ == "__main__":
    main()
