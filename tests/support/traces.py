"""Traces written as nested calls, with times in milliseconds from the trace's start."""

import itertools
import random
from dataclasses import dataclass, field

from tailspan_core import names
from tailspan_core.spans import NS_PER_MS, NS_PER_S, Span
from tests.support.budget_text import parse_budget

START_NS = 1_772_000_000 * NS_PER_S

CHAT_BUDGET_TEXT = """
interactions:
  - name: support-chat
    owner: support
    match: {service: chat-api, span: "POST /chat"}
    total: 2000ms
    ttft: 1000ms
    stages:
      - {name: auth, span: auth, budget: 50ms, owner: identity}
      - {name: retrieval, span: "retriev*", budget: 300ms, owner: search}
      - {name: tools, span: "execute_tool *", budget: 300ms, owner: agents, alongside: retrieval}
      - {name: first-token, span: "chat *", phase: first_token, budget: 600ms, owner: inference}
      - {name: generation, span: "chat *", phase: generation, budget: 900ms, owner: inference}
"""
CHAT_BUDGET = parse_budget(CHAT_BUDGET_TEXT).budget


@dataclass
class Sketch:
    name: str
    start_ms: float
    end_ms: float
    children: list = field(default_factory=list)
    fields: dict = field(default_factory=dict)

    def child(self, name):
        return next(child for child in self.children if child.name == name)


def span(name, start_ms, end_ms, *children, **fields):
    """`fields` are those of `Span`. The service and the resource are the parent's unless given."""
    return Sketch(name, start_ms, end_ms, list(children), fields)


def model(start_ms, token_ms, end_ms, *children, name="chat large", attributes=(), **fields):
    """A model call, whose first token comes at `token_ms` unless that is None."""
    given = {names.OPERATION: "chat", **dict(attributes)}
    if token_ms is not None:
        given[names.FIRST_CHUNK_S] = (token_ms - start_ms) / 1000
    return span(name, start_ms, end_ms, *children, attributes=given, **{"kind": "Client", **fields})


def trace(root, number=1, start_ns=START_NS, every_ms=100):
    """The spans of trace `number`, which starts `number * every_ms` after `start_ns`."""
    origin_ns = start_ns + round(number * every_ms * NS_PER_MS)
    ids = (f"{count:016x}" for count in itertools.count(1))
    spans = []
    pending = [(root, {"parent_id": "", "service": "chat-api", "resource": {}})]
    for sketch, inherited in pending:
        fields = {**inherited, **sketch.fields}
        fields["attributes"] = {key: str(value) for key, value in fields.get("attributes", {}).items()}
        made = Span(
            trace_id=f"{number:032x}",
            span_id=next(ids),
            name=sketch.name,
            start_ns=origin_ns + round(sketch.start_ms * NS_PER_MS),
            end_ns=origin_ns + round(sketch.end_ms * NS_PER_MS),
            **fields,
        )
        spans.append(made)
        below = {"parent_id": made.span_id, "service": made.service, "resource": made.resource}
        pending += [(child, below) for child in sketch.children]
    return spans


def traffic(make, count=1000, seed=0, **timing):
    """The spans of `count` traces, each sketched by `make(rng, number)`."""
    rng = random.Random(seed)
    return [each for number in range(1, count + 1) for each in trace(make(rng, number), number, **timing)]


def chat(rng, *, auth=0, retrieval=0, tools=0, gap=0, first_token=0, generation=0, **fields):
    """A request that keeps CHAT_BUDGET, but for the extra milliseconds given to its stages."""
    authed = 1 + rng.uniform(5, 15) + auth
    embedded = authed + rng.uniform(100, 120)
    retrieved = embedded + rng.uniform(30, 60) + retrieval
    tooled = authed + rng.uniform(60, 120) + tools
    asked = max(retrieved, tooled) + 1 + gap
    token = asked + rng.uniform(300, 500) + first_token
    answered = token + rng.uniform(600, 850) + generation
    query = span("vector.query", embedded + 1, retrieved - 1, service="search-api", kind="Server")
    return span(
        "POST /chat",
        0,
        answered + 2,
        span("auth", 1, authed),
        span(
            "retrieval",
            authed,
            retrieved,
            span("embed", authed, embedded),
            span("POST /search", embedded, retrieved, query, kind="Client"),
        ),
        span("execute_tool orders", authed, tooled),
        model(asked, token, answered),
        **{"kind": "Server", **fields},
    )


def slow_retrieval(rng, number):
    """One request in 25 waits long for the vector store."""
    return chat(rng, retrieval=rng.uniform(1400, 1700) * (number % 25 == 0))
