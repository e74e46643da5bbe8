"""Bounds on the work that one report does in Python, whose process may also be taking in spans."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    sampled_requests: int = 1200  # whose critical paths are found
    sampled_spans: int = 40_000
    pooled_requests: int = 40_000  # whose times are fetched, to draw the sample from
    # Where ClickHouse and the analysis disagree at all on the sample:
    climbed_requests: int = 200_000  # measured again, by their spans' ancestors
    whole_spans: int = 200_000  # and then analysed one by one
