"""Which of a request's model calls the user sees."""

from collections.abc import Iterator

from tailspan_budgets.analysis.attempts import gave_no_answer
from tailspan_budgets.analysis.nodes import Node
from tailspan_core import names
from tailspan_core.budget import Interaction, Selector
from tailspan_core.conventions import ANSWER_GRACE_NS, STREAMED_ANSWER_GRACE_NS, answer_selector


def find_answer(nodes: list[Node], interaction: Interaction | None) -> Node | None:
    """The span that reports the first token or, where none does, the first model call that succeeded."""
    request = nodes[0]
    named = interaction is not None and interaction.first_token_of is not None
    if request.reports_token and not named:
        return request
    if not named:
        candidates = [node for node, _ in _calls(nodes, None)]
        if len(candidates) < 2:
            return next(iter(candidates), None)
    calls = dict(_calls(nodes, answer_selector(interaction) if interaction else None))

    def preference(node: Node) -> tuple[bool, bool, int, int]:
        if node.reports_token and node.token_ns is not None:
            return False, not calls[node], _distance(node, request), node.token_ns
        return True, not calls[node], 0, node.start_ns

    eligible = (node for node, selected in calls.items() if selected or not named or node is request)
    return min(eligible, key=preference, default=None)


def _calls(nodes: list[Node], selector: Selector | None) -> Iterator[tuple[Node, bool]]:
    """Each call that could be the answer, and whether the selector takes it or a span above it."""
    pending = [(nodes[0], selector is None)]
    for node, above in pending:
        if node.not_waited or node.overtaken or not (node.holds_model or node.token_ns is not None):
            continue
        selected = above or (selector is not None and selector.selects(node.span))
        pending.extend((child, selected) for child in node.children)
        is_call = node.is_model or node.reports_token
        grace_ns = STREAMED_ANSWER_GRACE_NS if node.reports_token else ANSWER_GRACE_NS
        if is_call and node.start_ns <= nodes[0].end_ns + grace_ns and not gave_no_answer(node):
            yield node, selected


def _distance(node: Node, request: Node) -> int:
    """Where several layers report one first token, the layer nearest the user is right."""
    if node is request:
        return 0
    if node.span.service == request.span.service:
        return 1
    return 2 if names.FIRST_OUTPUT_S in node.span.attributes else 3
