"""The options that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from tailspan_core.api_client import ApiClient
    from tailspan_core.windows import Window

Handler = Callable[..., Any]

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

config_option = click.option(
    "-c",
    "--config",
    "config_path",
    type=INPUT_FILE,
    envvar="TAILSPAN_CONFIG",
    help="The configuration file. [default: ./tailspan.yaml, if it exists]",
)
token_option = click.option("--token", envvar="TAILSPAN_TOKEN", show_envvar=True, help="An access token.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@dataclass(frozen=True)
class Api:
    """Where the API is. The configuration is read only when a command needs the server."""

    url: str | None
    token: str | None
    config_path: Path | None

    def connect(self) -> "ApiClient":
        from tailspan_core.api_client import ApiClient
        from tailspan_core.config import load_config

        url = checked_url(self.url, "--api") if self.url else load_config(self.config_path).api.base_url
        return ApiClient(url, self.token)


@dataclass(frozen=True)
class Period:
    since: str | None
    start: str | None
    end: str | None

    @property
    def given(self) -> bool:
        return any((self.since, self.start, self.end))

    def window(self) -> "Window":
        from tailspan_core.windows import parse_window

        return parse_window(self.since, self.start, self.end, datetime.now(UTC))


def checked_url(url: str, flag: str) -> str:
    from tailspan_core.sections import check_url

    try:
        return check_url(url).rstrip("/")
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=flag) from None


def api_options(handler: Handler) -> Handler:
    """Adds `-c`, `--api` and `--token`, and passes them on as `api: Api`."""

    @config_option
    @click.option(
        "--api",
        "api_url",
        metavar="URL",
        envvar="TAILSPAN_API_URL",
        show_envvar=True,
        help="The API's address. [default: from the configuration]",
    )
    @token_option
    @functools.wraps(handler)
    def with_api(api_url: str | None, token: str | None, config_path: Path | None, **rest: Any) -> Any:
        return handler(api=Api(api_url, token, config_path), **rest)

    return with_api


def period_options(handler: Handler) -> Handler:
    """Adds `--since`, `--from` and `--to`, and passes them on as `period: Period`."""

    @click.option("--since", metavar="DURATION", help="How far back to look. [default: 1h; all of a file]")
    @click.option("--from", "start", metavar="TIME", help="The start, such as 2026-03-01T14:30:00Z.")
    @click.option("--to", "end", metavar="TIME", help="The end. [default: now]")
    @functools.wraps(handler)
    def with_period(since: str | None, start: str | None, end: str | None, **rest: Any) -> Any:
        return handler(period=Period(since, start, end), **rest)

    return with_period
