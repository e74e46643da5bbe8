"""What each threshold would serve, and how often it would be wrong."""

from collections.abc import Sequence

import plotly.graph_objects as go

from tailspan_core.records.cache import CacheTuning, CurvePoint, MatchPolicy
from tailspan_dashboard import colours
from tailspan_dashboard.charts.figures import limit_line, new_figure


def hit_rate(tuning: CacheTuning, learned: bool) -> go.Figure:
    figure, curve = _frame(tuning, learned)
    _add_rate(figure, curve, "hit_rate", "hit rate", width=2.5)
    return figure


def wrong_rate(tuning: CacheTuning, learned: bool) -> go.Figure:
    figure, curve = _frame(tuning, learned)
    _add_rate(figure, curve, "wrong_rate", "measured", width=2.5)
    _add_rate(figure, curve, "wrong_bound", "95% upper bound", width=1.5, dash="dot")
    thresholds = [point.threshold for point in curve]
    figure.add_trace(limit_line("allowed", [min(thresholds), max(thresholds)], [tuning.max_wrong] * 2))
    return figure


def _frame(tuning: CacheTuning, learned: bool) -> tuple[go.Figure, Sequence[CurvePoint]]:
    figure = new_figure().update_layout(
        height=280,
        margin_b=70,
        hovermode="x unified",
        xaxis={
            "title": "Most risk accepted" if learned else "Least cosine similarity accepted",
            "tickformat": ".1~%" if learned else ".3~f",
            "fixedrange": True,
        },
        yaxis={"tickformat": ".1~%", "rangemode": "tozero", "fixedrange": True},
    )
    recommended = tuning.recommendation and tuning.recommendation.policy
    for name, policy, corner in (
        ("in use", tuning.policy, "top"),
        ("recommended", recommended, "bottom left"),
    ):
        if policy and (threshold := _threshold_of(policy, learned)) is not None:
            line = {"color": colours.NEUTRAL, "width": 1.5}
            figure.add_vline(threshold, line=line, annotation_text=name, annotation_position=corner)
    return figure, tuning.learned_curve if learned else tuning.curve


def _threshold_of(policy: MatchPolicy, learned: bool) -> float | None:
    if policy.rule is None:
        return None if learned else policy.threshold
    return policy.rule.cutoff if learned else None


def _add_rate(figure: go.Figure, curve: Sequence[CurvePoint], rate: str, name: str, **line: object) -> None:
    figure.add_scatter(
        x=[point.threshold for point in curve],
        y=[getattr(point, rate) for point in curve],
        name=name,
        mode="lines",
        line={"color": colours.ACCENT, **line},
        hovertemplate="%{y:.2%}",
    )
