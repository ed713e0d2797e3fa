"""Compaction of topics."""

import random

import pytest
from support import KIB, assert_stays, wait_until
from support.broker import settings
from support.client import TOPIC_RESOURCE, Error, succeeded
from support.records import CODECS, Record, batch
from support.tools import run
from support.transactions import CONTROL, Producer, committed_records

pytestmark = pytest.mark.cloud_when_long

FLAGS = settings(log_compaction_interval_ms=20, log_segment_size_min=16 * KIB)
EAGER = {"cleanup.policy": "compact", "max.compaction.lag.ms": 50, "delete.retention.ms": 0}


@pytest.fixture
def broker(new_broker):
    return new_broker(*FLAGS).start()


def entry(key, value):
    return Record(value, key=key)


def pairs(records):
    return [(record.key, record.value) for record in records]


def await_pairs(client, topic, expected):
    wait_until(lambda: pairs(committed_records(client, topic)) == expected, "it is compacted")


@pytest.mark.parametrize("codec", CODECS)
def test_each_keys_last_record_stays_as_it_was(broker, client, codec):
    def read():
        return run("kcat", "-b", broker.address, "-Ceq", "-t", "table", "-f", "%o %k %s %T %h;")

    client.create_topic("table", configs=EAGER)
    kept = Record(b"kept", b"b", 1234, ((b"name", b"text"),))
    old = [Record(b"old", key, 2000) for key in (b"a", b"c")]
    client.produce("table", old[0], kept, old[1], codec=codec)
    client.produce("table", *(Record(b"new", key, 3000) for key in (b"c", b"a")), codec=codec)
    expected = "1 b kept 1234 name=text;3 c new 3000 ;4 a new 3000 ;"
    wait_until(lambda: read() == expected, "it is compacted")
    client = broker.restart().connect()
    assert read() == expected
    assert next(client.batches("table")).attributes == CODECS.index(codec)
    assert client.list_offset("table", 0).offset == 1


def test_a_tombstone_stays_for_its_time_and_then_goes(client):
    client.create_topic("table", configs=EAGER | {"delete.retention.ms": 3_600_000})
    for record in entry(b"gone", b"value"), entry(b"gone", None), entry(b"other", b"value"):
        client.produce("table", record)
    with_tombstone = [(b"gone", None), (b"other", b"value")]
    await_pairs(client, "table", with_tombstone)
    assert_stays(lambda: pairs(client.records("table")) == with_tombstone, "it stays", 0.5)
    succeeded(client.try_configure(TOPIC_RESOURCE, "table", {"delete.retention.ms": "0"}))
    await_pairs(client, "table", [(b"other", b"value")])


def test_the_least_lag_cannot_pass_the_most(client):
    refused = client.try_create_topic("table", configs=EAGER | {"min.compaction.lag.ms": 51})
    assert refused.error_code == Error.INVALID_CONFIG
    client.create_topic("table", configs=EAGER | {"min.compaction.lag.ms": 50})
    for change in ({"min.compaction.lag.ms": 51}, {"max.compaction.lag.ms": 49}):
        answer = client.try_configure(TOPIC_RESOURCE, "table", change)
        assert answer.error_code == Error.INVALID_CONFIG
        assert "cannot be above max.compaction.lag.ms" in answer.error_message


@pytest.mark.not_cloud(reason="it counts on where segments end")
@pytest.mark.parametrize(
    "restraint", [{"min.compaction.lag.ms": 3_600_000}, {"min.cleanable.dirty.ratio": "1.0"}]
)
def test_the_lag_and_the_dirty_ratio_hold_it_back(client, restraint):
    def fill(prefix):
        for number in range(8):
            client.produce("table", entry(prefix + b"%d" % (number % 2), bytes(10 * KIB)))

    configs = {"cleanup.policy": "compact", "segment.bytes": 16 * KIB}
    client.create_topic("table", configs=configs | {"min.cleanable.dirty.ratio": 0})
    fill(b"first")
    wait_until(lambda: len(client.values("table")) == 3, "the closed segments are compacted")
    succeeded(client.try_configure(TOPIC_RESOURCE, "table", restraint))
    fill(b"second")
    assert_stays(lambda: len(client.values("table")) == 11, "nothing is removed", 0.5)


def test_more_keys_than_fit_take_more_passes(new_broker):
    client = new_broker(*FLAGS, *settings(storage_compaction_key_map_memory="8K")).start().connect()
    client.create_topic("table", configs={"cleanup.policy": "compact"})
    generator, last = random.Random(1), {}
    for number in range(60):
        records = [entry(b"%d" % generator.randrange(2000), b"%d" % number) for _ in range(100)]
        client.produce("table", *records)
        for record in records:
            last.pop(record.key, None)
            last[record.key] = record.value
    succeeded(client.try_configure(TOPIC_RESOURCE, "table", EAGER))
    await_pairs(client, "table", list(last.items()))


@pytest.mark.cloud
def test_aborted_and_open_transactions_never_win_a_key(client):
    client.create_topic("table", configs=EAGER)
    producer = Producer(client)
    for value, commits in (b"old", True), (b"committed", True), (b"aborted", False):
        producer.produce("table", entry(b"key", value))
        producer.end(commits)
    wait_until(lambda: producer.describe().transaction_state == "CompleteAbort", "it has ended")
    client.produce("table", entry(b"other", b"value"))
    expected = [(b"key", b"committed"), (b"other", b"value")]
    wait_until(lambda: pairs(client.records("table")) == expected, "the markers have gone too")
    producer.produce("table", entry(b"key", b"open"))
    assert_stays(lambda: pairs(committed_records(client, "table")) == expected, "it stays", 0.5)
    producer.end(True)
    await_pairs(client, "table", [(b"other", b"value"), (b"key", b"open")])
    assert list(client.batches("table"))[-1].attributes & CONTROL


def test_a_retry_is_recognised_after_its_records_have_gone(client):
    client.create_topic("table", configs=EAGER)
    first = batch(entry(b"key", b"old"), base_sequence=0, **client.new_producer())
    succeeded(client.try_produce("table", first))
    client.produce("table", entry(b"key", b"new"))
    await_pairs(client, "table", [(b"key", b"new")])
    assert succeeded(client.try_produce("table", first)).base_offset == 0


def test_with_both_policies_old_segments_go_too(client):
    client.create_topic("table", configs=EAGER | {"cleanup.policy": "compact,delete"})
    client.produce("table", entry(b"key", b"old"), entry(b"key", b"new"))
    await_pairs(client, "table", [(b"key", b"new")])
    succeeded(client.try_configure(TOPIC_RESOURCE, "table", {"retention.ms": 1}))
    wait_until(lambda: client.start_offset("table") == 2, "retention has removed the rest")


def test_a_replica_that_was_away_still_learns_of_a_deletion(new_cluster):
    cluster = new_cluster(*FLAGS).start()
    cluster.create_topic("table", configs=EAGER)
    cluster.produce("table", entry(b"gone", b"value"))
    cluster.await_in_sync("table")
    away = (cluster.leader("table") + 1) % 3
    cluster[away].stop()
    for record in entry(b"gone", None), entry(b"other", b"old"), entry(b"other", b"new"):
        cluster.produce("table", record)
    leader = cluster.client(cluster.leader("table"))
    with_tombstone = [(b"gone", None), (b"other", b"new")]
    await_pairs(leader, "table", with_tombstone)
    assert_stays(lambda: pairs(leader.records("table")) == with_tombstone, "it stays", 0.5)
    cluster.start()
    cluster.make_leader(away, "table")
    await_pairs(cluster.client(away), "table", [(b"other", b"new")])
