"""Share groups: locks, acknowledgements and delivery counts, their state, and Kafka's clients."""

import time

import pytest
from support import LONG, ROOT, now_ms, wait_until
from support.backups import PROMPT, TIERED, await_published
from support.broker import settings
from support.client import Error, succeeded
from support.records import Record
from support.rights import (
    GROUP,
    SECURED,
    TOPIC,
    Operation,
    acl,
    create_user,
    denials_in,
    grant,
    logged_in,
    revoke_all,
    with_bootstrap_user,
)
from support.shadows import SMALL, await_copy
from support.shares import (
    ACCEPT,
    CLOSE,
    INVALID_RECORD_STATE,
    RECORD_LIMIT,
    REJECT,
    RELEASE,
    RENEW,
    SESSION_LIMIT_REACHED,
    SESSION_NOT_FOUND,
    Sharer,
    acknowledgement,
    alteration,
    configure_group,
    share_offsets,
)
from support.tools import JAVA, kafka_tool, run
from support.transactions import Producer

FLAGS = settings(group_topic_partitions=1, group_share_min_record_lock_duration_ms=100)
BRIEFLY = {"max_wait_ms": 100}
ONE = {"max_records": 1, "share_acquire_mode": RECORD_LIMIT}
only_when_long = pytest.mark.skipif(not LONG, reason="starts several JVMs")


@pytest.fixture
def broker(new_broker):
    """With four records in the topic `jobs`, all of which the group `queue` is to get."""
    broker = new_broker(*FLAGS).start()
    client = broker.connect()
    client.create_topic("jobs")
    client.produce("jobs", b"a", b"b", b"c", b"d")
    succeeded(configure_group(client, "queue", auto_offset_reset="earliest"))
    return broker


@pytest.mark.threads
@pytest.mark.cloud_when_long
def test_members_share_a_partition_and_what_they_finished_stays_so(broker, client):
    ann, bob = (Sharer(broker.connect(), "jobs", name) for name in ("ann", "bob"))
    assert ann.fetch(**ONE) == {0: 1}
    assert bob.fetch() == {1: 1, 2: 1, 3: 1}
    assert bob.values[3] == b"d"
    assert ann.acknowledge(0, 1, ACCEPT) == INVALID_RECORD_STATE
    waiting = ann.start_fetch()
    assert bob.acknowledge(1, 3, ACCEPT, RELEASE, REJECT) == Error.NONE
    assert ann.end_fetch(waiting) == {2: 2}
    assert share_offsets(client, "queue") == {("jobs", 0): (0, 2)}

    broker.kill()
    broker.start()
    cy = Sharer(broker.connect(), "jobs", "cy")
    assert cy.fetch() == {0: 1, 2: 2}
    waiting = cy.start_fetch(acknowledgement(0, 0, ACCEPT), acknowledgement(2, 2, ACCEPT))
    broker.connect().produce("jobs", b"e")
    assert cy.end_fetch(waiting) == {4: 1}
    assert share_offsets(cy.client, "queue") == {("jobs", 0): (4, 1)}


def test_locks_expire_unless_renewed_until_the_delivery_limit(broker, client):
    succeeded(configure_group(client, "queue", record_lock_duration_ms=500, delivery_count_limit=2))
    ann = Sharer(client, "jobs")
    began = time.monotonic()
    assert ann.fetch() == dict.fromkeys(range(4), 1)
    succeeded(configure_group(client, "queue", record_lock_duration_ms=60_000))
    assert ann.acknowledge(3, 3, RENEW) == Error.NONE
    succeeded(configure_group(client, "queue", record_lock_duration_ms=100))
    assert ann.fetch() == dict.fromkeys(range(3), 2)
    assert time.monotonic() - began >= 0.5
    wait_until(lambda: share_offsets(client, "queue") == {("jobs", 0): (3, 1)}, "three are dropped")
    succeeded(configure_group(client, "queue", renew_acknowledge_enable="false"))
    assert ann.acknowledge(3, 3, RENEW) == INVALID_RECORD_STATE
    assert ann.acknowledge(3, 3, ACCEPT) == Error.NONE
    metrics = broker.admin.metrics()
    expected = {"delivered": 7, "accepted": 1, "lock_expired": 6, "limit_reached": 3}
    assert {
        event: metrics.value("kafka_share_records_total", event=event) for event in expected
    } == expected


