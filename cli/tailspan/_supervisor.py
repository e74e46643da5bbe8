"""Starts the services as child processes, restarts one that dies, and stops them in order."""

import contextlib
import http.client
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import click

from tailspan_core.addresses import Address
from tailspan_core.config import Config
from tailspan_core.errors import ConfigError, TailspanError
from tailspan_core.listeners import DRAIN_TIMEOUT_S, bind

SERVICES = ("gateway", "collector", "budgets", "dashboard")

_TICK_S = 0.1
_STOP_TIMEOUT_S = DRAIN_TIMEOUT_S + 15
_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 30


@contextlib.contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """An event that Ctrl-C, SIGTERM or a closed terminal sets. A second signal ends the process at once."""
    stop = threading.Event()
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if not _kept_by_nohup(n)]

    def on_signal(*_: object) -> None:
        if stop.is_set():
            signal.raise_signal(signal.SIGKILL)
        stop.set()

    before = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _kept_by_nohup(number: int) -> bool:
    return number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN


@dataclass
class _Child:
    services: tuple[str, ...]
    process: subprocess.Popen[bytes]
    started_at: float
    pause_s: float = _FIRST_PAUSE_S
    restart_at: float | None = None

    @property
    def name(self) -> str:
        return " and ".join(self.services)


class Supervisor:
    """A context manager: no child is left when it exits."""

    def __init__(self, config: Config, config_path: Path | None, services: Collection[str]) -> None:
        self._config = config
        self._options = [] if config_path is None else ["-c", str(config_path.absolute())]
        self._services = services
        self._children: list[_Child] = []

    def __enter__(self) -> Self:
        self._check_ports()
        self._children = [_Child(group, self._spawn(group), time.monotonic()) for group in self._groups()]
        return self

    def __exit__(self, *_: object) -> None:
        # The gateway goes first, so that its last spans find a collector.
        for collects in (False, True):
            _stop([child.process for child in self._children if ("collector" in child.services) == collects])

    def wait_until_up(self, stop: threading.Event) -> None:
        """A child that ends before it ever answers has a bad configuration, and is not restarted."""
        waiting = [self._addresses(service)[0] for service in self._services]
        while waiting and not stop.wait(_TICK_S):
            for child in self._children:
                if child.process.poll() is not None:
                    raise TailspanError(f"The {child.name} could not start.")
            waiting = [address for address in waiting if not _answers(address)]

    def directory(self, dashboard_query: str = "") -> str:
        """Where to find each service, one a line."""
        config = self._config
        grpc = config.collector.grpc_listen
        lines = {
            "dashboard": f"Dashboard  {config.dashboard.listen.url}{dashboard_query}",
            "gateway": f"Gateway    {config.gateway.listen.url}/v1",
            "collector": f"Collector  {config.collector.listen.url} (OTLP/HTTP), {grpc} (OTLP/gRPC)",
            "budgets": f"API        {config.api.listen.url}/docs",
        }
        return "\n".join(f"  {line}" for service, line in lines.items() if service in self._services)

    def watch(self, stop: threading.Event) -> None:
        while not stop.wait(_TICK_S):
            self.restart_dead()

    def restart_dead(self) -> None:
        now = time.monotonic()
        for child in self._children:
            if child.process.poll() is None:
                continue
            if child.restart_at is None:
                if now - child.started_at > _LONGEST_PAUSE_S:
                    child.pause_s = _FIRST_PAUSE_S
                status = child.process.returncode
                news = f"The {child.name} ended with status {status}; restarting in {child.pause_s:g} s."
                click.echo(news, err=True)
                child.restart_at = now + child.pause_s
                child.pause_s = min(child.pause_s * 2, _LONGEST_PAUSE_S)
            elif now >= child.restart_at:
                _stop([child.process])
                child.process, child.started_at, child.restart_at = self._spawn(child.services), now, None

    def _groups(self) -> list[tuple[str, ...]]:
        on_store = tuple(service for service in ("collector", "budgets") if service in self._services)
        # Embedded ClickHouse admits one process to its folder.
        shared = self._config.clickhouse_url is None and on_store
        groups: list[tuple[str, ...]] = [on_store] if shared else [(service,) for service in on_store]
        groups += [("gateway",)] * (self._config.gateway.workers if "gateway" in self._services else 0)
        return groups + [("dashboard",)] * ("dashboard" in self._services)

    def _addresses(self, service: str) -> list[Address]:
        config = self._config
        return {
            "gateway": [config.gateway.listen],
            "collector": [config.collector.listen, config.collector.grpc_listen],
            "budgets": [config.api.listen],
            "dashboard": [config.dashboard.listen],
        }[service]

    def _check_ports(self) -> None:
        with contextlib.ExitStack() as held:
            for service in self._services:
                for address in self._addresses(service):
                    try:
                        held.enter_context(bind(address))
                    except ConfigError as error:
                        raise ConfigError(f"The {service} service cannot start. {error}") from None

    def _spawn(self, services: tuple[str, ...]) -> subprocess.Popen[bytes]:
        # In a session of its own, Ctrl-C reaches the supervisor alone, which keeps the order of stopping.
        command = [sys.executable, "-P", "-m", "tailspan._service", *self._options, *services]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr, start_new_session=True)


def _answers(address: Address) -> bool:
    place = address.url.removeprefix("http://")
    with contextlib.closing(http.client.HTTPConnection(place, timeout=1)) as connection:
        try:
            connection.request("GET", "/healthz")
            connection.getresponse()
        except (OSError, http.client.HTTPException):
            return False
    return True


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + _STOP_TIMEOUT_S
    for process in processes:
        process.terminate()
    for process in processes:
        with process:
            try:
                process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
