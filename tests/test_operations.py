"""An operator grows, shrinks and restarts a cluster under load, and pins its leaders."""

from collections import Counter

import pytest
from support import PATIENCE_SECONDS, wait_until
from support.broker import BALANCED, settings
from support.client import succeeded
from support.load import SIZES, checked_load

pytestmark = pytest.mark.timeout(180)
TOPIC_RESOURCE = 2


def partitions(broker, topic=None):
    found = broker.admin.get("/v1/cluster/partitions?with_internal=true")
    return [each for each in found if topic in (None, each["topic"])]


def replicas(broker):
    return [replica for each in partitions(broker) for replica in each["replicas"]]


def is_even(counts, among):
    return set(counts) == set(among) and max(counts.values()) - min(counts.values()) <= 1


def is_spread(broker, nodes):
    status = broker.admin.get("/v1/cluster/partition_balancer/status")["status"]
    return status == "ready" and is_even(Counter(r["node_id"] for r in replicas(broker)), nodes)


def test_data_spreads_to_a_new_broker_and_leaves_a_decommissioned_one(new_cluster):
    cluster = new_cluster(*BALANCED, *settings(group_topic_partitions=2)).start()
    with checked_load(cluster) as load:
        assert "Add a broker first" in cluster[1].admin.refusal("PUT", "/v1/brokers/0/decommission")
        admin = cluster.add().admin
        load.run_until(lambda: is_spread(cluster[3], range(4)), "the new broker has its share")

        admin.call("PUT", "/v1/brokers/0/decommission")
        load.run_until(lambda: admin.get("/v1/brokers/0/decommission")["finished"], "it has left")
        assert cluster[0].process.wait(PATIENCE_SECONDS) != 0
        assert "has decommissioned this node" in cluster[0].log()
        cluster[0].process = None
        assert [each["node_id"] for each in admin.get("/v1/brokers")] == [1, 2, 3]
        assert is_spread(cluster[3], [1, 2, 3])


def test_each_broker_is_drained_and_restarted_and_one_loses_a_core(new_cluster):
    cluster = new_cluster(*BALANCED, *settings(group_topic_partitions=2)).start()

    def leaders():
        return Counter(each["leader_id"] for each in partitions(cluster[0]))

    with checked_load(cluster) as load:
        cluster[2].flags += ["--smp", "1"]
        for node, broker in enumerate(cluster):
            broker.admin.call("PUT", "/v1/maintenance")
            other = f"/v1/brokers/{(node + 1) % 3}/maintenance"
            assert "only one" in broker.admin.refusal("PUT", other)
            load.run_until(lambda b=broker: b.admin.get("/v1/maintenance")["finished"], "drained")
            wait_until(lambda node=node: node not in leaders(), "it leads nothing")
            broker.stop()
            load.run(100)
            cluster.start()
            broker.admin.call("DELETE", "/v1/maintenance")
            for topic in SIZES:
                cluster.await_in_sync(topic)
        load.run_until(lambda: is_even(leaders(), range(3)), "the leaders are even again")
        assert {r["core"] for r in replicas(cluster[0]) if r["node_id"] == 2} == {0}


def test_replicas_leave_a_broker_that_stays_down_and_spread_over_new_cores(new_cluster):
    timeout = settings(partition_autobalancing_node_availability_timeout_sec=1)
    cluster = new_cluster(*BALANCED, *timeout, "--smp", "1", founders=4).start()
    cluster.create_topic("topic", 4)
    cluster.produce("topic", b"record")
    cluster[3].kill()
    wait_until(lambda: is_spread(cluster[0], range(3)), "the others have all replicas")
    voters = cluster[0].admin.get("/v1/partitions/redpanda/controller/0")["replicas"]
    assert {each["node_id"] for each in voters} >= {0, 1, 2}

    def cores():
        return Counter(r["core"] for r in replicas(cluster[0]) if r["node_id"] == 1)

    cluster[1].flags += ["--smp", "2"]
    cluster[1].restart()
    wait_until(lambda: is_even(cores(), range(2)), "both cores have replicas")
    assert cluster.values("topic") == [b"record"]


def test_leaders_keep_to_their_racks(new_cluster):
    properties = settings(
        enable_rack_awareness="true",
        default_leaders_preference="racks:A",
        group_topic_partitions=4,
        transaction_coordinator_partitions=4,
    )
    cluster = new_cluster(*BALANCED, *properties, "--smp", "1", founders=6)
    racks = {"A": {0, 3}, "B": {1, 4}, "C": {2, 5}}
    for node, broker in enumerate(cluster):
        broker.flags += ["--rack", "ABC"[node % 3]]
    cluster.start()
    preferences = {"a-b": "racks: A, B", "b": "racks:B", "c-b": "ordered_racks:C,B", "free": "none"}
    cluster.create_topic("a", 12)
    for topic, preference in preferences.items():
        cluster.create_topic(topic, 12, {"redpanda.leaders.preference": preference})
    cluster.coordinator("group")
    cluster.client().call("FindCoordinator", 3, key="transaction", key_type=1)
    internal = ("__consumer_offsets", "__transaction_state")
    wait_until(lambda: all(partitions(cluster[1], topic) for topic in internal), "they exist")

    def await_leaders(expected):
        def are_there(topic, names):
            nodes = set().union(*(racks[name] for name in names))
            counts = Counter(each["leader_id"] for each in partitions(cluster[1], topic))
            return set(counts) <= nodes if topic in internal else is_even(counts, nodes)

        for topic, names in expected.items():
            load.run_until(lambda t=topic, n=names: are_there(t, n), f"{names} lead {topic}")

    for partition in partitions(cluster[1]):
        assert sorted(each["node_id"] % 3 for each in partition["replicas"]) == [0, 1, 2]
    usual = {"a": "A", "a-b": "AB", "b": "B", "c-b": "C", "free": "ABC"}
    usual |= dict.fromkeys(internal, "A")
    with checked_load(cluster) as load:
        await_leaders(usual)
        for node in racks["A"]:
            cluster[node].kill()
        await_leaders({"a": "BC", "a-b": "B", "b": "B", "c-b": "C", "free": "BC"})
        cluster.start()
        await_leaders(usual)

    change = {"redpanda.leaders.preference": "racks:A,,B"}
    assert "empty rack" in cluster.client().try_configure(TOPIC_RESOURCE, "a", change).error_message
    succeeded(cluster.client().try_configure(TOPIC_RESOURCE, "a", dict.fromkeys(change, "racks:C")))
    await_leaders({"a": "C"})


def test_the_controller_outlives_any_rack_and_replaces_a_dead_voter(new_cluster):
    def voters():
        return {each["node_id"] for each in admin.get(path)["replicas"]}

    timeout = settings(partition_autobalancing_node_availability_timeout_sec=1)
    cluster = new_cluster(*timeout, "--smp", "1", founders=4)
    for broker, rack in zip(cluster, "AABC", strict=True):
        broker.flags += ["--rack", rack]
    admin, path = cluster.start()[0].admin, "/v1/partitions/redpanda/controller/0"
    assert "enable_rack_awareness" in cluster[0].log()
    admin.configure(enable_rack_awareness=True)
    wait_until(lambda: voters() == {0, 2, 3}, "each rack has one vote")
    assert "No such voter" in admin.refusal("POST", f"{path}/transfer_leadership?target=1")
    for node in (3, 2):
        admin.call("POST", f"{path}/transfer_leadership?target={node}")
        assert admin.get(path)["leader_id"] == node
    cluster[3].kill()
    wait_until(lambda: voters() == {0, 1, 2}, "the spare has taken its vote")
