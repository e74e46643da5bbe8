"""The gateway's memory under ten minutes of mixed traffic: `python -m benchmarks.soak [--quick]`."""

import asyncio
import statistics

import click
import uvloop

from benchmarks.gateway.figures import judge, show
from benchmarks.gateway.load import Client, cost_of, repeat
from benchmarks.gateway.provider import Pace
from benchmarks.gateway.servers import Server, Servers

_PERIODS = 20
_STREAM = Pace(first_s=0.05, every_s=0.01, spread=0.3, stall_share=0.04, stall_s=2)


async def _soak(gateway: Server, seconds: float) -> None:
    memory_mb, requests, period_s = [], 0, seconds / _PERIODS
    async with Client(gateway) as client:
        with cost_of(gateway) as cost:
            for _ in range(_PERIODS):
                done = await asyncio.gather(
                    repeat(client.complete, 4, period_s),
                    repeat(lambda: client.stream(_STREAM), 40, period_s),
                    repeat(lambda: client.stream(_STREAM, leave_early=True), 4, period_s),
                )
                requests += sum(done)
                memory_mb.append(gateway.memory_mb())
    print("JSON requests, hedged streams and abandoned streams, side by side")
    show("served", {"requests": requests, "wall s": cost.wall_s, "CPU s": cost.cpu_s}, 0)
    # The first quarter fills the pools and windows.
    quarters = [statistics.median(memory_mb[start : start + 5]) for start in range(0, _PERIODS, 5)]
    show("resident MB, by quarter", {f"Q{number}": mb for number, mb in enumerate(quarters, 1)}, 1)
    judge("highest MB", max(memory_mb), at_most=150)
    judge("growth in MB from Q2 to Q4", quarters[3] - quarters[1], at_most=2)
    judge("spans dropped", gateway.metric("tailspan_gateway_spans_dropped_total"), at_most=0)
    judge("requests left open", gateway.metric("tailspan_gateway_open_requests"), at_most=0)


@click.command()
@click.option("--quick", is_flag=True, help="About half a minute.")
def main(quick: bool) -> None:
    with Servers() as servers:
        uvloop.run(_soak(servers.tailspan(model={"hedge": "p75"}), 10 if quick else 600))


if __name__ == "__main__":
    main()
