"""Topics whose history is in the bucket. Consumers cannot tell, unless the bucket is down."""

import os
import random

import pytest
from support import KIB, LONG, MIB, assert_stays, now_ms, wait_until
from support.broker import settings
from support.bucket import HURRIED, KINDS
from support.client import MAX_TIMESTAMP, TOPIC_RESOURCE, Error, succeeded
from support.records import Record, values_in
from support.transactions import Producer, committed_values

SEGMENT = 64 * KIB
LOCAL = 4 * SEGMENT
# A trimmed segment's file goes with the next checkpoint.
FLAGS = HURRIED + settings(
    log_segment_size_min=16 * KIB, log_segment_size=SEGMENT, weir_checkpoint_interval_ms=100
)
TIERED = {"redpanda.storage.mode": "tiered", "retention.local.target.bytes": LOCAL}
RETRIABLE = (Error.KAFKA_STORAGE_ERROR, Error.REQUEST_TIMED_OUT)


@pytest.fixture
def broker(new_broker, bucket):
    return new_broker(*bucket.flags, *FLAGS).start()


def value_at(offset):
    return random.Random(offset).randbytes(16 * KIB)


def fill(target, first, size):
    """Writes so many bytes from that offset on, and gives the next."""
    end = first + size // len(value_at(0))
    for offset in range(first, end):
        assert target.produce("topic", value_at(offset)) == offset
    return end


def assert_holds(source, end, start=0):
    found = [(record.offset, record.value) for record in source.records("topic")]
    assert found == [(offset, value_at(offset)) for offset in range(start, end)]


def await_trimmed(*brokers):
    wait_until(
        lambda: all(each.stored_bytes() <= 2 * LOCAL for each in brokers),
        "only the tail is on disk",
    )


def part_bytes(bucket):
    return sum(size for key, size in bucket.sizes("partitions/").items() if "/parts/" in key)


def health(broker):
    return broker.admin.get("/v1/cluster/health_overview")


def write_through_an_outage(cluster, bucket, end, failure):
    leader = cluster[cluster.leader("topic")]
    client = leader.connect()
    with bucket.outage(failure):
        first, end = end, fill(cluster, end, 2 * LOCAL)
        cold = client.fetch("topic", 0, min_bytes=1, max_wait_ms=500)
        assert cold.error_code in RETRIABLE or (cold.error_code, cold.records) == (0, b"")
        wait_until(lambda: "bucket" in str(health(leader)), "health says why")
        assert not health(leader)["is_healthy"]
        assert values_in(succeeded(client.fetch("topic", first)).records)[0] == value_at(first)
        if LONG or bucket.properties.get("cloud_storage_backend") == "filesystem":
            wait_until(
                lambda: (
                    client.fetch("topic", 0, min_bytes=1, max_wait_ms=500).error_code in RETRIABLE
                ),
                "a cold read fails",
            )
    wait_until(lambda: health(leader)["is_healthy"], "health is restored")
    return end


