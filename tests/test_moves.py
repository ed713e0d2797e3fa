"""Moving replicas between nodes and shards, electing leaders, and the APIs that tell of both."""

import json
import random
import re

import pytest
from support import KIB, LONG, MIB, assert_stays, wait_until
from support.broker import settings
from support.client import BROKER_RESOURCE, UNCLEAN, Error, succeeded
from support.load import PARTITIONS, SIZES, Load, Readers
from support.tools import kafka_tool

VALUES = [random.Random(number).randbytes(200 * KIB) for number in range(20)]
# Few, since the load grows the logs for as long as they take to copy.
ROUNDS = 3 if LONG else 1


def directory_of(client, topic, partition=0):
    """None while no shard has the replica."""
    found = [path for path, sizes in client.log_dirs().items() if (topic, partition) in sizes]
    assert len(found) <= 1
    return found[0] if found else None


def other_directory(client, topic, partition=0):
    current = wait_until(lambda: directory_of(client, topic, partition), "a shard has the replica")
    (other,) = client.log_dirs().keys() - {current}
    return other


@pytest.fixture
def slow_move(new_cluster):
    """A cluster in which a replica is on its way from node 0 to node 2, for over an hour."""
    cluster = new_cluster(*settings(raft_learner_recovery_rate="1K")).start()
    cluster.create_topic("topic", [[0, 1], [0, 1]])
    for value in VALUES:
        cluster.produce("topic", value)
    succeeded(cluster.client().try_move("topic", [2, 1]))
    return cluster


@pytest.mark.timeout(1800 if LONG else 180)
@pytest.mark.threads
def test_moves_between_nodes_under_load_lose_and_double_nothing(cluster):
    load = Load(cluster.address, cluster)
    cluster.add()
    chooser = random.Random(1)
    with Readers(cluster.address) as readers:
        for size in [3, 1, 1, 4, 2] * ROUNDS:
            load.run(300)
            targets = {
                topic: [chooser.sample(range(4), size) for _ in range(PARTITIONS)]
                for topic in SIZES
            }
            for topic, target in targets.items():
                for partition, replicas in enumerate(target):
                    succeeded(cluster.client().try_move(topic, replicas, partition))
            load.run_until(lambda: not cluster.client().moves(), "the moves are done")
            for topic, target in targets.items():
                assert [each.replica_nodes for each in cluster.await_in_sync(topic)] == target
        readers.catch_up(load)
    load.verify(cluster)


@pytest.mark.timeout(1800 if LONG else 180)
@pytest.mark.threads
def test_moves_between_shards_under_load_lose_and_double_nothing(cluster):
    load = Load(cluster.address, cluster)
    with Readers(cluster.address) as readers:
        for client in cluster.clients() * ROUNDS:
            for topic in SIZES:
                load.run(200)
                target = other_directory(client, topic)
                succeeded(client.try_move_to_dir(topic, target))
                load.run_until(
                    lambda c=client, topic=topic, target=target: directory_of(c, topic) == target,
                    "the replica is on the other shard",
                )
        readers.catch_up(load)
    places = [directory_of(client, "large") for client in cluster.clients()]
    for broker in cluster:
        broker.kill()
    load.verify(cluster.start())
    assert [directory_of(client, "large") for client in cluster.clients()] == places


def test_a_throttled_move_is_listed_and_ends_once_the_rate_is_raised(slow_move):
    cluster, client = slow_move, slow_move.client()
    move = {("topic", 0): ([2, 1, 0], [2], [0])}
    assert_stays(lambda: client.moves() == move, "the move is in progress", seconds=1)
    assert client.metadata("topic").topics[0].partitions[0].isr_nodes == [1, 0]
    asked = [{"name": name, "partition_indexes": [-1, 1, 0, 9]} for name in ("missing", "topic")]
    assert client.moves(asked) == move
    assert client.moves([{"name": "topic", "partition_indexes": [1]}]) == client.moves([]) == {}
    assert client.try_elect("topic").error_code == Error.PREFERRED_LEADER_NOT_AVAILABLE

    cluster.produce("topic", b"meanwhile")
    succeeded(client.try_configure(BROKER_RESOURCE, "", {"raft_learner_recovery_rate": 100 * MIB}))
    cluster.await_moves()
    assert cluster.await_in_sync("topic")[0].replica_nodes == [2, 1]
    assert cluster.values_on(2, "topic") == [*VALUES, b"meanwhile"]
    wait_until(lambda: directory_of(client, "topic") is None, "the old replica is gone")


def test_a_move_outlives_a_restart_and_can_be_cancelled(slow_move):
    cluster = slow_move
    cluster.stop()
    assert list(cluster.start().client().moves()) == [("topic", 0)]
    succeeded(cluster.client(1).try_move("topic", None))
    cluster.produce("topic", b"later")
    wait_until(lambda: not cluster.client(1).moves(), "the move is undone")
    assert cluster.await_in_sync("topic")[0].replica_nodes == [0, 1]
    assert cluster.values("topic") == [*VALUES, b"later"]
    wait_until(lambda: not any(cluster.client(2).log_dirs().values()), "the new replica is gone")


