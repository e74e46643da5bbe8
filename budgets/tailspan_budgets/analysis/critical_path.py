"""The critical path: whose own time a request was waiting for, at each instant."""

from bisect import bisect_left
from typing import NamedTuple

from tailspan_budgets.analysis.nodes import Node
from tailspan_budgets.analysis.tree import Tree

# Siblings that overlap by less than this share of their parent ran one after the other.
OVERLAP_SHARE = 0.01


class Stretch(NamedTuple):
    node: Node
    start_ns: int
    end_ns: int


def critical_path(tree: Tree, token_ns: int | None = None) -> list[Stretch]:
    """Stretches of spans' own time, in no order, that cover the request exactly, or up to `token_ns`."""
    return walk(tree, token_ns)[0]


def walk(tree: Tree, token_ns: int | None) -> tuple[list[Stretch], list[Stretch]]:
    """The critical path, and the whole stretch of each span on it, children included."""
    root = tree.root
    own = []
    visits = [Stretch(root, root.start_ns, root.end_ns if token_ns is None else token_ns)]
    for visit in visits:
        node, start_ns, cursor_ns = visit
        if not node.children:
            own.append(visit)
            continue
        for child in _chain(visit, token_ns):
            if child.end_ns < cursor_ns:
                own.append(Stretch(node, child.end_ns, cursor_ns))
            visits.append(child)
            cursor_ns = child.start_ns
        if start_ns < cursor_ns:
            own.append(Stretch(node, start_ns, cursor_ns))
    return own, visits


def _chain(visit: Stretch, token_ns: int | None) -> list[Stretch]:
    """The child that ended last, then the one that ended last before that one started, and so on."""
    children = waited_children(visit, token_ns)
    if len(children) < 2:
        return children
    children.sort(key=_latest_first)
    chain = []
    overlap_ns = OVERLAP_SHARE * visit.node.duration_ns
    cursor_ns, name = visit.end_ns, None
    for child in children:
        node, start_ns, end_ns = child
        if start_ns >= cursor_ns:
            continue
        if end_ns <= cursor_ns:
            chain.append(child)
        elif node.holds_answer or (
            end_ns - cursor_ns < overlap_ns and not _run_goes_on(children, cursor_ns, name, child)
        ):
            chain.append(Stretch(node, start_ns, cursor_ns))
        else:
            continue
        cursor_ns, name = start_ns, node.span.name
    return chain if token_ns is None else _with_stalled_call(chain, children, visit.start_ns)


def _with_stalled_call(chain: list[Stretch], children: list[Stretch], start_ns: int) -> list[Stretch]:
    """The wait just before the answer starts belongs to a model call that was silent all through it."""
    if not chain or not chain[0].node.holds_answer:
        return chain
    free_ns, answer_ns = chain[1].end_ns if len(chain) > 1 else start_ns, chain[0].start_ns
    for node, begun_ns, end_ns in children:
        if node.holds_model and node.token_ns is None and free_ns <= begun_ns < answer_ns < end_ns:
            return [chain[0], Stretch(node, begun_ns, answer_ns), *chain[1:]]
    return chain


def _run_goes_on(children: list[Stretch], cursor_ns: int, name: str | None, rival: Stretch) -> bool:
    """In a run of like calls, the one before explains a start better than a sibling that overlaps it."""
    position = bisect_left(children, -cursor_ns, key=lambda child: -child.end_ns)
    return rival.node.span.name != name and any(
        before.node.span.name == name and cursor_ns - before.end_ns < rival.end_ns - cursor_ns
        for before in children[position : position + 1]
    )


def waited_children(visit: Stretch, token_ns: int | None) -> list[Stretch]:
    """The children that were waited for, in order of start, trimmed to the visit."""
    node, start_ns, end_ns = visit
    waited = []
    for child in node.children:
        child_end_ns = child.end_ns
        if token_ns is not None and child.token_ns is not None and child_end_ns >= token_ns:
            # On the way to the user's first token, a call that is still streaming had done its part.
            child_end_ns = child.token_ns
        if child_end_ns > end_ns:
            child_end_ns = end_ns
        child_start_ns = child.start_ns if child.start_ns > start_ns else start_ns
        if child_start_ns < child_end_ns and not child.not_waited:
            waited.append(Stretch(child, child_start_ns, child_end_ns))
    return waited


def _latest_first(stretch: Stretch) -> tuple[int, bool, bool]:
    return -stretch.end_ns, not stretch.node.holds_answer, not stretch.node.holds_model
