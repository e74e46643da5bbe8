"""Figures as the screens print them. A missing one is a dash, never a zero."""

from datetime import UTC, datetime, timedelta

from tailspan_core.windows import Window
from tailspan_core.wording import counted, format_ms

MISSING = "–"
_AGES = (("d", timedelta(days=1)), ("h", timedelta(hours=1)), ("min", timedelta(minutes=1)))


def ms(value_ms: float | None) -> str:
    return MISSING if value_ms is None else format_ms(value_ms)


def waiting(total_ms: float) -> str:
    """A sum over many requests, which may come to hours."""
    return age(timedelta(milliseconds=total_ms)) if total_ms >= 120_000 else format_ms(total_ms)


def percent(share: float | None, decimals: int = 0) -> str:
    return MISSING if share is None else f"{share:,.{decimals}%}"


def count(number: int, noun: str | None = None) -> str:
    return counted(number, noun) if noun else f"{number:,}"


def age(length: timedelta) -> str:
    for unit, size in _AGES:
        if length >= 2 * size:
            return f"{length // size} {unit}"
    return f"{max(length.total_seconds(), 0):.0f} s"


def instant(moment: datetime | None) -> str:
    return MISSING if moment is None else f"{moment.astimezone(UTC):%b %-d, %H:%M:%S}"


def period(window: Window) -> str:
    start, end = window.start.astimezone(UTC), window.end.astimezone(UTC)
    clock = "%H:%M:%S" if window.length < timedelta(minutes=10) else "%H:%M"
    day = "" if start.date() == end.date() else f"{end:%b %-d}, "
    return f"{start:%b %-d}, {start:{clock}} to {day}{end:{clock}} UTC"
