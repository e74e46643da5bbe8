"""Matching by meaning in a running gateway. Answers are judged off the request's path."""

import asyncio
import logging
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import orjson
from cachetools import LRUCache
from prometheus_client import CollectorRegistry, Counter, Gauge

from tailspan_core import names
from tailspan_core.config.cache import CacheConfig
from tailspan_gateway.cache.entries import Entries, Entry, Selector
from tailspan_gateway.cache.guard.reading import read
from tailspan_gateway.cache.keys import Address, digest
from tailspan_gateway.cache.orders import Orders
from tailspan_gateway.cache.semantic.answers import Answer, literal_answer, read_answer
from tailspan_gateway.cache.semantic.groups import Question
from tailspan_gateway.cache.semantic.ledger import Ledger
from tailspan_gateway.cache.semantic.memory import Memory, Search
from tailspan_gateway.routing.embedder import Embedder
from tailspan_gateway.routing.encoder import Encoder
from tailspan_gateway.tracing.spans import Span, Tracer

_log = logging.getLogger(__name__)
_WAITING_FOR_JUDGE = 256
_ANSWERS_REMEMBERED = 1024
_LEDGERS = 1000
_LONGEST_ANSWER = 100_000
_FORGET_EVERY_S = 60


@dataclass(slots=True)
class Attempt:
    """A search, and what came of it. With no `entry`, the request goes upstream."""

    search: Search
    entry: Entry | None = None
    learns: bool = True
    weight: float = 0  # as evidence, until it has been counted


