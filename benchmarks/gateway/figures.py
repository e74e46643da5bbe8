"""How the gateway's benchmarks print a figure and judge it."""

import math
from collections.abc import Iterable, Mapping

from tailspan_gateway.proxy.latencies import percentile


def percentile_ms(times_s: Iterable[float], rank: float) -> float:
    return percentile(sorted(times_s), rank) * 1000


def show(label: str, figures: Mapping[str, float], digits: int = 2) -> None:
    cells = "   ".join(f"{name} {figure:,.{digits}f}" for name, figure in figures.items())
    print(f"  {label:<32}{cells}", flush=True)


def judge(label: str, figure: float, *, at_least: float = -math.inf, at_most: float = math.inf) -> None:
    target = f"at most {at_most:g}" if math.isfinite(at_most) else f"at least {at_least:g}"
    verdict = "met" if at_least <= figure <= at_most else "MISSED"
    print(f"    {label}: {figure:,.2f} (target {target}: {verdict})", flush=True)
