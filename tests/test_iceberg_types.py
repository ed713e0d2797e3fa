"""Records as the rows of tables, judged by PyIceberg, DuckDB and Iceberg's Java library."""

import contextlib
import datetime as dt
import json
import math
import random
import uuid

import duckdb
import pyarrow.parquet
import pytest
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import EqualTo, GreaterThan, IsNaN, IsNull, StartsWith
from pyiceberg.partitioning import _to_partition_representation
from pyiceberg.types import ListType, MapType, StructType
from support import LONG, typed_records
from support.broker import Broker
from support.bucket import DirectoryBucket
from support.catalogs import JavaPeer
from support.client import TOPIC_RESOURCE, succeeded
from support.iceberg import BucketTables
from support.records import Record
from support.registry import Registry, avro, framed
from support.typed_records import comparable

COUNT = 3000 if LONG else 40
SYSTEM = (
    "struct<partition: int, offset: long, timestamp: timestamptz, "
    "headers: list<struct<key: string, value: binary>>, key: binary, timestamp_type: int>"
)


class Lake:
    """One broker for all these tests."""

    def __init__(self, broker, tables):
        self.broker, self.tables = broker, tables
        self.client, self.registry = broker.connect(), Registry(broker)

    def crash(self):
        self.broker.kill()
        self.client = self.broker.start().connect()

    def create(self, topic, mode="value_schema_id_prefix", more=None, **properties):
        named = {f"redpanda.iceberg.{key.replace('_', '.')}": properties[key] for key in properties}
        self.client.create_topic(topic, 1, {"redpanda.iceberg.mode": mode} | named | (more or {}))

    def register(self, topic, schema, kind="AVRO", side="value"):
        self.registry.set_level("NONE", f"{topic}-{side}")
        return self.registry.register(f"{topic}-{side}", schema, kind)

    def write(self, topic, *records, crashes=False):
        """Gives the table once it has them, and all before them."""
        for start in range(0, len(records), 25):
            self.client.produce(topic, *records[start : start + 25])
        if crashes:
            self.crash()
        return self.tables.await_table(topic, self.client.end_offset(topic))

    def write_version(self, topic, version, kind="AVRO", crashes=False):
        schema_id = self.register(topic, version.schema, kind)
        records = (framed(schema_id, payload) for payload in version.payloads)
        return self.write(topic, *records, crashes=crashes)


@pytest.fixture(scope="module", autouse=True)
def java(tmp_path_factory):
    with contextlib.closing(JavaPeer(tmp_path_factory.mktemp("java"))) as peer:
        yield peer


def open_lake(tmp_path_factory, open_catalog):
    directory = tmp_path_factory.mktemp("lake")
    tables = open_catalog(DirectoryBucket(directory / "bucket"))
    with Broker(directory / "node", *tables.flags) as broker:
        yield Lake(broker.start(), tables)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    yield from open_lake(tmp_path_factory, BucketTables)


@pytest.fixture(scope="module")
def rest_lake(tmp_path_factory, java):
    yield from open_lake(tmp_path_factory, java.catalog)


def describe(kind):
    if isinstance(kind, StructType):
        return f"struct<{', '.join(f'{f.name}: {describe(f.field_type)}' for f in kind.fields)}>"
    if isinstance(kind, ListType):
        return f"list<{describe(kind.element_type)}>"
    if isinstance(kind, MapType):
        return f"map<{describe(kind.key_type)}, {describe(kind.value_type)}>"
    return str(kind)


def columns_of(table):
    return {field.name: describe(field.field_type) for field in table.schema().fields}


def files_of(table, *row_filter):
    return [task.file for task in table.scan(*row_filter).plan_files()]


def path_of(file):
    return file.file_path.removeprefix("file://")


def in_order(arrow):
    rows = arrow.to_pylist(maps_as_pydicts="strict")
    return sorted(rows, key=lambda row: row["redpanda"]["offset"])


def by_iceberg(table, *row_filter):
    return in_order(table.scan(*row_filter).to_arrow())


def by_duckdb(files, condition="true"):
    """It must not go looking for extensions."""
    config = {"autoinstall_known_extensions": False, "threads": 1}
    with duckdb.connect(config=config) as database:
        found = database.read_parquet([path_of(file) for file in files]).filter(condition)
        return in_order(found.to_arrow_table())


def assert_rows(actual, expected):
    """But for the system's struct."""
    assert len(actual) == len(expected)
    for row, wanted in zip(actual, expected, strict=True):
        assert comparable(row | {"redpanda": None}) == comparable(wanted | {"redpanda": None})


