"""The `tailspan` command, run in the test's own process."""

from click.testing import CliRunner

from tailspan._main import main


def tailspan(*arguments, env=None):
    """A result with `exit_code`, `stdout` and `stderr`. A traceback fails the test."""
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], env=env, catch_exceptions=False
    )
