"""Trace files and OTLP messages, to and from `Span`."""

from tailspan_collector.formats.files import read_spans
from tailspan_collector.formats.otlp_protobuf import to_otlp

__all__ = ["read_spans", "to_otlp"]
