"""Real clients lose and double nothing while brokers of a cluster fail."""

import itertools
import random
import subprocess

import pytest
from support import LONG, PATIENCE_SECONDS, wait_until
from support.client import Error, fetch_request, produce_outcome, produce_request, succeeded
from support.load import PARTITIONS, SIZES, checked_load
from support.records import batch, values_in
from support.tools import kafka_command

pytestmark = pytest.mark.timeout(1800 if LONG else 180)
ROUNDS = 10 if LONG else 1


def await_recovery(cluster):
    cluster.start()
    for topic in SIZES:
        cluster.await_in_sync(topic)


def test_killing_leaders_loses_and_doubles_nothing(cluster):
    with checked_load(cluster) as load:
        for number in range(5 * ROUNDS):
            leader = cluster.leader("small", number % PARTITIONS)
            load.run(random.Random(number).randrange(200, 800))
            cluster[leader].kill()
            load.run(500)
            cluster.start()


def test_killing_every_broker_at_once_loses_and_doubles_nothing(cluster):
    with checked_load(cluster) as load:
        for _ in range(2 * ROUNDS):
            load.run(500)
            for broker in cluster:
                broker.kill()
            cluster.start()


def test_a_frozen_leader_is_replaced_and_then_follows(cluster):
    with checked_load(cluster) as load:
        for _ in range(ROUNDS):
            leader = cluster.leader("small")
            load.run(300)
            cluster[leader].freeze()
            load.run(1000)
            load.drain()
            assert cluster.leader("small") != leader
            load.run(100)
            cluster[leader].thaw()
            load.run(300)
            await_recovery(cluster)


@pytest.mark.threads
def test_a_rolling_restart_loses_and_doubles_nothing(cluster):
    with checked_load(cluster) as load:
        for broker in cluster.brokers * ROUNDS:
            load.run(300)
            broker.stop()
            load.run(300)
            await_recovery(cluster)


def test_every_broker_may_be_wiped_in_turn(cluster):
    """In the end no record is on a disk that acknowledged it."""
    with checked_load(cluster) as load:
        for broker in cluster.brokers * ROUNDS:
            load.run(300)
            broker.kill()
            broker.wipe()
            load.run(300)
            # Its address alone gives it back its id.
            broker.flags = cluster.flags
            await_recovery(cluster)
            cluster.await_in_sync("__consumer_offsets")


