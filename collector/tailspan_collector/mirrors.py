"""Two other schemas for an OTLP request's bytes, with which protobuf's C parser does the collector's checks.

`Outline` stops at the spans, so they can be counted and measured. `Merged` declares most repeated messages
singular, which makes the parser merge them, and the fields of interest repeated: every span id of a request
lands in one list. A value that ClickHouse cannot decode leads to a missing required field.
"""

from collections.abc import Mapping
from typing import Any, Final

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FeatureSet, FieldDescriptorProto

_SCALAR_VALUES: Final = "string text 1; bool flag 2; int64 integer 3; double real 4; bytes blob 7"
_OUTLINE: Final = {
    "Request": "repeated Batch batches 1",
    "Batch": "Resource resource 1; repeated Group groups 2",
    "Resource": "repeated bytes attributes 1",
    "Group": "repeated bytes scope 1; repeated bytes spans 2",
}
_MERGED: Final = {
    "Request": "Batch batch 1",
    "Batch": "Resource resource 1; Group group 2; string schema_url 3",
    "Resource": "Pair attributes 1; uint32 lost 2",
    "Group": "Scope scope 1; Span spans 2; string schema_url 3",
    "Scope": "string name 1; string version 2; Pair attributes 3; uint32 lost 4",
    "Span": (
        "repeated bytes trace_ids 1; repeated bytes span_ids 2; string state 3; repeated bytes parent_ids 4;"
        "repeated string names 5; int32 kind 6; fixed64 start 7; fixed64 end 8; Pair attributes 9;"
        "uint32 lost_attributes 10; repeated Event events 11; uint32 lost_events 12;"
        "repeated Link links 13; uint32 lost_links 14; Status status 15; fixed32 flags 16"
    ),
    "Event": "fixed64 time 1; string name 2; Pair attributes 3; uint32 lost 4",
    "Link": "bytes trace 1; bytes span 2; string state 3; Pair attributes 4; uint32 lost 5; fixed32 flags 6",
    "Status": "string message 2; int32 code 3",
    "Pair": "string key 1; Value value 2",
    "Value": f"{_SCALAR_VALUES}; repeated Array arrays 5; Undecodable map 6",
    "Array": "required Item items 1",
    "Item": f"{_SCALAR_VALUES}; Undecodable array 5; Undecodable map 6",
    "Undecodable": "required bool never_sent 1000",
}


def _request_class(schema: Mapping[str, str]) -> Any:
    # Of protobuf's dialects, only editions have required fields and check UTF-8 as well.
    file = descriptor_pb2.FileDescriptorProto(
        name="mirror.proto", syntax="editions", edition=descriptor_pb2.EDITION_2023
    )
    for name, fields in schema.items():
        file.message_type.add(name=name, field=[_field(line, schema) for line in fields.split(";")])
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Request"))


def _field(declaration: str, schema: Mapping[str, str]) -> FieldDescriptorProto:
    *label, kind, name, number = declaration.split()
    field = FieldDescriptorProto(name=name, number=int(number), label=FieldDescriptorProto.LABEL_OPTIONAL)
    if kind in schema:
        field.type, field.type_name = FieldDescriptorProto.TYPE_MESSAGE, f".{kind}"
    else:
        field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
    if label == ["repeated"]:
        field.label = FieldDescriptorProto.LABEL_REPEATED
    if label == ["required"]:
        field.options.features.field_presence = FeatureSet.LEGACY_REQUIRED
    return field


Outline: Final = _request_class(_OUTLINE)
Merged: Final = _request_class(_MERGED)
