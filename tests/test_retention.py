"""Every way in which data leaves."""

import contextlib

import pytest
from support import KIB, MIB, now_ms, wait_until
from support.broker import settings
from support.client import TIMEOUT_MS, Error
from support.records import Record

VALUE = bytes(256 * KIB)
HOUR_MS = 3600 * 1000


@pytest.fixture
def broker(new_broker):
    flags = settings(log_compaction_interval_ms=20, log_segment_size=MIB)
    return new_broker(*flags).start()


def segment_bytes(broker):
    total = 0
    for path in broker.data.rglob("*.log"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def fill(client, topic, count, **options):
    for _ in range(count):
        client.produce(topic, Record(VALUE, **options))


def delete_records(client, offset):
    answer = client.try_delete_records("topic", offset)
    return answer.error_code, answer.low_watermark


def test_retention_by_time_deletes_old_segments_only(client):
    client.create_topic("topic", configs={"retention.ms": HOUR_MS})
    fill(client, "topic", 12, timestamp=now_ms() - 2 * HOUR_MS)
    fill(client, "topic", 12)
    wait_until(lambda: client.start_offset("topic") >= 8, "old segments are gone")
    assert client.fetch("topic", 0).error_code == Error.OFFSET_OUT_OF_RANGE
    assert client.values("topic")[-12:] == [VALUE] * 12


def test_a_log_that_expires_whole_keeps_its_end(broker, client):
    client.create_topic("topic", configs={"retention.ms": 1})
    client.produce("topic", b"a", b"b")
    wait_until(lambda: client.start_offset("topic") == 2, "the log is empty")
    assert broker.restart().connect().produce("topic", b"c") == 2


def test_retention_by_size_keeps_at_least_that_much(broker, client):
    client.create_topic("topic", configs={"retention.bytes": 2 * MIB})
    fill(client, "topic", 40)
    wait_until(lambda: client.start_offset("topic") >= 28, "old segments are gone")
    wait_until(lambda: segment_bytes(broker) < 6 * MIB, "their files are gone")
    broker.kill()
    assert 8 <= len(broker.start().connect().values("topic")) <= 12


def test_retention_never_trims_consumer_offsets(new_broker):
    small = settings(log_segment_size="16K", log_segment_size_min="16K", group_topic_partitions=1)
    eager = settings(log_retention_ms=1, retention_bytes=1, log_compaction_interval_ms=20)
    broker = new_broker(*small, *eager).start()
    client = broker.connect()
    client.create_topic("topic", 2)
    client.commit("early", "topic", 5)
    for offset in range(50):
        client.commit("busy", "topic", offset, metadata="m" * 4000)
    # Two rounds of retention pass on each shard.
    for partition in (0, 1, 0, 1):
        offset = client.produce("topic", b"value", partition=partition)
        wait_until(lambda p=partition, o=offset: client.start_offset("topic", p) > o, "it expires")
    assert client.start_offset("__consumer_offsets") == 0
    assert broker.restart().connect().committed("early", "topic") == [5]


def test_delete_records_moves_the_start_for_good(broker, client):
    client.create_topic("topic")
    client.produce("topic", *[Record(b"v", timestamp=now_ms())] * 10)
    assert delete_records(client, 11)[0] == Error.OFFSET_OUT_OF_RANGE
    assert delete_records(client, 4) == delete_records(client, 2) == (Error.NONE, 4)
    broker.kill()
    client = broker.start().connect()
    assert client.start_offset("topic") == client.list_offset("topic", 0).offset == 4
    assert client.fetch("topic", 3).error_code == Error.OFFSET_OUT_OF_RANGE
    assert client.fetch("topic", 4).log_start_offset == 4
    assert delete_records(client, -1) == (Error.NONE, 10)
    assert client.produce("topic", b"next") == 10


@pytest.mark.parametrize("what", ["records", "topic"])
def test_deleting_frees_the_files(broker, client, what):
    client.create_topic("topic")
    fill(client, "topic", 40)
    wait_until(lambda: segment_bytes(broker) > 8 * MIB, "the segments are written")
    if what == "records":
        delete_records(client, -1)
    else:
        client.call("DeleteTopics", 5, topic_names=["topic"], timeout_ms=TIMEOUT_MS)
    wait_until(lambda: segment_bytes(broker) < 2 * MIB, "the files are gone")
