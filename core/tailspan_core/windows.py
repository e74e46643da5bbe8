"""A stretch of time to report on."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tailspan_core.durations import parse_duration
from tailspan_core.errors import InputError, TooLargeError

DEFAULT_LENGTH = timedelta(hours=1)
MAX_LENGTH = timedelta(days=400)
_EPOCH = datetime.fromtimestamp(0, UTC)
_LATEST = datetime(2200, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Window:
    """Holds the requests that start at or after `start` and before `end`."""

    start: datetime
    end: datetime

    @property
    def start_ns(self) -> int:
        return to_ns(self.start)

    @property
    def end_ns(self) -> int:
        return to_ns(self.end)

    @property
    def length(self) -> timedelta:
        return self.end - self.start

    def as_query(self) -> dict[str, str]:
        return {"from": format_instant(self.start), "to": format_instant(self.end)}


def parse_window(since: str | None, start: str | None, end: str | None, now: datetime) -> Window:
    """The window that `since`, or `from` and `to`, ask for. It ends now and lasts an hour unless told."""
    if since and start:
        raise InputError("Give either `since` or `from`, not both.")
    last = parse_instant(end) if end else now
    try:
        length = parse_duration(since) if since else DEFAULT_LENGTH
    except ValueError as error:
        raise InputError(f"since: {error}.") from None
    window = Window(parse_instant(start) if start else max(last - length, _EPOCH), last)
    if window.length <= timedelta():
        raise InputError("The time window is empty: it must start before it ends.")
    if window.length > MAX_LENGTH:
        raise TooLargeError(f"The time window is longer than the limit of {MAX_LENGTH.days} days.")
    return window


def parse_instant(text: str) -> datetime:
    """ISO 8601, in UTC unless it names an offset, or Unix seconds."""
    text = text.strip()
    try:
        if text.partition(".")[0].isdigit() and len(text.partition(".")[0]) > len("YYYYMMDD"):
            instant = datetime.fromtimestamp(float(text), UTC)
        else:
            instant = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        instant = instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"{text[:64]!r} is not a time: write it like 2026-03-01T14:30:00Z.") from None
    if not _EPOCH <= instant < _LATEST:
        raise InputError(f"{text[:64]!r} is not between the years {_EPOCH.year} and {_LATEST.year}.")
    return instant


def format_instant(instant: datetime) -> str:
    return instant.astimezone(UTC).isoformat().replace("+00:00", "Z")


def to_ns(instant: datetime) -> int:
    return (instant - _EPOCH) // timedelta(microseconds=1) * 1000


def from_ns(time_ns: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time_ns // 1000)
