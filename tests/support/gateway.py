"""The gateway on a real uvicorn, with a sink for its spans and a stand-in for the policy route."""

import contextlib
import functools

import httpx
from fastapi import FastAPI, Request, Response
from prometheus_client.parser import text_string_to_metric_families

from tailspan_collector.formats.otlp_protobuf import from_otlp
from tailspan_core.config import Config
from tailspan_gateway.app import create_app
from tests.support.servers import running
from tests.support.waiting import wait_for

KEY = "test-key-acme"
QUESTION = [{"role": "user", "content": "Say hello."}]


def settings_for(*upstreams, **more):
    """One key, and the model `chat` whose targets are `upstreams` in turn, named u0, u1, ..."""
    listed = {f"u{number}": {"base_url": each.base_url} for number, each in enumerate(upstreams)}
    targets = [{"upstream": name, "model": f"model-{name}"} for name in listed]
    model = {"targets": targets, **({"hedge": more.pop("hedge")} if "hedge" in more else {})}
    keys = [{"key": KEY, "tenant": "acme", "role": "agent"}]
    return {"keys": keys, "upstreams": listed, "models": {"chat": model}, **more}


class Backend:
    """Plays the collector and the API. With `up` false it answers 503."""

    def __init__(self, policy=None):
        self.spans, self.policy, self.up, self.polls = [], policy, True, 0
        self.app = FastAPI()
        self.app.post("/v1/traces")(self._receive)
        self.app.get("/api/v1/policy", response_model=None)(self._give_policy)

    async def _receive(self, request: Request):
        if self.up:
            self.spans += from_otlp(await request.body())
        return Response(status_code=200 if self.up else 503)

    async def _give_policy(self):
        self.polls += 1
        return self.policy if self.up and self.policy else Response(status_code=503)


class Gateway:
    def __init__(self, url, backend, http):
        self.url, self.backend, self.http = url, backend, http

    def chat(self, headers=None, **body):
        """Posts a chat completion, and reads all of the reply."""
        body = {"model": "chat", "messages": QUESTION, **body}
        return self.http.post("/v1/chat/completions", json=body, headers=headers)

    def open_chat(self, headers=None, **body):
        body = {"model": "chat", "messages": QUESTION, "stream": True, **body}
        return self.http.stream("POST", "/v1/chat/completions", json=body, headers=headers)

    @functools.cached_property
    def openai(self):
        import openai

        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=KEY, max_retries=0)

    @functools.cached_property
    def anthropic(self):
        import anthropic

        return anthropic.Anthropic(base_url=self.url, api_key=KEY, max_retries=0)

    def spans(self):
        return list(self.backend.spans)

    def trace(self, reply):
        """The spans of a reply, or of a trace id, once they have arrived: the request's own comes first."""
        trace_id = reply if isinstance(reply, str) else reply.headers["x-tailspan-trace-id"]
        return wait_for(lambda: [s for s in self.spans() if s.trace_id == trace_id], "spans", every_s=0.005)

    def attempts(self, reply):
        return [span for span in self.trace(reply) if "tailspan.attempt.kind" in span.attributes]

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@contextlib.contextmanager
def run_gateway(settings, policy=None, environment=None, **config):
    """`settings` is the `gateway` section, `policy` the JSON of the policy route, `config` other sections."""
    backend = Backend(policy)
    with running(backend.app) as backend_url:
        sections = {"collector": {"url": backend_url}, "api": {"url": backend_url}, **config}
        environment = {"OTEL_BSP_SCHEDULE_DELAY": "10", **(environment or {})}
        app = create_app(Config.model_validate({"gateway": settings, **sections}), environment)
        headers = {"authorization": f"Bearer {KEY}"}
        with (
            running(app) as url,
            httpx.Client(base_url=url, headers=headers, timeout=90, verify=False) as http,
        ):
            gateway = Gateway(url, backend, http)
            if policy:
                revision = "tailspan_gateway_budget_revision"
                wait_for(lambda: gateway.metric(revision) == policy["revision"], "the policy", every_s=0.01)
            yield gateway
