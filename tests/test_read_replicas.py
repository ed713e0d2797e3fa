"""A second cluster that reads a topic from the first one's bucket."""

import pytest
from support import wait_until
from support.backups import (
    CLOUD,
    PROMPT,
    RECOVERY,
    TIERED,
    archive_of,
    assert_configs_can_be_passed_back,
    await_backup,
    await_published,
    await_restore,
    delete_topic,
    numbered,
    storage_status,
    topics_of,
    uuid_of,
)
from support.broker import settings
from support.bucket import KINDS
from support.client import Error, succeeded
from support.records import batch


def replica_of(bucket):
    return {"redpanda.remote.readreplica": bucket.name}


@pytest.mark.parametrize("kind", KINDS)
def test_a_read_replica_follows_its_origin_and_needs_only_the_bucket(
    new_bucket, new_broker, shell, kind
):
    bucket = new_bucket(kind)
    origin = new_broker(*bucket.flags, *PROMPT).start()
    writer = origin.connect()
    topics = {"orders": TIERED, "logs": CLOUD}
    for topic, configs in topics.items():
        writer.create_topic(topic, 1, configs)
        writer.produce(topic, *numbered("old", 5))
    mirror = new_broker(*new_bucket(kind).flags, *PROMPT).start()
    reader = mirror.connect()
    for topic in topics:
        await_published(origin, topic, 5)
        reader.create_topic(topic, 1, replica_of(bucket))
        assert reader.values(topic) == numbered("old", 5)
        assert reader.try_produce(topic, batch(b"no")).error_code == Error.INVALID_TOPIC_EXCEPTION
        assert reader.try_delete_records(topic, 1).error_code != Error.NONE
    assert "from its origin" in shell.aim_at(mirror).failure("topic add-partitions orders -n 1")

    shell.aim_at(origin)("topic add-partitions orders -n 1")
    writer.produce("orders", b"in the new partition", partition=1)
    for topic in topics:
        writer.produce(topic, *numbered("new", 3))
        succeeded(writer.try_delete_records(topic, 5))
    wait_until(lambda: topics_of(reader)["orders"] == 2, "it has the new partition")
    wait_until(lambda: reader.end_offset("orders", 1) == 1, "that has its record")
    for topic in topics:
        wait_until(
            lambda topic=topic: (reader.start_offset(topic), reader.end_offset(topic)) == (5, 8),
            f"{topic} has grown and shrunk",
        )
    assert reader.fetch("orders", 0).error_code == Error.OFFSET_OUT_OF_RANGE
    assert storage_status(mirror, "orders")["cloud_storage_mode"] == "read_replica"

    origin.stop()
    objects = bucket.sizes()
    reader = mirror.restart().connect()
    assert reader.values("orders") == reader.values("logs") == numbered("new", 3)
    assert reader.values("orders", 1) == [b"in the new partition"]
    delete_topic(reader, "orders")
    mirror.stop()
    assert bucket.sizes() == objects


def test_a_read_replica_is_chosen_by_archive_is_restored_and_is_refused_with_a_cause(
    bucket, new_bucket, new_broker
):
    origin = new_broker(*bucket.flags, *PROMPT).start()
    writer = origin.connect()
    archives = []
    for value in (b"first life", b"second life"):
        writer.create_topic("topic", 1, TIERED | {"redpanda.remote.delete": "false"})
        writer.produce("topic", value)
        await_published(origin, "topic", 1)
        archives.append(archive_of(origin, "topic"))
        delete_topic(writer, "topic")
    refusal = new_broker().start().connect().try_create_topic("topic", 1, replica_of(bucket))
    assert "cloud_storage_enabled" in refusal.error_message

    flags = [
        *(own := new_bucket()).flags,
        *PROMPT,
        *settings(default_redpanda_storage_mode="cloud"),
    ]
    mirror = new_broker(*flags).start()
    reader = mirror.connect()
    for name, more, cause in (
        ("unknown", {}, "no topic 'unknown'"),
        ("topic", RECOVERY, "exclude each other"),
        ("topic", TIERED, "uploads nothing"),
        ("topic", {"weir.remote.readers": "true"}, "cannot have weir.remote.readers"),
        ("topic", {"redpanda.remote.readreplica": f"{bucket.name}-not"}, "cannot be used"),
    ):
        assert cause in reader.try_create_topic(name, 1, replica_of(bucket) | more).error_message
    reader.create_topic("topic", 1, replica_of(bucket))
    reader.create_topic("earlier", 1, replica_of(bucket) | {"weir.remote.archive": archives[0]})
    assert_configs_can_be_passed_back(reader, "topic")
    assert mirror.admin.get("/v1/cluster/health_overview")["cloud_storage_errors"] == []
    reader.commit("group", "topic", 1, metadata="of the group")
    await_backup(mirror, own, "earlier")
    await_backup(mirror, own, "of the group", "offsets")
    source = uuid_of(mirror)
    mirror.kill()

    bootstrap = settings(cloud_storage_attempt_cluster_restore_on_bootstrap="true")
    heir = new_broker(*flags, *bootstrap).start()
    assert await_restore(heir)["request"]["cluster_uuid"] == source
    reader = heir.connect()
    assert (reader.values("earlier"), reader.values("topic")) == ([b"first life"], [b"second life"])
    assert reader.committed("group", "topic") == [1]
    assert reader.try_produce("topic", batch(b"no")).error_code == Error.INVALID_TOPIC_EXCEPTION