def test_a_wrong_reassignment_is_refused(cluster):
    cluster.create_topic("topic", [[0, 1]])
    client = cluster.client(2)
    keeping = {"allow_replication_factor_change": False}
    for refusal, expected in [
        (client.try_move("missing", [0]), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_move("", [0]), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_move("topic", [0], partition=1), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_move("topic", None, partition=-1), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_move("topic", []), Error.INVALID_REPLICA_ASSIGNMENT),
        (client.try_move("topic", [1, 1]), Error.INVALID_REPLICA_ASSIGNMENT),
        (client.try_move("topic", [0, 3]), Error.INVALID_REPLICA_ASSIGNMENT),
        (client.try_move("topic", [-1], version=0), Error.INVALID_REPLICA_ASSIGNMENT),
        (client.try_move("topic", list(range(10000))), Error.INVALID_REPLICA_ASSIGNMENT),
        (client.try_move("topic", [0, 1, 2], **keeping), Error.INVALID_REPLICATION_FACTOR),
        (client.try_move("topic", None), Error.NO_REASSIGNMENT_IN_PROGRESS),
    ]:
        assert refusal.error_code == expected
        assert refusal.error_message
    assert cluster.await_in_sync("topic")[0].replica_nodes == [0, 1]
    succeeded(client.try_move("topic", [2, 1], **keeping))
    cluster.await_partitions("topic", lambda each: each.replica_nodes == [2, 1], "has moved")


def test_elections_bring_back_preferred_leaders(cluster):
    cluster.create_topic("topic", [[0, 1, 2], [0, 2, 1], [1, 2, 0]])
    cluster.create_topic("single", [[0]])
    cluster.make_leader(1, "topic", 2)
    cluster[0].kill()
    cluster.await_brokers()
    cluster.await_in_sync("topic")
    client = cluster.client(2)
    for outcome, expected in [
        (client.try_elect("topic", 0), Error.PREFERRED_LEADER_NOT_AVAILABLE),
        (client.try_elect("topic", 2), Error.ELECTION_NOT_NEEDED),
        (client.try_elect("topic", 0, UNCLEAN), Error.ELECTION_NOT_NEEDED),
        (client.try_elect("single"), Error.PREFERRED_LEADER_NOT_AVAILABLE),
        (client.try_elect("single", 0, UNCLEAN), Error.ELIGIBLE_LEADERS_NOT_AVAILABLE),
        (client.try_elect("topic", 3), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_elect("missing"), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_elect("topic", 0, kind=2), Error.INVALID_REQUEST),
    ]:
        assert outcome.error_code == expected

    cluster.start().await_in_sync("topic")
    cluster.await_in_sync("single")
    succeeded(client.try_elect("topic", 0, version=0))
    # A request for all leaves out those that need none.
    results = succeeded(
        client.call("ElectLeaders", 2, topic_partitions=None)
    ).replica_election_results
    elected = [
        (t.topic, succeeded(each).partition_id) for t in results for each in t.partition_result
    ]
    assert elected == [("topic", 1)]
    assert [each.leader_id for each in client.metadata("topic").topics[0].partitions] == [0, 0, 1]


def test_one_election_moves_hundreds_of_leaders(cluster):
    cluster.create_topic("topic", 600)
    cluster[0].kill()
    assert sum(each.replica_nodes[0] == 0 for each in cluster.await_in_sync("topic")) == 200
    cluster.start().await_in_sync("topic")
    response = cluster.client(1).call("ElectLeaders", 2, topic_partitions=None)
    assert {each.error_code for each in response.replica_election_results[0].partition_result} == {
        0
    }
    assert all(each.replica_nodes[0] == each.leader_id for each in cluster.await_in_sync("topic"))


def test_log_dirs_show_each_shard_with_its_replicas(cluster):
    cluster.create_topic("topic", [[0, 1], [0, 2], [1, 2], [2, 0]])
    cluster.produce("topic", VALUES[0], partition=1)
    client = cluster.client(0)
    directories = client.log_dirs()
    assert list(directories) == [f"{cluster[0].data}/journals/{shard}" for shard in range(2)]
    sizes = {key[1]: size for each in directories.values() for key, size in each.items()}
    assert sorted(sizes) == [0, 1, 3]
    assert sizes[0] < len(VALUES[0]) < sizes[1] < 2 * len(VALUES[0])
    asked = [{"topic": name, "partitions": [-1, 1, 2, 9]} for name in ("topic", "missing")]
    assert [key for each in client.log_dirs(asked, 1).values() for key in each] == [("topic", 1)]
    for each in client.call("DescribeLogDirs", 4, topics=[]).results:
        assert each.topics == []
        assert 0 < each.usable_bytes <= each.total_bytes

    here = directory_of(client, "topic")
    for outcome, expected in [
        (client.try_move_to_dir("topic", here), Error.NONE),
        (client.try_move_to_dir("topic", f"{cluster[0].data}/journals/2"), Error.LOG_DIR_NOT_FOUND),
        (client.try_move_to_dir("topic", f"{cluster[1].data}/journals/0"), Error.LOG_DIR_NOT_FOUND),
        (client.try_move_to_dir("topic", here, partition=2), Error.REPLICA_NOT_AVAILABLE),
        (client.try_move_to_dir("topic", here, partition=4), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_move_to_dir("missing", here), Error.UNKNOWN_TOPIC_OR_PARTITION),
    ]:
        assert outcome.error_code == expected
    assert client.log_dirs() == directories


