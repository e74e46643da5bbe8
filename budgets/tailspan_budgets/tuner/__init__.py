"""Runs the cache's tuner on stored evidence, and keeps its policies as revisions."""
