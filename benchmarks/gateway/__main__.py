"""`python -m benchmarks.gateway [--quick] [--no-peers] [--install-peers]`"""

import asyncio
import contextlib
import gc
from collections.abc import Mapping

import click
import uvloop

from benchmarks.gateway import peers
from benchmarks.gateway.figures import judge, percentile_ms, show
from benchmarks.gateway.load import Client, cost_of, repeat
from benchmarks.gateway.provider import Pace
from benchmarks.gateway.servers import Server, Servers

_OURS = "Tailspan"
_PACED = Pace(first_s=0.05, every_s=0.02)
_SLOW = Pace(first_s=0.2, every_s=0.1)
_TURN = 10


async def _added_ttft(clients: Mapping[str, Client], pace: Pace, requests: int) -> None:
    print(
        f"\nAdded TTFT in ms, {requests} streams one at a time, first token after {pace.first_s * 1000:g} ms"
    )
    transits: dict[str, list[float]] = {name: [] for name in clients}
    # They take turns, so that a slow spell of the machine falls on all of them.
    for _ in range(requests // _TURN):
        for name, client in clients.items():
            await client.stream(Pace(tokens=1))
            transits[name] += [(await client.stream(pace)).transit_s for _ in range(_TURN)]
            await asyncio.sleep(0.05)
    direct = transits.pop("direct")
    for rank, times_litellm in ((50, 10), (99, 6)):
        added = {
            name: percentile_ms(times, rank) - percentile_ms(direct, rank) for name, times in transits.items()
        }
        show(f"p{rank} (direct takes {percentile_ms(direct, rank):.2f})", added)
        _judge_ratio(added, "LiteLLM", _OURS, at_least=times_litellm)
        _judge_ratio(added, "Portkey", _OURS, at_least=1)
        if rank == 50:
            _judge_ratio(added, _OURS, "bare relay", at_most=2)


async def _throughput(proxies: Mapping[str, Client], seconds: float) -> None:
    print(f"\nJSON requests on one core, 32 clients for {seconds:g} s")
    rates, cpu_ms = {}, {}
    for name, client in proxies.items():
        with cost_of(client.server) as cost:
            done = await repeat(client.complete, 32, seconds)
        rates[name], cpu_ms[name] = done / cost.wall_s, cost.cpu_s / done * 1000
        await asyncio.sleep(1)
    show("requests a second", rates, 0)
    _judge_ratio(rates, _OURS, "LiteLLM", at_least=20)
    _judge_ratio(rates, _OURS, "Portkey", at_least=3)
    show("CPU ms a request", cpu_ms, 3)


async def _paced_streams(proxies: Mapping[str, Client], count: int, turns: int) -> None:
    print(f"\n{turns} turns of {count} paced streams, 10 started a second, 50 tokens 20 ms apart")
    cpu_ms = dict.fromkeys(proxies, 0.0)
    for name, client in [*proxies.items()] * turns:
        with cost_of(client.server) as cost:
            await client.streams(_PACED, count, count / 10)
        cpu_ms[name] += cost.cpu_s / count / turns * 1000
    show("CPU ms a stream", cpu_ms)
    _judge_ratio(cpu_ms, "LiteLLM", _OURS, at_least=10)


async def _slow_streams(clients: Mapping[str, Client], count: int, pace: Pace) -> None:
    ramp_s, cpu_s = pace.every_s * pace.tokens / 2, {}
    print(f"\n{count} slow streams open at once, first token after 200 ms")
    p99_ms, burst_ms = {}, {}
    for name in ("direct", "bare relay", _OURS):
        with cost_of(clients[name].server) as cost:
            firsts = await clients[name].streams(pace, count, ramp_s)
        p99_ms[name], cpu_s[name] = percentile_ms((first.ttft_s for first in firsts), 99), cost.cpu_s
        firsts = await clients[name].streams(pace._replace(tokens=5), count, 0)
        burst_ms[name] = percentile_ms((first.ttft_s for first in firsts), 99)
    show(f"TTFT p99 ms, begun over {ramp_s:g} s", p99_ms, 1)
    _judge_ratio(p99_ms, _OURS, "direct", at_most=1.1)
    show("the same, begun in one instant", burst_ms, 1)
    with cost_of(clients[_OURS].server) as tenth:
        await clients[_OURS].streams(pace, count // 10, ramp_s)
    costs = {f"{count // 10} streams": tenth.cpu_s, f"{count} streams": cpu_s[_OURS]}
    show("Tailspan's CPU s", costs)
    _judge_ratio(costs, *reversed(costs), at_most=11)


def _judge_ratio(figures: Mapping[str, float], top: str, bottom: str, **target: float) -> None:
    if top in figures and bottom in figures:
        # On a noisy machine an added time can come out below zero, and then no ratio means anything.
        judge(
            f"{top} / {bottom}",
            figures[top] / figures[bottom] if figures[bottom] > 0 else float("nan"),
            **target,
        )


async def _measure(direct: Server, proxies: list[Server], quick: bool) -> None:
    async with contextlib.AsyncExitStack() as stack:
        through = {server.name: await stack.enter_async_context(Client(server)) for server in proxies}
        clients = {"direct": await stack.enter_async_context(Client(direct)), **through}
        for client in clients.values():
            await client.stream(Pace())
            await repeat(client.complete, 4, 0.2 if quick else 1.5)
        gc.disable()  # a pause of the client's would be charged to the proxy
        await _added_ttft(clients, Pace(), 30 if quick else 300)
        await _added_ttft(clients, Pace(first_s=0.05, tokens=1), 10 if quick else 200)
        await _throughput(through, 1 if quick else 5)
        await _paced_streams(through, 10 if quick else 50, 1 if quick else 3)
        await _slow_streams(clients, 100 if quick else 500, _SLOW._replace(tokens=10) if quick else _SLOW)
    print("\nAfter all that")
    memory_mb, ours = {server.name: server.memory_mb() for server in proxies}, through[_OURS].server
    show("resident MB, all processes", memory_mb, 0)
    show("of which the supervisor", {_OURS: ours.process.memory_info().rss / 1e6}, 0)
    judge("Tailspan's MB", memory_mb[_OURS], at_most=150)
    show("spans", {"exported": ours.metric("tailspan_gateway_spans_exported_total")}, 0)
    judge("spans dropped", ours.metric("tailspan_gateway_spans_dropped_total"), at_most=0)


@click.command()
@click.option("--quick", is_flag=True, help="A few requests, to see that it runs.")
@click.option("--no-peers", is_flag=True, help="Leave out LiteLLM and Portkey.")
@click.option("--install-peers", is_flag=True, help="First install those that are missing, with pip and npm.")
def main(quick: bool, no_peers: bool, install_peers: bool) -> None:
    if install_peers:
        peers.install()
    if not no_peers:
        peers.isolate()
    with Servers() as servers:
        proxies = [servers.tailspan(), servers.bare_relay(), *([] if no_peers else peers.start(servers))]
        uvloop.run(_measure(servers.direct, proxies, quick))


if __name__ == "__main__":
    main()
