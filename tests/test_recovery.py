"""What an operator has for the night it breaks."""

import signal

import pytest
from support import PATIENCE_SECONDS, wait_until
from support.backups import PROMPT, RECOVERY, TIERED, await_published, storage_status, uuid_of
from support.backups import filled as filled_archive
from support.broker import settings
from support.client import Error
from support.damage import FAST_SCRUB, VALUES, delete_segment, filled, flip_bit
from support.records import batch

RECOVERY_MODE = settings(recovery_mode_enabled="true")


def crash(broker):
    broker.process.send_signal(signal.SIGABRT)
    assert broker.process.wait(PATIENCE_SECONDS) == -signal.SIGABRT
    broker.process = None


def test_a_crash_loop_ends_and_recovery_mode_lets_the_culprit_be_disabled(new_broker, shell):
    broker = new_broker(*settings(crash_loop_limit=2))
    weir = shell.aim_at(broker)
    client = broker.start().connect()
    client.create_topic("topic", 2)
    client.produce("topic", b"kept")
    for _ in range(2):
        broker.kill()
        crash(broker.start())
        if broker.log().count("crashed at") < 2:
            broker.start()
    assert "with SIGABRT" in broker.log() and "weir(+0x" in broker.log()
    broker.assert_refuses_to_start("crashed 2 times", "recovery_mode_enabled")

    usual, broker.flags = broker.flags, broker.flags + RECOVERY_MODE
    client = broker.start().connect()
    assert broker.admin.get("/v1/cluster/health_overview")["nodes_in_recovery_mode"] == [0]
    assert client.try_produce("topic", batch(b"no")).error_code == Error.NOT_LEADER_OR_FOLLOWER
    weir("cluster partitions disable topic -p 0")
    broker.flags = usual
    client = broker.restart().connect()
    assert "weir(+0x" in (broker.data / "crashes.old").read_text()
    client.produce("topic", b"served", partition=1)
    assert client.fetch("topic").error_code == Error.NOT_LEADER_OR_FOLLOWER
    assert [p["disabled"] for p in weir.json("cluster partitions list topic")] == [True, False]
    assert weir.json("cluster health")["is_healthy"]
    weir("cluster partitions enable topic --all")
    assert weir("topic consume topic -p 0 -n 1 -f %v") == "kept"


def test_a_disabled_partition_closes_on_every_broker(cluster, shell):
    cluster.create_topic("topic")
    cluster.produce("topic", b"kept")
    weir = shell.aim_at(*cluster)
    weir("cluster partitions disable topic --all")
    cluster.await_partitions("topic", lambda each: each.leader_id == -1, "has no leader")
    assert "no leader" in weir.failure("topic consume topic -n 1 --timeout 1")
    assert "disabled" in weir.failure("cluster partitions move topic -p 0:0")
    assert cluster[0].admin.metrics().value("cluster_health_leaderless_partitions") == 0
    weir("cluster maintenance enable 1 --wait")
    weir("cluster partitions enable topic -p 0")
    assert cluster.values("topic") == [b"kept"]


def test_a_disabled_partition_does_not_keep_the_others_from_growing(new_cluster, shell):
    cluster = new_cluster(*settings(group_topic_partitions=2), founders=1).start()
    cluster.coordinator("group")
    shell.aim_at(*cluster)("cluster partitions disable __consumer_offsets -p 0")
    cluster.add()
    cluster.add()

    def counts():
        (topic,) = cluster.client().metadata("__consumer_offsets").topics
        return [len(each.replica_nodes) for each in topic.partitions]

    wait_until(lambda: counts() == [1, 3], "the other has grown")


