from dataclasses import replace

import pytest

from tailspan_budgets.analysis.trace_view import trace_views
from tailspan_core import names
from tests.support.traces import model, span, trace


def view_of(root):
    (view,) = trace_views(root if isinstance(root, list) else trace(root))
    return view


def path(root):
    view = view_of(root)
    assert sum(part.ms for part in view.critical_path) == pytest.approx(view.duration_ms)
    return {part.name: part.ms for part in view.critical_path}


def test_siblings_that_touch_are_both_on_the_path():
    assert path(span("p", 0, 100, span("a", 0, 50), span("b", 50, 100))) == {"a": 50, "b": 50}


def test_siblings_that_overlap_by_under_a_hundredth_of_the_parent_are_sequential():
    assert path(span("p", 0, 1000, span("a", 0, 509), span("b", 500, 1000))) == {"a": 500, "b": 500}
    assert path(span("p", 0, 1000, span("a", 0, 510), span("b", 500, 1000))) == {"p": 500, "b": 500}


def test_five_parallel_children_leave_their_parent_its_own_time():
    assert path(span("p", 0, 10, *(span("c", 2, 8) for _ in range(5)))) == {"p": 4, "c": 6}


def test_children_of_other_services_that_stick_out_are_trimmed_top_down():
    root = span("a", 1, 30, span("b", 15, 35, span("c", 20, 40, service="c"), service="b"))

    assert path(root) == {"a": 14, "b": 5, "c": 10}


def test_a_child_that_barely_outlives_its_parent_was_waited_for():
    assert path(span("p", 0, 1000, span("a", 100, 1003))) == {"p": 100, "a": 900}


def test_a_child_that_clearly_outlives_its_parent_was_not():
    assert path(span("p", 0, 1000, span("a", 0, 400), span("write", 100, 1300))) == {"a": 400, "p": 600}


def test_a_request_that_gave_up_was_waiting_for_the_child_that_outlives_it():
    assert path(span("p", 0, 1000, span("a", 100, 9000), status="Error")) == {"p": 100, "a": 900}


def test_a_consumer_is_off_the_path_even_within_its_parent():
    work = span("process", 20, 90, model(20, 30, 90), kind="Consumer", service="worker")
    root = span("p", 0, 100, span("publish", 10, 95, work, kind="Producer"))

    assert path(root) == {"p": 15, "publish": 85}
    assert view_of(root).ttft_ms is None


def test_a_skewed_server_is_centred_with_all_beneath_it():
    server = span("server", 5000, 5080, span("db", 5010, 5040), kind="Server", service="b")
    view = view_of(span("client", 0, 100, server, kind="Client"))

    assert [(row.name, row.start_ms) for row in view.waterfall] == [("client", 0), ("server", 10), ("db", 20)]
    assert view.waterfall[1].note == "clock 4,990 ms ahead, corrected"


@pytest.mark.parametrize("skew_ms", [-5000, -30, 5000])
def test_without_kinds_another_services_span_that_starts_outside_its_parent_is_centred(skew_ms):
    server = span("server", 5 + skew_ms, 95 + skew_ms, service="b")

    assert path(span("client", 0, 100, server)) == {"client": 10, "server": 90}


def test_a_sound_clock_beneath_a_skewed_one_is_left_alone():
    inner = span("inner", 21, 31, kind="Server", service="c")
    server = span(
        "server", 5010, 5090, span("call", 5020, 5060, inner, kind="Client"), kind="Server", service="b"
    )

    assert view_of(span("client", 0, 100, server, kind="Client")).waterfall[-1].start_ms == 21


def test_a_skewed_model_server_does_not_move_the_first_token_or_the_end():
    server = model(3010, 3410, 3990, kind="Server", service="vllm")
    view = view_of(span("p", 0, 1100, span("POST", 100, 1100, server, kind="Client")))

    assert (view.duration_ms, view.ttft_ms) == (1100, 510)


def test_a_hedge_that_lost_is_off_the_path():
    root = span("p", 0, 1000, model(0, 500, 1000, name="chat a"), model(300, None, 2000, name="chat b"))

    assert path(root) == {"chat a": 1000}
    assert view_of(root).waterfall[-1].note == "lost to another attempt"


def test_each_stalled_attempt_counts_until_the_next_one_starts():
    lost = {"attributes": {names.ATTEMPT_RESULT: "lost"}}
    first, second = model(0, None, 800, name="chat a", **lost), model(300, None, 800, name="chat b", **lost)
    root = span("p", 0, 1000, first, second, model(600, 800, 1000, name="chat c"))

    assert path(root) == {"chat a": 300, "chat b": 300, "chat c": 400}


def test_the_pause_after_a_failed_attempt_is_the_models():
    root = span("p", 0, 1000, model(0, None, 100, name="chat a", status="Error"), model(400, 500, 1000))

    assert path(root) == {"chat a": 400, "chat large": 600}


