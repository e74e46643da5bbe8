"""What a gateway polls for."""

from tailspan_core.budget import Budget
from tailspan_core.records.base import Record
from tailspan_core.records.cache import CachePolicy


class GatewayPolicy(Record):
    revision: int  # the budget's: a cache policy has its own
    budget: Budget
    cache: dict[str, CachePolicy] = {}
