"""A budget, traffic that keeps or breaks it, a fake clock, and the API on a real server."""

import contextlib
import itertools
from datetime import UTC, datetime, timedelta

from tailspan_collector.formats import to_otlp
from tailspan_core.config import Config
from tailspan_core.records.alerts import Alert
from tailspan_core.spans import NS_PER_MS, Span
from tailspan_core.windows import to_ns
from tests.support.budget_text import parse_budget
from tests.support.servers import running

BUDGET_YAML = """\
interactions:
  - name: chat
    owner: support
    match: {service: chat-api, span: POST /chat}
    total: 1000ms
    stages:
      - {name: retrieval, span: retrieve, budget: 300ms, owner: search, timeout: 600ms}
      - {name: answer, span: answer, budget: 600ms, owner: inference}
"""
START = datetime(2026, 3, 1, 12, tzinfo=UTC)
_ids = itertools.count(1)


def budget(*replacements):
    """The budget above, with each (old, new) pair of texts replaced."""
    text = BUDGET_YAML
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    return parse_budget(text).budget


class FakeClock:
    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **length):
        self.now += timedelta(**length)


def traffic(at, count, total_ms, region="us-east-1"):
    """OTLP for requests that start in the second before `at`. Retrieval takes all but 500 ms of each."""
    spans = []
    for index in range(count):
        trace_id, start = f"{next(_ids):032x}", to_ns(at) - (1 + index % 900) * NS_PER_MS
        middle, end = start + (total_ms - 500) * NS_PER_MS, start + total_ms * NS_PER_MS
        root, resource = "0a" * 8, {"cloud.region": region}
        spans += [
            Span(trace_id, root, "", "chat-api", "POST /chat", start, end, "Server", resource=resource),
            Span(trace_id, "0b" * 8, root, "chat-api", "retrieve", start, middle, resource=resource),
            Span(trace_id, "0c" * 8, root, "chat-api", "answer", middle, end, resource=resource),
        ]
    return to_otlp(spans)


def alert(**fields):
    firing = {
        "id": f"alert-{next(_ids)}",
        "status": "firing",
        "severity": "page",
        "interaction": "chat",
        "objective": "total",
        "rule": "p99",
        "summary": "chat is slow.",
        "owner": "search",
        "interaction_owner": "support",
        "since": START,
        "fired_at": START,
        "window_start": START - timedelta(minutes=5),
        "window_end": START,
        "url": "http://127.0.0.1:8501/attribution?interaction=chat&objective=total",
    }
    return Alert(**firing | fields)


@contextlib.contextmanager
def running_api(store, **settings):
    """Yields the base URL. `settings` are the top-level keys of tailspan.yaml."""
    from tailspan_budgets.app import create_app

    with running(create_app(Config.model_validate(settings), store)) as url:
        yield url
