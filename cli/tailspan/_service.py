"""One child of the supervisor: `python -m tailspan._service [-c FILE] SERVICE...`."""

import contextlib
import logging
import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import click
from starlette.types import ASGIApp

from tailspan._commands._options import config_option
from tailspan_core.config import Config, load_config
from tailspan_core.errors import TailspanError
from tailspan_core.listeners import bind
from tailspan_core.serving import serve

_ORPHAN_GRACE_S = 3
_OWN_LOGGERS = (
    "tailspan_budgets",
    "tailspan_collector",
    "tailspan_core",
    "tailspan_dashboard",
    "tailspan_gateway",
)


@click.command()
@config_option
@click.argument("services", nargs=-1, required=True)
def _main(config_path: Path | None, services: tuple[str, ...]) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _set_up_logging("+".join(services))
    try:
        config = load_config(config_path)
        if "gateway" in services:
            _run_gateway(config)
        elif "dashboard" in services:
            _run_dashboard(config)
        else:
            _run_on_store(config, services)
    except TailspanError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)


def _run_gateway(config: Config) -> None:
    from tailspan_gateway.app import create_app

    serve([(create_app(config), bind(config.gateway.listen, shared=config.gateway.workers > 1))])


def _run_dashboard(config: Config) -> None:
    from tailspan_dashboard.launch import run

    run(config)


def _run_on_store(config: Config, services: tuple[str, ...]) -> None:
    from tailspan_core.store import open_store

    # A report holds the GIL, and an insert waits out this interval each time that it needs the GIL back.
    sys.setswitchinterval(0.0005)
    with contextlib.closing(open_store(config)) as store:
        apps: list[tuple[ASGIApp, socket.socket]] = []
        if "collector" in services:
            from tailspan_collector.app import create_app as create_collector

            apps.append((create_collector(config, store), bind(config.collector.listen)))
        if "budgets" in services:
            from tailspan_budgets.app import create_app as create_api

            apps.append((create_api(config, store), bind(config.api.listen)))
        serve(apps)


def _end_with_parent() -> None:
    """The supervisor holds the other end of standard input, and even `kill -9` closes that."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_ORPHAN_GRACE_S)
    os._exit(1)


def _set_up_logging(name: str) -> None:
    # Libraries stay at WARNING: at INFO, HTTP clients log URLs, and a receiver's URL is a secret.
    logging.basicConfig(format=f"%(asctime)s {name} %(levelname)s %(message)s", level=logging.WARNING)
    for logger in _OWN_LOGGERS:
        logging.getLogger(logger).setLevel(logging.INFO)


if __name__ == "__main__":
    _main()
