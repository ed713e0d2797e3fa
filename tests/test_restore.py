"""Backups of a cluster, and getting a lost one back from the bucket."""

import pytest
from support import LONG, assert_stays, guarded, wait_until
from support.backups import (
    CLOUD,
    PROMPT,
    RECOVERY,
    RESTORE,
    TIERED,
    await_backup,
    await_published,
    await_restore,
    await_stored,
    configs_of,
    delete_topic,
    filled,
    numbered,
    topics_of,
    uuid_of,
)
from support.broker import settings
from support.bucket import KINDS
from support.client import GROUP_RESOURCE, TOPIC_RESOURCE, Error, succeeded
from support.rights import (
    DENY,
    PREFIXED,
    TOPIC,
    TOPIC_DENIED,
    Operation,
    acl,
    grant,
)

SESSION = "consumer.session.timeout.ms"
QUOTA = {
    "entity": [{"entity_type": "client-id", "entity_name": "limited"}],
    "ops": [{"key": "producer_byte_rate", "value": 1e9, "remove": False}],
}


@pytest.fixture
def start(new_broker):
    return lambda bucket, *flags: new_broker(*bucket.flags, *PROMPT, *flags).start()


def committed_entry(client, group, topic):
    client.await_coordinator(group)
    topics = [{"name": topic, "partition_indexes": [0]}]
    entry = client.call("OffsetFetch", 7, group_id=group, topics=topics).topics[0].partitions[0]
    return entry.committed_offset, entry.committed_leader_epoch, entry.metadata


@pytest.mark.parametrize("kind", KINDS)
def test_a_wiped_cluster_comes_back_from_the_bucket_alone(new_bucket, start, shell, kind):
    bucket = new_bucket(kind)
    lost = start(bucket)
    client = lost.connect()
    client.create_topic("orders", 2, TIERED | {"retention.ms": 123456789})
    client.create_topic("logs", 1, CLOUD)
    client.create_topic("scratch", 3, {"cleanup.policy": "delete"})
    client.produce("orders", *numbered("first", 10))
    client.produce("orders", *numbered("second", 5), partition=1)
    client.produce("logs", *numbered("line", 7))
    client.produce("scratch", b"only on disk")
    for topic, end, partition in (("orders", 10, 0), ("orders", 5, 1), ("logs", 7, 0)):
        await_published(lost, topic, end, partition)
    lost.admin.configure(cloud_storage_segment_max_upload_interval_sec=3600)
    client.produce("orders", *numbered("never uploaded", 4))
    old_producer = client.new_producer()["producer_id"]
    succeeded(client.call("AlterClientQuotas", 1, entries=[QUOTA]).entries[0])
    succeeded(client.try_configure(GROUP_RESOURCE, "steady", {SESSION: 50000}))
    lost.admin.configure(default_topic_partitions=7)
    client.commit("steady", "orders", 6, metadata="of steady")
    client.commit("ahead", "scratch", 1)
    client.commit("ahead", "orders", 13, metadata="of ahead")
    await_backup(lost, bucket, "default_topic_partitions")
    await_backup(lost, bucket, "of steady", "offsets")
    await_backup(lost, bucket, "of ahead", "offsets")
    source = uuid_of(lost)
    lost.kill()
    lost.wipe()
    assert not any(b"cloud_storage_bucket" in bucket.read(key) for key in bucket.keys("clusters/"))
    assert not any(b"test-secret" in bucket.read(key) for key in bucket.keys("clusters/"))

    broker = start(bucket)
    await_backup(broker, bucket, "group_topic_partitions")
    outcome = shell.aim_at(broker).json("cluster storage restore start --wait")
    assert (outcome["state"], outcome["cluster_uuid"]) == ("complete", source)
    assert (outcome["restored_topics"], outcome["group_offsets"]) == (3, 3)

    client = broker.connect()
    assert topics_of(client) == {"orders": 2, "logs": 1, "scratch": 3}
    assert configs_of(client, "orders")["retention.ms"] == "123456789"
    assert configs_of(client, "logs")["redpanda.storage.mode"] == "cloud"
    assert configs_of(client, "steady", GROUP_RESOURCE)[SESSION] == "50000"
    properties = broker.admin.get("/v1/cluster_config")
    assert properties["default_topic_partitions"] == 7
    assert properties["cloud_storage_segment_max_upload_interval_sec"] == 1
    (quota,) = client.call("DescribeClientQuotas", 1, components=[]).entries
    assert (quota.entity[0].entity_name, quota.values[0].value) == ("limited", 1e9)
    assert client.new_producer()["producer_id"] > old_producer + 1000
    assert client.values("orders", 1) == numbered("second", 5)
    assert client.values("scratch") == []
    assert committed_entry(client, "steady", "orders") == (6, -1, "of steady")
    assert committed_entry(client, "ahead", "orders") == (10, -1, "of ahead")
    assert client.committed("ahead", "scratch") == [0]

    assert client.produce("orders", b"next") == 10
    assert client.produce("logs", b"next") == 7
    assert client.values("orders") == [*numbered("first", 10), b"next"]
    assert client.values("logs") == [*numbered("line", 7), b"next"]
    old, new = client.batches("orders")
    assert new.leader_epoch > old.leader_epoch
    await_published(broker, "orders", 11)
    broker.stop()
    assert shell.json("debug verify-bucket", *bucket.flags)["damaged"] == 0


