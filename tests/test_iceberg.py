"""What a topic's Iceberg table gets, what waits for it, and how its lag shows."""

import re
import shutil
import subprocess
import sys

import pytest
from support import MIB, PATIENCE_SECONDS, ROOT, assert_stays, wait_until
from support.backups import PROMPT, RECOVERY, TIERED, await_published, await_stored, numbered
from support.broker import settings
from support.client import TOPIC_RESOURCE, Error, settled, succeeded
from support.iceberg import BucketTables
from support.records import Record, batch
from support.registry import Registry, avro, framed

MODE = "redpanda.iceberg.mode"
BACKFILL = "weir.iceberg.backfill"
KEY_VALUE = {MODE: "key_value"}
SLOW = {"redpanda.iceberg.target.lag.ms": "3600000"}


@pytest.fixture
def tables(bucket):
    return BucketTables(bucket)


@pytest.fixture
def broker(new_broker, tables):
    tidy = settings(log_segment_ms_min=0, log_compaction_interval_ms=50)
    return new_broker(*tables.flags, *tidy).start()


def status_of(broker, topic):
    return broker.admin.get(f"/v1/iceberg/status/{topic}")["partitions"][0]


def await_committed(broker, topic, end):
    wait_until(lambda: status_of(broker, topic)["committed_offset"] == end, "the table has it")


def values_of(tables, name, count):
    return [row["value"] for row in tables.await_rows(name, count)]


def configure(client, topic, changes):
    succeeded(client.try_configure(TOPIC_RESOURCE, topic, changes))


