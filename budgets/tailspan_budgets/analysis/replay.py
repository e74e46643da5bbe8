"""How long a request would have taken with one stage faster. Another branch may then be the longest."""

from heapq import heappop, heappush

import numpy as np

from tailspan_budgets.analysis.critical_path import OVERLAP_SHARE, Stretch, waited_children, walk
from tailspan_budgets.analysis.figures import Floats, percentiles
from tailspan_budgets.analysis.nodes import Node
from tailspan_budgets.analysis.requests import Request
from tailspan_budgets.analysis.stage_times import StageTimes
from tailspan_core.spans import NS_PER_MS


def percentile_if_fixed(times: StageTimes, weights: Floats, stage: int, percentile: float) -> float:
    """The percentile with the stage held to its budget in every request."""
    excess_ms = times.excess_ms[:, stage]
    fixed_ms = times.values_ms - excess_ms
    # Plain subtraction gives a floor, and a request already below the floor cannot matter.
    (floor_ms,) = percentiles(fixed_ms, weights, percentile)
    for row in np.flatnonzero((excess_ms > 0) & (times.values_ms > floor_ms)):
        request = times.requests[row]
        replay = _Replay(
            request, request.cut_ns(times.objective), stage, excess_ms[row] / times.ms[row, stage]
        )
        fixed_ms[row] = max(fixed_ms[row], min(replay.duration_ns() / NS_PER_MS, times.values_ms[row]))
    return percentiles(fixed_ms, weights, percentile)[0]


class _Replay:
    """A child starts once the siblings that ended before it are done, and a parent ends after them all."""

    def __init__(self, request: Request, token_ns: int | None, stage: int, saved_share: float) -> None:
        self._timelines = request.staging.timelines
        self._token_ns = token_ns
        self._stage = stage
        self._saved_share = float(saved_share)
        self._on_path = {visit.node: visit for visit in walk(request.tree, token_ns)[1]}
        self._root = self._on_path[request.tree.root]
        self._lengths_ns: dict[Node, float] = {}

    def duration_ns(self) -> float:
        visits, families = [self._root], []
        for visit in visits:
            children = self._children(visit) if visit.node.children else []
            families.append((visit, children))
            visits += children
        for visit, children in reversed(families):
            self._lengths_ns[visit.node] = self._length_ns(visit, children)
        return self._lengths_ns[self._root.node]

    def _children(self, visit: Stretch) -> list[Stretch]:
        """A child that was still running when the wait ended, and is not on the path, held nothing up."""
        return [
            self._on_path.get(child.node, child)
            for child in waited_children(visit, self._token_ns)
            if child.node in self._on_path or child.node.end_ns <= visit.end_ns
        ]

    def _length_ns(self, visit: Stretch, children: list[Stretch]) -> float:
        overlap_ns = OVERLAP_SHARE * visit.node.duration_ns
        running: list[tuple[int, float]] = []  # when each ended, and when it would end from the visit's start
        done_ns, replayed_ns = visit.start_ns, 0.0
        leader = None
        for child in children:
            while running and running[0][0] < child.start_ns + overlap_ns:
                ended_ns, would_end_ns = heappop(running)
                done_ns, replayed_ns = max(done_ns, ended_ns), max(replayed_ns, would_end_ns)
            gap_ns = self._gap_ns(visit.node, done_ns, child.start_ns, leader)
            heappush(running, (child.end_ns, max(0, replayed_ns + gap_ns) + self._lengths_ns[child.node]))
            leader = child if child.node in self._on_path else leader
        for ended_ns, would_end_ns in running:
            done_ns, replayed_ns = max(done_ns, ended_ns), max(replayed_ns, would_end_ns)
        return replayed_ns + self._own_ns(visit.node, done_ns, visit.end_ns)

    def _gap_ns(self, parent: Node, start_ns: int, end_ns: int, leader: Stretch | None) -> float:
        """A gap during a sibling on the path, such as one between two streamed chunks, shrinks with it."""
        if leader is None or leader.end_ns <= end_ns or end_ns <= start_ns:
            return self._own_ns(parent, start_ns, end_ns)
        during_ns = max(start_ns, leader.start_ns)
        ratio = self._lengths_ns[leader.node] / (leader.end_ns - leader.start_ns)
        return self._own_ns(parent, start_ns, during_ns) + ratio * (end_ns - during_ns)

    def _own_ns(self, node: Node, start_ns: int, end_ns: int) -> float:
        length_ns: float = end_ns - start_ns
        for first, last, stage in self._timelines[node.index]:
            if stage == self._stage:
                length_ns -= self._saved_share * max(0, min(end_ns, last) - max(start_ns, first))
        return length_ns
