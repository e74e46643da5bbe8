"""The critical path: whose own time a request was waiting for, at each instant."""

from collections.abc import Iterator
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
        overlap_ns = OVERLAP_SHARE * node.duration_ns
        for child, child_start_ns, child_end_ns in sorted(
            waited_children(visit, token_ns), key=_latest_first
        ):
            if child_start_ns >= cursor_ns:
                continue
            if child_end_ns < cursor_ns:
                own.append(Stretch(node, child_end_ns, cursor_ns))
            elif child_end_ns - cursor_ns >= overlap_ns and not child.holds_answer:
                continue
            visits.append(Stretch(child, child_start_ns, min(child_end_ns, cursor_ns)))
            cursor_ns = child_start_ns
        if start_ns < cursor_ns:
            own.append(Stretch(node, start_ns, cursor_ns))
    return own, visits


def waited_children(visit: Stretch, token_ns: int | None) -> Iterator[Stretch]:
    """The children that were waited for, in order of start, trimmed to the visit."""
    node, start_ns, end_ns = visit
    for child in node.children:
        child_end_ns = child.end_ns
        if token_ns is not None and child.token_ns is not None and child_end_ns >= token_ns:
            # On the way to the user's first token, a call that is still streaming had done its part.
            child_end_ns = child.token_ns
        if child_end_ns > end_ns:
            child_end_ns = end_ns
        child_start_ns = child.start_ns if child.start_ns > start_ns else start_ns
        if child_start_ns < child_end_ns and not child.not_waited:
            yield Stretch(child, child_start_ns, child_end_ns)


def _latest_first(stretch: Stretch) -> tuple[int, bool, bool]:
    return -stretch.end_ns, not stretch.node.holds_answer, not stretch.node.holds_model
