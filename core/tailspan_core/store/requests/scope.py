"""A quick look at the spans that an interaction matches, which tells later queries how little they can read."""

from collections.abc import Sequence
from dataclasses import dataclass

from tailspan_core.budget import Interaction
from tailspan_core.conventions import UNSET_START_END_NS
from tailspan_core.spans import NS_PER_S
from tailspan_core.store.connection import Store
from tailspan_core.store.requests.selectors import Bindings, has_dimension, selects
from tailspan_core.store.traces import Arrivals
from tailspan_core.windows import Window

VALID_TIMES = f"(StartNs <= EndNs AND EndNs BETWEEN 1 AND {2**63 - 1} AND (StartNs > 0 OR EndNs <= {UNSET_START_END_NS}))"

# A matching span that began this long before the window is not seen to enclose those in it.
_LOOK_BACK_NS = 3600 * NS_PER_S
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
    services: Sequence[str]
    distant_dimensions: Sequence[str]  # those that some matching span lacks
    arrivals: Arrivals
    first_start_ns: int
    last_start_ns: int

    @property
    def in_reach(self) -> str:
        """Holds for any span of the window's requests."""
        return f"StartNs BETWEEN {self.first_start_ns} AND {self.last_start_ns}"


def in_window(window: Window, start: str = "StartNs") -> str:
    return f"({start} >= {window.start_ns} AND {start} < {window.end_ns})"


def find_scope(
    store: Store, interaction: Interaction, window: Window, dimensions: Sequence[str] = ()
) -> Scope:
    bindings = Bindings()
    lacks = [f"max(wanted AND NOT {has_dimension(dimension, bindings)})" for dimension in dimensions]
    [row] = store.scan(
        f"""
        WITH {VALID_TIMES} AS valid, valid AND {in_window(window)} AS wanted
        SELECT
            countIf(wanted),
            uniqExactIf(SpanKey, NOT valid AND {in_window(window, "if(StartNs = 0, EndNs, StartNs)")}),
            maxIf(Weight, wanted) > 1,
            groupUniqArray({_MAX_SERVICES})(ServiceName),
            toUnixTimestamp(minIf(Received, wanted)), toUnixTimestamp(maxIf(Received, wanted)),
            minIf(StartNs, valid AND EndNs >= {window.start_ns}), maxIf(EndNs, wanted),
            [{", ".join(lacks)}]
        FROM span_times
        WHERE {selects(interaction.request_selector, bindings)}
            AND (StartNs = 0 OR StartNs >= {max(0, window.start_ns - _LOOK_BACK_NS)} AND StartNs < {window.end_ns})
        """,
        bindings,
    )
    matches, invalid, weighted, services, first_arrival_s, last_arrival_s, first_ns, last_ns, lacking = row
    return Scope(
        interaction=interaction,
        window=window,
        dimensions=dimensions,
        matches=matches,
        invalid=invalid,
        weighted=bool(weighted),
        services=services,
        distant_dimensions=[
            dimension for dimension, lacked in zip(dimensions, lacking, strict=True) if lacked
        ],
        arrivals=Arrivals(first_arrival_s, last_arrival_s),
        first_start_ns=max(0, first_ns - _SLACK_NS),
        last_start_ns=last_ns + _SLACK_NS,
    )
