"""The `tailspan` command. It imports only the subcommand that runs, so `--help` is instant."""

import importlib
import io
import keyword
import sys
from typing import Any

import click

from tailspan_core.errors import TailspanError

_COMMANDS = {
    "demo": "Run everything with a simulated provider and an incident.",
    "init": "Write a tailspan.yaml and a budgets.yaml to start from.",
    "serve": "Run the gateway, collector, API and dashboard.",
    "report": "Show percentiles against budgets, and who overran.",
    "trace": "Show the waterfall and critical path of a trace.",
    "compare": "Show what got slower between two files or time windows.",
    "import": "Send trace files to a running collector.",
    "budgets": "Check, suggest, apply, export and revert budgets.",
    "cache": "Replay a query log through the cache.",
    "classifier": "Train and evaluate a classifier head.",
    "probe": "Benchmark providers on your own prompts.",
    "token": "Make a JWT for trying the gateway out.",
}


class _Failure(click.ClickException):
    exit_code = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = importlib.import_module(f"tailspan._commands.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TailspanError as error:
            raise _Failure("".join(c if c.isprintable() or c == "\n" else "?" for c in str(error))) from None


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="tailspan")
def main() -> None:
    """Latency budgets for LLM products: which span is to blame, by how much, and who owns it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
