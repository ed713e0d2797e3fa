"""Records of every type in the three formats, each in two versions of its schema, with the columns
and rows that they must become."""

import datetime as dt
import io
import json
import math
import random
import uuid
from decimal import Decimal
from typing import NamedTuple

import fastavro
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from support.tools import run


class Field(NamedTuple):
    declaration: object
    column: str
    # Each is a value, or a Becomes.
    values: list


class Becomes(NamedTuple):
    written: object
    read: object


class Version(NamedTuple):
    schema: str
    columns: dict
    payloads: list
    rows: list


ABSENT = object()
INTS = [0, -1, 2**31 - 1, -(2**31)]
LONGS = [*INTS, 2**63 - 1, -(2**63)]
FINITE = [0.0, -0.0, 1.5, -(2.0**100)]
FLOATS = [*FINITE, math.inf, -math.inf, math.nan]
STRINGS = ["", "a", "é\0𝄞", "\U0010ffff" * 40, "long " * 3000]
BYTES = [b"", b"\0", b"\xff" * 100]
UUIDS = [str(uuid.UUID(int=number)) for number in (0, 2**127, 0xABCDEF << 70)]
DATES = [dt.date.min, dt.date(1969, 12, 31), dt.date(2024, 2, 29), dt.date.max]
TIMES = [dt.time.min, dt.time(12, 30, 1, 5000)]
LOCAL = [dt.datetime(1969, 12, 31, 23, 59, 59, 999000), dt.datetime(2024, 2, 29, 1, 2, 3)]
INSTANTS = [each.replace(tzinfo=dt.UTC) for each in LOCAL]
EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)


