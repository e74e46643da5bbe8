"""Output to a terminal, where a name from a span must stay text."""

from pydantic import BaseModel
from rich.console import Console

_PIPED_WIDTH = 120


def results() -> Console:
    """Standard output. Markup is off: style with `rich.text.Text`."""
    return _console(stderr=False)


def notices() -> Console:
    """Standard error, for progress and warnings."""
    return _console(stderr=True)


def printable(text: str) -> str:
    """Without the control characters that would move the cursor or recolour the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text)


def warn(message: str) -> None:
    notices().print(f"Warning: {printable(message)}", style="yellow", soft_wrap=True)


def print_json(record: BaseModel) -> None:
    print(record.model_dump_json(indent=2, ensure_ascii=True))


def _console(stderr: bool) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    return console
