"""Every header, span and attribute name that one service writes and another reads."""

from typing import Final

GATEWAY_SERVICE: Final = "tailspan-gateway"
OTHER_STAGE: Final = "other"

INTERACTION_HEADER: Final = "X-Tailspan-Interaction"
TRACE_ID_HEADER: Final = "X-Tailspan-Trace-Id"
CACHE_HEADER: Final = "X-Tailspan-Cache"
DEGRADED_HEADER: Final = "X-Tailspan-Degraded"
PRIORITY_HEADER: Final = "X-Tailspan-Priority"
LANGUAGE_HEADER: Final = "X-Tailspan-Language"
PII_HEADER: Final = "X-Tailspan-Pii"
WARNING_HEADER: Final = "X-Tailspan-Warning"
TIER_HEADER: Final = "X-Tailspan-Tier"
INTENT_HEADER: Final = "X-Edge-Intent"
INTENT_CONFIDENCE_HEADER: Final = "X-Intent-Confidence"
PERSONAL_HEADER: Final = "X-Tailspan-Personal"
CACHE_VERSION_HEADER: Final = "X-Tailspan-Cache-Version"

# The gateway's steps, under its request span `POST <route>`.
AUTH_SPAN: Final = "auth"
RATE_LIMIT_SPAN: Final = "rate_limit"
SHAPE_SPAN: Final = "shape"
QUEUE_SPAN: Final = "queue"
CACHE_SPAN: Final = "cache"
ROUTE_SPAN: Final = "route"
RETRIEVAL_SPAN: Final = "retrieval"

# On the gateway's request span.
INTERACTION: Final = "tailspan.interaction"
OUTCOME: Final = "tailspan.outcome"  # ok, refused, failed or abandoned
MODEL: Final = "tailspan.model"  # the name that the client asked for
TENANT: Final = "tailspan.tenant"
ROLE: Final = "tailspan.role"
CACHE_RESULT: Final = "tailspan.cache.result"  # hit, miss or bypass
CACHE_SAVED_S: Final = "tailspan.cache.saved_time"  # on a hit: how long the stored reply first took
TIER: Final = "tailspan.tier"
INTENT: Final = "tailspan.intent"
DEGRADED: Final = "tailspan.degraded"  # the stage that was given up
FIRST_OUTPUT_S: Final = "tailspan.time_to_first_output"  # from the request's start; a cache hit has it too
FIRST_TEXT_S: Final = "tailspan.time_to_first_text"
HEDGE_RESULT: Final = "tailspan.hedge.result"  # won or lost, where a hedge was sent
HEDGE_SAVED_S: Final = "tailspan.hedge.saved_time"  # an estimate, where the hedge won

# On a `cache` span, and on the span that carries one piece of the tuner's evidence.
CACHE_CHECK_SPAN: Final = "cache.check"
CACHE_INTERACTION: Final = "tailspan.cache.interaction"
CACHE_MATCH: Final = "tailspan.cache.match"  # exact, coalesced, semantic or shadow
CACHE_SKIPPED: Final = "tailspan.cache.skipped"  # why no match by meaning was tried
CACHE_KEYS: Final = (
    "tailspan.cache.keys"  # on a hit: the digests of the request and of the one that was stored
)
CACHE_SOURCE: Final = "tailspan.cache.source"  # miss, shadow or report
CACHE_FEATURES: Final = "tailspan.cache.features"  # a JSON object of numbers
CACHE_SAME: Final = "tailspan.cache.same"  # the judge's verdict
CACHE_WEIGHT: Final = "tailspan.cache.weight"  # the requests that this verdict stands for
CACHE_REQUESTS: Final = "tailspan.cache.requests"  # looked up since the last piece
CACHE_EXACT_HITS: Final = "tailspan.cache.exact_hits"  # among those
CACHE_ANSWER_S: Final = "tailspan.cache.answer_time"  # what a hit would have saved
ENCODER: Final = "tailspan.encoder.name"  # with its revision
ENCODER_SHA256: Final = "tailspan.encoder.sha256"
PRIORITY: Final = "tailspan.priority"
LANGUAGE: Final = "tailspan.language"
PII: Final = "tailspan.pii"  # the kinds found, joined by commas
TRIMMED_MESSAGES: Final = "tailspan.trimmed_messages"
LONG_SYSTEM_PROMPT: Final = "tailspan.long_system_prompt"

# On the spans of the gateway's steps.
RATE_LIMIT_SHARED: Final = "tailspan.rate_limit.shared"  # false while Redis is down
TIER_PREDICTED: Final = "tailspan.tier.predicted"
TIER_CONFIDENCE: Final = "tailspan.tier.confidence"
TIER_DOUBT: Final = "tailspan.tier.doubt"  # why the large model got a query that was not predicted to need it
RETRIEVAL_CACHED: Final = "tailspan.retrieval.cached"
RETRIEVAL_DOCUMENTS: Final = "tailspan.retrieval.documents"

# On an upstream attempt.
UPSTREAM: Final = "tailspan.upstream"
ATTEMPT_KIND: Final = "tailspan.attempt.kind"  # first, hedge or fallback
ATTEMPT_RESULT: Final = "tailspan.attempt.result"  # won, lost, failed or abandoned

# OpenTelemetry's semantic conventions.
OPERATION: Final = "gen_ai.operation.name"
PROVIDER: Final = "gen_ai.provider.name"
REQUEST_MODEL: Final = "gen_ai.request.model"
RESPONSE_MODEL: Final = "gen_ai.response.model"
FINISH_REASONS: Final = "gen_ai.response.finish_reasons"
INPUT_TOKENS: Final = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS: Final = "gen_ai.usage.output_tokens"
CACHED_TOKENS: Final = "gen_ai.usage.cache_read.input_tokens"
FIRST_CHUNK_S: Final = "gen_ai.response.time_to_first_chunk"
SERVER_QUEUE_S: Final = "gen_ai.latency.time_in_queue"
SERVER_PREFILL_S: Final = "gen_ai.latency.time_in_model_prefill"
ERROR_TYPE: Final = "error.type"
HTTP_METHOD: Final = "http.request.method"
HTTP_ROUTE: Final = "http.route"
HTTP_STATUS: Final = "http.response.status_code"
SERVER_ADDRESS: Final = "server.address"
REGION: Final = "cloud.region"
SERVICE_NAME: Final = "service.name"
SERVICE_VERSION: Final = "service.version"