def test_a_restore_follows_what_happened_after_the_backup_and_overwrites_nothing(
    bucket, start, shell
):
    lost = start(bucket, *settings(weir_cloud_storage_deletion_grace_ms=3600_000))
    client = lost.connect()
    names = ("grown", "purged", "reborn", "taken", "detached")
    for name in names:
        client.create_topic(name, 1, TIERED | {"redpanda.remote.delete": name != "detached"})
        client.produce(name, name.encode())
    for name in names:
        await_published(lost, name, 1)
    delete_topic(client, "detached")
    for name in ("grown", "reborn", "taken"):
        client.commit("group", name, 1, metadata=f"at {name}")
    lost.admin.configure(default_topic_partitions=2)
    await_backup(lost, bucket, "default_topic_partitions")
    await_backup(lost, bucket, "at taken", "offsets")

    lost.admin.configure(enable_cluster_metadata_upload_loop=False)
    delete_topic(client, "purged")
    delete_topic(client, "reborn")
    shell.aim_at(lost)("topic add-partitions grown -n 2")
    filled(lost, "reborn", [b"second", b"life"])
    filled(lost, "young", [b"young"])
    await_stored(bucket, "topics/", "young")
    wait_until(lambda: len(bucket.keys("deleted/")) == 2, "both deletions are marked")
    lost.kill()

    broker = start(bucket)
    client = broker.connect()
    client.create_topic("taken")
    client.produce("taken", b"of the new cluster")
    outcome = shell.aim_at(broker).json("cluster storage restore start --wait")
    assert (outcome["state"], outcome["skipped_topics"]) == ("complete", 1)
    assert "taken was not restored" in outcome["message"]
    assert topics_of(client) == {"grown": 3, "reborn": 1, "young": 1, "taken": 1}
    assert client.values("reborn") == [b"second", b"life"]
    assert client.values("young") == [b"young"]
    assert client.values("taken") == [b"of the new cluster"]
    assert [client.committed("group", name) for name in ("grown", "reborn", "taken")] == [
        [1],
        [-1],
        [-1],
    ]

    client.produce("grown", b"more")
    client.commit("group", "grown", 2)
    assert shell.json("cluster storage restore start --wait")["restored_topics"] == 3
    assert client.values("grown") == [b"grown", b"more"]
    assert client.committed("group", "grown") == [2]