def test_the_end_of_a_session_or_a_connection_releases_its_records(broker):
    ann, bob, cy = (Sharer(broker.connect(), "jobs", name) for name in ("ann", "bob", "cy"))
    ann.fetch()
    assert ann.acknowledge(0, 0, ACCEPT, share_session_epoch=CLOSE) == Error.NONE
    assert ann.client.receive(*ann.start_fetch()).error_code == SESSION_NOT_FOUND
    assert bob.fetch() == {1: 2, 2: 2, 3: 2}
    bob.client.close()
    assert cy.fetch() == {1: 3, 2: 3, 3: 3}


def test_a_new_group_starts_where_its_property_says(client):
    old = Record(b"old", timestamp=now_ms() - 7_200_000)
    client.create_topic("dated")
    client.produce("dated", old, old, b"new")
    succeeded(configure_group(client, "recent", auto_offset_reset="by_duration:PT1H30M0.5S"))
    assert Sharer(client, "dated", group="recent").fetch() == {2: 1}
    late = Sharer(client, "dated", group="late")
    assert late.fetch(**BRIEFLY) == {}
    client.produce("dated", b"newer")
    assert late.fetch() == {3: 1}


def test_properties_are_checked_against_the_clusters_bounds(broker, client):
    for reset in ("none", "by_duration:P", "by_duration:P1DT", "by_duration:-PT1H"):
        assert configure_group(client, "queue", auto_offset_reset=reset).error_code
    refusal = configure_group(client, "queue", delivery_count_limit=11)
    assert refusal.error_code == Error.INVALID_CONFIG
    assert "group_share_max_delivery_count_limit (10)" in refusal.error_message
    succeeded(configure_group(client, "queue", heartbeat_interval_ms=15_000))
    broker.admin.configure(group_share_max_heartbeat_interval_ms=7000, group_share_max_size=1)
    broker.admin.configure(group_share_max_share_sessions=1)
    ann = Sharer(client, "jobs")
    assert ann.joined.heartbeat_interval_ms == 7000
    second = ann.beat(member_id="bob", member_epoch=0, subscribed_topic_names=["jobs"])
    assert "group_share_max_size" in second.error_message
    ann.fetch()
    opening = ann.start_fetch(member_id="bob", share_session_epoch=0)
    assert client.receive(*opening).error_code == SESSION_LIMIT_REACHED


def test_the_window_ends_at_the_lock_limit_and_follows_the_logs_start(client):
    succeeded(configure_group(client, "queue", partition_max_record_locks=100))
    client.produce("jobs", *[b"x"] * 200)
    ann = Sharer(client, "jobs")
    assert list(ann.fetch(share_acquire_mode=RECORD_LIMIT)) == list(range(100))
    assert ann.fetch(acknowledgement(1, 99, ACCEPT), **BRIEFLY) == {}
    succeeded(client.try_delete_records("jobs", 150))
    assert list(ann.fetch()) == list(range(150, 204))


def test_read_committed_passes_over_what_was_aborted(client):
    succeeded(configure_group(client, "queue", isolation_level="read_committed"))
    ann, producer = Sharer(client, "jobs"), Producer(client, raises_epoch=True)
    producer.produce("jobs", b"aborted")
    assert list(ann.fetch()) == [0, 1, 2, 3]
    producer.end(commits=False)
    kept = producer.produce("jobs", b"committed").base_offset
    assert ann.fetch(acknowledgement(0, 3, ACCEPT), **BRIEFLY) == {}
    producer.end(commits=True)
    assert ann.fetch() == {kept: 1}
    assert b"aborted" not in ann.values.values()


def test_an_operator_moves_describes_and_deletes_a_group(broker, client, shell):
    def alter():
        topics = [alteration("jobs", 2)]
        return client.call("AlterShareGroupOffsets", 0, group_id="queue", topics=topics)

    ann = Sharer(client, "jobs")
    ann.fetch()
    assert ann.acknowledge(0, 3, ACCEPT) == Error.NONE
    assert alter().error_code == Error.NON_EMPTY_GROUP
    assert client.try_commit("queue", "jobs", 1).error_code == Error.GROUP_ID_NOT_FOUND
    ann.leave()
    succeeded(alter())
    bob = Sharer(client, "jobs", "bob")
    assert bob.fetch() == {2: 1, 3: 1}

    shell.aim_at(broker)
    assert [row["type"] for row in shell.json("group list")] == ["share"]
    (row,) = shell.json("group describe queue")["partitions"]
    assert row == {"topic": "jobs", "partition": 0, "start_offset": 2, "lag": 2, "members": 1}
    bob.leave()
    shell("group delete queue")
    assert bob.acknowledge(2, 3, ACCEPT) == Error.NOT_LEADER_OR_FOLLOWER
    broker.restart()
    assert share_offsets(broker.connect(), "queue") == {}
    assert shell.json("group list") == []