@pytest.mark.parametrize("failure", ["reset", "hang"] if LONG else ["reset"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_long_history_survives_kills_and_an_outage(new_cluster, new_bucket, kind, failure):
    bucket = new_bucket(kind)
    cluster = new_cluster(*bucket.flags, *FLAGS).start()
    cluster.create_topic("topic", configs=TIERED)
    end = 0
    for _ in range(8 if LONG else 2):
        end = fill(cluster, end, 4 * LOCAL)
        leader = cluster.leader("topic")
        cluster[leader].kill()
        end = fill(cluster, end, LOCAL)
        cluster.start_one(leader)
    cluster.await_in_sync("topic")
    await_trimmed(*cluster.brokers)
    end = write_through_an_outage(cluster, bucket, end, failure)
    await_trimmed(*cluster.brokers)
    assert_holds(cluster, end)


def test_times_and_epochs_are_found_in_both_tiers(broker, client):
    client.create_topic("topic", configs=TIERED | {"retention.ms": -1})
    chance, base = random.Random(1), now_ms()
    times = [base + offset * 10 + chance.randrange(500) for offset in range(180)]
    times[40] = base + 5000
    for start in range(0, len(times), 3):
        records = [Record(bytes(8 * KIB), timestamp=time) for time in times[start : start + 3]]
        if start in (60, 120):
            client = broker.restart().connect()
        client.produce("topic", *records)
    await_trimmed(broker)
    client = broker.restart().connect()
    for wanted in (*range(base - 10, base + 2500, 37), base + 5000, base + 5001):
        answer = succeeded(client.list_offset("topic", wanted))
        matches = ((offset, time) for offset, time in enumerate(times) if time >= wanted)
        assert (answer.offset, answer.timestamp) == next(matches, (-1, -1))
    assert client.list_offset("topic", MAX_TIMESTAMP).offset == 40
    epochs = sorted({each.leader_epoch for each in client.batches("topic")})
    ends = [client.epoch_end("topic", epoch) for epoch in epochs]
    assert ends == list(zip(epochs, (60, 120, 180), strict=True))


def test_aborted_records_stay_hidden_in_the_bucket(broker, client):
    client.create_topic("topic", configs=TIERED)
    short, long = Producer(client, "short"), Producer(client, "long")
    expected = []
    for number in range(60):
        short.produce("topic", value_at(number))
        short.end(commits=number % 3 != 0)
        expected += [value_at(number)] * (number % 3 != 0)
        long.produce("topic", b"spans several segments")
        if number % 20 == 19:
            long.end(commits=False)
    await_trimmed(broker)
    client = broker.restart().connect()
    for size in (1, MIB):
        assert committed_values(client, "topic", partition_max_bytes=size) == expected


def test_retention_and_delete_records_reach_the_bucket(broker, client, bucket):
    client.create_topic("topic", configs=TIERED)
    end = fill(client, 0, 10 * LOCAL)
    await_trimmed(broker)
    succeeded(client.try_delete_records("topic", 5))
    assert_holds(client, end, start=5)
    succeeded(client.try_configure(TOPIC_RESOURCE, "topic", {"retention.bytes": 4 * LOCAL}))
    wait_until(lambda: part_bytes(bucket) < 5 * LOCAL, "old objects are deleted")
    start = client.start_offset("topic")
    assert 4 * LOCAL <= (end - start + 1) * len(value_at(0)) < 6 * LOCAL
    assert client.fetch("topic", start - 1).error_code == Error.OFFSET_OUT_OF_RANGE
    assert_holds(client, end, start)


def test_a_table_is_compacted_in_the_bucket(broker, client, bucket):
    lazy = {"cleanup.policy": "compact", "min.compaction.lag.ms": 3_600_000}
    client.create_topic("topic", configs=TIERED | lazy | {"delete.retention.ms": 0})
    for offset in range(100):
        client.produce("topic", Record(value_at(offset), b"%d" % (offset % 4)))
    client.produce("topic", Record(None, b"3"))
    client.produce("topic", Record(b"value", b"last"))
    await_trimmed(broker)
    assert part_bytes(bucket) > MIB
    eager = {"min.compaction.lag.ms": 0, "max.compaction.lag.ms": 50}
    succeeded(client.try_configure(TOPIC_RESOURCE, "topic", eager))
    wait_until(lambda: part_bytes(bucket) < LOCAL, "the bucket has shrunk")
    expected = [*map(value_at, (96, 97, 98)), b"value"]
    wait_until(lambda: client.values("topic") == expected, "each key's last record is left")


def test_a_new_replica_copies_only_the_tail(new_cluster, bucket):
    cluster = new_cluster(*bucket.flags, *FLAGS).start()
    cluster.create_topic("topic", [[0]], TIERED)
    end = fill(cluster, 0, 10 * LOCAL)
    await_trimmed(cluster[0])
    with bucket.outage():
        succeeded(cluster.client().try_move("topic", [1]))
        cluster.await_moves()
        assert cluster.leader("topic") == 1
        assert cluster[1].stored_bytes() <= 2 * LOCAL
    wait_until(lambda: health(cluster[1])["is_healthy"], "health is restored")
    assert_holds(cluster, end)


def test_a_full_disk_trims_what_is_uploaded_and_nothing_else(broker, client, bucket):
    broker.admin.configure(retention_local_target_capacity_percent=100)
    client.create_topic("topic", configs={"redpanda.storage.mode": "tiered"})
    end = fill(client, 0, 6 * LOCAL)
    wait_until(lambda: part_bytes(bucket) > 6 * LOCAL, "it is uploaded")
    assert broker.stored_bytes() > 6 * LOCAL
    with bucket.outage():
        end = fill(client, end, 3 * LOCAL)
        broker.admin.configure(retention_local_target_capacity_percent=0)
        wait_until(lambda: broker.stored_bytes() < 4 * LOCAL, "what is uploaded has left")
        assert_stays(lambda: broker.stored_bytes() > 3 * LOCAL, "the rest stays", 0.3)
    await_trimmed(broker)
    assert_holds(client, end)


def test_the_cache_stays_within_its_size(new_broker, bucket):
    limit = MIB
    cache = settings(cloud_storage_cache_size=limit, cloud_storage_cache_chunk_size=SEGMENT)
    broker = new_broker(*bucket.flags, *FLAGS, *cache).start()
    client = broker.connect()
    client.create_topic("topic", configs=TIERED)
    end = fill(client, 0, 4 * limit)
    await_trimmed(broker)
    sizes = []
    for offset in range(0, end, 4):
        answer = client.fetch("topic", offset, partition_max_bytes=1, min_bytes=1, max_wait_ms=9000)
        assert values_in(succeeded(answer).records)[0] == value_at(offset)
        sizes.append(broker.stored_bytes("cloud_storage_cache/**/*"))
    assert 0 < max(sizes) <= limit


def test_retention_goes_on_without_the_bucket(broker, client):
    client.create_topic("topic", configs=TIERED)
    end = fill(client, 0, 4 * LOCAL)
    await_trimmed(broker)
    broker.admin.configure(cloud_storage_enabled=False)
    end = fill(client, end, LOCAL)
    succeeded(client.try_configure(TOPIC_RESOURCE, "topic", {"retention.ms": 1}))
    wait_until(lambda: client.start_offset("topic") == end, "all has expired")


def test_a_new_node_makes_no_bucket_of_its_own(new_cluster, bucket):
    cluster = new_cluster(*bucket.flags, *FLAGS, founders=1).start()
    cluster.create_topic("topic", configs=TIERED)
    fill(cluster, 0, 4 * LOCAL)
    await_trimmed(cluster[0])
    unmounted = bucket.path.with_name("unmounted")
    unmounted.mkdir()
    os.symlink(unmounted, f"{bucket.name}.new")
    os.replace(f"{bucket.name}.new", bucket.name)
    reader = cluster.new_broker(*cluster.flags, "--role", "reader").start()
    succeeded(
        cluster.client().try_configure(TOPIC_RESOURCE, "topic", {"weir.remote.readers": "true"})
    )
    wait_until(lambda: reader.connect().fetch("topic").preferred_read_replica == 0, "it gives up")
    assert "missing or empty" in reader.log()
    assert list(unmounted.iterdir()) == []
