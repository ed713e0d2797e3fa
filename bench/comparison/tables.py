"""The program behind iceberg.py. It takes a Task as JSON, and prints its figures as JSON."""

import io
import itertools
import json
import random
import sys
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fastavro
import pyarrow  # type: ignore[import-untyped]
from confluent_kafka import Producer
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
)
from confluent_kafka.cimpl import NewTopic
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from pyarrow import parquet
from pyiceberg.table import StaticTable

from comparison.host import Failure, cpu_seconds
from comparison.workloads import TABLE_LAG_MS

# As many as one partition gets, so that no dictionary gains from their repeating.
EVENT_COUNT = 150_000
STEADY_RATE = 5000
PATIENCE_SECONDS = 120.0
WORDS = [f"{a}{b}{c}" for a in "bcdfgklmnprst" for b in ("a", "ee", "ou", "i") for c in "dlnrstx"]

FIELDS = {
    "id": "string",
    "at": {"type": "long", "logicalType": "timestamp-millis"},
    "user": "long",
    "session": "long",
    "kind": {"type": "enum", "name": "Kind", "symbols": ["VIEW", "CLICK", "CART", "BUY"]},
    "country": "string",
    "city": "string",
    "page": "string",
    "referrer": ["null", "string"],
    "agent": "string",
    "address": "string",
    "product": "int",
    "quantity": "int",
    "price": "double",
    "discount": ["null", "float"],
    "latency": "int",
    "is_mobile": "boolean",
    "is_new": "boolean",
    "query": ["null", "string"],
    "tags": {"type": "array", "items": "string"},
}
SCHEMA = {
    "type": "record",
    "name": "Event",
    "fields": [{"name": name, "type": kind} for name, kind in FIELDS.items()],
}

Message = tuple[bytes, bytes]


@dataclass(frozen=True)
class Task:
    address: str
    registry: str
    pid: int
    bucket: str
    partitions: int
    backlog_bytes: int
    seconds: float

    def folder(self, topic: str) -> Path:
        return Path(self.bucket, "redpanda-iceberg-catalog/redpanda", topic)


def event_of(number: int, chance: random.Random) -> dict[str, Any]:
    def word() -> str:
        return chance.choice(WORDS)

    below = chance.randrange
    return {
        "id": str(uuid.UUID(int=chance.getrandbits(128))),
        "at": 1_700_000_000_000 + 3 * number + below(50),
        "user": below(10**6),
        "session": chance.getrandbits(48),
        "kind": chance.choice(["VIEW", "VIEW", "VIEW", "CLICK", "CART", "BUY"]),
        "country": WORDS[below(40)][:2],
        "city": word() + "ton",
        "page": f"/shop/{WORDS[below(20)]}/{word()}",
        "referrer": f"https://{word()}.example/" if below(3) == 0 else None,
        "agent": f"Mozilla/5.0 (X11; Linux x86_64) Browser/{100 + below(30)}.0",
        "address": f"10.{below(256)}.{below(256)}.{below(256)}",
        "product": below(20_000),
        "quantity": 1 + below(4),
        "price": below(50_000) / 100,
        "discount": below(8) / 16 if below(5) == 0 else None,
        "latency": int(chance.expovariate(1 / 80)),
        "is_mobile": below(2) == 0,
        "is_new": below(10) == 0,
        "query": f"{word()} {word()}" if below(4) == 0 else None,
        "tags": [word() for _ in range(below(4))],
    }


def as_avro(task: Task, events: list[dict[str, Any]]) -> Iterator[bytes]:
    registry = SchemaRegistryClient({"url": f"http://{task.registry}"})
    schema_id = registry.register_schema("avro-value", Schema(json.dumps(SCHEMA), "AVRO"))
    parsed = fastavro.parse_schema(SCHEMA)
    for event in events:
        payload = io.BytesIO()
        fastavro.schemaless_writer(payload, parsed, event)
        yield b"\0" + schema_id.to_bytes(4, "big") + payload.getvalue()


def create_topic(task: Task, topic: str, properties: dict[str, str]) -> Producer:
    admin = AdminClient({"bootstrap.servers": task.address})
    admin.create_topics([NewTopic(topic, task.partitions, config=properties)])[topic].result()
    return Producer({"bootstrap.servers": task.address, "enable.idempotence": True})


def configure(task: Task, topic: str, properties: dict[str, str]) -> None:
    admin = AdminClient({"bootstrap.servers": task.address})
    entries = [
        ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        for name, value in properties.items()
    ]
    resource = ConfigResource("topic", topic, incremental_configs=entries)
    admin.incremental_alter_configs([resource])[resource].result()


def current_snapshot(folder: Path) -> tuple[int, int] | None:
    """Its id and its rows, once the catalog shows one."""
    try:
        version = int((folder / "metadata/version-hint.text").read_text())
        metadata = json.loads((folder / f"metadata/v{version}.metadata.json").read_text())
    except FileNotFoundError:
        return None
    for snapshot in metadata.get("snapshots", []):
        if snapshot["snapshot-id"] == metadata["current-snapshot-id"]:
            return snapshot["snapshot-id"], int(snapshot["summary"]["total-records"])
    return None


