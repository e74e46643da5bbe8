"""Upstream calls: attempts, hedges, fallbacks and the relay back to the client."""
