"""Figures as they are written in a sentence."""


def format_ms(ms: float) -> str:
    if ms >= 10_000:
        return f"{ms / 1000:,.2f} s"
    return f"{ms:,.0f} ms" if ms >= 10 else f"{ms:.2g} ms" if ms >= 0.01 else "0 ms"


def format_percentile(percentile: float) -> str:
    return f"p{percentile:g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
