"""A quick look at the spans that an interaction matches, which tells later queries what they can skip."""

from collections.abc import Sequence
from dataclasses import dataclass

from tailspan_core.budget import Interaction
from tailspan_core.conventions import UNSET_START_END_NS, answer_selector
from tailspan_core.spans import NS_PER_S
from tailspan_core.store.connection import Store
from tailspan_core.store.requests.selectors import Bindings, has_dimension, selects, selects_answer
from tailspan_core.store.traces import Arrivals
from tailspan_core.windows import Window

VALID_TIMES = f"""(StartNs <= EndNs AND EndNs BETWEEN 1 AND {2**63 - 1}
    AND (StartNs > 0 OR EndNs <= {UNSET_START_END_NS}))"""

# A matching span that began this long before the window is not seen to enclose those in it.
_LOOK_BACK_NS = 3600 * NS_PER_S
# A model call that begins this long after the window is not seen to answer a request in it.
_LOOK_AHEAD_NS = 86_400 * NS_PER_S
# Room for clocks that disagree.
_SLACK_NS = 120 * NS_PER_S
_MAX_SERVICES = 20


@dataclass(frozen=True, slots=True)
class Scope:
    interaction: Interaction
    window: Window
    dimensions: Sequence[str]
    matches: int  # spans, with repeats and nested ones: at least as many as there are requests
    invalid: int
    weighted: bool
    starts_at_roots: bool  # a whole service is matched, and traces begin in it
    services: Sequence[str]
    distant_dimensions: Sequence[str]  # those that some matching span lacks
    has_unselected_calls: bool  # whether it matters which model calls the interaction selects
    arrivals: Arrivals

    @property
    def in_reach(self) -> str:
        """Holds for any span of the window's requests."""
        return f"StartNs BETWEEN {self.arrivals.first_start_ns} AND {self.arrivals.last_start_ns}"


def in_window(window: Window, start: str = "StartNs") -> str:
    return f"({start} >= {window.start_ns} AND {start} < {window.end_ns})"


def find_scope(
    store: Store, interaction: Interaction, window: Window, dimensions: Sequence[str] = ()
) -> Scope:
    bindings = Bindings()
    lacks = [f"max(wanted AND NOT {has_dimension(dimension, bindings)})" for dimension in dimensions]
    earliest_ns = max(0, window.start_ns - _LOOK_BACK_NS)
    selector = interaction.request_selector
    [row] = store.scan(
        f"""
        WITH {VALID_TIMES} AS valid, valid AND {in_window(window)} AS wanted
        SELECT
            countIf(wanted),
            uniqExactIf(SpanKey, NOT valid AND {in_window(window, "if(StartNs = 0, EndNs, StartNs)")}),
            maxIf(Weight, wanted) > 1,
            {"false" if selector.span or selector.attributes else "min(ParentKey) = 0"},
            groupUniqArray({_MAX_SERVICES})(ServiceName),
            toUnixTimestamp(minIf(Received, wanted)), toUnixTimestamp(maxIf(Received, wanted)),
            minIf(StartNs, valid AND EndNs >= {window.start_ns}), maxIf(EndNs, wanted),
            [{", ".join(lacks)}]
        FROM span_times
        WHERE {selects(selector, bindings)}
            AND (StartNs = 0 OR StartNs >= {earliest_ns} AND StartNs < {window.end_ns})
        """,
        bindings,
    )
    matches, invalid, weighted, rooted, services, first_s, last_s, first_ns, last_ns, lacking = row
    reach_ns = max(0, first_ns - _SLACK_NS), min(last_ns, window.end_ns + _LOOK_AHEAD_NS) + _SLACK_NS
    return Scope(
        interaction=interaction,
        window=window,
        dimensions=dimensions,
        matches=matches,
        invalid=invalid,
        weighted=bool(weighted),
        starts_at_roots=bool(rooted),
        services=services,
        distant_dimensions=[each for each, lacked in zip(dimensions, lacking, strict=True) if lacked],
        has_unselected_calls=bool(matches) and _has_unselected_calls(store, interaction, *reach_ns),
        arrivals=Arrivals(first_s, last_s, *reach_ns),
    )


def _has_unselected_calls(store: Store, interaction: Interaction, first_ns: int, last_ns: int) -> bool:
    if answer_selector(interaction) is None:
        return False
    bindings = Bindings()
    unselected = f"Generates = true AND NOT {selects_answer(interaction, bindings)}"
    sql = f"SELECT 1 FROM span_times WHERE {unselected} AND StartNs BETWEEN {first_ns} AND {last_ns} LIMIT 1"
    return bool(store.scan(sql, bindings))