def as_pyiceberg_reads(rows):
    """PyIceberg 0.12 makes an empty list of a null list of structs, whoever wrote it."""
    return [row | {"spots": row["spots"] or []} if "spots" in row else row for row in rows]


def padded(value, kind):
    """With nulls for the columns that it lacks."""
    if value is None or not isinstance(kind, StructType):
        return value
    return {each.name: padded(value.get(each.name), each.field_type) for each in kind.fields}


@pytest.mark.parametrize("kind", typed_records.FORMATS)
@pytest.mark.parametrize("catalog", ["lake", "rest_lake"])
def test_every_type_reads_back_across_a_change_of_schema_and_a_kill(
    request, java, catalog, kind, tmp_path
):
    lake = request.getfixturevalue(catalog)
    first, second = typed_records.versions(kind, COUNT, tmp_path)
    lake.create(kind)
    before = lake.write_version(kind, first, kind)
    assert columns_of(before) == {"redpanda": SYSTEM} | first.columns
    assert_rows(by_iceberg(before), as_pyiceberg_reads(first.rows))
    assert_rows(by_duckdb(files_of(before)), first.rows)

    lake.write_version(kind, second, kind, crashes=True)
    after = lake.write_version(kind, first, kind)
    assert columns_of(after) == columns_of(before) | second.columns
    for name in before.schema().column_names:
        assert after.schema().find_field(name).field_id == before.schema().find_field(name).field_id
    struct = after.schema().as_struct()
    rows = [padded(row, struct) for row in [*first.rows, *second.rows, *first.rows]]
    assert_rows(by_iceberg(after), as_pyiceberg_reads(rows))
    assert_rows(java.rows(lake.tables, kind), rows)
    old_paths = {path_of(file) for file in files_of(before)}
    new_files = [file for file in files_of(after) if path_of(file) not in old_paths]
    assert_rows(by_duckdb(new_files), rows[COUNT:])


def test_keys_values_and_headers_arrive_as_they_are(lake):
    lake.create("bytes", "key_value")
    headers = ((b"a", b"\xff"), (b"\xff", None))
    table = lake.write("bytes", Record(b"\0v", b"", 1500, headers), Record(None, None, -1))
    assert columns_of(table) == {"redpanda": SYSTEM, "value": "binary"}
    assert [(each.field_id, each.name) for each in table.spec().fields] == [
        (1000, "redpanda_timestamp_hour")
    ]
    epoch, unit = dt.datetime(1970, 1, 1, tzinfo=dt.UTC), dt.timedelta(milliseconds=1)
    system = {"partition": 0, "headers": None, "key": None, "timestamp_type": 0}
    read = [{"key": "a", "value": b"\xff"}, {"key": "\ufffd", "value": None}]
    first = {"offset": 0, "timestamp": epoch + 1500 * unit, "headers": read, "key": b""}
    expected = [
        {"redpanda": system | first, "value": b"\0v"},
        {"redpanda": system | {"offset": 1, "timestamp": epoch - unit}, "value": None},
    ]
    assert by_duckdb(files_of(table)) == expected
    assert by_iceberg(table)[0] == expected[0]


def test_sections_give_keys_a_schema_and_nest_the_value(lake):
    mode = "key:mode=schema_id_prefix;value:mode=schema_latest,layout=nested,protobuf_name=B"
    more = {"message.timestamp.type": "LogAppendTime"}
    lake.create("sections", f"{mode};headers:value_type=string", more)
    key_id = lake.register("sections", avro("id"), side="key")
    schema = 'syntax = "proto3"; message A {} message B { int32 redpanda = 1; }'
    lake.register("sections", schema, "PROTOBUF")
    record = Record(b"\x08\x07", framed(key_id, b"\x06"), headers=((b"h", b"\xffv"),))
    first, second = by_iceberg(lake.write("sections", record, Record(None)))
    assert (first["value"], second["value"]) == ({"redpanda": 7}, None)
    assert (first["redpanda"]["key"], second["redpanda"]["key"]) == ({"id": 3}, None)
    assert first["redpanda"]["headers"] == [{"key": "h", "value": "\ufffdv"}]
    assert first["redpanda"]["timestamp_type"] == 1


def test_long_columns_span_pages_and_outgrow_their_dictionaries(lake):
    chance = random.Random(1)
    few = [[chance.randrange(50) for _ in range(20_000)] for _ in range(2)]
    many = [[chance.getrandbits(30) for _ in range(140_000 if LONG else 70_000)]]
    lists = [*few, None, *many, [], *few]
    lake.create("long", partition_spec="()", more={"max.message.bytes": 2**23})
    array = {"type": "array", "items": "long"}
    schema, encode = typed_records.avro_encoder(
        {"numbers": typed_records.Field(["null", array], "", [])}
    )
    schema_id = lake.register("long", schema)
    rows = [{"numbers": each} for each in lists]
    table = lake.write("long", *(framed(schema_id, encode(row)) for row in rows))
    for found in by_iceberg(table), by_duckdb(files_of(table)):
        assert [row["numbers"] for row in found] == lists