def test_the_java_producer_follows_its_leader(cluster):
    cluster.create_topic("topic")
    values = [b"%d" % number for number in range(150000)]
    command = kafka_command(cluster, "console-producer", "--topic=topic")
    command += ["--request-timeout-ms=5000", "--message-send-max-retries=1000", "--timeout=5"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as producer:
        try:
            for start in range(0, len(values), 50000):
                leader = cluster.leader("topic")
                # This returns while the last lines are still on their way.
                producer.stdin.write(b"".join(each + b"\n" for each in values[start:][:50000]))
                producer.stdin.flush()
                wait_until(
                    lambda at=leader, start=start: cluster.client(at).end_offset("topic") > start,
                    "the producer is under way",
                )
                cluster[leader].kill()
                cluster.start().await_in_sync("topic")
            producer.stdin.close()
            assert producer.wait(PATIENCE_SECONDS) == 0
        finally:
            producer.kill()
    assert cluster.values("topic") == values


def test_a_new_leader_recognises_a_retry(cluster):
    cluster.create_topic("topic")
    producer = cluster.client().new_producer()
    for sequence in range(3):
        cluster.produce("topic", b"%d" % sequence, base_sequence=sequence, **producer)
    cluster[cluster.leader("topic")].kill()
    assert cluster.produce("topic", b"1", base_sequence=1, **producer) == 1
    assert cluster.values("topic") == [b"0", b"1", b"2"]
    ids = [client.new_producer()["producer_id"] for client in cluster.clients()]
    assert len({producer["producer_id"], *ids}) == 3


def test_only_a_leader_that_has_a_majority_says_that_a_sequence_has_a_gap(cluster):
    cluster.create_topic("topic")
    producer = cluster.client().new_producer()
    cluster.produce("topic", b"0", base_sequence=0, **producer)
    leader = cluster.leader("topic")
    client, late = cluster.client(leader), batch(b"2", base_sequence=2, **producer)
    assert client.try_produce("topic", late).error_code == Error.OUT_OF_ORDER_SEQUENCE_NUMBER
    followers = [cluster[node] for node in range(3) if node != leader]
    for follower in followers:
        follower.freeze()
    answer = client.try_produce("topic", late)
    for follower in followers:
        follower.thaw()
    assert answer.error_code in (Error.REQUEST_TIMED_OUT, Error.NOT_LEADER_OR_FOLLOWER)


@pytest.mark.threads
def test_committed_offsets_survive_a_change_of_coordinator(cluster):
    cluster.create_topic("topic")
    for offset in range(1, 1 + 3 * ROUNDS):
        old = cluster.coordinator("group")
        cluster.await_in_sync("__consumer_offsets")
        cluster.client(old).commit("group", "topic", offset)
        cluster[old].kill()
        new = cluster.coordinator("group")
        assert cluster.client(new).committed("group", "topic") == [offset]
        refusal = cluster.start().client(old).try_commit("group", "topic", 0)
        assert refusal.error_code == Error.NOT_COORDINATOR


def test_metadata_tells_leaders_epochs_and_the_state_of_replicas(cluster):
    cluster.create_topic("topic", [[2, 0, 1]])
    cluster.make_leader(2, "topic")
    (before,) = cluster.await_in_sync("topic")
    assert (before.replica_nodes, before.isr_nodes) == ([2, 0, 1], [2, 0, 1])
    assert before.offline_replicas == []

    cluster[2].kill()
    cluster.await_brokers()
    (after,) = cluster.await_in_sync("topic")
    assert (after.replica_nodes, after.isr_nodes, after.offline_replicas) == (
        [2, 0, 1],
        [0, 1],
        [2],
    )
    assert after.leader_epoch > before.leader_epoch
    for asks, expected in [(False, {0: False, 1: False}), (True, {0: False, 1: False, 2: True})]:
        described = cluster.client(1).call("DescribeCluster", 2, include_fenced_brokers=asks)
        assert {each.broker_id: each.is_fenced for each in described.brokers} == expected
        assert described.controller_id == 1

    cluster[1 - after.leader_id].kill()
    (last,) = cluster.await_partitions("topic", lambda each: each.leader_id < 0, "has no leader")
    assert last.error_code == Error.LEADER_NOT_AVAILABLE
    refusal = cluster.client().try_produce("topic", batch(b"never"))
    assert refusal.error_code == Error.NOT_LEADER_OR_FOLLOWER
    assert cluster.start().values("topic") == []


def test_a_refusal_names_the_leader_and_its_address(cluster):
    topic_id = cluster.create_topic("topic", [[0, 1]]).topic_id
    cluster.make_leader(1, "topic")
    cluster.make_leader(0, "topic")
    (partition,) = cluster.await_in_sync("topic")

    def assert_redirects(response, answer, error):
        assert answer.error_code == error
        assert vars(answer.current_leader) == {"leader_id": 0, "leader_epoch": epoch}
        endpoints = [(each.node_id, f"{each.host}:{each.port}") for each in response.node_endpoints]
        assert endpoints == [(0, cluster[0].address)]

    def fetch(node, leader_epoch):
        request = fetch_request(topic_id, {0: 0}, leader_epoch=leader_epoch)
        response = cluster.client(node).call("Fetch", 16, **request)
        return response, response.responses[0].partitions[0]

    epoch = partition.leader_epoch
    # A follower, and a broker without a replica.
    for node in (1, 2):
        response = cluster.client(node).call("Produce", 10, **produce_request("topic", batch(b"")))
        assert_redirects(response, produce_outcome(response), Error.NOT_LEADER_OR_FOLLOWER)
        assert_redirects(*fetch(node, epoch), Error.NOT_LEADER_OR_FOLLOWER)
    assert_redirects(*fetch(0, epoch - 1), Error.FENCED_LEADER_EPOCH)
    response, answer = fetch(0, epoch)
    assert (succeeded(answer).current_leader, response.node_endpoints) == (None, [])


def test_a_fetch_learns_where_its_log_diverges(cluster):
    cluster.create_topic("topic")
    epochs = []
    for node in (0, 1, 2):
        cluster.make_leader(node, "topic")
        epochs.append(cluster.await_in_sync("topic")[0].leader_epoch)
        if node != 1:
            cluster.produce("topic", b"a", b"b")

    def fetch(offset, last_epoch):
        # Only a diverging or failing fetch is answered without records.
        request = fetch_request("topic", {0: offset}, min_bytes=1, max_wait_ms=3600000)
        request["topics"][0]["partitions"][0]["last_fetched_epoch"] = last_epoch
        return cluster.client(2).call("Fetch", 12, **request).responses[0].partitions[0]

    agreeing = succeeded(fetch(2, epochs[0]))
    assert (agreeing.diverging_epoch, values_in(agreeing.records)) == (None, [b"a", b"b"])
    for offset, (epoch, end) in itertools.product((5, 99), [(epochs[0], 2), (epochs[2], 4)]):
        answer = succeeded(fetch(offset, epoch))
        assert vars(answer.diverging_epoch) == {"epoch": epoch, "end_offset": end}
        assert (answer.records, answer.high_watermark) == (b"", 4)
    assert fetch(2, epochs[2] + 1).error_code == Error.OFFSET_OUT_OF_RANGE