def test_one_survivor_of_three_goes_on_and_the_dead_come_back_only_empty(cluster, shell):
    cluster.create_topic("topic")
    cluster.create_topic("lone", [[1]])
    cluster.create_topic("off")
    cluster.make_leader(0, "topic")
    cluster.produce("topic", b"before")
    weir = shell.aim_at(cluster[0])
    weir("cluster partitions disable off --all")
    recover = "cluster partitions unsafe-recover --from-nodes"
    assert "Broker 1 is not dead" in weir.failure(recover, "1,2")
    force = "/v1/partitions/force_recover_from_nodes"
    assert "Nothing has lost" in cluster[0].admin.refusal("POST", force, {"dead_nodes": []})
    cluster[1].kill()
    cluster[2].kill()
    wait_until(lambda: "2 is down too" in weir.failure(recover, "1"), "both are missed")
    cluster.await_partitions("topic", lambda each: each.leader_id == -1, "has no leader")
    lost = weir.json(recover, "1,2", "--dry")
    assert [each["topic"] for each in lost] == ["controller", "lone", "off", "topic"]
    assert "nothing was changed" in weir.failure(recover, "1,2")

    weir(recover, "1,2", input=b"yes\n")
    cluster.produce("topic", b"after")
    cluster.produce("lone", b"anew")
    cluster[0].restart()
    assert cluster.values("topic") == [b"before", b"after"]
    for broker in cluster[1:]:
        broker.assert_refuses_to_start("replaced this data directory", "empty it")
        broker.wipe()
    cluster.start().await_in_sync("topic")
    assert cluster.values_on(2, "topic") == [b"before", b"after"]
    cluster[0].kill()
    cluster.produce("topic", b"without the survivor")
    controller = "/v1/partitions/redpanda/controller/0"
    wait_until(lambda: cluster[1].admin.get(controller)["leader_id"] > 0, "the others lead")
    cluster.create_topic("new", [[1, 2]])


def test_the_longest_log_among_the_survivors_wins(new_cluster):
    cluster = new_cluster("--smp", "1", founders=5).start()
    cluster.create_topic("topic", [[3, 0, 1, 2, 4]])
    cluster.make_leader(1, "topic")
    cluster[0].stop()
    cluster.produce("topic", b"missed by one survivor")
    for broker in cluster[2:]:
        broker.kill()
    cluster.start_one(0)
    admin, path = cluster[0].admin, "/v1/partitions/majority_lost?dead_nodes=2,3,4"
    wait_until(lambda: len(admin.get(path)) == 2, "it and the controller are lost")
    force, lost = "/v1/partitions/force_recover_from_nodes", admin.get(path)
    body = {"dead_nodes": [2, 3, 4], "partitions_to_force_recover": lost[:1]}
    assert "kafka/topic/0 has lost its majority too" in admin.refusal("POST", force, body)
    assert "chosen" in admin.refusal("POST", force, {"dead_nodes": [2, 3, 4], "chosen": lost[:1]})
    admin.call("POST", force, body | {"partitions_to_force_recover": lost})
    cluster.await_partitions("topic", lambda each: sorted(each.isr_nodes) == [0, 1], "is copied")
    assert cluster.values("topic") == [b"missed by one survivor"]


def recover_without_the_others(cluster):
    admin, path = cluster[0].admin, "/v1/partitions/majority_lost?dead_nodes=1,2"
    wait_until(lambda: admin.exchange("GET", path)[0] == 200, "both are missed")
    body = {"dead_nodes": [1, 2], "partitions_to_force_recover": admin.get(path)}
    admin.call("POST", "/v1/partitions/force_recover_from_nodes", body)


def inherit(heir, end):
    """Restores the topic, which ends at `end`, and publishes one more record."""
    client = heir.start().connect()
    client.create_topic("topic", 1, RECOVERY)
    wait_until(lambda: client.list_offset("topic", -1).offset == end, "it is restored")
    client.produce("topic", b"of the heir")
    await_published(heir, "topic", end + 1)
    return client