KEYS = "int long string bytes fixed uuid date time_micros micros local_micros decimal_9 decimal_38"
SPECS = {
    "identity": [*KEYS.split(), "boolean", "optional", "union.Spot.x"],
    "bucket": [f"bucket(1000, {name})" for name in [*KEYS.split(), "optional"]],
    "times": [
        *("year(date)", "month(millis)", "day(micros)", "hour(nanos)"),
        *("year(local_millis)", "month(local_micros)", "day(local_nanos)"),
    ],
    "truncate": [
        *("truncate(2, int)", "truncate(1024, long)", "truncate(2, string)", "truncate(1, bytes)"),
        *("truncate(9, decimal_9)", "truncate(9, decimal_38)", "truncate(1, optional)"),
    ],
}


def source_value(row, name):
    for part in name.split("."):
        row = None if row is None else row[part]
    return row


@pytest.mark.parametrize("name", SPECS)
def test_partition_values_are_those_of_pyiceberg(lake, name):
    lake.create(name, partition_spec=f"({', '.join(SPECS[name])})")
    # Partition values are bounded.
    short = typed_records.Field("string", "string", [each[:100] for each in typed_records.STRINGS])
    fields = typed_records.AVRO | {"string": short}
    version = typed_records.version_of(fields, typed_records.avro_encoder, 8)
    table = lake.write_version(name, version)
    assert len(table.spec().fields) == len(SPECS[name])
    for file in files_of(table):
        for system in pyarrow.parquet.read_table(path_of(file), columns=["redpanda"])[0]:
            row = version.rows[system["offset"].as_py()]
            for place, field in enumerate(table.spec().fields):
                kind = table.schema().find_type(field.source_id)
                value = source_value(row, table.schema().find_column_name(field.source_id))
                value = uuid.UUID(value).bytes if str(kind) == "uuid" else value
                expected = field.transform.transform(kind)(
                    _to_partition_representation(kind, value)
                )
                actual = file.partition[place]
                assert getattr(actual, "bytes", actual) == expected, field


def test_a_filtered_scan_skips_files(lake):
    lake.create("skips", partition_spec="(truncate(10, id))")
    fields = {"id": "int", "size": "long", "name": ["null", "string"], "ratio": "double"}
    declared = {name: typed_records.Field(kind, "", []) for name, kind in fields.items()}
    schema, encode = typed_records.avro_encoder(declared)
    schema_id = lake.register("skips", schema)
    rows = [{"id": n, "size": -n, "name": f"{n:02}" + "é" * 80, "ratio": n / 2} for n in range(40)]
    rows[5]["name"], rows[15]["ratio"] = None, math.nan
    table = lake.write("skips", *(framed(schema_id, encode(row)) for row in rows[:25]))
    table = lake.write("skips", *(framed(schema_id, encode(row)) for row in rows[25:]))
    files = files_of(table)
    assert len(files) == 5
    for row_filter, condition, ids in [
        (EqualTo("id", 12), "id = 12", [12]),
        (GreaterThan("size", -2), "size > -2", [0, 1]),
        (EqualTo("name", rows[39]["name"]), f"name = '{rows[39]['name']}'", [39]),
        (StartsWith("name", "20"), "name like '20%'", [20]),
        (IsNull("name"), "name is null", [5]),
        (IsNaN("ratio"), "ratio > 1000", [15]),
    ]:
        assert len(files_of(table, row_filter)) == 1, condition
        assert [row["id"] for row in by_iceberg(table, row_filter)] == ids
        assert [row["id"] for row in by_duckdb(files, condition)] == ids


def test_statistics_bound_each_column(lake):
    lake.create("bounds", partition_spec="()")
    version = typed_records.version_of(typed_records.AVRO, typed_records.avro_encoder, 8)
    table = lake.write_version("bounds", version)
    [file] = files_of(table)
    group = pyarrow.parquet.read_metadata(path_of(file)).row_group(0)
    chunks = {group.column(at).path_in_schema: group.column(at) for at in range(group.num_columns)}
    for field in table.schema().fields:
        kind = field.field_type
        if not kind.is_primitive or field.name in ("string", "bytes", "uuid"):
            continue
        values = [row[field.name] for row in version.rows]
        ordered = [each for each in values if each is not None and each == each]
        extremes = [min(ordered), max(ordered)]
        bounds = [each[field.field_id] for each in (file.lower_bounds, file.upper_bounds)]
        expected = [_to_partition_representation(kind, each) for each in extremes]
        assert [from_bytes(kind, each) for each in bounds] == expected, field
        statistics = chunks[field.name].statistics
        assert file.null_value_counts[field.field_id] == statistics.null_count == values.count(None)
        if len(ordered) + statistics.null_count == len(values):
            assert [statistics.min, statistics.max] == extremes, field