def test_one_of_several_clusters_is_picked_and_a_restored_one_replaces_its_source(
    bucket, start, shell
):
    sources = {}
    for name in ("north", "south"):
        lost = start(bucket)
        lost.connect().create_topic(name)
        await_backup(lost, bucket, name)
        sources[name] = uuid_of(lost)
        lost.kill()

    broker = start(bucket)
    shell.aim_at(broker)
    assert shell.json("cluster storage restore status")["state"] == "inactive"
    assert "2 clusters" in shell.failure("cluster storage restore start")
    for body, cause in (
        ({"cluster_uuid_override": "north"}, "must be a UUID"),
        ({"cluster": sources["north"]}, "only"),
        ({"cluster_uuid_override": uuid_of(broker)}, "from itself"),
        ({"cluster_uuid_override": "1" * 8 + sources["north"][8:]}, "no backup"),
    ):
        assert cause in broker.admin.refusal("POST", RESTORE, body)
    shell("cluster storage restore start -w --cluster-uuid-override", sources["south"])
    assert topics_of(broker.connect()) == {"south": 1}
    listed = {each["cluster_uuid"]: each for each in shell.json("cluster storage restore list")}
    assert listed[sources["south"]]["restored_as"] == uuid_of(broker)
    assert (listed[sources["north"]]["topics"], listed[sources["north"]]["restored_as"]) == (
        1,
        None,
    )


def test_a_restore_at_bootstrap_outlives_the_controllers_leader(bucket, start, new_cluster):
    bootstrap = settings(cloud_storage_attempt_cluster_restore_on_bootstrap="true")
    lost = start(bucket, *bootstrap)
    assert "no backup of another cluster" in await_restore(lost)["message"]
    client = lost.connect()
    names = [f"topic{number}" for number in range(40 if LONG else 8)]
    for name in names:
        client.create_topic(name, 1, TIERED)
        client.produce(name, name.encode(), b"unread")
        client.commit(f"of {name}", name, 1)
    for name in names:
        await_published(lost, name, 2)
        await_backup(lost, bucket, f"of {name}", "offsets")
    lost.kill()

    cluster = new_cluster(*bucket.flags, *PROMPT, *bootstrap).start()
    wait_until(lambda: topics_of(cluster.client()), "the first topic is back")
    leader = cluster[0].admin.get("/v1/cluster/health_overview")["controller_id"]
    cluster[leader].kill()
    cluster.start()
    assert await_restore(cluster[leader])["restored_topics"] == len(names)
    for name in names:
        assert cluster.values(name) == [name.encode(), b"unread"]
        coordinator = cluster.client(cluster.coordinator(f"of {name}"))
        assert coordinator.committed(f"of {name}", name) == [1]


def test_a_restore_names_what_is_damaged_does_the_rest_and_can_be_started_again(
    bucket, start, shell
):
    lost = start(bucket)
    client = filled(lost, "topic", [b"one", b"two"])
    lost.admin.configure(cloud_storage_segment_max_upload_interval_sec=3600)
    client.produce("topic", b"never uploaded")
    client.commit("group", "topic", 3, metadata="of the group")
    await_backup(lost, bucket, "of the group", "offsets")
    await_backup(lost, bucket, "redpanda.storage.mode")
    lost.kill()
    page = [key for key in bucket.keys("clusters/") if "/offsets/" in key][-1]
    contents = bucket.read(page)
    bucket.write(page, contents[:-1])

    broker = start(bucket)
    shell.aim_at(broker)
    with bucket.outage():
        assert "cannot be used" in broker.admin.refusal("POST", RESTORE, status=502)
        refusal = broker.connect().try_create_topic("topic", 1, RECOVERY)
        assert refusal.error_code == Error.KAFKA_STORAGE_ERROR
    assert page in shell.failure("cluster storage restore start --wait")
    client = broker.connect()
    assert client.produce("topic", b"new") == 2
    assert client.committed("group", "topic") == [-1]

    bucket.write(page, contents)
    await_published(broker, "topic", 3)
    shell("cluster storage restore start --wait")
    assert client.committed("group", "topic") == [2]


