"""Reports over the store: ClickHouse measures every request, and the analysis explains a sample of them."""

from tailspan_budgets.reporting.limits import Limits
from tailspan_budgets.reporting.reports import MinuteCount, Reports

__all__ = ["Limits", "MinuteCount", "Reports"]