def test_work_between_a_failed_attempt_and_the_next_keeps_its_time():
    failed = model(0, None, 100, name="chat a", status="Error")
    root = span("p", 0, 1000, failed, span("retrieval", 100, 400), model(400, 500, 1000))

    assert path(root) == {"chat a": 100, "retrieval": 300, "chat large": 600}


def test_attempts_that_were_all_abandoned_cover_the_whole_wait():
    first = model(0, None, 899, name="chat a", attributes={names.ATTEMPT_RESULT: "abandoned"})
    hedge = model(300, None, 900, name="chat b", attributes={names.ATTEMPT_RESULT: "abandoned"})

    assert path(span("p", 0, 900, first, hedge, status="Error")) == {"chat a": 300, "chat b": 600}


def test_a_parallel_model_call_that_was_waited_for_is_no_lost_hedge():
    root = span("p", 0, 1500, model(0, 200, 1000), model(0, None, 1500, name="chat guard"))

    assert path(root) == {"chat guard": 1500}


@pytest.mark.parametrize("request_end_ms", [90, 110, 500])
def test_a_request_span_that_ends_when_streaming_starts_lasts_until_its_model_ends(request_end_ms):
    root = span("p", 0, request_end_ms, span("handler", 10, request_end_ms, model(100, 500, 2000)))

    assert path(root) == {"p": 10, "handler": 90, "chat large": 1900}
    assert view_of(root).ttft_ms == 500


def test_a_request_span_that_ends_before_a_slow_retrieval_lasts_until_its_streamed_answer_ends():
    root = span("p", 0, 5, span("retrieval", 10, 3000), model(3000, 3400, 4000))

    assert path(root) == {"p": 10, "retrieval": 2990, "chat large": 1000}
    assert view_of(root).ttft_ms == 3400


def test_a_call_that_does_not_stream_and_starts_long_after_the_request_is_not_its_answer():
    assert path(span("p", 0, 5, model(3000, None, 4000))) == {"p": 5}


def test_a_client_span_that_ends_with_the_headers_still_waits_for_the_stream():
    server = span("POST /v1", 105, 1990, model(110, 500, 1985), kind="Server", service="gateway")

    assert path(span("p", 0, 2000, span("POST", 100, 505, server, kind="Client")))["chat large"] == 1875


def test_a_model_call_in_the_background_does_not_lengthen_the_request():
    root = span("p", 0, 1000, model(0, 300, 990), model(995, 1400, 4000, name="chat title"))

    assert path(root) == {"chat large": 990, "p": 10}


def test_an_abandoned_request_ends_though_its_model_goes_on():
    root = span("p", 0, 700, model(100, 500, 9000), attributes={names.OUTCOME: "abandoned"})

    assert path(root) == {"p": 100, "chat large": 600}


def test_work_that_starts_during_the_stream_does_not_hide_the_model():
    root = span("p", 0, 1100, model(0, 300, 1000), span("render", 800, 1100))

    assert path(root) == {"chat large": 800, "render": 300}


def test_a_span_that_listens_for_a_disconnect_hides_nothing():
    root = span("p", 0, 1000, span("p http receive", 1, 1000), span("retrieval", 5, 900))

    assert path(root) == {"p": 105, "retrieval": 895}


def test_a_slow_upload_is_on_the_path():
    assert (
        path(span("p", 0, 1000, span("p http receive", 0, 700), span("a", 700, 1000)))["p http receive"]
        == 700
    )


@pytest.mark.parametrize("broken", [{"end_ns": 0}, {"start_ns": 0}, {"end_ns": 5}])
def test_a_span_with_invalid_times_takes_no_time_and_hides_no_child(broken):
    root, middle, leaf = trace(span("p", 0, 100, span("broken", 10, 90, span("leaf", 20, 80))))
    spans = [root, replace(middle, **broken), leaf]

    assert path(spans) == {"p": 40, "leaf": 60}
    assert "1 span with invalid times" in view_of(spans).warnings[0]


def test_spans_whose_parent_never_arrives_are_placed_by_time_and_shown_as_incomplete():
    root, _, leaf = trace(span("p", 0, 100, span("missing", 10, 90, span("leaf", 20, 80))))
    view = view_of([root, leaf])

    assert path([root, leaf]) == {"p": 40, "leaf": 60}
    assert view.incomplete
    assert view.waterfall[1].note == "its parent is missing"


@pytest.mark.parametrize("ancestor", [0, 1, 2])
def test_a_span_that_is_its_own_ancestor_is_shown_as_incomplete(ancestor):
    spans = trace(span("a", 0, 100, span("b", 10, 90, span("c", 20, 80))))
    spans[0].parent_id = spans[ancestor].span_id

    assert path(spans) == {"a": 20, "b": 20, "c": 60}
    assert view_of(spans).incomplete
