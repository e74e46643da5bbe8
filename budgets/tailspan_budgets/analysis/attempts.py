"""Hedges, retries and fallbacks: which attempt was waited for, and until when."""

from bisect import bisect_left, bisect_right

from tailspan_budgets.analysis.nodes import Node
from tailspan_core import names
from tailspan_core.conventions import UNANSWERED_ATTEMPTS

_OUTPUT_KEYS = (names.OUTPUT_TOKENS, "gen_ai.usage.completion_tokens", "llm.token_count.completion")
# A loser may be cancelled only once the winner is done.
_CLEANUP_SHARE = 0.05


def gave_no_answer(node: Node) -> bool:
    result = node.span.attributes.get(names.ATTEMPT_RESULT)
    if result == "lost":
        return True
    return node.token_ns is None and (result in UNANSWERED_ATTEMPTS or node.span.status == "Error")


def settle_attempts(parent: Node) -> None:
    """A loser that started before the winner counts until the next attempt. A later one is off the path."""
    attempts = _attempts(parent)
    if len(attempts) < 2:
        return
    succeeded = sorted((attempt for attempt in attempts if not gave_no_answer(attempt)), key=_output_ns)
    streamed = [attempt for attempt in succeeded if attempt.token_ns is not None]
    last = max(attempts, key=lambda attempt: attempt.end_ns)
    losses = []
    for attempt in attempts:
        failed = gave_no_answer(attempt)
        rivals = succeeded if failed else streamed
        position = bisect_left(rivals, attempt.start_ns, key=_output_ns)
        winner = rivals[position] if position < len(rivals) else last if failed else attempt
        if winner is not attempt and _lost_to(attempt, winner, parent):
            losses.append((attempt, winner))
    starts = [attempt.start_ns for attempt in attempts]
    other_starts = sorted(child.start_ns for child in set(parent.children).difference(attempts))
    for loser, winner in losses:
        loser.token_ns = None
        if loser.start_ns >= winner.start_ns:
            loser.not_waited = "lost"
            continue
        loser.overtaken = True
        next_start_ns = starts[bisect_right(starts, loser.start_ns)]
        if bisect_left(other_starts, loser.end_ns) >= bisect_left(other_starts, next_start_ns):
            loser.end_ns = next_start_ns


def _attempts(parent: Node) -> list[Node]:
    # An attempt that stalled may carry nothing but the same name as the one that answered.
    known = {child.span.name for child in parent.children if _is_attempt(child)}
    return [child for child in parent.children if child.span.name in known and not child.not_waited]


def _is_attempt(node: Node) -> bool:
    if node.is_model or names.ATTEMPT_RESULT in node.span.attributes:
        return True
    return node.token_ns is not None and (node.span.kind == "Client" or _call_in(node) is not node)


def _call_in(attempt: Node) -> Node:
    """An attempt may be a span that only wraps its model call."""
    wraps = not attempt.is_model and len(attempt.children) == 1 and attempt.children[0].is_model
    return attempt.children[0] if wraps else attempt


def _lost_to(attempt: Node, winner: Node, parent: Node) -> bool:
    """Other gateways mark no losers, so this also tells a hedge from calls that ran side by side."""
    result = attempt.span.attributes.get(names.ATTEMPT_RESULT)
    if result is not None:
        return result != "won"
    # A call that ends well after the winner and within its parent was waited for to its end.
    if winner.end_ns + _CLEANUP_SHARE * winner.duration_ns < attempt.end_ns <= parent.end_ns:
        return False
    if gave_no_answer(attempt):
        return True
    if attempt.end_ns <= winner.start_ns:
        return False
    if attempt.token_ns is not None:
        return attempt.span.name == winner.span.name
    return all(_call_in(attempt).span.attributes.get(key, "0") == "0" for key in _OUTPUT_KEYS)


def _output_ns(attempt: Node) -> int:
    return attempt.end_ns if attempt.token_ns is None else attempt.token_ns
