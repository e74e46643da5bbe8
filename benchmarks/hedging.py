"""What hedging gains and costs: `python -m benchmarks.hedging [--quick]`.

The first part runs real gateways against a simulated provider. The second feeds the gateway's own hedging
rules with independent draws from measured providers, in `$TAILSPAN_TEST_DATA/latency/llmperf`.
"""

import functools
import json
import os
import random
from collections.abc import Callable
from pathlib import Path

import click
import uvloop

from benchmarks.gateway.figures import judge, percentile_ms, show
from benchmarks.gateway.load import Client, cost_of
from benchmarks.gateway.provider import Pace
from benchmarks.gateway.servers import Server, Servers
from tailspan_core.config.gateway import Hedge, Hedging
from tailspan_gateway.proxy.hedging import Hedger
from tailspan_gateway.proxy.latencies import Latencies

_STALLING = Pace(first_s=0.15, tokens=5, spread=0.25, stall_share=0.04, stall_s=3)
_PER_SECOND = 100
_LONG_TAIL = 10  # p99 over p50


class Simulation:
    """One target under the gateway's hedging rules, with no clock and no network."""

    def __init__(self, hedge: Hedge) -> None:
        self._hedge = hedge
        self._hedger = Hedger(Hedging().max_extra)
        self._seen = Latencies(random.Random(0))

    def run(self, draw_s: Callable[[], float], requests: int) -> tuple[list[float], float]:
        """The times to first output, and the share of requests that were hedged."""
        times_s, hedges = [], 0
        for _ in range(requests):
            self._hedger.earn()
            first_s, delay_s = draw_s(), self._hedger.delay_s(self._hedge, self._seen, self._seen)
            if delay_s is None or first_s <= delay_s or not self._hedger.spend():
                self._seen.add(first_s)
                times_s.append(first_s)
                continue
            hedges += 1
            second_s = draw_s()
            times_s.append(min(first_s, delay_s + second_s))
            won_s, lost_s = (
                (first_s, first_s - delay_s) if times_s[-1] == first_s else (second_s, times_s[-1])
            )
            self._seen.add(won_s)
            self._seen.add_cut_short(lost_s)
        return times_s, hedges / requests


async def _live(gateways: list[Server], requests: int) -> None:
    print(f"{requests} streams after {requests // 4} to learn from; 4% stall for 3 s (simulated)")
    unhedged_ms = 0.0
    for gateway in gateways:
        async with Client(gateway) as client:
            await client.streams(_STALLING, requests // 4, requests / 4 / _PER_SECOND)
            before = gateway.metric("tailspan_gateway_attempts_total")
            with cost_of(gateway) as cost:
                times_s = [
                    first.ttft_s
                    for first in await client.streams(_STALLING, requests, requests / _PER_SECOND)
                ]
        extra = 100 * ((gateway.metric("tailspan_gateway_attempts_total") - before) / requests - 1)
        p99_ms = percentile_ms(times_s, 99)
        figures = {"p50 ms": percentile_ms(times_s, 50), "p99 ms": p99_ms, "extra calls %": extra}
        show(f"hedge: {gateway.name}", figures | {"CPU s": cost.cpu_s, "wall s": cost.wall_s}, 1)
        if gateway.name == "off":
            unhedged_ms = p99_ms
        else:
            judge("p99 cut, times", unhedged_ms / p99_ms, at_least=3)
            judge("extra calls, %", extra, at_most=30)


def _replay(folder: Path, requests: int) -> None:
    print(f"\n`auto` from a cold start, {requests:,} independent draws from each provider's measured TTFT")
    for path in sorted(folder.glob("*.json")):
        measured_s = [row["ttft_s"] for row in json.loads(path.read_text()) if row["error_code"] is None]
        (plain_s, _), (hedged_s, extra) = (
            Simulation(hedge).run(functools.partial(random.Random(0).choice, measured_s), requests)
            for hedge in ("off", "auto")
        )
        p99_ms = {"p99 ms": percentile_ms(plain_s, 99), "with auto": percentile_ms(hedged_s, 99)}
        show(path.stem, p99_ms | {"extra calls %": 100 * extra}, 1)
        if percentile_ms(measured_s, 99) < _LONG_TAIL * percentile_ms(measured_s, 50):
            judge("short tail: extra calls, %", 100 * extra, at_most=5)


@click.command()
@click.option("--quick", is_flag=True, help="A tenth of the requests.")
def main(quick: bool) -> None:
    with Servers() as servers:
        gateways = [servers.tailspan(hedge, {"hedge": hedge}) for hedge in ("off", "p75", "auto")]
        uvloop.run(_live(gateways, 200 if quick else 2000))
    if folder := os.environ.get("TAILSPAN_TEST_DATA"):
        _replay(Path(folder) / "latency/llmperf", 1000 if quick else 10_000)
    else:
        print("\nThe measured providers are left out: TAILSPAN_TEST_DATA is not set.")


if __name__ == "__main__":
    main()
