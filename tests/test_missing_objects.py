"""An object that the bucket lacks is called lost only while its topic is known to exist."""

import re

import pytest
from support import KIB, now_ms, wait_until
from support.broker import settings
from support.bucket import HURRIED
from support.client import Error, succeeded

FLAGS = HURRIED + settings(
    log_segment_size_min=16 * KIB,
    log_segment_size=64 * KIB,
    cloud_topics_reconciliation_max_interval=3_600_000,
    weir_checkpoint_interval_ms=100,
)


def write_and_lose(cluster, bucket, mode, replicas):
    """The first records of "topic" are then in no log, cache or object."""
    configs = {"redpanda.storage.mode": mode, "retention.local.target.bytes": 64 * KIB}
    succeeded(cluster.client().try_create_topic("topic", [replicas], configs))
    for _ in range(64):
        cluster.produce("topic", bytes(16 * KIB))
    wait_until(
        lambda: all(each.stored_bytes() <= 512 * KIB for each in cluster.brokers),
        "the first records are in no log",
    )
    cluster.stop()
    for key in bucket.sizes():
        if "/parts/" in key or "batches/" in key:
            bucket.delete(key)
    for broker in cluster.brokers:
        for cached in broker.data.glob("cloud_storage_cache/**/*"):
            if cached.is_file():
                cached.unlink()
    return cluster.start()[cluster.leader("topic")]


def answers(client, began):
    return {
        client.fetch("topic", 0, min_bytes=1, max_wait_ms=500).error_code,
        client.try_list_offset("topic", began).error_code,
    }


def await_reported_loss(leader, began):
    client = leader.connect()
    wait_until(lambda: answers(client, began) == {Error.KAFKA_STORAGE_ERROR}, "reads fail")
    assert re.search("ERROR .* is not in the bucket", leader.log())


@pytest.mark.parametrize("mode", ["tiered", "cloud"])
def test_a_loss_is_reported(new_cluster, bucket, mode):
    began = now_ms()
    cluster = new_cluster(*bucket.flags, *FLAGS).start()
    await_reported_loss(write_and_lose(cluster, bucket, mode, [0, 1, 2]), began)


def test_a_node_that_may_have_missed_a_deletion_reports_no_loss(new_cluster, bucket):
    began = now_ms()
    cluster = new_cluster(*bucket.flags, *FLAGS).start()
    leader = write_and_lose(cluster, bucket, "tiered", [0])
    for node in (1, 2):
        cluster[node].kill()
    assert answers(leader.connect(), began) == {Error.NOT_LEADER_OR_FOLLOWER}
    assert "the controller cannot say whether the topic was deleted" in leader.log()
    assert "ERROR" not in leader.log()
    cluster.start()
    await_reported_loss(leader, began)