@pytest.mark.parametrize("action", ["dlq_table", "drop"])
def test_bad_records_become_dead_letters_or_are_dropped(lake, action):
    lake.create(action, invalid_record_action=action)
    text = lake.register(action, avro({"name": "a", "type": "string"}))
    clashing = lake.register(action, avro("a"))
    endless = lake.register(action, avro({"name": "next", "type": ["null", "Order"]}))
    schema = json.dumps({"properties": {"a": {"type": "string"}}})
    document = lake.register(action, schema, "JSON")
    message = lake.register(action, 'syntax = "proto3"; message M { string a = 1; }', "PROTOBUF")
    bad = [
        b"unframed",
        framed(10**6),
        framed(text, b"\x04a"),
        framed(text, b"\x02\xff"),
        framed(clashing),
        framed(endless),
        framed(document, b'{"a": 1}'),
        framed(message, b"\0\x0a\x01\xff"),
        framed(message, b"\x02\x02"),
    ]
    good = [framed(text, b"\x02a"), framed(document, b'{"a": "b"}'), framed(message, b"\0\n\1c")]
    lake.client.produce(action, good[0], *(Record(each, b"k") for each in bad), *good[1:], None)
    rows = lake.tables.await_rows(action, 4)
    offsets = [0, *range(len(bad) + 1, len(bad) + 4)]
    assert [row["redpanda"]["offset"] for row in rows] == offsets
    assert [row["a"] for row in rows] == ["a", "b", "c", None]
    if action == "drop":
        assert lake.tables.load(f"{action}~dlq") is None
        return
    letters = lake.tables.await_rows(f"{action}~dlq", len(bad))
    assert [(row["redpanda"]["key"], row["value"]) for row in letters] == [(b"k", v) for v in bad]


def test_bytes_that_only_look_framed_give_the_table_no_column(lake):
    lake.create("garbage")
    foreign = lake.register("another", avro({"name": "id", "type": "string"}))
    own = lake.register("garbage", avro("id"))
    lake.client.produce("garbage", framed(foreign, b"\x7f"), framed(own, b"\x02"))
    assert [row["id"] for row in lake.tables.await_rows("garbage", 1)] == [1]


def test_what_would_leave_a_table_unreadable_is_a_dead_letter(lake, java):
    lake.create("clash", partition_spec="(bucket(4, id), redpanda.key)")
    first, second = (lake.register("clash", avro("id", *more)) for more in ((), ("id_bucket_4",)))
    good = framed(first, b"\x02")
    lake.client.produce("clash", good, framed(second, b"\2\2"), Record(good, b"k" * 2000), good)
    assert len(lake.tables.await_rows("clash~dlq", 2)) == 2
    assert [row["redpanda"]["offset"] for row in java.rows(lake.tables, "clash")] == [0, 3]


def test_records_from_before_the_latest_schema_go_by_their_own(lake):
    lake.client.create_topic("older")
    lake.client.produce("older", b"\x02", b"\x04\x06", b"\xff")
    for fields in (("id",), ("id", "size")):
        lake.register("older", avro(*fields))
    modes = {"redpanda.iceberg.mode": "value_schema_latest", "weir.iceberg.backfill": "true"}
    succeeded(lake.client.try_configure(TOPIC_RESOURCE, "older", modes))
    rows = lake.tables.await_rows("older", 2)
    assert [(row["id"], row["size"]) for row in rows] == [(1, None), (2, 3)]
    assert [row["value"] for row in lake.tables.await_rows("older~dlq", 1)] == [b"\xff"]


def test_thousands_of_dotted_columns_evolve(lake):
    lake.create("wide", partition_spec="()")
    for step in (2, 3):
        names = {f"{'a.' * 20}{number}": {"type": "integer"} for number in range(0, 1200, step)}
        schema_id = lake.register("wide", json.dumps({"properties": names}), "JSON")
        table = lake.write("wide", framed(schema_id, json.dumps({"a." * 20 + "6": step}).encode()))
    assert len(table.schema().fields) == 1 + 800
    assert [row["a." * 20 + "6"] for row in by_duckdb(files_of(table)[:1])] in ([2], [3])
