"""Figures as the screens print them. A missing one is a dash, never a zero."""

from datetime import UTC, datetime, timedelta

from tailspan_core.windows import Window

MISSING = "–"
_AGES = (("d", timedelta(days=1)), ("h", timedelta(hours=1)), ("min", timedelta(minutes=1)))


def ms(value_ms: float | None) -> str:
    if value_ms is None:
        return MISSING
    if abs(value_ms) >= 3_600_000:
        return f"{value_ms / 3_600_000:,.1f} h"
    if abs(value_ms) >= 120_000:
        return f"{value_ms / 60_000:.1f} min"
    if abs(value_ms) >= 10_000:
        return f"{value_ms / 1000:.1f} s"
    return f"{value_ms:,.0f} ms" if abs(value_ms) >= 10 else f"{value_ms:.2g} ms"


def percent(share: float | None, decimals: int = 0) -> str:
    return MISSING if share is None else f"{share:,.{decimals}%}"


def count(number: float | None, noun: str = "") -> str:
    if number is None:
        return MISSING
    plural = "" if number == 1 or not noun else "s"
    return f"{number:,.0f} {noun}{plural}".strip()


def percentile(value: float) -> str:
    return f"p{value:g}"


def age(length: timedelta) -> str:
    for unit, size in _AGES:
        if length >= 2 * size:
            return f"{length // size} {unit}"
    return f"{max(length.total_seconds(), 0):.0f} s"


def instant(moment: datetime | None) -> str:
    return MISSING if moment is None else f"{moment.astimezone(UTC):%b %-d, %H:%M:%S}"


def period(window: Window) -> str:
    start, end = window.start.astimezone(UTC), window.end.astimezone(UTC)
    same_day = start.date() == end.date()
    return f"{start:%b %-d, %H:%M} to {end.strftime('%H:%M' if same_day else '%b %-d, %H:%M')} UTC"