def test_a_new_leader_and_coordinator_go_on_from_what_was_acknowledged(new_cluster):
    cluster = new_cluster(*FLAGS).start()
    cluster.create_topic("jobs")
    first = cluster.coordinator("queue")
    cluster.client(first).await_coordinator("queue")
    cluster.make_leader(first, "jobs")
    cluster.produce("jobs", b"a", b"b", b"c")
    topics = [alteration("jobs", 0)]
    succeeded(
        cluster.client(first).call("AlterShareGroupOffsets", 0, group_id="queue", topics=topics)
    )
    ann = Sharer(cluster.client(first), "jobs")
    ann.fetch()
    assert ann.acknowledge(1, 2, ACCEPT, RELEASE) == Error.NONE
    cluster[first].kill()
    coordinator = cluster.client(cluster.coordinator("queue"))
    bob = Sharer(cluster.client(cluster.leader("jobs")), "jobs", "bob", coordinator=coordinator)
    assert bob.fetch() == {0: 1, 2: 2}


def test_a_read_replica_and_a_shadow_topic_are_queues_of_their_own(new_cluster, new_bucket, shell):
    bucket = new_bucket()
    source = new_cluster(*SMALL, *bucket.flags, *PROMPT, founders=1).start()
    standby = new_cluster(*SMALL, *new_bucket().flags, *PROMPT, founders=1).start()
    there, here = source.client(0), standby.client(0)
    for topic, configs in (("published", TIERED), ("copied", None)):
        there.create_topic(topic, 1, configs)
        there.produce(topic, b"a", b"b")
    for each in (there, here):
        succeeded(configure_group(each, "queue", auto_offset_reset="earliest"))
    ann = Sharer(there, "copied")
    ann.fetch()
    assert ann.acknowledge(0, 1, ACCEPT) == Error.NONE
    await_published(source[0], "published", 2)
    here.create_topic("published", 1, {"redpanda.remote.readreplica": bucket.name})
    shell.aim_at(*standby)(f"shadow create -n link -s {source.address}")
    await_copy(source, standby, "copied")
    for topic in ("published", "copied"):
        bob = Sharer(here, topic, topic)
        assert bob.fetch() == {0: 1, 1: 1}
        assert bob.acknowledge(0, 1, ACCEPT) == Error.NONE


def test_a_waiting_fetch_gets_nothing_once_its_right_is_revoked(new_broker):
    broker = with_bootstrap_user(new_broker(*FLAGS, *SECURED)).start()
    admin = logged_in(broker.connect(), "admin")
    admin.create_topic("jobs")
    create_user(admin, "user")
    grant(admin, *(acl("user", Operation.READ, *on) for on in ((TOPIC, "jobs"), (GROUP, "queue"))))
    ann = Sharer(logged_in(broker.connect(), "user"), "jobs")
    assert ann.fetch(**BRIEFLY) == {}
    waiting = ann.start_fetch()
    revoke_all(admin)
    admin.produce("jobs", b"secret")
    assert denials_in(ann.client.receive(*waiting))
    assert Sharer(admin, "jobs", "bob").fetch() == {0: 1}


def test_javas_share_consumers_accept_release_reject_and_renew(broker, client):
    outcomes = {
        "accept": ["accept 1"],
        "reject": ["reject 1"],
        "retry": ["release 1", "accept 2"],
        "slow": ["renew 1", "accept 1"],
    }
    values = [f"{word} {number}" for number in range(50) for word in outcomes]
    client.create_topic("work")
    for first in range(0, len(values), 10):
        client.produce("work", *(value.encode() for value in values[first : first + 10]))
    program = ROOT / "tests/java/WorkQueue.java"
    printed = run(*JAVA, program, broker.address, "work", len(values)).lower().splitlines()
    expected = [f"{value} {each}" for value in values for each in outcomes[value.split()[0]]]
    assert sorted(printed) == sorted(expected)
    assert share_offsets(client, "queue") == {("work", 0): (len(values), 0)}


def consume(broker, count):
    flags = ("--topic", "jobs", "--group", "queue", "--max-messages", count)
    return kafka_tool(broker, "console-share-consumer", *flags).split()


def share_groups(broker, *flags):
    return [
        line.split() for line in kafka_tool(broker, "share-groups", *flags).splitlines() if line
    ]


