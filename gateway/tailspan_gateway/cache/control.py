"""A request's `Cache-Control` header."""

import math
from typing import NamedTuple

_MAX_DIGITS = 12


class Control(NamedTuple):
    reads: bool = True
    writes: bool = True
    max_age_s: float = math.inf
    only_if_cached: bool = False


def parse_control(header: str | None) -> Control:
    if not header:
        return Control()
    pairs = (directive.partition("=") for directive in header.lower().split(","))
    directives = {name.strip(): value.strip(' "') for name, _, value in pairs}
    max_age_s = math.inf
    if (age := directives.get("max-age")) is not None:
        # RFC 9111 has an age that cannot be read make every answer stale.
        max_age_s = int(age.lstrip("0")[:_MAX_DIGITS] or 0) if age.isdecimal() else 0
    writes = "no-store" not in directives and "private" not in directives
    reads = writes and "no-cache" not in directives and max_age_s > 0
    return Control(reads, writes, max_age_s, "only-if-cached" in directives)
