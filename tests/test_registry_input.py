"""Schemas as people save them, and the limits on what the registry takes."""

import json
import socket

import pytest
from support import KIB, MIB, PATIENCE_SECONDS
from support.broker import HOST
from support.registry import (
    SCHEMAS,
    TYPES,
    avro,
    body_of,
    reference,
    stored_version,
    versions_of,
)

PLAIN = {
    "AVRO": '{"type":"record","name":"Order","fields":[{"name":"a","type":"int","doc":"ü"}]}',
    "PROTOBUF": 'syntax="proto3";package shop;option java_package="b";message Order{int32 a=1;}',
    "JSON": '{"type":"object","title":"ü","properties":{"a":{"type":"integer","minimum":1}}}',
}
EDITED = {
    "AVRO": """// An order.
{
\t"fields" : [ { "doc": "\\u00fc", "type": "int", "name": "a" } ], /* Just one. */
\t"name"   : "Order",
\t"type"   : "record"
}
""",
    "PROTOBUF": """// An order.
syntax = 'proto3' ;
option java_package = "b";
package shop;

/* Just one field. */
message Order
{
\tint32   a = 0x1; // Its amount.
};
""",
    "JSON": """// An order.
{
\t"properties" : { "a": { "minimum": 1, "type": "integer" } }, /* Just one. */
\t"title"      : "\\u00fc",
\t"type"       : "object"
}
""",
}
# Each fault is at line 3, column 11.
FAULTY = [
    ("AVRO", '{\n  "name": "Order",\n  "type": record\n}'),
    ("AVRO", '{\n  "name": "Order",\n  "type": "recrod"\n}'),
    ("AVRO", '{\n  "name": "Order",\n  "type": “record”\n}'),
    ("PROTOBUF", 'syntax = "proto3";\nmessage Order {\n  int32 a 1;\n}'),
    ("PROTOBUF", 'syntax = "proto3";\nmessage Order {\n  Nothing a = 1;\n}'),
    ("JSON", '{\n  "title": "Order",\n  "type": object\n}'),
    ("JSON", '{\n  "title": "Order",\n  "type": "objetc"\n}'),
]


def as_saved(text):
    on_windows = text.replace("\n", "\r\n")
    return text, on_windows, f"\ufeff{on_windows}", f"\ufeff{text}"


@pytest.mark.parametrize("kind", TYPES)
def test_a_schema_registers_alike_however_it_was_saved(registry, kind):
    for number, text in enumerate((*as_saved(EDITED[kind]), PLAIN[kind])):
        assert registry.register(f"subject-{number}", text, kind) == 1
        assert registry.call("POST", "/subjects/subject-0", body_of(text, kind))["version"] == 1
    assert registry.register("served", registry.get("/schemas/ids/1")["schema"], kind) == 1
    body = json.dumps(body_of(PLAIN[kind], kind), indent=2).replace("\n", "\r\n")
    assert registry.call("POST", versions_of("body"), body.encode("utf-8-sig"))["id"] == 1


def test_a_fault_is_told_with_its_line_and_column(registry):
    for kind, faulty in FAULTY:
        for text in as_saved(faulty):
            assert "line 3, column 11" in registry.rejects("a", text, 42201, kind), text
    assert "line 2" in registry.refusal("POST", versions_of("a"), b'{\n"schema": nothing}', 400)


def test_a_body_and_a_schema_have_a_largest_size(registry):
    def documented(size):
        return avro({"name": "a", "type": "int", "doc": "x" * size})

    registry.register("a", documented(899 * KIB))
    assert len(registry.get("/schemas/ids/1")["schema"]) > 899 * KIB
    registry.rejects("a", documented(900 * KIB), 42209)
    registry.rejects("a", avro(), 413, metadata={"wide": [{}] * 20000})
    with socket.create_connection((HOST, registry.port), PATIENCE_SECONDS) as connection:
        head = f"POST /subjects/a/versions HTTP/1.1\r\nContent-Length: {2 * MIB + 1}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.makefile("rb").readline().startswith(b"HTTP/1.1 413")


def test_nesting_has_a_limit(registry):
    for kind, opening, middle, closing, deepest in (
        ("AVRO", '{"type":"array","items":', '"int"', "}", 64),
        ("JSON", '{"items":', "true", "}", 64),
        ("PROTOBUF", "message A {", "", "}", 31),
    ):
        registry.register(kind, opening * deepest + middle + closing * deepest, kind)
        for depth in (deepest + 1, 20000):
            message = registry.rejects("a", opening * depth + middle + closing * depth, 42201, kind)
            assert "deep" in message
    registry.refusal("POST", versions_of("a"), b"[" * 10000, 400)


def link(number, target):
    """A schema that refers to another, and its references."""
    schema = avro({"name": "next", "type": f"Link{target}"}, name=f"Link{number}")
    return {"schema": schema, "references": [reference(f"Link{target}", f"link-{target}")]}


def test_references_have_a_greatest_depth_and_number(registry):
    registry.register("link-0", avro(name="Link0"))
    for number in range(1, 33):
        registry.register(f"link-{number}", **link(number, number - 1))
    assert "32 references deep" in registry.rejects("link-33", code=42201, **link(33, 32))
    many = [reference(f"Name{number}", "link-0") for number in range(501)]
    assert "500" in registry.rejects("a", avro(), 42201, references=many)


def test_a_cycle_of_references_is_refused(registry, client):
    assert "not found" in registry.rejects("link-1", code=42201, **link(1, 1))
    registry.register("first", avro())
    # Only the topic can hold one: the registry takes no reference to what does not exist yet.
    client.produce(
        SCHEMAS,
        stored_version("link-1", 1, 11, **link(1, 2)),
        stored_version("link-2", 1, 12, **link(2, 1)),
    )
    assert "cycle" in registry.rejects("link-3", code=42201, **link(3, 1))
    assert "cycle" in registry.lacks("/schemas/ids/11?format=resolved", 42201)


def chained_groups(count):
    return "".join(f"((?{number + 2}))" for number in range(count)) + "(a)(?<=(?1))"


def deep_json(wrap, depth, last):
    """A chain of references, at whose end a pattern is compiled."""
    levels = {str(level): wrap({"$ref": f"#/$defs/{level + 1}"}) for level in range(depth)}
    return json.dumps({"$ref": "#/$defs/0", "$defs": levels | {str(depth): last}})


def test_json_schemas_and_their_patterns_stay_within_the_stack(registry):
    long = json.dumps({"pattern": chained_groups(900)})
    assert "100 pairs" in registry.rejects("a", long, 42201, "JSON")
    wraps = [
        lambda inner: {"properties": {"a": inner}},
        lambda inner: {"items": [inner]},
        lambda inner: {"anyOf": [{"type": "null"}, {"type": "array", "items": inner}]},
        lambda inner: {"additionalProperties": {"contains": inner}},
    ]
    for number, wrap in enumerate(wraps):
        codes = set()
        for depth in range(4, 70, 2):
            subject = f"deep-{number}-{depth}"
            registry.register(subject, deep_json(wrap, depth, {"enum": ["a"]}), "JSON")
            new = deep_json(wrap, depth, {"pattern": chained_groups(48)})
            codes.add(registry.exchange("POST", versions_of(subject), body_of(new, "JSON"))[0])
        assert codes == {409, 422}
