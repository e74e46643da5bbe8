"""OTLP's protobuf is decoded by ClickHouse, which is several times faster at it than Python.

A request is inserted whole into a Null table, whose materialized view makes a row of each span.
"""

TABLE = "otlp_requests"
FORMAT = "ProtobufSingle"
ATTRIBUTE_MAP = "Map(LowCardinality(String), String)"

# OTLP's field numbers. ClickHouse cannot read a recursive message, so a list holds scalars only:
# the collector turns anything deeper into JSON text.
_SCHEMA = """
syntax = "proto3";
message Request { repeated ResourceSpans resources = 1; }
message ResourceSpans { Resource resource = 1; repeated ScopeSpans scopes = 2; }
message Resource { repeated Attribute attributes = 1; }
message ScopeSpans { Scope scope = 1; repeated Span spans = 2; }
message Scope { string name = 1; string version = 2; }
message Span {
  bytes trace_id = 1; bytes span_id = 2; string trace_state = 3; bytes parent_id = 4; string name = 5;
  int32 kind = 6; fixed64 start_ns = 7; fixed64 end_ns = 8; repeated Attribute attributes = 9;
  repeated Event events = 11; repeated Link links = 13; Status status = 15;
}
message Event { fixed64 time_ns = 1; string name = 2; repeated Attribute attributes = 3; }
message Link {
  bytes trace_id = 1; bytes span_id = 2; string trace_state = 3; repeated Attribute attributes = 4;
}
message Status { string message = 2; int32 code = 3; }
message Attribute { string key = 1; Value value = 2; }
message Value {
  oneof one {
    string text = 1; bool flag = 2; int64 whole = 3; double real = 4; List list = 5; bytes raw = 7;
  }
}
message List { repeated Scalar items = 1; }
message Scalar {
  oneof one { string text = 1; bool flag = 2; int64 whole = 3; double real = 4; bytes raw = 7; }
}
"""

SETTINGS = {
    "format_schema_source": "string",
    "format_schema": " ".join(_SCHEMA.split()),
    "format_schema_message_name": "Request",
    "output_format_json_escape_forward_slashes": 0,
    "optimize_on_insert": 0,  # repeats within a batch are left to the merges
}

# The reader itself turns a number or a flag into text.
_SCALAR = ", ".join(f"{field} Nullable(String)" for field in ("text", "flag", "whole", "real", "raw"))
_VALUE = f"Tuple({_SCALAR}, list Tuple(items Array(Tuple({_SCALAR}))))"
_ATTRIBUTES = f"Array(Tuple(key String, value {_VALUE}))"
_SPAN_FIELDS = {
    "trace_id": "String",
    "span_id": "String",
    "trace_state": "String",
    "parent_id": "String",
    "name": "String",
    "kind": "Int32",
    "start_ns": "UInt64",
    "end_ns": "UInt64",
    "attributes": _ATTRIBUTES,
    "events": f"Array(Tuple(time_ns UInt64, name String, attributes {_ATTRIBUTES}))",
    "links": f"Array(Tuple(trace_id String, span_id String, trace_state String, attributes {_ATTRIBUTES}))",
    "status": "Tuple(message String, code Int32)",
}

# A column for each field: ClickHouse plans the view at every insert, and one deep type slows that down.
COLUMNS = ", ".join(
    [
        f"`resources.resource.attributes` Array({_ATTRIBUTES})",
        "`resources.scopes.scope` Array(Array(Tuple(name String, version String)))",
        *(
            f"`resources.scopes.spans.{key}` Array(Array(Array({kind})))"
            for key, kind in _SPAN_FIELDS.items()
        ),
    ]
)


def decoded_spans(requests: str) -> str:
    """A query that gives the rows of `spans`."""

    def each_field(alias: str) -> str:
        return ", ".join(alias.format(key) for key in _SPAN_FIELDS)

    return f"""
    SELECT
        now('UTC') AS Received,
        cityHash64(TraceId) AS TraceKey,
        lower(hex(trace_id)) AS TraceId,
        lower(hex(span_id)) AS SpanId,
        if(reinterpretAsUInt64(parent_id) = 0, '', lower(hex(parent_id))) AS ParentSpanId,
        trace_state AS TraceState,
        name AS SpanName,
        transform(kind, [1, 2, 3, 4, 5], ['Internal', 'Server', 'Client', 'Producer', 'Consumer'],
            'Unspecified') AS SpanKind,
        coalesce(nullIf(ResourceAttributes['service.name'], ''), 'unknown_service') AS ServiceName,
        start_ns AS StartNs,
        end_ns AS EndNs,
        ResourceAttributes,
        scope.name AS ScopeName,
        scope.version AS ScopeVersion,
        {_text_map("attributes")} AS SpanAttributes,
        transform(status.code, [1, 2], ['Ok', 'Error'], 'Unset') AS StatusCode,
        status.message AS StatusMessage,
        arrayMap(e -> (e.time_ns, e.name, {_text_map("e.attributes")}), events) AS Events,
        arrayMap(
            l -> (lower(hex(l.trace_id)), lower(hex(l.span_id)), l.trace_state, {_text_map("l.attributes")}),
            links
        ) AS Links
    FROM {requests}
    ARRAY JOIN
        arrayMap(r -> CAST({_text_map("r")}, '{ATTRIBUTE_MAP}'), `resources.resource.attributes`)
            AS ResourceAttributes,
        `resources.scopes.scope` AS scopes,
        {each_field("`resources.scopes.spans.{0}` AS resource_{0}")}
    ARRAY JOIN scopes AS scope, {each_field("resource_{0} AS scope_{0}")}
    ARRAY JOIN {each_field("scope_{0} AS {0}")}
    """


def _text_map(attributes: str) -> str:
    item = "coalesce(toJSONString(coalesce(i.text, base64Encode(i.raw))), i.whole, i.real, i.flag, 'null')"
    items = f"concat('[', arrayStringConcat(arrayMap(i -> {item}, v.list.items), ','), ']')"
    value = f"coalesce(v.text, v.whole, v.real, v.flag, base64Encode(v.raw), nullIf({items}, '[]'), '')"
    return f"mapFromArrays({attributes}.key, arrayMap(v -> {value}, {attributes}.value))"
