"""Consumers read from a replica in their own rack."""

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from support import wait_until
from support.broker import settings
from support.client import Error
from support.load import IMPATIENT
from support.records import values_in


@pytest.fixture
def cluster(new_cluster):
    cluster = new_cluster(*settings(enable_rack_awareness="true"))
    for broker, rack in zip(cluster, "abc", strict=True):
        broker.flags += ["--rack", rack]
    cluster.start().create_topic("topic")
    cluster.make_leader(0, "topic")
    cluster.produce("topic", b"first")
    return cluster


def test_the_leader_refers_and_the_follower_serves(cluster):
    leader, follower = cluster.client(0), cluster.client(1)
    referral = leader.fetch("topic", rack_id="b", max_wait_ms=60000, min_bytes=1)
    assert (referral.preferred_read_replica, referral.high_watermark) == (1, 1)
    assert values_in(referral.records) == []
    served = follower.fetch("topic", rack_id="b", max_wait_ms=60000, min_bytes=1)
    assert values_in(served.records) == [b"first"]

    for rack in ("a", "elsewhere", ""):
        assert values_in(leader.fetch("topic", rack_id=rack).records) == [b"first"]
        assert follower.fetch("topic", rack_id=rack).error_code == Error.NOT_LEADER_OR_FOLLOWER
    assert follower.fetch("topic", 9, rack_id="b").error_code == Error.NOT_LEADER_OR_FOLLOWER
    assert leader.fetch("topic", 9, rack_id="b").error_code == Error.OFFSET_OUT_OF_RANGE
    cluster[0].admin.configure(enable_rack_awareness=False)
    assert values_in(leader.fetch("topic", rack_id="b").records) == [b"first"]


def test_a_real_consumer_follows_and_outlives_its_follower(cluster):
    options = {"bootstrap.servers": cluster.address, "group.id": "group", "client.rack": "b"}
    consumer = Consumer(IMPATIENT | options | {"fetch.error.backoff.ms": 10})

    def read():
        return wait_until(lambda: consumer.poll(0.1), "a record comes").value()

    def fetched(node):
        return cluster[node].admin.metrics().value("kafka_records_fetched_total", topic="topic")

    try:
        consumer.assign([TopicPartition("topic", 0, OFFSET_BEGINNING)])
        assert read() == b"first"
        cluster.produce("topic", b"second")
        assert read() == b"second"
        assert (fetched(0), fetched(1)) == (0, 2)
        cluster[1].stop()
        cluster.produce("topic", b"third")
        assert read() == b"third"
    finally:
        consumer.close()
