"""A RAG app whose stages keep their budgets. A slow tool gives a partial answer that the user can retry.

Run it from this folder, beside a Tailspan whose gateway has a model named `chat`:

    python app.py
    curl localhost:8000/chat -H 'Content-Type: application/json' -d '{"question": "Where is my order?"}'
"""

import asyncio
import os
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from openai import AsyncOpenAI
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic import BaseModel

from tailspan.client import Budgets

HELP_PAGES = (
    "An order leaves the warehouse within two working days.",
    "You can return an item within 30 days.",
    "A refund takes five working days.",
)

tracing = TracerProvider(resource=Resource.create({"service.name": "rag-app"}))
tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))  # OTEL_EXPORTER_OTLP_ENDPOINT
tracer = tracing.get_tracer("rag-app")

budgets = Budgets(
    Path(__file__).with_name("budgets.yaml"),
    api_url=os.environ.get("TAILSPAN_API_URL"),
    tracer_provider=tracing,
)
order_help = budgets.interaction("order-help")
gateway = AsyncOpenAI(
    base_url=os.environ.get("TAILSPAN_GATEWAY_URL", "http://127.0.0.1:8400/v1"),
    api_key=os.environ.get("TAILSPAN_GATEWAY_KEY", "none"),
)
app = FastAPI(docs_url=None, redoc_url=None)
warm_orders: set[str] = set()


class Question(BaseModel):
    question: str
    order: str = "1001"


class Answer(BaseModel):
    answer: str
    missing: list[str]  # what timed out: ask again to retry it


async def search(question: str) -> list[str]:
    words = {word.strip("?.,") for word in question.lower().split() if len(word) > 3}
    return [page for page in HELP_PAGES if words & set(page.lower().split())]


async def order_status(order: str) -> str:
    """A simulated order system, which is slow the first time that it is asked about an order."""
    cold = order not in warm_orders
    warm_orders.add(order)
    await asyncio.sleep(5 if cold else 0.02)
    return f"Order {order} is on its way."


@app.post("/chat")
async def chat(asked: Question) -> Answer:
    with tracer.start_as_current_span("POST /chat", kind=trace.SpanKind.SERVER):
        pages, order = await asyncio.gather(
            order_help.run("retrieval help-pages", search(asked.question), fallback=[]),
            order_help.run(
                "execute_tool order_status",
                order_status(asked.order),
                fallback="The order's status is unknown. Say so, and offer to look again.",
            ),
        )
        reply = await gateway.chat.completions.create(
            model="chat",
            messages=[
                {"role": "system", "content": "Answer from the notes in the next message."},
                {"role": "user", "content": "\n".join([*pages.value, order.value, asked.question])},
            ],
            extra_headers=order_help.headers(),
        )
    outcomes = {"help pages": pages, "order status": order}
    missing = [name for name, outcome in outcomes.items() if outcome.timed_out]
    return Answer(answer=reply.choices[0].message.content or "", missing=missing)


if __name__ == "__main__":
    uvicorn.run(app, port=int(os.environ.get("PORT", "8000")))
