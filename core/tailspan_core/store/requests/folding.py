"""Folds the spans that a request owns into its outcome, its total time and its TTFT.

This runs on every request in the window. Its cost is the size of the aggregates' states, so they are small.
"""

from tailspan_core.conventions import ANSWER_GRACE_NS
from tailspan_core.store.requests.scope import Scope

OK, REFUSED, FAILED, _REFUSED_UNLESS_CALLED = 0, 1, 2, 3
# The bits of `facts`, above the two that hold the stated outcome.
_NESTED, _CALLED, _A_CALL_SUCCEEDED, _MATCHED = 2, 3, 4, 5

# Each call's claim to be the answer is one number, and the lowest wins: its class, then its time.
_TIME_BITS = 58
_LATEST = 2**_TIME_BITS - 1
_ITSELF, _SAME_SERVICE, _A_GATEWAY, _ELSEWHERE, _NOT_SELECTED, _NO_TOKEN, _NO_CLAIM = 0, 1, 2, 3, 4, 8, 16


def folded(scope: Scope, members: str, owner: str = "TraceKey") -> str:
    """Every aggregate gives the same result when a span is repeated. Keys are all equal if OR equals AND."""
    named = scope.interaction.first_token_of is not None
    values = "".join(
        f", argMinIf(value_{index}, if(is_request, 0, claim + 1), value_{index} != '') AS found_{index}"
        for index in range(len(scope.dimensions))
    )
    return f"""
    WITH
        FirstTokenDelayNs >= 0 AS has_token,
        Generates AND awaited AND {"(selected OR is_request)" if named else "true"} AS may_answer,
        {"selected" if named else "selected OR (is_request AND has_token)"} AS preferred,
        multiIf(
            NOT has_token, {_NO_TOKEN}, is_request, {_ITSELF}, near, {_SAME_SERVICE},
            StatesOutput, {_A_GATEWAY}, {_ELSEWHERE}
        ) AS distance,
        if(may_answer, distance + if(preferred, 0, {_NOT_SELECTED}), {_NO_CLAIM}) AS class,
        toInt64(start_ns) + if(has_token, FirstTokenDelayNs, 0) - {scope.arrivals.first_start_ns} AS instant,
        toInt64({_LATEST}) AS latest,
        bitShiftLeft(toUInt64(class), {_TIME_BITS}) + toUInt64(clamp(instant, 0, latest)) AS claim,
        toUInt32(if(is_request, SpanKey, ParentKey)) AS link
    SELECT
        TraceKey AS trace_key,
        groupBitOrIf(SpanKey, is_request) AS span_key,
        maxIf(start_ns, is_request) AS started_ns,
        maxIf(end_ns, is_request) AS ended_ns,
        {"maxIf(Weight, is_request)" if scope.weighted else "1.0"} AS weight,
        groupBitOr(toUInt8(
            if(is_request, toUInt8(Outcome) + (ParentKey != 0) * {2**_NESTED}, 0)
            + Generates * if(Errored, {2**_CALLED}, {2**_CALLED + 2**_A_CALL_SUCCEEDED})
            + matched * {2**_MATCHED}
        )) AS facts,
        min(claim) AS best_claim,
        bitShiftRight(best_claim, {_TIME_BITS}) AS best_class,
        toInt64(bitAnd(best_claim, {_LATEST})) + {scope.arrivals.first_start_ns} AS best_ns,
        argMin(end_ns, claim) AS answered_ns,
        span_key = 0 OR groupBitAndIf(toUInt32(SpanKey), is_request) != toUInt32(span_key) AS not_one,
        groupBitOr(link) = groupBitAnd(link) AS direct,
        maxIf(start_ns, may_answer) AS last_call_ns,
        maxIf(start_ns, Generates AND NOT preferred) AS last_unselected_ns,
        minIf(start_ns, selected) AS first_selected_ns
        {values}
    FROM ({members})
    GROUP BY {owner}
    HAVING bitTest(facts, {_MATCHED})
    """


def tangled(scope: Scope, trust_times: bool) -> str:
    """Whether taking the trace for one request, which owns all its spans, could be wrong."""
    answered, distance = f"best_class < {_NO_CLAIM}", f"best_class % {_NOT_SELECTED}"
    doubts = [
        f"{answered} AND best_ns < toInt64(started_ns)",
        f"{answered} AND answered_ns > ended_ns AND NOT (direct AND {distance} = {_SAME_SERVICE})",
        f"last_call_ns > ended_ns + {ANSWER_GRACE_NS}",
    ]
    if scope.distant_dimensions or not trust_times:
        doubts.append(f"bitTest(facts, {_NESTED}) AND NOT direct")
    if scope.has_unselected_calls:
        doubts.append("first_selected_ns > 0 AND last_unselected_ns >= first_selected_ns")
    if len(scope.services) > 1:
        doubts.append(f"NOT direct AND {distance} != {_ITSELF}")
    own_answer = "false" if scope.distant_dimensions else f"best_class = {_ITSELF}"
    return f"(not_one OR (NOT {own_answer} AND ({' OR '.join(f'({doubt})' for doubt in doubts)})))"


def measured(scope: Scope, requests: str, condition: str) -> str:
    values = "".join(f", found_{index} AS value_{index}" for index in range(len(scope.dimensions)))
    return f"""
    WITH
        facts % {2**_NESTED} AS stated,
        greatest(0, best_ns - started_ns) AS first_token_ns,
        bitTest(facts, {_CALLED}) AS called,
        outcome = {FAILED} OR (called AND NOT bitTest(facts, {_A_CALL_SUCCEEDED})) AS waited_in_vain,
        if(outcome = {OK} AND best_class < {_NO_CLAIM}, greatest(ended_ns, answered_ns), ended_ns) AS last_ns
    SELECT
        trace_key, span_key, started_ns, weight,
        if(stated = {_REFUSED_UNLESS_CALLED}, if(called, {FAILED}, {REFUSED}), stated) AS outcome,
        best_class < {_NO_TOKEN} AS streamed,
        if(outcome = {REFUSED}, -1, last_ns - started_ns) AS total_ns,
        multiIf(streamed, least(first_token_ns, total_ns), waited_in_vain, total_ns, -1) AS ttft_ns
        {values}
    FROM ({requests})
    WHERE {condition}
    """
