"""The stages that an interaction's traffic suggests, in the order they run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from statistics import median

import numpy as np

from tailspan_budgets.analysis.entries import (
    MAX_NAME_CHARACTERS,
    Entry,
    selector_for,
    stage_pattern,
    unique_labels,
)
from tailspan_budgets.analysis.figures import percentiles
from tailspan_budgets.analysis.nodes import Node
from tailspan_budgets.analysis.requests import measure
from tailspan_budgets.analysis.tree import Tree
from tailspan_core.budget import Interaction, Phase, Stage
from tailspan_core.spans import NS_PER_MS

MAX_STEPS = 10
_MAX_TRACES = 500
_WRAPPER_SHARE = 0.8
_PHASE_NAMES: dict[Phase, str] = {
    "queue": "model-queue",
    "prefill": "prefill",
    "first_token": "first-token",
    "generation": "generation",
}

_Key = tuple[str, str]  # a service and a span pattern


@dataclass(slots=True)
class _Step:
    offsets_ns: list[int] = field(default_factory=list)
    durations_ns: list[int] = field(default_factory=list)
    after_token: int = 0
    phases: tuple[Phase, ...] = ()
    beside: Counter[_Key] = field(default_factory=Counter)


def outline(entry: Entry) -> Interaction:
    """An interaction without targets, whose stages are budgeted at the p99 of one of their spans."""
    spread = entry.found[:: len(entry.found) // _MAX_TRACES + 1]
    trees = [request.tree for request in measure(spread, None) if request.outcome != "refused"]
    steps = _steps(trees)
    least_ns = min([NS_PER_MS, *(tree.root.duration_ns / 100 for tree in trees)])
    notable = [key for key, step in steps.items() if max(step.durations_ns) >= least_ns]
    kept = sorted(notable, key=lambda key: (-sum(steps[key].durations_ns), key))[:MAX_STEPS]
    kept.sort(key=lambda key: median(steps[key].offsets_ns))
    slots = [(key, phase) for key in kept for phase in steps[key].phases or (None,)]
    labels = unique_labels(
        [(key[0], _PHASE_NAMES[phase] if phase else key[1].removesuffix(" *")) for key, phase in slots]
    )
    label_of = {key: label for (key, _), label in reversed(list(zip(slots, labels, strict=True)))}
    stages = []
    for (key, phase), label in zip(slots, labels, strict=True):
        step = steps[key]
        half = len(step.durations_ns) / 2
        partners = [other for other in kept if step.beside[other] + steps[other].beside[key] > half]
        partners = [other for other in partners if steps[other].phases or kept.index(other) < kept.index(key)]
        selector = selector_for(*key)
        stage = Stage(
            name=label,
            service=selector.service,
            span=selector.span,
            phase=phase,
            budget=timedelta(milliseconds=1 if phase else max(1, _p99(step.durations_ns) / NS_PER_MS)),
            owner=_owner(key[0]),
            alongside=() if phase else tuple(label_of[other] for other in partners),
            after_first_token=not phase and step.after_token > half,
        )
        stages.append(stage)
    return Interaction.model_construct(
        name=entry.name, owner=_owner(entry.service), match=entry.match, stages=tuple(stages)
    )


def _steps(trees: Sequence[Tree]) -> dict[_Key, _Step]:
    wrappers = _wrappers(trees)
    steps: dict[_Key, _Step] = defaultdict(_Step)
    nested_ns: Counter[_Key] = Counter()
    for tree in trees:
        longest: Node | None = None
        for node in sorted(_frontier(tree, wrappers), key=lambda node: node.start_ns):
            step = steps[_key(node)]
            step.offsets_ns.append(node.start_ns - tree.root.start_ns)
            step.durations_ns.append(node.duration_ns)
            step.after_token += tree.token_ns is not None and node.start_ns >= tree.token_ns
            if node.is_model and node.token_ns is not None and "queue" not in step.phases:
                waits: tuple[Phase, ...] = ("queue", "prefill") if node.server_phases_ns else ("first_token",)
                step.phases = (*waits, "generation")
            if (
                longest
                and _key(longest) != _key(node)
                and longest.end_ns - node.start_ns > node.duration_ns / 2
            ):
                step.beside[_key(longest)] += 1
            if longest is None or node.end_ns > longest.end_ns:
                longest = node
            for inner in _beneath(node):
                nested_ns[_key(inner)] += inner.duration_ns * (_key(inner) != _key(node))
    # A name such as POST that mostly turns up inside other steps would take their time from them.
    return {
        key: step for key, step in steps.items() if step.phases or sum(step.durations_ns) > nested_ns[key]
    }


def _beneath(node: Node) -> list[Node]:
    found = list(node.children)
    for inner in found:
        found += inner.children
    return found


def _wrappers(trees: Sequence[Tree]) -> set[_Key]:
    """Spans that usually hold most of a request, and so say nothing about where its time goes."""
    votes: Counter[tuple[str, str]] = Counter()
    for tree in trees:
        least_ns = _WRAPPER_SHARE * tree.root.duration_ns
        for node in tree.nodes:
            votes[node.span.service, node.span.name] += (
                1 if node.children and node.duration_ns >= least_ns else -1
            )
    return {name for name, balance in votes.items() if balance > 0}


def _frontier(tree: Tree, wrappers: set[_Key]) -> Iterator[Node]:
    """The outermost spans that do one thing."""
    pending = [tree.root]
    for node in pending:
        children = [child for child in node.children if not child.not_waited]
        wraps_model = any(child.holds_model or child.reports_token for child in children)
        if node.is_model and (node.reports_token or node.overtaken or not wraps_model):
            yield node
        elif wraps_model or node is tree.root or (node.span.service, node.span.name) in wrappers:
            pending += children
        else:
            yield node


def _key(node: Node) -> _Key:
    return node.span.service, stage_pattern(node.span.name)


def _p99(durations_ns: list[int]) -> float:
    return percentiles(np.array(durations_ns, dtype=float), np.ones(len(durations_ns)), 99)[0]


def _owner(service: str) -> str:
    return service[:MAX_NAME_CHARACTERS].strip() or "unknown"