def test_the_manual_leads_from_nothing_to_a_query(broker, bucket, shell, tmp_path):
    block = re.search(r"```sh\n(.*?)```", (ROOT / "docs/iceberg.md").read_text(), re.DOTALL)[1]
    start, commands = block.split("&\n")
    flags = " ".join(map(str, broker.command())).replace(str(bucket.name), "$PWD/bucket")
    assert all(setting in flags for setting in re.findall(r"--set (\S+)", start))
    (tmp_path / "bucket").symlink_to(bucket.name)
    commands = re.sub(r"pip install .*\n", "", commands).replace("python", sys.executable)
    finished = subprocess.run(
        ["bash", "-ec", commands],
        cwd=tmp_path,
        env=shell.aim_at(broker).environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert finished.returncode == 0, finished
    assert b"hello".hex().upper() in finished.stdout and "clicks~dlq" in finished.stdout


def test_a_table_begins_with_its_mode_or_backfills_and_goes_on_after_a_break(client, tables):
    for topic, backfills in (("late", "false"), ("whole", "true")):
        client.create_topic(topic)
        client.produce(topic, b"before")
        configure(client, topic, KEY_VALUE | {BACKFILL: backfills})
        client.produce(topic, b"after")
    assert values_of(tables, "late", 1) == [b"after"]
    assert values_of(tables, "whole", 2) == [b"before", b"after"]
    refusal = client.try_configure(TOPIC_RESOURCE, "late", {BACKFILL: "true"})
    assert "The table has begun" in refusal.error_message

    configure(client, "late", {MODE: "disabled"})
    client.produce("late", b"between")
    assert_stays(lambda: values_of(tables, "late", 1) == [b"after"], "the table rests", 0.5)
    assert client.try_configure(TOPIC_RESOURCE, "late", KEY_VALUE | {BACKFILL: "true"}).error_code
    configure(client, "late", KEY_VALUE)
    assert values_of(tables, "late", 2) == [b"after", b"between"]


def test_retention_waits_for_a_paused_table_and_health_says_why(broker, client, tables, shell):
    brief = {"retention.ms": "1", "segment.ms": "1", MODE: "value_schema_latest"}
    client.create_topic("topic", 1, brief)
    client.produce("topic", b"\x02", b"\x04")
    wait_until(lambda: "subject" in str(status_of(broker, "topic")), "the table has paused")
    [lagging] = broker.admin.get("/v1/cluster/health_overview")["lagging_iceberg_topics"]
    assert lagging["topic"] == "topic" and "no subject 'topic-value'" in lagging["cause"]
    assert "lagging_iceberg_topics" in shell.aim_at(broker).failure("cluster health")
    metrics = broker.admin.metrics()
    assert metrics.value("iceberg_pending_translation_lag", topic="topic") == 2
    assert metrics.value("iceberg_paused") == 1 and metrics.value("iceberg_lag_seconds") > 0
    assert_stays(lambda: client.start_offset("topic") == 0, "nothing expires", 1.5)

    Registry(broker).register("topic-value", avro({"name": "number", "type": "long"}))
    assert [row["number"] for row in tables.await_rows("topic", 2)] == [1, 2]
    wait_until(lambda: client.start_offset("topic") == 2, "the records have expired")
    assert broker.admin.get("/v1/cluster/health_overview")["is_healthy"]
    assert broker.admin.metrics().value("iceberg_translation_parquet_rows_added") == 2
    assert tables.load("topic~dlq") is None


def await_pause(broker, topic, cause):
    wait_until(lambda: cause in str(status_of(broker, topic)), "the table has paused")


def test_the_cluster_turns_tables_off_and_on(broker, client, tables):
    client.create_topic("topic", 1, KEY_VALUE)
    client.produce("topic", b"on")
    await_committed(broker, "topic", 1)
    broker.admin.configure(iceberg_enabled=False)
    client.produce("topic", b"off")
    assert_stays(lambda: values_of(tables, "topic", 1) == [b"on"], "the table rests", 0.5)
    broker.admin.configure(iceberg_enabled=True)
    assert values_of(tables, "topic", 2) == [b"on", b"off"]


def test_misconfiguration_pauses_where_bad_records_are_dropped(broker, client, tables):
    framing = {MODE: "value_schema_id_prefix", "redpanda.schema.registry.context": ".own"}
    client.create_topic("topic", 1, framing | {"redpanda.iceberg.invalid.record.action": "drop"})
    Registry(broker).register("other", avro("other"))
    client.produce("topic", framed(1, b"\x02"))
    await_pause(broker, "topic", "none at all in context '.own'")
    assert Registry(broker).register(":.own:topic-value", avro("value")) == 1
    assert values_of(tables, "topic", 1) == [1]

    configure(client, "topic", {MODE: "key:mode=schema_id_prefix;value:mode=schema_id_prefix"})
    client.produce("topic", Record(framed(1, b"\x04"), framed(1)))
    await_pause(broker, "topic", "go back to the mode that made the table")
    configure(client, "topic", framing)
    assert values_of(tables, "topic", 2) == [1, 2]


def test_a_record_too_large_for_the_memory_is_refused_or_pauses(client, broker):
    client.create_topic("topic")
    huge = batch(b"\0" * 40 * MIB, codec="zstd")
    succeeded(settled(lambda: client.try_produce("topic", huge)))
    configure(client, "topic", KEY_VALUE | {BACKFILL: "true"})
    assert "decompresses to more" in client.try_produce("topic", huge).error_message
    await_pause(broker, "topic", "--memory")


def test_a_record_that_no_table_can_hold_waits_for_leave_to_drop_it(broker, client, tables):
    client.create_topic("topic", 1, KEY_VALUE)
    client.produce("topic", Record(b"", headers=((b"", None),) * 1_500_000), b"next", codec="zstd")
    await_pause(broker, "topic", "offset 0 is too large")
    configure(client, "topic", {"redpanda.iceberg.invalid.record.action": "drop"})
    assert values_of(tables, "topic", 1) == [b"next"]


def test_deleting_records_hurries_the_table(broker, client, tables):
    client.create_topic("topic", 1, KEY_VALUE | SLOW)
    client.produce("topic", *numbered("value", 3))
    assert_stays(lambda: tables.load("topic") is None, "the table takes its time", 0.5)
    assert succeeded(client.try_delete_records("topic", 2)).low_watermark == 2
    assert len(tables.load("topic").scan().to_arrow()) == 3


def test_a_table_that_someone_drops_is_made_again(broker, client, tables, bucket):
    for topic, backfills, kept in (("rest", "false", []), ("all", "true", [b"old"])):
        client.create_topic(topic, 1, KEY_VALUE | {BACKFILL: backfills})
        client.produce(topic, b"old")
        await_committed(broker, topic, 1)
        shutil.rmtree(f"{bucket.name}/{tables.folder(topic)}")
        client.produce(topic, b"new")
        assert values_of(tables, topic, len(kept) + 1) == [*kept, b"new"]


def test_a_restored_topic_goes_on_where_the_lost_one_left_its_table(new_broker, tables, bucket):
    lost = new_broker(*tables.flags, *PROMPT).start()
    client = lost.connect()
    client.create_topic("topic", 1, KEY_VALUE | TIERED)
    client.produce("topic", b"in both")
    await_committed(lost, "topic", 1)
    configure(client, "topic", SLOW)
    client.produce("topic", b"only uploaded")
    await_published(lost, "topic", 2)
    await_stored(bucket, "topics/", "key_value")
    lost.kill()

    client = new_broker(*tables.flags, *PROMPT).start().connect()
    client.create_topic("topic", 1, RECOVERY | {"redpanda.iceberg.target.lag.ms": "100"})
    client.produce("topic", b"own")
    assert values_of(tables, "topic", 3) == [b"in both", b"only uploaded", b"own"]


def test_dots_in_a_name_can_be_replaced(broker, client, tables):
    broker.admin.configure(iceberg_topic_name_dot_replacement="_", iceberg_dlq_table_suffix="-bad")
    client.create_topic("a.b", 1, {MODE: "value_schema_id_prefix"})
    client.produce("a.b", b"unframed")
    assert values_of(tables, "a_b-bad", 1) == [b"unframed"]
    assert "offset 0 is a dead letter: its value does not begin" in broker.log()
    assert "already that of topic" in client.try_create_topic("a.b-bad", 1, KEY_VALUE).error_message


def test_what_cannot_work_is_refused_with_its_cause(new_broker):
    broker = new_broker().start()
    client = broker.connect()
    for configs, cause in (
        (KEY_VALUE, "iceberg_enabled"),
        ({MODE: "keyvalue"}, "value_schema_latest"),
        ({"redpanda.iceberg.partition.spec": "(minute(ts))"}, "bucket and truncate"),
    ):
        answer = client.try_create_topic("topic", 1, configs)
        assert answer.error_code == Error.INVALID_CONFIG and cause in answer.error_message
    change = {"upsert": {"iceberg_enabled": True}, "remove": []}
    assert "needs a bucket" in str(broker.admin.refusal("PUT", "/v1/cluster_config", change))
