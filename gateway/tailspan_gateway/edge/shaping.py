"""What a request may hold: its size in tokens, its personal data, and the length of its answer."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry, Counter

from tailspan_core import names
from tailspan_core.config.edge import Shaping, overridden
from tailspan_core.config.gateway import GatewayConfig
from tailspan_gateway.call import Call
from tailspan_gateway.edge import history, pii, prompts
from tailspan_gateway.edge.language import LanguageDetector
from tailspan_gateway.edge.output_cap import cap_output
from tailspan_gateway.edge.token_counts import TokenCounter
from tailspan_gateway.refusal import Refusal
from tailspan_gateway.tracing.spans import Value

_log = logging.getLogger(__name__)

# A larger body is shaped in a thread, so that it cannot stall the streams in flight.
_INLINE_BYTES = 4096
_INLINE_BYTES_UNREAD = 65_536
# These have a thread of their own, so that ordinary prompts do not wait behind them.
_HUGE_BYTES = 262_144


@dataclass(slots=True)
class _Outcome:
    attributes: dict[str, Value] = field(default_factory=dict)
    changed: bool = False
    refusal: Refusal | None = None


class Shaper:
    def __init__(self, config: GatewayConfig, registry: CollectorRegistry) -> None:
        self._general = config.shaping
        self._rules = {
            name: overridden(config.shaping, own.shaping) for name, own in config.interactions.items()
        }
        self._counter = TokenCounter(config.shaping.tokenizer)
        self._languages: LanguageDetector | None = None
        self._usual_lane = ThreadPoolExecutor(1, thread_name_prefix="shaping")
        self._huge_lane = ThreadPoolExecutor(1, thread_name_prefix="shaping-huge")
        self._flags = Counter(
            "tailspan_gateway_flagged_requests", "Requests that shaping flagged.", ["flag"], registry=registry
        )
        self._warned = False

    async def start(self) -> None:
        everywhere = [self._general, *self._rules.values()]
        counts = any(rules.max_input_tokens or rules.max_history_tokens for rules in everywhere)
        if counts or "tokenizer" in self._general.model_fields_set:
            await asyncio.to_thread(self._counter.load)
        if any(rules.detect_language for rules in everywhere):
            self._languages = await asyncio.to_thread(LanguageDetector)

    def close(self) -> None:
        for lane in (self._usual_lane, self._huge_lane):
            lane.shutdown(wait=False, cancel_futures=True)

    def rules_for(self, call: Call) -> Shaping:
        return self._rules.get(call.interaction or "", self._general)

    async def shape(self, call: Call) -> None:
        rules = self.rules_for(call)
        reads_text = rules.pii != "off" or rules.max_input_tokens or rules.max_history_tokens
        if len(call.raw_body) <= (_INLINE_BYTES if reads_text else _INLINE_BYTES_UNREAD):
            outcome = self._apply(call, rules)
        else:
            lane = self._huge_lane if len(call.raw_body) > _HUGE_BYTES else self._usual_lane
            outcome = await asyncio.get_running_loop().run_in_executor(lane, self._apply, call, rules)
        if outcome.attributes:
            self._report(call, rules, outcome.attributes)
        if outcome.refusal:
            raise outcome.refusal
        if outcome.changed:
            call.rewrite(call.body)

    def _apply(self, call: Call, rules: Shaping) -> _Outcome:
        outcome, body, size = _Outcome(), call.body, len(call.raw_body)
        if rules.max_history_tokens and size > rules.max_history_tokens:
            dropped = history.trim(prompts.conversation(body), rules.max_history_tokens, self._counter)
            if dropped:
                outcome.attributes[names.TRIMMED_MESSAGES] = dropped
                outcome.changed = True
        # No token is shorter than a byte, so a small body needs no counting.
        cap = rules.max_input_tokens
        if cap and size > cap and self._counter.count(prompts.input_texts(body), cap) > cap:
            message = f"The prompt is over the limit of {cap} tokens. Shorten it, or send less history."
            outcome.refusal = Refusal(413, "too_many_tokens", message)
            return outcome
        if size > rules.flag_system_tokens and self._has_long_system_prompt(body, rules.flag_system_tokens):
            outcome.attributes[names.LONG_SYSTEM_PROMPT] = True
        if rules.detect_language and self._languages and (text := call.protocol.last_user_text(body)):
            outcome.attributes[names.LANGUAGE] = self._languages.detect(text)
        if rules.pii != "off":
            _scan(body, rules, outcome)
        if rules.max_output_tokens and cap_output(body, call.protocol.name, rules.max_output_tokens):
            outcome.changed = True
        return outcome

    def _has_long_system_prompt(self, body: prompts.Body, limit: int) -> bool:
        tokens = self._counter.count(prompts.system_texts(body), limit)
        if tokens > limit / 2:
            self._counter.load_in_background()
        return tokens > limit

    def _report(self, call: Call, rules: Shaping, found: dict[str, Value]) -> None:
        call.span.attributes.update(found)
        if language := found.get(names.LANGUAGE):
            call.reply_headers[names.LANGUAGE_HEADER] = str(language)
        if kinds := found.get(names.PII):
            call.reply_headers[names.PII_HEADER] = str(kinds)
            self._flags.labels("pii").inc()
        if names.LONG_SYSTEM_PROMPT in found:
            call.reply_headers[names.WARNING_HEADER] = "long-system-prompt"
            self._flags.labels("long_system_prompt").inc()
            if not self._warned:
                _log.warning(
                    "A system prompt is over %d tokens, which slows the first token.",
                    rules.flag_system_tokens,
                )
                self._warned = True


def _scan(body: prompts.Body, rules: Shaping, outcome: _Outcome) -> None:
    kinds: set[str] = set()
    for container, key in prompts.text_places(body):
        if findings := pii.find(container[key], rules.pii_kinds):
            kinds.update(finding.kind for finding in findings)
            if rules.pii == "redact":
                container[key] = pii.redact(container[key], findings)
                outcome.changed = True
    if kinds:
        outcome.attributes[names.PII] = found = ",".join(sorted(kinds))
        if rules.pii == "refuse":
            message = f"The prompt holds personal data ({found}). Remove it and send the request again."
            outcome.refusal = Refusal(400, "personal_data", message)