def watch(folder: Path, count: int) -> Iterator[int]:
    """The current snapshot, again and again, until the table has so many rows."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        snapshot_id, rows = current_snapshot(folder) or (0, 0)
        yield snapshot_id
        if rows == count:
            return
        time.sleep(0.01)
    raise Failure(f"the table {folder.name} did not come to have {count} rows")


def fill(task: Task, topic: str, messages: list[Message]) -> tuple[int, int]:
    """Gives the records, and the bytes of their keys and values."""
    producer, count, size = create_topic(task, topic, {}), 0, 0
    for key, value in itertools.cycle(messages):
        if size >= task.backlog_bytes:
            break
        producer.produce(topic, value, key, partition=size * task.partitions // task.backlog_bytes)
        count, size = count + 1, size + len(key) + len(value)
        if count % 20_000 == 0:
            producer.flush()
    producer.flush()
    return count, size


def rewrite(paths: list[Path]) -> tuple[int, float, int]:
    """The rows of those files, and the CPU time and the bytes in which pyarrow writes each anew."""
    rows, seconds, size = 0, 0.0, 0
    for path in paths:
        table, output = parquet.read_table(path).combine_chunks(), pyarrow.BufferOutputStream()
        began = time.process_time()
        parquet.write_table(
            table, output, compression="zstd", use_dictionary=True, store_schema=False
        )
        seconds += time.process_time() - began
        rows, size = rows + table.num_rows, size + output.tell()
    return rows, seconds, size


def backfill(task: Task, topic: str, mode: str, messages: list[Message]) -> dict[str, float]:
    count, size = fill(task, topic, messages)
    # Lets the broker finish writing what it has acknowledged.
    time.sleep(1)
    before = cpu_seconds(task.pid)
    configure(task, topic, {"redpanda.iceberg.mode": mode, "weir.iceberg.backfill": "true"})
    list(watch(task.folder(topic), count))
    cpu = cpu_seconds(task.pid) - before
    paths = list(task.folder(topic).glob("data/**/*.parquet"))
    rows, their_cpu, their_size = rewrite(paths)
    if rows != count:
        raise Failure(f"the files of {topic} have {rows} rows, and the topic {count} records")
    return {
        f"{topic}_megabytes_per_core": size / 1e6 / max(cpu, 0.01),
        f"{topic}_pyarrow_megabytes_per_core": size / 1e6 / their_cpu,
        f"{topic}_size_ratio": sum(path.stat().st_size for path in paths) / their_size,
    }


def longest_lag_ms(folder: Path, seen_at: dict[int, float]) -> float:
    """From the timestamp of each file's oldest record until a snapshot with it was seen."""
    table = StaticTable.from_metadata(f"file://{folder}")
    column = table.schema().find_field("redpanda.timestamp").field_id
    lags: dict[str, float] = {}
    for snapshot_id, seconds in seen_at.items():
        for scan in table.scan(snapshot_id=snapshot_id).plan_files() if snapshot_id else ():
            oldest = int.from_bytes(scan.file.lower_bounds[column], "little")
            lags.setdefault(scan.file.file_path, 1000 * seconds - oldest / 1000)
    return max(lags.values())


def steady_lag(task: Task, messages: list[Message]) -> dict[str, float]:
    producer = create_topic(task, "steady", {"redpanda.iceberg.mode": "value_schema_id_prefix"})
    total, sent, began = int(STEADY_RATE * task.seconds), 0, time.monotonic()
    seen_at: dict[int, float] = {}
    for snapshot_id in watch(task.folder("steady"), total):
        seen_at.setdefault(snapshot_id, time.time())
        while sent < min(total, STEADY_RATE * (time.monotonic() - began)):
            key, value = messages[sent % len(messages)]
            producer.produce("steady", value, key)
            sent += 1
        producer.poll(0)
    return {"table_lag_ratio": longest_lag_ms(task.folder("steady"), seen_at) / TABLE_LAG_MS}


def main(task: Task) -> None:
    chance = random.Random(1)
    count = min(EVENT_COUNT, task.backlog_bytes // 200)
    events = [event_of(number, chance) for number in range(count)]
    keys = [f"user-{event['user']}".encode() for event in events]
    texts = [json.dumps(event, separators=(",", ":")).encode() for event in events]
    typed = list(zip(keys, as_avro(task, events), strict=True))
    figures = backfill(task, "bytes", "key_value", list(zip(keys, texts, strict=True)))
    figures |= backfill(task, "avro", "value_schema_id_prefix", typed)
    print(json.dumps(figures | steady_lag(task, typed)))


if __name__ == "__main__":
    main(Task(**json.loads(sys.argv[1])))
