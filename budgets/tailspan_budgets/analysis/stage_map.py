"""Which stage each instant of each span belongs to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tailspan_budgets.analysis.attempts import gave_no_answer
from tailspan_budgets.analysis.nodes import Node
from tailspan_budgets.analysis.tree import Tree
from tailspan_core.budget import Phase, Stage

# Start, end and stage, in order and without gaps. The stage `other` comes after the last listed one.
Timeline = Sequence[tuple[float, float, int]]

# Only model calls nested many deep get near this. Past it, the outer calls' phases are forgotten.
_MAX_PIECES = 32
_BREADTH: dict[Phase | None, int] = {"queue": 0, "prefill": 0, "first_token": 1, "generation": 1, None: 2}


class Staging(NamedTuple):
    timelines: list[Timeline]  # by node index
    present: set[int]  # the stages that select a span, on the path or off it


class StageMap:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self._stages = stages
        self._weakest_first = sorted(range(len(stages)), key=lambda i: (-_BREADTH[stages[i].phase], -i))
        self._by_name: dict[tuple[str, str], list[int]] = {}

    def apply(self, tree: Tree) -> Staging:
        staging = Staging([], set())
        outside: Timeline = ((-math.inf, math.inf, len(self._stages)),)
        for node in tree.nodes:
            timeline = staging.timelines[node.parent.index] if node.parent else outside
            for index in self._candidates(node.span.service, node.span.name):
                stage = self._stages[index]
                if stage.attributes and not stage.selects(node.span):
                    continue
                if stage.phase is None:
                    timeline = ((-math.inf, math.inf, index),)
                elif (stage.span or node.is_model) and (phase := _phase(node, stage.phase, tree)):
                    timeline = _paint(timeline, *phase, index)
                else:
                    continue
                staging.present.add(index)
            staging.timelines.append(timeline)
        return staging

    def _candidates(self, service: str, name: str) -> list[int]:
        found = self._by_name.get((service, name))
        if found is None:
            found = [i for i in self._weakest_first if self._stages[i].selects_name(service, name)]
            self._by_name[service, name] = found
        return found


def _phase(node: Node, phase: Phase, tree: Tree) -> tuple[float, float] | None:
    generating_ns = _generating_ns(node, tree)
    if phase == "first_token":
        return -math.inf, generating_ns
    if phase == "generation":
        return generating_ns, math.inf
    if node.server_phases_ns is None:
        return None
    queue_ns, prefill_ns, end_ns = node.server_phases_ns
    if node.token_ns is not None:
        prefill_ns, end_ns = min(prefill_ns, node.token_ns), min(end_ns, node.token_ns)
    return (queue_ns, prefill_ns) if phase == "queue" else (prefill_ns, end_ns)


def _generating_ns(node: Node, tree: Tree) -> float:
    """A call that reports no first token is all waiting if it failed or came before the answer."""
    if node.token_ns is not None:
        return node.token_ns
    waited_ns = tree.waited_ns
    waiting = node.overtaken or gave_no_answer(node) or (waited_ns is not None and node.start_ns < waited_ns)
    return math.inf if waiting else -math.inf


def _paint(timeline: Timeline, start: float, end: float, stage: int) -> Timeline:
    if start >= end:
        return timeline
    if len(timeline) > _MAX_PIECES:
        timeline = ((-math.inf, math.inf, timeline[-1][2]),)
    before = [(first, min(last, start), under) for first, last, under in timeline if first < start]
    after = [(max(first, end), last, under) for first, last, under in timeline if last > end]
    if before and before[-1][2] == stage:
        start = before.pop()[0]
    if after and after[0][2] == stage:
        end = after.pop(0)[1]
    return [*before, (start, end, stage), *after]
