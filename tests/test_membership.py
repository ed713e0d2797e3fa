"""Founding and joining a cluster, its controller, and the port between nodes."""

import contextlib
import random
import socket
import struct

import pytest
from support import KIB, MIB, PATIENCE_SECONDS, assert_stays, wait_until
from support.broker import HOST, free_port, settings
from support.client import BROKER_RESOURCE, TOPIC_RESOURCE, Error, succeeded
from support.records import crc32c

OFFSETS = "__consumer_offsets"


def cluster_ids(cluster):
    return {client.metadata().cluster_id for client in cluster.clients()}


def test_founding_waits_for_every_seed(new_cluster):
    cluster = new_cluster()
    for broker in cluster:
        broker.flags = cluster.flags
    for broker in cluster[:2]:
        broker.launch()
    assert_stays(lambda: not any(each.is_ready() for each in cluster[:2]), "two founders wait")
    cluster[2].start()
    for broker in cluster:
        wait_until(broker.is_ready, "the broker is ready")
    assert len(cluster_ids(cluster)) == 1
    assert {client.metadata().controller_id for client in cluster.clients()} == {0, 1, 2}


def test_a_founder_that_waits_can_be_stopped(new_cluster):
    cluster = new_cluster()
    cluster[0].launch()
    wait_until((cluster[0].data / "identity").exists, "it has begun")
    cluster[0].stop()
    assert len(cluster_ids(cluster.start())) == 1


def test_wiped_founders_never_found_a_second_cluster(cluster):
    cluster.create_topic("topic", [[0]])
    cluster.produce("topic", b"kept")
    (cluster_id,) = cluster_ids(cluster)
    cluster.stop()
    wiped = cluster[1:]
    for broker in wiped:
        broker.wipe()
        broker.launch()
    assert_stays(lambda: not any(each.is_ready() for each in wiped), "the wiped majority waits")
    survivor = cluster[0].start().connect()
    # With one of the controller's three voters left, nobody can admit them either.
    assert_stays(lambda: not any(each.is_ready() for each in wiped), "the wiped majority waits")
    assert survivor.metadata().cluster_id == cluster_id
    assert survivor.values("topic") == [b"kept"]


def test_a_wiped_sole_seed_returns_to_the_cluster_that_calls_it(new_cluster):
    cluster = new_cluster(founders=1).start()
    cluster.add()
    cluster.add()
    cluster.create_topic("topic", [[0, 1, 2]])
    cluster.produce("topic", b"kept")
    before = cluster_ids(cluster)
    wait_until(lambda: "3 voters" in cluster[0].log(), "the controller has grown")
    cluster[0].stop()
    cluster[0].wipe()
    assert cluster_ids(cluster.start()) == before
    assert cluster.values_on(0, "topic") == [b"kept"]


def test_a_replacement_must_keep_the_id_of_its_address(cluster):
    cluster[2].stop()
    cluster[2].wipe()
    cluster[2].flags = [*cluster.flags, "--node-id", 7]
    cluster[2].assert_refuses_to_start("is node 2's", "--node-id 2")


def test_a_fourth_node_joins_and_keeps_the_id_that_it_was_given(cluster):
    cluster.create_topic("before")
    fourth = cluster.add()
    assert cluster.client(3).metadata().controller_id == 3
    assert len(cluster_ids(cluster)) == 1
    cluster.create_topic("after", 8)
    assert any(3 in each.replica_nodes for each in cluster.await_in_sync("after"))
    fourth.stop()
    assert cluster.start().client(3).metadata().controller_id == 3
    cluster.await_in_sync("before")


def test_a_node_of_another_cluster_is_refused(cluster, new_broker):
    stranger = new_broker().start()
    stranger.connect().create_topic("own")
    stranger.stop()
    stranger.flags = cluster.flags
    stranger.assert_refuses_to_start("another cluster", "--seeds")
    cluster.await_brokers()
    stranger.flags = []
    assert stranger.start().connect().values("own") == []


