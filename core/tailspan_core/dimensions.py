"""The attributes by which requests are grouped and filtered."""

from collections.abc import Iterable, Mapping
from typing import Final

from tailspan_core import names
from tailspan_core.conventions import HTTP_STATUS_KEYS, MODEL_KEYS
from tailspan_core.errors import InputError

MAX_FILTERS: Final = 20
MAX_GROUPS: Final = 50

# Short names for the usual attributes. An attribute that has the short name itself comes first.
SHORT_NAMES: Final = {
    "region": (names.REGION,),
    "model": (*MODEL_KEYS, names.RESPONSE_MODEL),
    "version": (names.SERVICE_VERSION,),
    "tenant": (names.TENANT, "tenant.id"),
    "cache": (names.CACHE_RESULT,),
    "route": (names.HTTP_ROUTE,),
    "tier": (names.TIER,),
    "status": HTTP_STATUS_KEYS,
}

PROMPT_SIZE: Final = "prompt_size"
PROMPT_TOKEN_KEYS: Final = (
    names.INPUT_TOKENS,
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
    "ai.usage.promptTokens",
)
# Each bucket holds the token counts below its bound that no earlier one does.
PROMPT_SIZE_BUCKETS: Final = (
    (1000, "0-1k"),
    (2000, "1k-2k"),
    (4000, "2k-4k"),
    (8000, "4k-8k"),
    (16_000, "8k-16k"),
    (32_000, "16k-32k"),
)
LARGEST_PROMPT_SIZE: Final = "32k+"


def keys_of(dimension: str) -> tuple[str, ...]:
    return (dimension, *SHORT_NAMES.get(dimension, ()))


def value_of(attributes: Mapping[str, str], dimension: str) -> str:
    """A request's value, which is empty where it has none."""
    if dimension == PROMPT_SIZE:
        return _prompt_size(attributes)
    return next((attributes[key] for key in keys_of(dimension) if attributes.get(key)), "")


def _prompt_size(attributes: Mapping[str, str]) -> str:
    text = next((attributes[key] for key in PROMPT_TOKEN_KEYS if attributes.get(key)), "")
    try:
        tokens = float(text)
    except ValueError:
        return ""
    return next((label for bound, label in PROMPT_SIZE_BUCKETS if tokens < bound), LARGEST_PROMPT_SIZE)


def parse_filters(filters: Iterable[str]) -> dict[str, str]:
    """Reads `KEY=VALUE` texts."""
    parsed: dict[str, str] = {}
    for text in filters:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not key or not equals:
            raise InputError(f"The filter {text[:100]!r} is not KEY=VALUE: write it like region=eu-west-1.")
        if parsed.setdefault(key, value) != value:
            raise InputError(f"Two filters give {key[:100]!r} different values, so no request can pass both.")
    if len(parsed) > MAX_FILTERS:
        raise InputError(f"There are more than {MAX_FILTERS} filters.")
    return parsed
