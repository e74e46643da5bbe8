"""Real-time TTFT under a flood of batch work: `python -m benchmarks.flood [--quick]`.

The gateway's slots stand for a provider's capacity. The baseline is the same flood with no priority, which
is what a plain concurrency limit gives.
"""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator

import click
import uvloop

from benchmarks.gateway.figures import judge, percentile_ms, show
from benchmarks.gateway.load import Client, cost_of
from benchmarks.gateway.provider import Pace
from benchmarks.gateway.servers import Server, Servers
from tailspan_core.names import PRIORITY_HEADER

_SLOTS = 64
_FLOODERS = 400
_PER_SECOND = 25
_REALTIME = Pace(first_s=0.2, every_s=0.01, tokens=20)
_BATCH = Pace(first_s=0.2, every_s=0.01, tokens=50, spread=0.5)


@contextlib.asynccontextmanager
async def _flood(gateway: Server, priority: str | None) -> AsyncIterator[list[float]]:
    """Each of its clients sends again as soon as it is answered. Yields their TTFTs so far."""
    marked = dataclasses.replace(gateway, headers={**gateway.headers, PRIORITY_HEADER: priority or ""})
    times_s: list[float] = []

    async def send_for_ever(client: Client) -> None:
        while True:
            times_s.append((await client.stream(_BATCH)).ttft_s)

    async with Client(marked) as client, asyncio.TaskGroup() as group:
        flooders = [group.create_task(send_for_ever(client)) for _ in range(_FLOODERS if priority else 0)]
        await asyncio.sleep(1)
        yield times_s
        for flooder in flooders:
            flooder.cancel()


async def _measure(label: str, gateway: Server, priority: str | None, seconds: int) -> float:
    async with _flood(gateway, priority) as flood_s, Client(gateway) as client:
        before = len(flood_s)
        with cost_of(gateway) as cost:
            firsts = await client.streams(_REALTIME, _PER_SECOND * seconds, seconds)
        flood_rate = (len(flood_s) - before) / cost.wall_s
    p50_ms, p99_ms = (percentile_ms((first.ttft_s for first in firsts), rank) for rank in (50, 99))
    figures = {"TTFT p50 ms": p50_ms, "p99 ms": p99_ms, "flood's replies/s": flood_rate}
    show(label, figures | {"CPU s": cost.cpu_s, "wall s": cost.wall_s}, digits=1)
    return p99_ms


async def _run(gateway: Server, seconds: int) -> None:
    print(f"{_PER_SECOND} real-time streams/s beside {_FLOODERS} batch clients, {_SLOTS} slots (simulated)")
    idle_ms = await _measure("idle", gateway, None, seconds)
    flooded_ms = await _measure("flood, marked as batch", gateway, "batch", seconds)
    unmarked_ms = await _measure("flood, with no priority", gateway, "realtime", min(seconds, 5))
    judge("p99 under the flood, over idle", flooded_ms / idle_ms, at_most=1.2)
    print(f"    the same with no priority: {unmarked_ms / idle_ms:,.2f}")


@click.command()
@click.option("--quick", is_flag=True, help="Two seconds for each row.")
def main(quick: bool) -> None:
    with Servers() as servers:
        uvloop.run(_run(servers.tailspan(admission={"max_concurrent": _SLOTS}), 2 if quick else 30))


if __name__ == "__main__":
    main()
