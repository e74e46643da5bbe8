"""Revisions, diffs and previews in a terminal."""

from rich.console import Console

from tailspan._terminal import printable
from tailspan_core.records.budgets import Preview, Revision, Saved

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def print_diff(console: Console, diff: str) -> None:
    for line in diff.splitlines():
        console.print(printable(line), style=_DIFF_STYLES.get(line[:1]), soft_wrap=True)


def print_saved(console: Console, saved: Saved) -> None:
    print_diff(console, saved.diff)
    if saved.diff:
        console.print(f"Saved as revision {saved.revision}.")
    else:
        console.print(f"Nothing changed: the budgets stay at revision {saved.revision}.")


def print_revision(console: Console, revision: Revision, with_diff: bool) -> None:
    at = f"{revision.at:%Y-%m-%d %H:%M:%S} UTC"
    heading = f"revision {revision.revision}  {at}  {revision.author}  {revision.reason}"
    console.print(printable(heading), style="bold", soft_wrap=True)
    if with_diff:
        print_diff(console, revision.diff)
        console.print()


def print_preview(console: Console, preview: Preview) -> None:
    for label, report in (("Now", preview.before), ("With this file", preview.after)):
        for interaction in report.interactions:
            console.print(f"{label}: {printable(interaction.verdict)}", soft_wrap=True)
    console.print("Nothing was saved." if preview.diff else "Nothing would change.")
