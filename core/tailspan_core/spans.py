"""A span as the analysis sees it, whether it came from a file or from the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["Unspecified", "Internal", "Server", "Client", "Producer", "Consumer"]
StatusCode = Literal["Unset", "Ok", "Error"]

# In the order of their OTLP numbers.
KINDS: tuple[Kind, ...] = ("Unspecified", "Internal", "Server", "Client", "Producer", "Consumer")
STATUS_CODES: tuple[StatusCode, ...] = ("Unset", "Ok", "Error")

NS_PER_MS = 1_000_000
NS_PER_S = 1_000_000_000


class Event(NamedTuple):
    time_ns: int
    name: str
    attributes: Mapping[str, str]


class Link(NamedTuple):
    trace_id: str
    span_id: str
    trace_state: str
    attributes: Mapping[str, str]


@dataclass(slots=True)
class Span:
    """Ids are lower-case hex, and a root's `parent_id` is empty.

    Attribute values are text, as in `otel_traces`: `25`, `0.5`, `true`, and JSON for a list or a map.
    """

    trace_id: str
    span_id: str
    parent_id: str
    service: str
    name: str
    start_ns: int
    end_ns: int
    kind: Kind = "Unspecified"
    status: StatusCode = "Unset"
    attributes: Mapping[str, str] = field(default_factory=dict)
    resource: Mapping[str, str] = field(default_factory=dict)
    events: Sequence[Event] = ()
    links: Sequence[Link] = ()
    trace_state: str = ""
    status_message: str = ""
    scope_name: str = ""
    scope_version: str = ""

    def attribute(self, key: str) -> str | None:
        """The span's own value, or else its resource's."""
        value = self.attributes.get(key)
        return self.resource.get(key) if value is None else value