class SemanticCache:
    def __init__(
        self,
        config: CacheConfig,
        embedder: Embedder,
        entries: Entries,
        tracer: Tracer,
        registry: CollectorRegistry,
        clock: Callable[[], float],
    ) -> None:
        self._embedder = embedder
        self._entries = entries
        self._tracer = tracer
        self._clock = clock
        self._memory = Memory(config.max_questions, config.remember.total_seconds())
        self._ledgers: LRUCache[str, Ledger] = LRUCache(_LEDGERS)
        self._answers: LRUCache[bytes, Answer] = LRUCache(_ANSWERS_REMEMBERED)
        self._unjudged: asyncio.Queue[tuple[Attempt, Question, str, float]] = asyncio.Queue(
            _WAITING_FOR_JUDGE
        )
        questions = Gauge(
            "tailspan_gateway_cache_questions", "Questions to match by meaning.", registry=registry
        )
        questions.set_function(lambda: len(self._memory))
        self._skipped = Counter(
            "tailspan_gateway_cache_skipped",
            "Work by meaning that was left out.",
            ["reason"],
            registry=registry,
        )

    def count(self, interaction: str, *, exact_hit: bool) -> None:
        self._ledger(interaction).count(exact_hit=exact_hit)

    async def attempt(
        self, address: Address, tier: object, orders: Orders, max_age_s: float, span: Span
    ) -> Attempt | None:
        """Nothing if the question can only match exactly. With no age allowed, it only prepares to learn."""
        embedding, encoder = await self._embedder.embed(address.question or ""), self._embedder.encoder
        if embedding is None or encoder is None or not embedding.whole:
            reason = "unreadable" if embedding else f"encoder_{self._embedder.problem}"
            span.attributes[names.CACHE_SKIPPED] = reason
            self._skipped.labels(reason).inc()
            return None

        def has_answer(key: str) -> bool:
            return key not in orders.reported and self._entries.get(key, max_age_s) is not None

        scope, reading = digest(address.scope, tier, encoder.sha256), read(address.question or "")
        search = self._memory.search(address.label, scope, reading, embedding.vector, has_answer)
        span.attributes.update({names.ENCODER: encoder.name, names.ENCODER_SHA256: encoder.sha256})
        attempt = Attempt(search, learns=orders.measures or orders.rules.mode == "learned")
        if search.candidate is None or max_age_s <= 0 or address.key in orders.reported:
            return attempt
        span.attributes[names.CACHE_FEATURES] = orjson.dumps(search.candidate.features).decode()
        if not orders.match_policy(encoder.sha256).serves(search.candidate.features):
            attempt.weight = float(orders.measures)
        elif orders.measures and (
            weight := self._ledger(address.label.interaction).shadow(orders.rules.shadow_share)
        ):
            span.attributes[names.CACHE_MATCH], attempt.weight = "shadow", weight
        else:
            span.attributes[names.CACHE_MATCH] = "semantic"
            attempt.entry = self._entries.get(search.candidate.question.key)
        return attempt

    def keep(self, attempt: Attempt, entry: Entry, question: str, answer: str) -> bytes:
        """Makes the entry a match for later questions. Returns what another gateway needs to `adopt` it."""
        answer = answer[:_LONGEST_ANSWER]
        self._add(attempt, entry, answer)
        search = attempt.search
        return (
            orjson.dumps([search.scope, question, answer, attempt.learns]) + b"\n" + search.vector.tobytes()
        )

    def adopt(self, entry: Entry, shared: bytes) -> None:
        head, _, vector = shared.partition(b"\n")
        scope, question, answer, learns = orjson.loads(head)
        search = self._memory.search(
            entry.label, scope, read(question), np.frombuffer(vector, np.float32), _never
        )
        self._add(Attempt(search, learns=learns), entry, answer)

    def abandon(self, attempt: Attempt) -> None:
        """The request has ended. If its check will get no verdict, the next one stands for it."""
        if attempt.weight:
            self._ledger(attempt.search.label.interaction).skip(attempt.weight)
            attempt.weight = 0

    def purge(self, selector: Selector) -> None:
        self._memory.purge(selector)
        self._answers.clear()

    async def judge_answers(self) -> None:
        """Runs until it is cancelled. Its own thread keeps long answers from delaying questions."""
        with ThreadPoolExecutor(1, thread_name_prefix="judge") as thread:
            while encoder := self._embedder.encoder:
                attempt, question, text, duration_s = await self._unjudged.get()
                try:
                    answer = await self._read(text, encoder, thread)
                    self._record(
                        attempt, self._memory.learn(attempt.search, question, answer), duration_s, encoder
                    )
                except (
                    Exception
                ) as error:  # one odd answer must not end the judging; its text stays out of the log
                    _log.error("An answer could not be judged (%s).", type(error).__name__)

    async def forget_old_questions(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await asyncio.sleep(_FORGET_EVERY_S)
            self._memory.forget_old(self._clock())

    def _add(self, attempt: Attempt, entry: Entry, answer: str) -> None:
        question = self._memory.add(attempt.search, entry.key, self._clock())
        if attempt.learns and self._unjudged.full():
            self._skipped.labels("judge_overloaded").inc()
        elif attempt.learns:
            self._unjudged.put_nowait(
                (Attempt(attempt.search, weight=attempt.weight), question, answer, entry.duration_s)
            )
            attempt.weight = 0

    async def _read(self, text: str, encoder: Encoder, thread: ThreadPoolExecutor) -> Answer:
        key, loop = literal_answer(text).digest, asyncio.get_running_loop()
        answer = self._answers.get(key) or await loop.run_in_executor(thread, read_answer, text, encoder)
        self._answers[key] = answer
        return answer

    def _record(self, attempt: Attempt, same: bool, duration_s: float, encoder: Encoder) -> None:
        candidate, interaction = attempt.search.candidate, attempt.search.label.interaction
        if candidate and attempt.weight:
            check = self._ledger(interaction).check(
                candidate.features, same=same, weight=attempt.weight, answer_s=duration_s
            )
            trace = self._tracer.start_trace(names.CACHE_CHECK_SPAN)
            trace.root.attributes.update(check.attributes())
            trace.root.attributes.update(
                {names.CACHE_INTERACTION: interaction, names.ENCODER_SHA256: encoder.sha256}
            )
            trace.sampled = True  # the weights hold only if every check arrives
            trace.finish()

    def _ledger(self, interaction: str) -> Ledger:
        if interaction not in self._ledgers:
            self._ledgers[interaction] = Ledger(random.Random())
        return self._ledgers[interaction]


def _never(_key: str) -> bool:
    return False
