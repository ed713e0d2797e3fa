"""Topics whose records go to the bucket first. Tests marked `cloud` run on them too."""

import select
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import KIB, LONG, MIB, wait_until
from support.backups import CLOUD
from support.broker import settings
from support.bucket import HURRIED, KINDS
from support.client import TOPIC_RESOURCE, Error, produce_outcome, produce_request, succeeded
from support.load import SIZES, checked_load
from support.records import batch, values_in

UNRECONCILED = settings(cloud_topics_reconciliation_max_interval=3_600_000)
RETRIABLE = (Error.KAFKA_STORAGE_ERROR, Error.REQUEST_TIMED_OUT)


def total(broker, series):
    return sum(broker.admin.metrics().values(series))


def bundle_gets(bucket):
    return sum("/batches/" in target for target in bucket.relay.gets)


@pytest.mark.parametrize("kind", KINDS if LONG else ["s3"])
def test_modes_change_under_load_and_a_kill(new_cluster, new_bucket, kind):
    small = settings(retention_local_target_bytes_default=MIB)
    cluster = new_cluster(*new_bucket(kind).flags, *HURRIED, *small).start()
    modes = ["cloud", "tiered", "local", "tiered", "cloud", "local", "cloud"]
    with checked_load(cluster) as load:
        for step, mode in enumerate(modes * 4 if LONG else modes[:5]):
            for topic in SIZES:
                change = {"redpanda.storage.mode": mode}
                succeeded(cluster.client().try_configure(TOPIC_RESOURCE, topic, change))
            load.run(150)
            if step % len(modes) == 4:
                victim = cluster.leader("large")
                cluster[victim].kill()
                load.run(150)
                cluster.start_one(victim)


def test_replicas_hold_pointers_and_many_readers_cause_one_get(new_cluster, new_bucket):
    bucket = new_bucket("s3")
    cluster = new_cluster(*bucket.flags, *HURRIED, *UNRECONCILED).start()
    cluster.create_topic("topic", configs=CLOUD)
    value = bytes(range(256)) * 2 * KIB
    cluster.produce("topic", value)
    assert [size > len(value) for size in bucket.sizes("batches/").values()] == [True]
    first = cluster[cluster.leader("topic")]
    assert cluster.values("topic") == [value]
    assert bundle_gets(bucket) == 0

    first.stop()
    assert first.stored_bytes() < 64 * KIB
    leader = cluster[cluster.leader("topic")]
    leader.connect().end_offset("topic")
    readers = [leader.connect() for _ in range(20)]
    with ThreadPoolExecutor(len(readers)) as pool:
        assert list(pool.map(lambda each: each.values("topic"), readers)) == [[value]] * 20
    assert bundle_gets(bucket) == 1
    assert total(leader, "cloud_client_downloads") >= 1


def test_one_object_holds_the_batches_of_many_partitions(new_broker, bucket):
    broker = new_broker(*bucket.flags, *UNRECONCILED).start()
    client = broker.connect()
    client.create_topic("topic", 40, CLOUD)
    request = produce_request("topic", b"")
    request["topic_data"][0]["partition_data"] = [
        {"index": index, "records": batch(b"%d" % index)} for index in range(40)
    ]
    for outcome in client.call("Produce", 9, **request).responses[0].partition_responses:
        succeeded(outcome)
    assert len(bucket.keys("batches/")) == 2, "one for each shard"
    client = broker.restart().connect()
    assert [client.values("topic", index) for index in range(40)] == [
        [b"%d" % index] for index in range(40)
    ]


def test_a_dead_bucket_delays_no_other_topic(new_broker, new_bucket):
    bucket = new_bucket("s3")
    broker = new_broker(*bucket.flags, *HURRIED).start()
    client = broker.connect()
    client.create_topic("cloud", 2, CLOUD)
    client.create_topic("local", 2)

    def send(partition, size, **fields):
        connection = broker.connect()
        request = produce_request("cloud", batch(bytes(size)), partition) | fields
        return connection, connection.send("Produce", 9, **request)

    def outcome(connection, sent):
        return produce_outcome(connection.receive(*sent)).error_code

    with bucket.outage("hang"):
        assert outcome(*send(0, 1, timeout_ms=100)) in RETRIABLE
        # More than the shards may hold.
        flood = [send(number % 2, 900 * KIB) for number in range(80)]
        sockets = [connection.socket for connection, _ in flood]
        wait_until(lambda: select.select(sockets, [], [], 0)[0], "some are refused")
        for number in range(20):
            offset = client.produce("local", b"value", partition=number % 2)
            answer = client.fetch("local", offset, number % 2)
            assert values_in(succeeded(answer).records) == [b"value"]
        assert len(select.select(sockets, [], [], 0)[0]) < len(flood), "some still wait"
        assert client.end_offsets("cloud", 2) == [0, 0]
    outcomes = [outcome(*each) for each in flood]
    assert set(outcomes) <= {Error.NONE, *RETRIABLE}
    wait_until(lambda: client.try_produce("cloud", batch(b"after")).error_code == 0, "it recovers")
    sizes = [len(value) for index in range(2) for value in client.values("cloud", index)]
    assert sizes.count(900 * KIB) == outcomes.count(Error.NONE)


def test_a_rewrite_beyond_the_cache_downloads_little_twice(new_broker, bucket):
    partitions = 32
    small_cache = settings(cloud_storage_cache_size=MIB, cloud_topics_produce_upload_interval=1)
    flags = [*bucket.flags, *HURRIED, *UNRECONCILED, *small_cache, "--smp", 1, "--memory", "128M"]
    broker = new_broker(
        *flags, *settings(cloud_storage_segment_max_upload_interval_sec=3600)
    ).start()
    client = broker.connect()
    client.create_topic("topic", partitions, CLOUD)
    request = produce_request("topic", b"")
    records = batch(b"x" * 32 * KIB)
    request["topic_data"][0]["partition_data"] = [
        {"index": index, "records": records} for index in range(partitions)
    ]
    for _ in range(64):
        succeeded(produce_outcome(client.call("Produce", 9, **request)))
    bundles = len(bucket.keys("batches/"))
    before = total(broker, "cloud_client_downloads")
    broker.admin.configure(cloud_topics_reconciliation_max_interval=10)
    wait_until(lambda: not bucket.keys("batches/"), "all is rewritten")
    assert total(broker, "cloud_client_downloads") - before < 3 * bundles
    assert len(client.values("topic", partitions - 1)) == 64