def test_kafkas_tools_consume_and_describe(broker):
    assert consume(broker, 4) == ["a", "b", "c", "d"]
    described = share_groups(broker, "--describe", "--group", "queue")
    assert described[-1] == ["queue", "jobs", "0", "4", "0"]


@only_when_long
def test_kafkas_tool_lists_resets_and_deletes(broker, client):
    group = ("--group", "queue")
    consume(broker, 4)
    assert share_groups(broker, "--list") == [["queue"]]
    assert "Empty" in share_groups(broker, "--describe", "--state", *group)[-1]
    share_groups(broker, "--reset-offsets", "--to-earliest", "--topic", "jobs", "--execute", *group)
    assert consume(broker, 4) == ["a", "b", "c", "d"]
    share_groups(broker, "--delete-offsets", "--topic", "jobs", *group)
    assert share_offsets(client, "queue") == {}
    ann = Sharer(client, "jobs", "ann")
    assert share_groups(broker, "--describe", "--members", *group)[-1][1] == "ann"
    ann.leave()
    share_groups(broker, "--delete", *group)
    assert share_groups(broker, "--list") == []


def test_partitions_take_turns_though_each_fetch_is_followed_by_an_acknowledgement(broker, client):
    client.create_topic("two", 2)
    for partition in range(2):
        client.produce("two", b"a", b"b", b"c", b"d", partition=partition)
    ann = Sharer(client, "two")
    asked = [{"topic_id": ann.topic_id, "partitions": [{"partition_index": n} for n in (0, 1)]}]
    served = []
    for _ in range(4):
        answer = client.receive(*ann.start_fetch(topics=asked, **ONE))
        served += [each.partition_index for each in succeeded(answer).responses[0].partitions]
        succeeded(client.call("ShareAcknowledge", 2, **ann.request()))
    assert set(served[1:]) == {0, 1}


def test_a_throttled_member_can_acknowledge_and_then_waits_for_its_quota(broker, client):
    client.produce("jobs", b"x" * 60_000)
    succeeded(configure_group(client, "queue", record_lock_duration_ms=2000))
    entity = [{"entity_type": "user", "entity_name": "ANONYMOUS"}]
    rate = [{"key": "consumer_byte_rate", "value": 100, "remove": False}]
    client.call("AlterClientQuotas", 1, entries=[{"entity": entity, "ops": rate}])
    ann = Sharer(broker.connect(), "jobs")
    assert ann.client.receive(*ann.start_fetch()).throttle_time_ms == 1000
    assert ann.acknowledge(0, 4, ACCEPT) == Error.NONE
    client.produce("jobs", b"later")
    assert ann.fetch(**BRIEFLY) == {}


def test_the_lag_leaves_out_deleted_records(broker, client):
    ann = Sharer(client, "jobs")
    assert ann.fetch(**ONE) == {0: 1}
    ann.leave()
    succeeded(client.try_delete_records("jobs", 3))
    assert share_offsets(client, "queue")["jobs", 0][1] == 1


def test_records_that_take_the_offsets_of_lost_ones_are_delivered(new_cluster, shell):
    cluster = new_cluster(*FLAGS).start()
    cluster.create_topic("jobs", [[2]])
    succeeded(configure_group(cluster.client(0), "queue", auto_offset_reset="earliest"))
    cluster.produce("jobs", b"a", b"b", b"c")

    def sharer(name):
        coordinator = cluster.client(cluster.coordinator("queue"))
        return Sharer(cluster.client(cluster.leader("jobs")), "jobs", name, coordinator=coordinator)

    ann = sharer("ann")
    assert ann.fetch() == {0: 1, 1: 1, 2: 1}
    assert ann.acknowledge(0, 2, ACCEPT) == Error.NONE
    ann.leave()
    cluster[2].kill()
    cluster.await_partitions("jobs", lambda each: each.leader_id == -1, "has no leader")
    cluster.create_topic("once-there-is-a-controller", [[0]])
    shell.aim_at(cluster[0])("cluster partitions unsafe-recover --from-nodes 2 --no-confirm")
    cluster.produce("jobs", b"d", b"e", b"f", b"g")
    assert sharer("bob").fetch() == {0: 1, 1: 1, 2: 1, 3: 1}


def test_a_fetch_of_one_byte_gets_a_batch_and_one_of_none_gets_nothing(broker, client):
    ann = Sharer(client, "jobs")
    assert ann.fetch(max_bytes=0, **BRIEFLY) == {}
    assert ann.fetch(max_bytes=1) == {0: 1, 1: 1, 2: 1, 3: 1}