def test_a_node_with_a_taken_id_is_refused(cluster, new_broker):
    newcomer = new_broker(*cluster.flags, "--node-id", 1)
    newcomer.assert_refuses_to_start("id 1", "--node-id")
    listed = cluster.client().metadata().brokers
    assert ",".join(f"{each.host}:{each.port}" for each in listed) == cluster.address
    newcomer.flags = cluster.flags
    assert newcomer.start().connect().metadata().controller_id == 3


def test_a_wiped_node_is_in_sync_only_once_it_has_the_records(new_cluster):
    cluster = new_cluster(*settings(raft_learner_recovery_rate="1K")).start()
    cluster.create_topic("topic", [[0, 1, 2]])
    values = [bytes([number]) * 200 * KIB for number in range(20)]
    for value in values:
        cluster.produce("topic", value)
    cluster[2].kill()
    cluster[2].wipe()
    cluster.start().await_partitions("topic", lambda each: each.isr_nodes == [0, 1], "lacks one")
    assert_stays(
        lambda: all(
            2 not in c.metadata("topic").topics[0].partitions[0].isr_nodes
            for c in cluster.clients()
        ),
        "the empty replica is not in sync",
        seconds=1,
    )
    succeeded(
        cluster.client().try_configure(
            BROKER_RESOURCE, "", {"raft_learner_recovery_rate": 100 * MIB}
        )
    )
    assert cluster.values_on(2, "topic") == values


def test_a_directory_that_was_replaced_is_refused(cluster, tmp_path):
    cluster.create_topic("topic")
    broker = cluster[2]
    broker.stop()
    old = broker.data.rename(tmp_path / "old")
    cluster.start().await_in_sync("topic")
    broker.stop()
    broker.flags += ["--data-dir", old]
    broker.assert_refuses_to_start("replaced this data directory", "empty it")
    cluster.produce("topic", b"unharmed")


def test_a_leader_without_the_clients_listener_is_not_offered(new_cluster):
    cluster, outside = new_cluster(), free_port()
    for broker in cluster:
        broker.flags.append(f"--kafka-addr=internal://{broker.address}")
    cluster[0].flags[-1] += f",external://{HOST}:{outside}"
    cluster.start().create_topic("topic", [[0], [1]])
    metadata = cluster[0].connect(outside).metadata("topic")
    assert [(each.node_id, each.port) for each in metadata.brokers] == [(0, outside)]
    outcomes = [(each.leader_id, each.error_code) for each in metadata.topics[0].partitions]
    assert outcomes == [(0, Error.NONE), (-1, Error.LISTENER_NOT_FOUND)]


def test_the_offsets_topic_grows_to_three_replicas_as_brokers_join(new_cluster):
    cluster = new_cluster(founders=1).start()
    cluster.create_topic("topic")
    cluster.client().commit("group", "topic", 7)
    cluster.add()
    cluster.add()
    cluster.await_partitions(OFFSETS, lambda each: len(each.isr_nodes) == 3, "has three replicas")
    cluster.await_moves()
    cluster[0].kill()
    assert cluster.client(cluster.coordinator("group")).committed("group", "topic") == [7]
    succeeded(cluster.client().try_create_topic("without-the-founder", [[1, 2]]))


def described(client, resource_type, name, key):
    resource = {"resource_type": resource_type, "resource_name": name, "configuration_keys": [key]}
    return client.call("DescribeConfigs", 4, resources=[resource]).results[0]


def test_any_broker_takes_admin_requests(cluster):
    clients = cluster.clients()
    for node in range(3):
        first, second, third = clients[node:] + clients[:node]
        assert succeeded(first.try_create_topic("topic")).replication_factor == 3
        assert second.try_create_topic("topic").error_code == Error.TOPIC_ALREADY_EXISTS
        succeeded(third.try_configure(TOPIC_RESOURCE, "topic", {"retention.ms": 1234567}))
        grown = [{"name": "topic", "count": 3, "assignments": None}]
        succeeded(second.call("CreatePartitions", 3, topics=grown).results[0])
        assert (
            described(second, TOPIC_RESOURCE, "topic", "retention.ms").configs[0].value == "1234567"
        )
        assert len(cluster.await_in_sync("topic")) == 3
        succeeded(third.call("DeleteTopics", 6, topics=[{"name": "topic"}]).responses[0])
    refusal = clients[1].try_create_topic("topic", replicas=4)
    assert refusal.error_code == Error.INVALID_REPLICATION_FACTOR


