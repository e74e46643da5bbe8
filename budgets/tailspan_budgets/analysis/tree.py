"""One request: when it ended, when its first token came, and what it waited for."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from tailspan_budgets.analysis.answers import find_answer
from tailspan_budgets.analysis.attempts import gave_no_answer, settle_attempts
from tailspan_budgets.analysis.nodes import Node, grow
from tailspan_budgets.analysis.traces import Trace
from tailspan_core.budget import Interaction
from tailspan_core.conventions import Outcome, outcome
from tailspan_core.spans import NS_PER_MS, Span

# ASGI instrumentation keeps one of these open during a streamed reply, to hear of a disconnect.
_LISTENERS = (" http receive", " websocket receive")


@dataclass(slots=True)
class Tree:
    nodes: list[Node]  # parents before their children
    answer: Node | None
    outcome: Outcome
    waited_ns: int | None = None  # when the wait for a first token ended, be it with a failure

    @property
    def root(self) -> Node:
        return self.nodes[0]

    @property
    def token_ns(self) -> int | None:
        """When the user saw the first token."""
        if self.answer is None or self.answer.token_ns is None:
            return None
        return max(self.root.start_ns, min(self.answer.token_ns, self.root.end_ns))


def build_tree(
    trace: Trace, top: Span, interaction: Interaction | None = None, orphans: Sequence[Span] = ()
) -> Tree:
    nodes = grow(trace, top, orphans)
    for node in reversed(nodes):
        _gather(node)
    root = nodes[0]
    calls = [node for node in nodes if node.is_model or node.reports_token]
    tree = Tree(nodes, find_answer(nodes, interaction), outcome(top, bool(calls)))
    if tree.answer:
        _follow_answer(tree, tree.answer)
    tree.waited_ns = tree.token_ns
    failed = tree.outcome == "failed" or (calls and all(call.span.status == "Error" for call in calls))
    if tree.waited_ns is None and failed:
        tree.waited_ns = root.end_ns
    for node in reversed(nodes):
        if node.children:
            _cover_model_calls(node, root.end_ns)
            _release_background(
                node, gave_up=node.span.status == "Error" or (node is root and tree.outcome != "ok")
            )
    return tree


def _gather(node: Node) -> None:
    """Settles the node's attempts, and takes over what the calls beneath it report."""
    node.holds_model = node.is_model
    if not node.children:
        return
    if any(child.not_waited == "invalid" for child in node.children):
        _skip_invalid(node)
    if len(node.children) > 1:
        settle_attempts(node)
    for child in node.children:
        if not (child.holds_model or child.reports_token) or child.not_waited or child.overtaken:
            continue
        node.holds_model = True
        node.server_phases_ns = node.server_phases_ns or child.server_phases_ns
        if not node.reports_token and child.token_ns is not None and not gave_no_answer(child):
            node.token_ns = max(node.token_ns or 0, child.token_ns)


def _skip_invalid(parent: Node) -> None:
    """A span with impossible times lasts as long as the sound spans beneath it, if it has any."""
    for node in parent.children:
        if node.not_waited == "invalid":
            sound = [child for child in node.children if not child.not_waited]
            node.start_ns = min((child.start_ns for child in sound), default=parent.start_ns)
            node.end_ns = max((child.end_ns for child in sound), default=parent.start_ns)
            node.not_waited = None if sound else "invalid"
    parent.children.sort(key=lambda child: child.start_ns)


def _follow_answer(tree: Tree, answer: Node) -> None:
    """Some frameworks end the request span when streaming starts. The request lasts until its answer ends."""
    node, lasts = answer, tree.outcome == "ok"
    node.holds_answer = True
    while parent := node.parent:
        lasts = lasts and (answer.end_ns <= parent.end_ns or _may_outlast(node, parent))
        parent.holds_answer = True
        if answer.token_ns is not None:
            parent.token_ns = answer.token_ns
        node = parent
    if lasts:
        tree.root.end_ns = max(tree.root.end_ns, answer.end_ns)


def _cover_model_calls(parent: Node, request_end_ns: int) -> None:
    """A span that handed a model call on and returned still stands for that wait."""
    if parent.overtaken or parent.span.status == "Error":
        return
    for child in parent.children:
        if child.end_ns <= parent.end_ns or child.not_waited or not (child.holds_model or child.holds_answer):
            continue
        if (child.holds_answer or child.end_ns <= request_end_ns) and _may_outlast(child, parent):
            parent.end_ns = max(parent.end_ns, min(child.end_ns, request_end_ns))


def _may_outlast(child: Node, parent: Node) -> bool:
    """False where another service's clock could be all that makes the child stick out."""
    return child.span.service == parent.span.service or child.duration_ns > parent.duration_ns


def _release_background(parent: Node, gave_up: bool) -> None:
    for child, following in zip_longest(parent.children, parent.children[1:]):
        if child.not_waited or child.holds_answer:
            continue
        if _listens(child, following, parent):
            child.not_waited = "listener"
        elif (
            child.end_ns > parent.end_ns and not gave_up and not parent.overtaken and _outlives(child, parent)
        ):
            child.not_waited = "outlives"


def _listens(child: Node, following: Node | None, parent: Node) -> bool:
    if not child.span.name.endswith(_LISTENERS):
        return False
    disconnect = child.span.attributes.get("asgi.event.type", "").endswith("disconnect")
    beside_work = following is not None and following.start_ns < child.end_ns
    return disconnect or beside_work or child.end_ns >= parent.end_ns


def _outlives(child: Node, parent: Node) -> bool:
    if child.span.service != parent.span.service and parent.span.kind != "Producer":
        return False
    beyond_ns = child.end_ns - parent.end_ns
    return beyond_ns > max(child.duration_ns / 100, min(NS_PER_MS, child.duration_ns / 2))
