"""`tailspan cache replay`: what the cache would do with a log."""
