"""What needs three replicas, while one of three founders has yet to join."""

import pytest
from support import wait_until
from support.client import Error, succeeded
from support.shadows import SMALL, Link
from support.transforms import DEPLOY, ENABLED, deployment


@pytest.fixture
def incomplete(new_cluster):
    """Two founders ask for one id, so the cluster is founded and the later one is refused."""
    cluster = new_cluster(*SMALL, *ENABLED)
    cluster[2].flags = cluster[1].flags
    for broker in cluster.brokers:
        broker.launch()
    (refused,) = wait_until(
        lambda: [each for each in cluster.brokers if each.process.poll() is not None],
        "a founder is refused",
    )
    refused.process = None
    refused.flags = [*cluster.flags, "--node-id", 2]
    cluster.brokers.remove(refused)
    cluster.start().brokers.append(refused)
    return cluster


def replica_count(cluster, topic):
    return len(cluster.agreed(topic)[0].replica_nodes)


def test_refusals_name_the_founder_and_pass_once_it_joins(incomplete):
    client, admin = incomplete.client(), incomplete[0].admin
    for topic in ("in", "out"):
        succeeded(client.try_create_topic(topic, replicas=1))
    body = deployment("copier", "in", "out", variables={"MODE": "copy"})
    assert "founder" in admin.refusal("POST", DEPLOY, body, status=503)
    refusal = client.try_create_topic("early")
    assert refusal.error_code == Error.INVALID_REPLICATION_FACTOR
    assert "founder" in refusal.error_message
    assert "from 1 to 2" in client.try_create_topic("hopeless", replicas=4).error_message
    assert client.metadata("used", create=True).topics[0].error_code == Error.LEADER_NOT_AVAILABLE

    incomplete.start()
    admin.call("POST", DEPLOY, body)
    incomplete.create_topic("early")
    assert replica_count(incomplete, "early") == 3


def test_a_shadow_waits_for_all_its_replicas(incomplete, cluster, shell):
    cluster.create_topic("topic")
    link = Link(shell, incomplete.brokers[:2]).create(cluster)
    wait_until(lambda: "founder" in str(link.status()), "the link says what it waits for")

    incomplete.start()
    link.await_states(topic="ACTIVE")
    incomplete.await_in_sync("topic")
    assert replica_count(incomplete, "topic") == 3
