import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspan_gateway.protocols import sse

PIECES = [
    b"\n",
    b"\r",
    b"\r\n",
    b"\n\n",
    b"data",
    b"data:",
    b"data: ",
    b"event: e",
    b":",
    b" ",
    b"x",
    b"\xe2\x80\xa8",
    b"\x85",
]


def by_the_standard(raw):
    events, name, data = [], b"", []
    for line in re.split(rb"\r\n|\r|\n", raw)[:-1]:
        field, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if not line:
            events += [(name, b"\n".join(data))] if data else []
            name, data = b"", []
        elif field == b"data":
            data.append(value)
        elif field == b"event":
            name = value
    return events


def parse(chunks, **limits):
    parser = sse.Parser(**limits)
    return [event for chunk in chunks for event in parser.feed(chunk)]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join), st.sets(st.integers(0, 200)))
def test_events_follow_the_standard_wherever_the_bytes_are_cut(raw, cuts):
    raw += b"x\n\n"
    edges = [0, *sorted(cuts), 1000]
    events = parse(raw[start:end] for start, end in itertools.pairwise(edges))
    assert [(event.name, event.data) for event in events if event.data is not None] == by_the_standard(raw)
    assert b"".join(event.raw for event in events) == raw


def test_a_crlf_event_does_not_wait_for_the_next_one():
    parser = sse.Parser()
    assert [event.data for event in parser.feed(b"data: a\r\n\r")] == [b"a"]
    assert [event.raw for event in parser.feed(b"\n")] == [b"\n"]


def test_a_byte_order_mark_does_not_hide_the_first_event():
    assert parse([b"\xef\xbb", b"\xbfdata: a\n\n"])[0].data == b"a"


@pytest.mark.parametrize("chunks", [[b"data: " + b"x" * 100 + b"\n\n"], [b"x" * 30] * 4, [b"x" * 101]])
def test_an_event_past_the_limit_is_refused(chunks):
    with pytest.raises(sse.EventTooLargeError):
        parse(chunks, max_bytes=100)


def test_the_limit_is_for_each_event_and_not_for_each_read():
    assert len(parse([b"data: x\n\n" * 100], max_bytes=100)) == 100
