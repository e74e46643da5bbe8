"""One piece of the tuner's evidence, and the span attributes that carry it. It holds no text."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import orjson

from tailspan_core import names
from tailspan_core.records.cache import COSINE, PASSES_LEARNED, PASSES_STRICT, Features

# A request that went upstream anyway, one that went there in place of a hit, or a user's word on a hit.
Source = Literal["miss", "shadow", "report"]

_SOURCES: dict[str, Source] = {"miss": "miss", "shadow": "shadow", "report": "report"}
_MAX_FEATURES = 64
_LARGEST = 1e9


class Check(NamedTuple):
    """The best stored answer for one request, compared with the upstream's."""

    features: Features
    same: bool
    source: Source
    weight: float  # the requests that it stands for
    requests: int  # looked up since the check before
    exact_hits: int  # among those
    answer_s: float

    def attributes(self) -> dict[str, str | bool | int | float]:
        return {
            names.CACHE_FEATURES: orjson.dumps(self.features).decode(),
            names.CACHE_SAME: self.same,
            names.CACHE_SOURCE: self.source,
            names.CACHE_WEIGHT: self.weight,
            names.CACHE_REQUESTS: self.requests,
            names.CACHE_EXACT_HITS: self.exact_hits,
            names.CACHE_ANSWER_S: self.answer_s,
        }


def read_check(attributes: Mapping[str, str]) -> Check | None:
    """Nothing for a malformed span: anything may send one to the collector."""
    amounts = (names.CACHE_WEIGHT, names.CACHE_REQUESTS, names.CACHE_EXACT_HITS, names.CACHE_ANSWER_S)
    try:
        features = {
            name: float(value) for name, value in orjson.loads(attributes[names.CACHE_FEATURES]).items()
        }
        weight, requests, exact_hits, answer_s = (float(attributes[name]) for name in amounts)
        same = attributes[names.CACHE_SAME] == "true"
        source = _SOURCES[attributes[names.CACHE_SOURCE]]
    except (KeyError, ValueError, TypeError, AttributeError):
        return None
    numbers = (weight, requests, exact_hits, answer_s, *map(math.fabs, features.values()))
    if not all(0 <= number < _LARGEST for number in numbers) or weight < 1:
        return None
    if len(features) > _MAX_FEATURES or not features.keys() >= {COSINE, PASSES_STRICT, PASSES_LEARNED}:
        return None
    return Check(features, same, source, weight, int(requests), int(exact_hits), answer_s)
