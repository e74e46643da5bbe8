"""Latency budgets for LLM products. The public Python API is `tailspan.client`."""
