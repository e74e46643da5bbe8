"""The demo's timeline: calm, an incident in retrieval, recovery, and round again."""

import asyncio
import math
import random
import socket
import threading
import time

from tailspan._demo.backends import simulated_backends
from tailspan._demo.narrator import Narrator
from tailspan._demo.retriever import SLOW_REGION, Retriever
from tailspan._demo.traffic import AUDIENCES, send_traffic
from tailspan._supervisor import Supervisor
from tailspan_core.config import Config

_CALM_S = 30
_INCIDENT_S = 60
_CYCLE_S = 300
_TICK_S = 0.1
_NARRATE_EVERY_S = 5


class Story:
    def __init__(
        self, config: Config, supervisor: Supervisor, narrator: Narrator, length_s: float | None
    ) -> None:
        self._config = config
        self._supervisor = supervisor
        self._narrator = narrator
        self._length_s = length_s or math.inf
        self._calm_s = min(_CALM_S, self._length_s / 2)

    async def play(self, backends: socket.socket, stop: threading.Event) -> None:
        rng, over = random.Random(), asyncio.Event()
        async with simulated_backends(backends, self._config, rng) as retriever, asyncio.TaskGroup() as tasks:
            traffic = tasks.create_task(send_traffic(self._config.gateway, AUDIENCES, rng, over))
            narration = tasks.create_task(self._narrate())
            self._narrator.say("simulated", f"Traffic starts. An incident begins in {self._calm_s:g} s.")
            start_s = time.monotonic()
            while not stop.is_set() and (elapsed_s := time.monotonic() - start_s) < self._length_s:
                self._set_incident(retriever, 0 <= elapsed_s % _CYCLE_S - self._calm_s < _INCIDENT_S)
                self._supervisor.restart_dead()
                await asyncio.sleep(_TICK_S)
            over.set()
            narration.cancel()
            if stop.is_set():
                traffic.cancel()

    def _set_incident(self, retriever: Retriever, active: bool) -> None:
        if active != retriever.in_incident:
            retriever.in_incident = active
            change = "turns slow. Tailspan is not told." if active else "recovers."
            self._narrator.say("simulated", f"The vector index in {SLOW_REGION} {change}")

    async def _narrate(self) -> None:
        while True:
            await asyncio.sleep(_NARRATE_EVERY_S)
            await asyncio.to_thread(self._narrator.catch_up)
