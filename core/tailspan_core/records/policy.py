"""What a gateway polls for."""

from tailspan_core.budget import Budget
from tailspan_core.records.base import Record


class GatewayPolicy(Record):
    revision: int
    budget: Budget
