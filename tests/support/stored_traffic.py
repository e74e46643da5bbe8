"""Traces of every shape that ClickHouse must measure as the analysis does. A shape makes one trace."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tailspan_core import names
from tailspan_core.budget import Interaction
from tailspan_core.spans import NS_PER_MS, Event, Span
from tailspan_core.windows import Window, from_ns, to_ns

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
WINDOW = Window(START, START + timedelta(hours=1))
CHAT = Interaction.model_validate(
    {
        "name": "chat",
        "owner": "support",
        "match": {"service": "app", "span": "POST /chat*"},
        "total": "2000ms",
        "ttft": "1000ms",
        "stages": [
            {"name": "retrieval", "span": "retrieval", "budget": "300ms", "owner": "search"},
            {"name": "first", "span": "chat *", "phase": "first_token", "budget": "600ms", "owner": "ml"},
            {"name": "rest", "span": "chat *", "phase": "generation", "budget": "900ms", "owner": "ml"},
        ],
    }
)


class Draft:
    """One trace. Times are in milliseconds from its start."""

    def __init__(self, rng, start_ns):
        self.rng = rng
        self.spans = []
        self._trace_id = f"{rng.getrandbits(128):032x}"
        self._start_ns = start_ns
        self._region = rng.choice(["eu", "us", "us"])

    def add(self, parent, name, start, end, attributes=None, service=None, **fields):
        service = service or (parent.service if parent else "app")
        span = Span(
            self._trace_id,
            f"{self.rng.getrandbits(63) + 1:016x}",
            parent.span_id if parent else "",
            service,
            name,
            self._start_ns + round(start * NS_PER_MS),
            self._start_ns + round(end * NS_PER_MS),
            attributes=dict(attributes or {}),
            resource={names.SERVICE_NAME: service, names.REGION: self._region},
            **fields,
        )
        self.spans.append(span)
        return span

    def model(self, parent, start, end, first_token, name="chat big", **fields):
        attributes = {
            names.FIRST_CHUNK_S: f"{first_token / 1000:.6f}",
            names.REQUEST_MODEL: name.split()[-1],
            names.INPUT_TOKENS: str(self.rng.randrange(40_000)),
        }
        return self.add(parent, name, start, end, attributes, **fields)

    def chat(self, parent=None, start=0.0):
        """A request, its retrieval and its model call. One retrieval in twenty is slow."""
        searched = start + self.rng.uniform(50, 250) + (1500 if self.rng.random() < 0.05 else 0)
        first_token = self.rng.uniform(200, 500)
        end = searched + first_token + self.rng.uniform(300, 800)
        request = self.add(parent, "POST /chat", start, end + 5, service="app", kind="Server")
        self.add(request, "retrieval", start + 1, searched, {"index": self.rng.choice("ab")})
        return request, self.model(request, searched, end, first_token)

    def through_gateway(self, parent=None, skew=0.0):
        wait = self.rng.uniform(200, 900)
        request = self.add(parent, "POST /chat", 10, wait + 700, service="app", kind="Server")
        client = self.add(request, "POST", 100, wait + 690, kind="Client")
        output = {names.FIRST_OUTPUT_S: f"{wait / 1000:.6f}", names.INTERACTION: "chat", names.OUTCOME: "ok"}
        gateway = self.add(
            client, "POST /v1", 104 + skew, wait + 680 + skew, output, names.GATEWAY_SERVICE, kind="Server"
        )
        self.model(gateway, 110 + skew, wait + 675 + skew, wait - 8)


def plain(draft):
    draft.chat()


def every_emitter(draft):
    _, model = draft.chat()
    delay_ns = draft.rng.randrange(100_000, 400_000) * 1000
    instant = from_ns(model.start_ns + delay_ns).isoformat()
    chunks = [Event(model.start_ns + delay_ns * n, "llm.content.completion.chunk", {}) for n in (2, 1)]
    model.attributes, model.events = draft.rng.choice(
        [
            ({"gen_ai.latency.time_to_first_token": str(delay_ns / 1e9)}, ()),
            ({"gen_ai.server.time_to_first_token": "0", "ai.stream.msToFirstChunk": str(delay_ns / 1e6)}, ()),
            ({"ai.response.msToFirstChunk": "250"}, ()),
            ({"gen_ai.client.operation.time_to_first_chunk": "1e-1"}, ()),
            ({"langfuse.observation.completion_start_time": f'"{instant}"'}, ()),
            ({"langfuse.observation.completion_start_time": instant.replace("+00:00", "+01:00")}, ()),
            ({"langfuse.observation.completion_start_time": "soon"}, ()),
            ({}, [Event(model.start_ns + delay_ns, "First Token Stream Event", {})]),
            ({}, [Event(model.start_ns, "retry", {}), *chunks]),
            ({names.FIRST_CHUNK_S: draft.rng.choice(["3600", "-1", "nan", "inf", "fast", ""])}, ()),
        ]
    )


def outcomes(draft):
    request, model = draft.chat()
    request.attributes = draft.rng.choice(
        [{names.OUTCOME: each} for each in ("ok", "refused", "failed", "abandoned")]
        + [{names.HTTP_STATUS: each} for each in ("200", "401", "408", "429", "503")]
        + [{"http.status_code": "404"}, {names.ERROR_TYPE: "Timeout"}, {}]
    )
    request.status = draft.rng.choice(["Unset", "Unset", "Error"])
    fate = draft.rng.choice(["answers", "fails", "is silent", "is never called"])
    if fate == "is never called":
        draft.spans.remove(model)
    elif fate != "answers":
        model.attributes, model.status = {}, "Error" if fate == "fails" else "Ok"


def tail_sampled(draft):
    request, _ = draft.chat()
    if request.end_ns - request.start_ns < 1500 * NS_PER_MS:
        request.trace_state = draft.rng.choice(["ot=th:c", "a=b,ot=rv:1;th:8", "ot=th:e666", "ot=th:zz"])


def repeated(draft):
    draft.chat()
    draft.spans += draft.rng.sample(draft.spans, 2)


def invalid_times(draft):
    span = draft.rng.choice([*draft.chat(), Span("", "", "", "", "", 0, 0)])
    broken = draft.rng.choice([{"end_ns": 0}, {"start_ns": 0}, {"end_ns": span.start_ns - 5}])
    draft.spans = [replace(each, **broken) if each is span else each for each in draft.spans]


def ends_early(draft):
    request, model = draft.chat()
    request.end_ns = model.start_ns + draft.rng.choice([5, -20, -1200]) * NS_PER_MS
    request.end_ns = max(request.end_ns, request.start_ns + 1)


def hedged(draft):
    request, model = draft.chat()
    result = draft.rng.choice(["lost", "failed"])
    draft.add(request, "chat small", 2, 40, {names.ATTEMPT_RESULT: result})
    model.attributes[names.ATTEMPT_RESULT] = "won"


def agent(draft):
    request = draft.add(None, "POST /chat", 0, 3000)
    draft.model(draft.add(request, "plan", 5, 600), 10, 590, draft.rng.uniform(50, 400), "chat small")
    draft.model(draft.add(request, "answer", 700, 2500), 710, 2490, draft.rng.uniform(50, 900), "llm big")
    draft.model(request, 2600, 2900, 30, "summarise tiny")


def behind_a_gateway(draft):
    draft.through_gateway()


def under_a_browser(draft):
    page = draft.add(None, "click", 0, 2500, service="web")
    draft.model(page, 20, 300, 15, "chat guard")
    draft.through_gateway(page)


def skewed(draft):
    draft.through_gateway(skew=draft.rng.choice([-5000, -400, 3000]))
    if draft.rng.random() < 0.5:
        draft.spans = [replace(span, kind="Unspecified") for span in draft.spans]


def nested_matches(draft):
    outer = draft.add(None, "POST /chat/v2", 0, 4000)
    draft.chat(draft.add(outer, "forward", 5, 3990, service="proxy"), 10)


def fanned_out(draft):
    job = draft.add(None, "job", 0, 5000, service="batch")
    for number in range(3):
        draft.chat(draft.add(job, "call", number, 4000, kind="Client"), 5 + number)


def with_a_consumer(draft):
    request = draft.add(None, "POST /chat", 0, draft.rng.uniform(20, 60))
    worker = draft.add(request, "process", 15, 900, service="worker", kind="Consumer")
    draft.model(worker, 18, 880, 200)


def in_a_cycle(draft):
    first = draft.add(None, "a", 0, 4000)
    second = draft.add(first, "b", 1, 3999)
    first.parent_id = second.span_id
    draft.through_gateway(second)


SHAPES = (
    *(plain, every_emitter, outcomes, tail_sampled, repeated, invalid_times, ends_early, hedged, agent),
    *(behind_a_gateway, under_a_browser, skewed, nested_matches, fanned_out, with_a_consumer, in_a_cycle),
)


def traffic(shapes, each, seed=1, window=WINDOW):
    """That many traces of each shape, spread over the window. The shape's name is on the resource."""
    rng = random.Random(seed)
    spans = []
    for shape in shapes:
        for _ in range(each):
            draft = Draft(rng, rng.randrange(to_ns(window.start), to_ns(window.end), 1000))
            shape(draft)
            spans += [
                replace(span, resource={**span.resource, "shape": shape.__name__}) for span in draft.spans
            ]
    rng.shuffle(spans)
    return spans
