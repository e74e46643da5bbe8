"""What Jaeger and Zipkin keep in tags, and OTLP in fields of the span."""

from tailspan_core.spans import KINDS, STATUS_CODES, Span


def promote_tags(span: Span, tags: dict[str, str]) -> Span:
    """Fills the span's kind, status, scope and trace state from `tags`; the rest become its attributes."""
    kind = tags.pop("span.kind", "").capitalize()
    span.kind = next((name for name in KINDS if name == kind), span.kind)

    status = tags.pop("otel.status_code", "").capitalize()
    span.status = next((name for name in STATUS_CODES if name == status), "Unset")
    span.status_message = tags.pop("otel.status_description", "")
    if tags.get("error", "false").lower() != "false":
        span.status = "Error"

    span.scope_name = tags.pop("otel.scope.name", tags.pop("otel.library.name", ""))
    span.scope_version = tags.pop("otel.scope.version", tags.pop("otel.library.version", ""))
    span.trace_state = tags.pop("w3c.tracestate", "")
    span.attributes = tags
    return span
