"""What the gateway's cache, hedges and routing saved an interaction's requests."""

from tailspan_core import names
from tailspan_core.config.routing import TIERS
from tailspan_core.records.series import Savings
from tailspan_core.spans import NS_PER_MS
from tailspan_core.store.requests.folding import OK, REFUSED
from tailspan_core.store.requests.table import RequestTable

DIMENSIONS = (
    names.CACHE_RESULT,
    names.CACHE_SAVED_S,
    names.HEDGE_RESULT,
    names.HEDGE_SAVED_S,
    names.TIER,
    names.INPUT_TOKENS,
    names.CACHED_TOKENS,
)
_LONGEST_S = 86_400


def read_savings(table: RequestTable) -> Savings:
    """Routing is credited with how much sooner its requests ended than the largest tier's did, on average."""
    cache, cache_saved_s, hedge, hedge_saved_s, tier, tokens, cached_tokens = map(table.column, DIMENSIONS)
    answered = f"outcome = {OK} AND {cache} != 'hit'"
    routed, unrouted = f"{answered} AND {tier} IN {TIERS[:-1]}", f"{answered} AND {tier} = '{TIERS[-1]}'"
    sooner_ms = f"(avgIf(total_ns, {unrouted}) - avgIf(total_ns, {routed})) / {NS_PER_MS}"
    columns = {
        "requests": "count()",
        "cache_hits": f"countIf({cache} = 'hit')",
        "cache_saved_ms": f"sum(greatest(0, {_number(cache_saved_s)} * 1000 - total_ns / {NS_PER_MS}))",
        "hedges": f"countIf({hedge} != '')",
        "hedges_won": f"countIf({hedge} = 'won')",
        "hedge_saved_ms": f"sum({_number(hedge_saved_s)}) * 1000",
        "routed": f"countIf({routed})",
        "routing_saved_ms": f"countIf({routed}) * greatest(0, ifNotFinite({sooner_ms}, 0))",
        "input_tokens": f"sum(toUInt32OrZero({tokens}))",
        "cached_input_tokens": f"sum(toUInt32OrZero({cached_tokens}))",
    }
    [row] = table.select(", ".join(columns.values()), f"WHERE outcome != {REFUSED}")
    return Savings(**dict(zip(columns, row, strict=True)))


def _number(text: str) -> str:
    return f"least(greatest(0, ifNotFinite(toFloat64OrZero({text}), 0)), {_LONGEST_S})"
