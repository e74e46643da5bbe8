"""The budgets' history, and the ways in which they change."""