def describe_partitions(client, *names, **fields):
    return client.call("DescribeTopicPartitions", 0, topics=[{"name": n} for n in names], **fields)


def pages(client, *names, limit):
    found, cursor = [], None
    while True:
        page = describe_partitions(client, *names, response_partition_limit=limit, cursor=cursor)
        found.append([(t.name, each.partition_index) for t in page.topics for each in t.partitions])
        if page.next_cursor is None:
            return found
        cursor = vars(page.next_cursor)


def test_topic_partitions_are_described_a_page_at_a_time(cluster):
    for name, count in [("c", 1), ("a", 3), ("b", 1)]:
        created = cluster.create_topic(name, count)
    client = cluster.client()
    everything = [("a", 0), ("a", 1), ("a", 2), ("b", 0), ("c", 0)]
    assert pages(client, limit=2000) == [everything]
    assert pages(client, limit=2) == [everything[:2], everything[2:4], everything[4:]]
    assert pages(client, "c", "a", "c", limit=3) == [everything[:3], everything[4:]]
    assert pages(client, "b", "c", limit=-1) == [[("b", 0)], [("c", 0)]]

    cluster[2].kill()
    cluster.await_brokers()
    (expected,) = cluster.await_in_sync("b")
    invalid, topic, missing = describe_partitions(client, "missing", "b", "a/b").topics
    assert invalid.error_code == Error.INVALID_TOPIC_EXCEPTION
    assert missing.error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert succeeded(topic).topic_id == created.topic_id
    no_eligible = {"eligible_leader_replicas": [], "last_known_elr": []}
    assert [vars(each) for each in topic.partitions] == [vars(expected) | no_eligible]
    for name, index in [("a", 0), ("b", -1)]:
        page = describe_partitions(
            client, "b", cursor={"topic_name": name, "partition_index": index}
        )
        assert [each.error_code for each in page.topics] == [Error.INVALID_REQUEST]
    beyond = describe_partitions(client, "b", cursor={"topic_name": "b", "partition_index": 9})
    assert (beyond.topics[0].partitions, beyond.next_cursor) == ([], None)


def test_kafkas_tools_reassign_elect_and_describe(cluster, tmp_path):
    cluster.create_topic("orders", [[0, 1]])
    cluster.make_leader(1, "orders")
    cluster.produce("orders", VALUES[0])
    directory = f"{cluster[2].data}/journals/1"
    target = {"topic": "orders", "partition": 0, "replicas": [2, 1], "log_dirs": [directory, "any"]}
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps({"version": 1, "partitions": [target]}))
    reassign = ["reassign-partitions", "--reassignment-json-file", plan]
    assert "Successfully started" in kafka_tool(cluster, *reassign, "--execute")
    cluster.await_moves()
    wait_until(lambda: directory_of(cluster.client(2), "orders") == directory, "it is on its shard")
    cluster.await_in_sync("orders")
    report = kafka_tool(cluster, *reassign, "--verify")
    assert "orders-0 is completed" in report
    assert "orders-0-2 completed successfully" in report

    election = ["--election-type=preferred", "--all-topic-partitions"]
    assert "Successfully completed" in kafka_tool(cluster, "leader-election", *election)
    cluster.await_in_sync("orders")
    description = kafka_tool(cluster, "topics", "--describe")
    assert re.search(r"Leader: 2\s+Replicas: 2,1\s+Isr: 2,1", description)
    listing = kafka_tool(cluster, "log-dirs", "--describe", "--broker-list=2").splitlines()[-1]
    (broker,) = json.loads(listing)["brokers"]
    (replica,) = {each["logDir"]: each["partitions"] for each in broker["logDirs"]}[directory]
    assert replica["size"] > len(VALUES[0])


def test_kafkas_throttles_point_to_the_one_that_exists(client):
    name = "leader.replication.throttled.rate"
    refusal = client.try_configure(BROKER_RESOURCE, "", {name: 1000})
    assert refusal.error_code == Error.INVALID_CONFIG
    assert "raft_learner_recovery_rate" in refusal.error_message
    succeeded(client.try_configure(BROKER_RESOURCE, "", {name: None}))
