"""Sends each query of a routed model to the smallest model that is sure to manage it."""

from typing import TYPE_CHECKING
from urllib.parse import parse_qs, quote

from prometheus_client import CollectorRegistry, Counter

from tailspan_core import names
from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.config.routing import TIERS, ClassifierConfig, Route, Tier
from tailspan_gateway.call import Call
from tailspan_gateway.edge import prompts
from tailspan_gateway.protocols.protocol import Json
from tailspan_gateway.refusal import Refusal
from tailspan_gateway.routing.classifier import Classifier
from tailspan_gateway.routing.embedder import Embedder
from tailspan_gateway.tracing.spans import Span

if TYPE_CHECKING:
    from tailspan_gateway.routing.head import Prediction

_TEXT_BLOCKS = ("text", "input_text", "output_text")


class Router:
    def __init__(self, config: GatewayConfig, embedder: Embedder, registry: CollectorRegistry) -> None:
        self._routes = {name: model.route for name, model in config.models.items() if model.route}
        self._needed_at_start = bool(self._routes or config.classifier)
        self._classifier = Classifier(config.classifier or ClassifierConfig(), embedder)
        self._routed = Counter(
            "tailspan_gateway_routed_requests",
            "Requests to routed models.",
            ["model", "tier"],
            registry=registry,
        )

    async def start(self) -> None:
        if self._needed_at_start:
            await self._classifier.start()

    async def route(self, call: Call, span: Span) -> None:
        """Sets `call.models`: the tier's model, then each larger one to escalate to."""
        route = self._routes.get(call.model)
        if route is None:
            return
        tier: Tier = "complex_reasoning"
        try:
            tier = await self._choose(call, route, span)
        finally:
            # The proxy sends a pinned request to whichever of these holds its earlier turns.
            tiers = TIERS[::-1] if call.protocol.is_pinned(call.body) else TIERS[TIERS.index(tier) :]
            chain = (getattr(route, name) for name in tiers)
            call.models = tuple(dict.fromkeys(filter(None, chain)))
            call.span.attributes[names.TIER] = call.reply_headers[names.TIER_HEADER] = tier
            self._routed.labels(call.model, tier).inc()

    async def intent(self, call: Call, query_string: bytes) -> Json:
        """`GET /v1/intent`. What cannot be classified is `unknown`: an error would fail nginx's request."""
        queries = parse_qs(query_string.decode(errors="replace"), keep_blank_values=True).get("q")
        if queries is None:
            raise Refusal(400, "missing_query", "Give the text to classify: /v1/intent?q=TEXT.")
        await self._classifier.start()
        with call.step(names.ROUTE_SPAN):
            predictions, _ = (
                await self._classifier.classify(queries[0]) if queries[0].strip() else ({}, False)
            )
        label, confidence = predictions.get("intent", ("unknown", 0.0))
        call.span.attributes[names.INTENT] = label
        call.reply_headers[names.INTENT_HEADER] = quote(label, safe=" /:&?")
        call.reply_headers[names.INTENT_CONFIDENCE_HEADER] = f"{confidence:.3f}"
        return {"intent": label, "confidence": round(confidence, 3)}

    async def _choose(self, call: Call, route: Route, span: Span) -> Tier:
        text = call.protocol.last_user_text(call.body)
        predictions, whole = await self._classifier.classify(text) if text else ({}, False)
        if "intent" in predictions:
            call.span.attributes[names.INTENT] = predictions["intent"].label
        prediction = predictions.get("tier")
        if prediction is None:
            span.attributes[names.TIER_DOUBT] = "unclassified"
            return "complex_reasoning"
        span.attributes[names.TIER_PREDICTED], span.attributes[names.TIER_CONFIDENCE] = prediction
        if prediction.label == "complex_reasoning":
            return "complex_reasoning"
        if doubt := _doubt(call, route, prediction, whole):
            span.attributes[names.TIER_DOUBT] = doubt
            return "complex_reasoning"
        return "trivial" if prediction.label == "trivial" else "factual_rag"


def _doubt(call: Call, route: Route, prediction: "Prediction", whole: bool) -> str | None:
    """The classifier sees only the last user text, so what else the request holds can overrule it."""
    trivial = prediction.label == "trivial"
    turns = [item for item in prompts.conversation(call.body) if not prompts.is_system(item)]
    if prediction.confidence <= (route.confidence if trivial else route.factual_confidence):
        return "low_confidence"
    if not whole:
        return "partly_read"
    if call.protocol.is_pinned(call.body):
        return "pinned"
    if turns and any(block.get("type") not in _TEXT_BLOCKS for block in prompts.blocks(turns[-1])):
        return "not_text"
    if trivial and (call.body.get("tools") or call.body.get("functions")):
        return "tools"
    # "Yes" is as hard as the question that it answers.
    return "history" if trivial and len(turns) > 1 else None