def test_many_offsets_go_through_several_pages(bucket, start):
    lost = start(bucket)
    client = lost.connect()
    client.create_topic("wide", 100)
    client.await_coordinator("group")
    entries = [
        {"partition_index": at, "committed_offset": 1, "committed_metadata": f"{at:04}" * 1000}
        for at in range(100)
    ]
    client.call(
        "OffsetCommit", 8, group_id="group", topics=[{"name": "wide", "partitions": entries}]
    )
    await_backup(lost, bucket, "0099" * 1000, "offsets")
    await_backup(lost, bucket, "wide")
    lost.kill()
    assert any(key.endswith("_more") for key in bucket.keys("clusters/"))

    broker = start(bucket)
    broker.admin.call("POST", RESTORE)
    assert await_restore(broker)["group_offsets"] == 100
    client = broker.connect()
    client.await_coordinator("group")
    (topic,) = client.call("OffsetFetch", 7, group_id="group", topics=None).topics
    assert [each.metadata for each in topic.partitions] == [
        each["committed_metadata"] for each in entries
    ]


def test_old_descriptors_and_backups_are_collected_and_an_idle_cluster_writes_none(bucket, start):
    broker = start(bucket, *settings(weir_cloud_storage_deletion_grace_ms=200))
    client = broker.connect()
    client.create_topic("topic", 1, TIERED)
    for retention in (1111111, 2222222):
        succeeded(client.try_configure(TOPIC_RESOURCE, "topic", {"retention.ms": retention}))
        client.commit("group", "topic", 0, metadata=f"at {retention}")
        await_stored(bucket, "topics/", str(retention))
        await_backup(broker, bucket, f"at {retention}", "offsets")
    broker.admin.configure(
        cloud_storage_cluster_metadata_upload_interval_ms=3600_000, default_topic_partitions=2
    )
    await_backup(broker, bucket, "default_topic_partitions")

    def catalog():
        return bucket.keys("topics/") + bucket.keys("clusters/")

    settled = wait_until(lambda: len(keys := catalog()) == 3 and keys, "one of each is left")
    client.new_producer()
    assert_stays(lambda: catalog() == settled, "nothing is written", 1)


def test_users_and_rights_come_back_and_are_enforced(bucket, new_broker):
    lost = guarded.start(new_broker, *bucket.flags, *PROMPT, *settings(enable_sasl="true"))
    admin, client = guarded.admin_of(lost), guarded.log_in(lost, "admin")
    client.create_topic("orders", 1, TIERED)
    client.create_topic("orders-secret")
    client.produce("orders", b"kept")
    guarded.add_user(admin, "reader")
    guarded.add_user(admin, "operator", "old password", "SCRAM-SHA-512")
    admin.call("POST", "/v1/security/roles/readers/members?create=1", {"add": [{"name": "reader"}]})
    grant(client, acl("RedpandaRole:readers", Operation.READ, TOPIC, "orders", PREFIXED))
    grant(client, acl("User:reader", Operation.ALL, TOPIC, "orders-secret", permission=DENY))
    # More than one command holds.
    bulk = [acl("User:other", Operation.READ, TOPIC, f"{n:01000}") for n in range(700)]
    grant(client, *bulk)
    acls = guarded.acls_of(client)
    lost.admin = admin
    await_published(lost, "orders", 1)
    guarded.add_user(admin, "last-of-all")
    await_backup(lost, bucket, "last-of-all")
    lost.kill()
    assert not any(b"old password" in bucket.read(key) for key in bucket.keys("clusters/"))

    open_listener = settings(enable_sasl="false", kafka_enable_authorization="false")
    broker = guarded.start(new_broker, *bucket.flags, *PROMPT, *open_listener, user="operator")
    broker.admin = admin = guarded.admin_of(broker, "operator")
    admin.call("POST", RESTORE, {})
    assert await_restore(broker)["state"] == "complete"
    guarded.admin_of(broker, "reader").refusal("GET", RESTORE, status=403)
    assert admin.get("/v1/cluster_config")["superusers"] == ["operator", "admin"]
    assert admin.get("/v1/security/users") == ["admin", "last-of-all", "operator", "reader"]
    admin.as_user("operator", "old password").refusal("GET", "/v1/brokers", status=401)
    assert broker.connect().metadata("orders").topics[0].error_code == TOPIC_DENIED

    admin.configure(enable_sasl=True)
    assert guarded.acls_of(guarded.log_in(broker, "admin")) == acls
    reader = guarded.log_in(broker, "reader")
    assert reader.values("orders") == [b"kept"]
    assert reader.metadata("orders-secret").topics[0].error_code == TOPIC_DENIED
