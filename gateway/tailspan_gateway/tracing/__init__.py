"""Spans: noted on the hot path, encoded after the reply has left, exported in the background."""
