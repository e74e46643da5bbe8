from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspan_core.durations import format_duration, milliseconds, parse_duration
from tailspan_core.errors import InputError
from tailspan_core.windows import parse_instant, parse_window

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "ms"),
    [
        ("250ms", 250),
        ("1.5s", 1500),
        (".5 S", 500),
        ("5m", 300_000),
        ("1h30m", 5_400_000),
        (" 2 seconds ", 2000),
        ("300\u00a0ms", 300),
        ("500µs", 0.5),
    ],
)
def test_a_duration_is_read_however_it_is_spelled(text, ms):
    assert milliseconds(parse_duration(text)) == ms


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("300", "no unit: write 300ms or 300s"),
        ("1,5s", "comma"),
        ("-5s", "not a duration"),
        ("1e3ms", "not a duration"),
        ("1.2.3s", "not a duration"),
        ("5 fortnights", "not a duration"),
        ("", "not a duration"),
        ("9" * 50 + "d", "longer than"),
    ],
)
def test_a_bad_duration_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_duration(text)


@given(st.timedeltas(timedelta(0), timedelta(days=3650)))
def test_a_formatted_duration_reads_back_exactly(duration):
    assert parse_duration(format_duration(duration)) == duration


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T12:00:00Z",
        "2026-03-01 12:00",
        "2026-03-01t13:00:00+01:00",
        "1772366400",
        "2026-03-01 12:00 UTC",
    ],
)
def test_an_instant_is_utc_unless_it_names_an_offset(text):
    assert parse_instant(text) == NOW


def test_a_window_ends_now_and_lasts_an_hour_unless_told():
    assert parse_window(None, None, None, NOW).as_query() == {
        "from": "2026-03-01T11:00:00Z",
        "to": "2026-03-01T12:00:00Z",
    }
    assert parse_window("5m", None, "2026-01-01", NOW).start == datetime(2025, 12, 31, 23, 55, tzinfo=UTC)


@pytest.mark.parametrize(
    ("since", "start", "end", "cause"),
    [
        ("1h", "2026-01-01", None, "not both"),
        (None, "2026-04-01", None, "must start before"),
        ("500d", None, None, "limit of 400 days"),
        (None, "01/02/2026", None, "not a time"),
        (None, "0001-01-01T00:00+01:00", None, "not a time"),
        (None, None, "9999-01-01", "not between"),
    ],
)
def test_a_bad_window_names_its_cause(since, start, end, cause):
    with pytest.raises(InputError, match=cause):
        parse_window(since, start, end, NOW)
