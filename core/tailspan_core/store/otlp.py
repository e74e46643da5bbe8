"""How OTLP's protobuf is handed to ClickHouse, which decodes it several times faster than Python can."""

TABLE = "otlp_requests"
FORMAT = "ProtobufSingle"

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
message Link { bytes trace_id = 1; bytes span_id = 2; string trace_state = 3; repeated Attribute attributes = 4; }
message Status { string message = 2; int32 code = 3; }
message Attribute { string key = 1; Value value = 2; }
message Value {
  oneof one { string text = 1; bool flag = 2; int64 whole = 3; double real = 4; List list = 5; bytes raw = 7; }
}
message List { repeated Scalar items = 1; }
message Scalar { oneof one { string text = 1; bool flag = 2; int64 whole = 3; double real = 4; bytes raw = 7; } }
"""

SETTINGS = {
    "format_schema_source": "string",
    "format_schema": " ".join(_SCHEMA.split()),
    "format_schema_message_name": "Request",
    "output_format_json_escape_forward_slashes": 0,
}