def test_a_broker_resource_is_its_own_broker_and_changes_the_whole_cluster(cluster):
    def value(node, key):
        return (
            succeeded(described(cluster.client(node), BROKER_RESOURCE, str(node), key))
            .configs[0]
            .value
        )

    change = {"log_retention_ms": 7654321}
    for refusal in (
        cluster.client(1).try_configure(BROKER_RESOURCE, "2", change),
        described(cluster.client(1), BROKER_RESOURCE, "2", "node_id"),
    ):
        assert refusal.error_code == Error.INVALID_REQUEST
    succeeded(cluster.client(1).try_configure(BROKER_RESOURCE, "1", change))
    for node in range(3):
        wait_until(lambda at=node: value(at, "log_retention_ms") == "7654321", "it has spread")
        assert value(node, "node_id") == str(node)


def test_partitions_serve_while_the_controller_has_no_quorum(cluster):
    cluster.create_topic("topic", [[0]])
    cluster.produce("topic", b"before")
    for broker in cluster[1:]:
        broker.kill()
    cluster.produce("topic", b"during")
    cluster[0].restart()
    cluster.produce("topic", b"restarted")
    assert cluster.values("topic") == [b"before", b"during", b"restarted"]

    # Were each to wait for the controller, the client would run out of patience.
    asked = [{"name": f"new-{n}", "num_partitions": 1, "replication_factor": 1} for n in range(100)]
    answers = cluster.client().call("CreateTopics", 7, topics=asked).topics
    assert {each.error_code for each in answers} == {Error.NOT_CONTROLLER}
    cluster.start().create_topic("later")
    names = [each.name for each in cluster.client().call("Metadata", 12, topics=None).topics]
    assert names == ["later", "topic"]


def rpc_frame(payload, size=None):
    header = struct.pack("<II", len(payload) if size is None else size, crc32c(payload))
    return header + struct.pack("<I", crc32c(header)) + payload


GARBAGE = {
    "text": b"GET / HTTP/1.1\r\nHost: weir\r\n\r\n",
    "noise": random.Random(1).randbytes(256 * KIB),
    "a huge frame": rpc_frame(b"", 2**32 - 1),
    "a damaged frame": rpc_frame(bytes(100))[:-1] + b"\1",
    "an empty greeting": rpc_frame(b""),
    "a greeting from the future": rpc_frame(b"\xff" * 100),
    "a greeting that is cut short": rpc_frame(b"\1\3" + bytes(20)),
    "noise in a greeting": rpc_frame(b"\1\3" + random.Random(2).randbytes(200)),
}


def test_garbage_on_the_rpc_port_harms_only_its_connection(cluster):
    cluster.create_topic("topic", 3)
    before = cluster.await_in_sync("topic")
    for broker in cluster:
        for name, garbage in GARBAGE.items():
            address = (HOST, broker.ports["rpc"])
            with socket.create_connection(address, PATIENCE_SECONDS) as connection:
                try:
                    with contextlib.suppress(ConnectionError):
                        connection.sendall(garbage)
                        while connection.recv(KIB):
                            pass
                except TimeoutError:
                    pytest.fail(f"{name} left the connection open")
    with socket.create_connection((HOST, cluster[0].ports["rpc"])) as silent:
        silent.sendall(rpc_frame(bytes(100))[:20])
        for partition in range(3):
            assert cluster.produce("topic", b"value", partition=partition) == 0
        assert cluster.await_in_sync("topic") == before
        cluster[0].stop()