def test_a_forced_recovery_leaves_a_restored_archive_to_its_heir(new_cluster, new_broker, bucket):
    cluster = new_cluster(*bucket.flags, *PROMPT).start()
    cluster.create_topic("topic", 1, TIERED)
    cluster.make_leader(0, "topic")
    cluster.produce("topic", b"before")
    await_published(cluster[0], "topic", 1)
    cluster[1].kill()
    cluster[2].kill()

    heir = new_broker(*bucket.flags, *PROMPT)
    client = inherit(heir, 1)

    recover_without_the_others(cluster)
    cluster.produce("topic", b"after")
    cluster[0].restart()
    assert cluster.values("topic") == [b"before", b"after"]
    # The heir may delete the archive's copy.
    assert storage_status(cluster[0], "topic")["local_log_start_offset"] == 0
    wait_until(lambda: "restored elsewhere" in cluster[0].log(), "it gives the archive up")
    client.produce("topic", b"still uploaded")
    await_published(heir, "topic", 3)


@pytest.mark.parametrize("has_heir", [False, True])
def test_a_restored_partition_without_survivor_takes_its_archive_back_unless_it_has_an_heir(
    new_cluster, new_broker, bucket, has_heir
):
    origin = new_broker(*bucket.flags, *PROMPT).start()
    filled_archive(origin, "topic", [b"first"])
    origin.stop()
    cluster = new_cluster(*bucket.flags, *PROMPT).start()
    cluster.create_topic("topic", [[1]], RECOVERY)
    cluster.produce("topic", b"second")
    await_published(cluster[1], "topic", 2)
    wait_until(lambda: uuid_of(cluster[0]) in "".join(bucket.keys("topics/")), "it is described")
    cluster[1].kill()
    cluster[2].kill()
    heir = new_broker(*bucket.flags, *PROMPT)
    client = inherit(heir, 2) if has_heir else None

    recover_without_the_others(cluster)
    cluster.produce("topic", b"after")
    if has_heir:
        assert cluster.values("topic") == [b"after"]
        wait_until(lambda: "restored elsewhere" in cluster[0].log(), "it gives the archive up")
        client.produce("topic", b"still uploaded")
        await_published(heir, "topic", 4)
    else:
        assert cluster.values("topic") == [b"first", b"second", b"after"]
        await_published(cluster[0], "topic", 3)


def known_damage(broker):
    replicas = broker.admin.get("/v1/partitions/kafka/topic/0/damage")
    return [each["unreadable_ranges"] for each in replicas]


def test_only_what_no_replica_can_read_is_discarded(new_cluster, shell):
    cluster = filled(new_cluster(*FAST_SCRUB))
    cluster.stop()
    for broker in cluster:
        flip_bit(broker, VALUES[7])
    delete_segment(cluster[0], VALUES[8])
    cluster.start()
    weir = shell.aim_at(cluster[0])
    wait_until(lambda: all(known_damage(cluster[0])), "every replica has found it")
    cluster[2].stop()
    discard = "cluster partitions discard topic 0 --no-confirm"
    assert "--force" in weir.failure(discard, "--timeout", "6")
    cluster.start()
    wait_until(lambda: all(known_damage(cluster[0])), "it has found it again")
    weir(discard)
    for node in range(3):
        assert cluster.values_on(node, "topic") == VALUES[:7] + VALUES[8:]
    cluster.stop()
    for broker in cluster:
        weir("debug verify", broker.data)


@pytest.mark.parametrize(("damage", "lost"), [(flip_bit, [7]), (delete_segment, range(5, 10))])
def test_a_lone_replica_discards_and_can_then_be_copied(new_cluster, shell, damage, lost):
    cluster = filled(new_cluster(*FAST_SCRUB, founders=1))
    cluster.stop()
    damage(cluster[0], VALUES[7])
    weir = shell.aim_at(cluster.start()[0])
    wait_until(lambda: known_damage(cluster[0]) == [1], "it has found the damage")
    weir("cluster partitions discard topic 0", input=b"yes\n")
    cluster.add()
    weir("cluster partitions move topic -p 0:0,1 --wait")
    kept = [(offset, value) for offset, value in enumerate(VALUES) if offset not in lost]
    for node in range(2):
        cluster.make_leader(node, "topic")
        assert [(each.offset, each.value) for each in cluster.records("topic")] == kept