def record(name, /, **fields):
    members = [{"name": key, "type": kind} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": members}


def logical(kind, name, /, **members):
    return {"type": kind, "logicalType": name} | members


def avro_decimal(precision, scale, kind="bytes", **members):
    most = Decimal(f"{'9' * precision}e-{scale}")
    values = [most, most.copy_negate(), *(Decimal(f"{each}e-{scale}") for each in (0, -1, 128))]
    declaration = logical(kind, "decimal", precision=precision, scale=scale, **members)
    return Field(declaration, f"decimal({precision}, {scale})", values)


def since_epoch(name, column, per_microsecond):
    """fastavro takes numbers for these too."""
    moments = INSTANTS if column == "timestamptz" else LOCAL
    numbers = (int((each - EPOCH) // MICROSECOND * per_microsecond) for each in LOCAL)
    return Field(logical("long", name), column, list(map(Becomes, numbers, moments)))


def branch(name, value):
    return {"long": None, "string": None, "array": None, "Spot": None} | {name: value}


AVRO = {
    "boolean": Field("boolean", "boolean", [True, False]),
    "int": Field("int", "int", INTS),
    "long": Field("long", "long", LONGS),
    "float": Field("float", "float", FLOATS),
    "double": Field("double", "double", [*FLOATS, 0.1, 5e-324]),
    "bytes": Field("bytes", "binary", BYTES),
    "string": Field("string", "string", STRINGS),
    "enum": Field({"type": "enum", "name": "E", "symbols": ["A", "B"]}, "string", ["A", "B"]),
    "fixed": Field({"type": "fixed", "name": "F", "size": 3}, "fixed[3]", [b"abc", b"\xff\0\0"]),
    "decimal_9": avro_decimal(9, 2),
    "decimal_18": avro_decimal(18, 0, "fixed", name="D", size=10),
    "decimal_19": avro_decimal(19, 19),
    "decimal_38": avro_decimal(38, 10),
    "uuid": Field(logical("string", "uuid"), "uuid", UUIDS),
    "date": Field(logical("int", "date"), "date", DATES),
    "time_millis": Field(logical("int", "time-millis"), "time", TIMES),
    "time_micros": Field(logical("long", "time-micros"), "time", [*TIMES, dt.time.max]),
    **{
        f"{prefix}{unit}".replace("-", "_"): since_epoch(f"{prefix}timestamp-{unit}", column, scale)
        for prefix, column in [("", "timestamptz"), ("local-", "timestamp")]
        for unit, scale in [("millis", Decimal("0.001")), ("micros", 1), ("nanos", 1000)]
    },
    "optional": Field(["null", "string"], "string", [None, "", "x"]),
    "union": Field(
        ["long", "null", "string", {"type": "array", "items": "int"}, record("a.Spot", x="int")],
        "struct<long: long, string: string, array: list<int>, Spot: struct<x: int>>",
        [
            None,
            Becomes(7, branch("long", 7)),
            Becomes("s", branch("string", "s")),
            Becomes([], branch("array", [])),
            Becomes({"x": 1}, branch("Spot", {"x": 1})),
        ],
    ),
    "lists": Field(
        {"type": "array", "items": ["null", {"type": "array", "items": ["null", "boolean"]}]},
        "list<list<boolean>>",
        [[], [None], [[]], [[None]], [[True, None], None, [], [False] * 20]],
    ),
    "map": Field(
        {"type": "map", "values": ["null", record("V", tags={"type": "array", "items": "E"})]},
        "map<string, struct<tags: list<string>>>",
        [{}, {"": None}, {"a": {"tags": []}, "b": None, "c": {"tags": ["B", "A"]}}],
    ),
    "empty": Field(
        ["null", record("Nothing")],
        "struct<_present: boolean>",
        [None, Becomes({}, {"_present": True})],
    ),
    "wider_int": Field("int", "int", INTS),
    "wider_float": Field("float", "float", FLOATS),
    "wider_decimal": avro_decimal(4, 2),
    "dropped": Field("int", "int", INTS),
    "grown": Field(record("G", a="int"), "struct<a: int>", [{"a": 1}]),
}
AVRO_CHANGES = {
    "wider_int": Field("long", "long", LONGS),
    "wider_float": Field("double", "double", [0.1]),
    "wider_decimal": avro_decimal(30, 2),
    "grown": Field(
        record("G", b="string", a="int"), "struct<a: int, b: string>", [{"a": 2, "b": ""}]
    ),
    "added": Field({"type": "array", "items": "long"}, "list<long>", [[], LONGS]),
}


def implicit(kind, column, values, zero):
    return Field(kind, column, [*values, Becomes(ABSENT, zero)])


def explicit(kind, column, values):
    return Field(kind, column, [*values, Becomes(ABSENT, None)])


def spelled(values):
    names = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    return [Becomes(names.get(str(each), each), each) for each in values]


PROTO_PREAMBLE = """syntax = "proto3";
import "google/protobuf/any.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/empty.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
"""
PROTO_TYPES = """
enum Colour { RED = 0; BLUE = 5; }
message Part { repeated string tags = 1; optional sint32 size = 2; }
message Choice { oneof kind { int32 number = 1; Part part = 2; google.protobuf.Empty none = 3; } }
"""
PART = "struct<tags: list<string>, size: int>"
NO_PART = {"tags": [], "size": None}
NO_CHOICE = {"number": None, "part": None, "none": None}
PROTOBUF = {
    **{f"a_{kind}": implicit(kind, "int", INTS, 0) for kind in ("int32", "sint32", "sfixed32")},
    **{f"a_{kind}": implicit(kind, "long", LONGS, 0) for kind in ("int64", "sint64", "sfixed64")},
    **{f"a_{kind}": implicit(kind, "long", [2**32 - 1], 0) for kind in ("uint32", "fixed32")},
    **{
        f"a_{kind}": implicit(kind, "string", [str(2**64 - 1)], "0")
        for kind in ("uint64", "fixed64")
    },
    "a_bool": implicit("bool", "boolean", [True], False),
    "a_float": implicit("float", "float", spelled(FLOATS), 0.0),
    "a_double": implicit("double", "double", spelled([*FLOATS, 0.1]), 0.0),
    "a_string": implicit("string", "string", STRINGS, ""),
    "a_bytes": implicit("bytes", "binary", [Becomes("/wA=", b"\xff\0")], b""),
    "colour": implicit("Colour", "string", ["BLUE", Becomes(9, "9")], "RED"),
    "maybe": explicit("optional int32", "int", INTS),
    "part": explicit("Part", PART, [Becomes({}, NO_PART), {"tags": ["a", ""], "size": 0}]),
    "numbers": implicit("repeated sint64", "list<long>", [LONGS], []),
    "parts": implicit(
        "map<int32, Part>", f"map<int, {PART}>", [Becomes({"-1": {}}, {-1: NO_PART})], {}
    ),
    "flags": implicit(
        "map<bool, Colour>", "map<boolean, string>", [Becomes({"true": 0}, {True: "RED"})], {}
    ),
    "choices": implicit(
        "repeated Choice",
        f"list<struct<number: int, part: {PART}, none: struct<_present: boolean>>>",
        [
            Becomes([{}, {"number": 0}], [NO_CHOICE, NO_CHOICE | {"number": 0}]),
            Becomes([{"none": {}}], [NO_CHOICE | {"none": {"_present": True}}]),
        ],
        [],
    ),
    "at": explicit(
        "google.protobuf.Timestamp",
        "timestamp",
        [Becomes(f"{each.isoformat()}Z", each) for each in [*LOCAL, EPOCH, dt.datetime.max]],
    ),
    "took": explicit(
        "google.protobuf.Duration",
        "struct<seconds: long, nanos: int>",
        [Becomes("-1.5s", {"seconds": -1, "nanos": -500_000_000})],
    ),
    "boxed": explicit("google.protobuf.Int64Value", "long", LONGS),
    "boxed_text": explicit("google.protobuf.StringValue", "string", ["", "x"]),
    "free": explicit(
        "google.protobuf.Struct", "string", [Becomes({"a": ["b", None]}, '{"a":["b",null]}')]
    ),
    "any": explicit(
        "google.protobuf.Any",
        "struct<type_url: string, value: binary>",
        [Becomes({"@type": "x/Part", "size": 1}, {"type_url": "x/Part", "value": b"\x10\x02"})],
    ),
    "wider_int": implicit("int32", "int", INTS, 0),
    "dropped": implicit("int32", "int", INTS, 0),
}
PROTOBUF_CHANGES = {
    "wider_int": implicit("int64", "long", LONGS, 0),
    "added": implicit("repeated int64", "list<long>", [LONGS], []),
}


def nullable(kind, column, values, **members):
    return explicit({"type": [kind, "null"]} | members, column, [*values, None])


def as_text(*values):
    return [Becomes(each, json.dumps(each, separators=(",", ":"))) for each in values]


SPOT = {"type": "object", "properties": {"x": {"type": "integer"}}}
JSON = {
    "boolean": nullable("boolean", "boolean", [True, False]),
    "integer": nullable("integer", "long", [*LONGS, Becomes(1e3, 1000)]),
    "number": nullable("number", "double", [*FINITE, 0.1, 5e-324, Becomes(3, 3.0)]),
    "string": nullable("string", "string", STRINGS),
    "enum": Field({"enum": ["a", "b"]}, "string", ["a", "b"]),
    "date": nullable("string", "date", [Becomes(str(each), each) for each in DATES], format="date"),
    "time": nullable(
        "string",
        "time",
        [Becomes("23:59:59.999999Z", dt.time.max), Becomes("14:30:01.005+02:00", TIMES[1])],
        format="time",
    ),
    "at": nullable(
        "string",
        "timestamptz",
        [
            Becomes(each.astimezone(dt.timezone(dt.timedelta(minutes=-90))).isoformat(), each)
            for each in INSTANTS
        ],
        format="date-time",
    ),
    "spots": nullable(
        "array",
        "list<struct<x: long>>",
        [[], [None, {"x": 1}], Becomes([{"undeclared": 1}], [{"x": None}])],
        items={"oneOf": [{"type": "null"}, {"$ref": "#/definitions/spot"}]},
    ),
    "map": nullable(
        "object",
        "map<string, double>",
        [{}, {"a": 1.5, "": None}],
        additionalProperties={"type": "number"},
    ),
    "either": explicit({"type": ["string", "object"]}, "string", as_text("a", {"b": [1, None]})),
    "a name, with spaces": nullable("integer", "long", [1]),
    "dropped": nullable("integer", "long", INTS),
    "grown": Field(SPOT, "struct<x: long>", [{"x": 1}]),
}
JSON_CHANGES = {
    "grown": Field(
        {"type": "object", "properties": {"a": {"type": "string"}} | SPOT["properties"]},
        "struct<x: long, a: string>",
        [{"x": 2, "a": ""}],
    ),
    "added": nullable("array", "list<long>", [LONGS], items={"type": "integer"}),
}


def avro_encoder(fields, _=None):
    schema = record("Everything", **{name: each.declaration for name, each in fields.items()})
    parsed = fastavro.parse_schema(schema)

    def encode(value):
        payload = io.BytesIO()
        fastavro.schemaless_writer(payload, parsed, value)
        return payload.getvalue()

    return json.dumps(schema), encode


def protobuf_encoder(fields, directory):
    numbers = {name: number for number, name in enumerate(PROTOBUF | PROTOBUF_CHANGES, 1)}
    lines = [f"{each.declaration} {name} = {numbers[name]};\n" for name, each in fields.items()]
    schema = f"{PROTO_PREAMBLE}message Everything {{\n{''.join(lines)}}}{PROTO_TYPES}"
    (directory / "all.proto").write_text(schema)
    run("protoc", "--include_imports", "-I.", "-I/usr/include", "-oset", "all.proto", cwd=directory)
    files = descriptor_pb2.FileDescriptorSet.FromString((directory / "set").read_bytes()).file
    pool = descriptor_pool.DescriptorPool()
    message = message_factory.GetMessages(files, pool)["Everything"]

    def encode(value):
        """After the indexes of the first message."""
        parsed = json_format.ParseDict(value, message(), descriptor_pool=pool)
        return b"\0" + parsed.SerializeToString()

    return schema, encode


def json_encoder(fields, _):
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {name: each.declaration for name, each in fields.items()},
        "definitions": {"spot": SPOT},
    }
    return json.dumps(schema), lambda value: json.dumps(value).encode()


FORMATS = {
    "AVRO": (AVRO, AVRO_CHANGES, avro_encoder),
    "PROTOBUF": (PROTOBUF, PROTOBUF_CHANGES, protobuf_encoder),
    "JSON": (JSON, JSON_CHANGES, json_encoder),
}


def pick(field, index, chance):
    """The first rows take each value in turn."""
    value = field.values[index] if index < len(field.values) else chance.choice(field.values)
    return value if isinstance(value, Becomes) else Becomes(value, value)


def version_of(fields, encoder, count, directory=None):
    schema, encode = encoder(fields, directory)
    chance = random.Random(count)
    version = Version(schema, {name: each.column for name, each in fields.items()}, [], [])
    for index in range(count):
        picks = {name: pick(field, index, chance) for name, field in fields.items()}
        written = {name: each.written for name, each in picks.items() if each.written is not ABSENT}
        version.payloads.append(encode(written))
        version.rows.append({name: each.read for name, each in picks.items()})
    return version


def versions(kind, count, directory):
    """In the second, fields are also dropped and moved."""
    fields, changes, encoder = FORMATS[kind]
    kept = {name: each for name, each in fields.items() if name not in [*changes, "dropped"]}
    return [version_of(each, encoder, count, directory) for each in (fields, changes | kept)]


def comparable(value):
    """Floats go by their text, which tells the zeros apart and has NaN equal itself."""
    if isinstance(value, dict):
        return {key: comparable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [comparable(each) for each in value]
    if isinstance(value, float):
        return ("float", repr(value))
    return str(value) if isinstance(value, uuid.UUID) else value
