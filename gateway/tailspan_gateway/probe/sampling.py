"""Sends the prompts, and times the replies."""

import asyncio
import contextlib
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import aiohttp
from prometheus_client import CollectorRegistry

from tailspan_core.config.gateway import GatewayConfig, Timeouts
from tailspan_gateway.call import Call
from tailspan_gateway.edge.output_cap import cap_output
from tailspan_gateway.metrics import Metrics
from tailspan_gateway.protocols.chat import Chat
from tailspan_gateway.protocols.messages import Messages
from tailspan_gateway.protocols.protocol import Conversation, Json
from tailspan_gateway.protocols.responses import Responses
from tailspan_gateway.proxy.attempt import Attempt, Terms
from tailspan_gateway.proxy.failures import UpstreamFailure
from tailspan_gateway.proxy.targets import Targets
from tailspan_gateway.proxy.upstreams import Target
from tailspan_gateway.stages import Stages
from tailspan_gateway.tracing.spans import Tracer


class TargetName(NamedTuple):
    upstream: str
    model: str


@dataclass(frozen=True)
class Workload:
    prompts: Sequence[str]
    system: str | None
    requests: int  # to each target
    concurrency: int
    max_tokens: int
    timeout: timedelta


@dataclass
class Sample:
    ttft_s: float | None = None
    total_s: float = 0
    tokens: int = 0
    failure: UpstreamFailure | None = None


def conversational_targets(config: GatewayConfig) -> dict[str, list[TargetName]]:
    """Of each model that has any."""
    targets = {
        name: [
            TargetName(target.upstream, target.model or name)
            for target in model.targets
            if set(config.upstreams[target.upstream].served) - {"embeddings"}
        ]
        for name, model in config.models.items()
    }
    return {name: listed for name, listed in targets.items() if listed}


async def sample_targets(
    config: GatewayConfig, names: Sequence[TargetName], workload: Workload, on_sample: Callable[[], None]
) -> Mapping[TargetName, list[Sample]]:
    """Each prompt goes to every target in turn, so that they meet the same conditions."""
    targets = Targets(config, random.Random()).all
    limit = workload.timeout
    terms = Terms(
        Metrics(CollectorRegistry()),
        Timeouts(first_token=limit, reply=limit),
        aiohttp.ClientTimeout(connect=config.timeouts.connect.total_seconds()),
    )
    samples: dict[TargetName, list[Sample]] = {name: [] for name in names}
    jobs = ((number, name) for number in range(workload.requests) for name in names)

    async def work() -> None:
        for number, name in jobs:
            call = _call(targets[name], workload.prompts[number % len(workload.prompts)], workload)
            samples[name].append(await _sample(call, Attempt(call, targets[name], "first", terms)))
            on_sample()

    async with contextlib.AsyncExitStack() as stack:
        for upstream in {targets[name].upstream for name in names}:
            await stack.enter_async_context(upstream.connected())
        await asyncio.gather(*(work() for _ in range(workload.concurrency)))
    return samples


def _call(target: Target, prompt: str, workload: Workload) -> Call:
    protocols: list[Conversation] = [Chat(), Messages(), Responses()]
    protocol = next(each for each in protocols if each.name in target.upstream.config.served)
    turns = [{"role": "user", "content": prompt}]
    body: Json = {"model": target.model, "stream": True, protocol.turns_key: turns}
    cap_output(body, protocol.name, workload.max_tokens)
    if workload.system and protocol.name == "messages":
        body["system"] = workload.system
    elif workload.system:
        turns.insert(0, {"role": "system", "content": workload.system})
    trace = Tracer(lambda _: None).start_trace("probe")
    call = Call(protocol, {}, "", trace, None, Stages(None, {}), stream=True)
    call.rewrite(body)
    return call


async def _sample(call: Call, attempt: Attempt) -> Sample:
    sample = Sample()
    try:
        await attempt.open()
        sample.ttft_s = attempt.span.elapsed_s
        stream = attempt.stream
        async with asyncio.timeout(attempt.limits.whole.seconds - sample.ttft_s):
            while stream and not stream.done:
                await stream.read()
        if stream:
            summary = call.protocol.summarize(stream.reader.outline())
            sample.tokens, sample.failure = summary.output_tokens or stream.outputs, stream.failure
    except UpstreamFailure as failure:
        sample.failure = failure
    except TimeoutError:
        sample.failure = attempt.limits.whole.failure(attempt.target.upstream.name)
    finally:
        attempt.close("failed" if sample.failure else "won")
    sample.total_s = attempt.span.elapsed_s
    return sample
