"""Matching by meaning. All but `service.py` is free of I/O, so that a replay runs the same code."""
