"""write.caching answers before the flush, which flush.ms and flush.bytes then bring about."""

import random

from support import KIB, assert_stays, wait_until
from support.broker import settings

NEVER = {"write.caching": "true", "flush.ms": 10**9, "flush.bytes": 10**9}
VALUES = [random.Random(number).randbytes(KIB) for number in range(20)]


def copies_on_disk(cluster, value):
    def holds(broker):
        return any(value in path.read_bytes() for path in broker.data.glob("journals/*/*.journal"))

    return sum(map(holds, cluster))


def assert_survives_killing_all(cluster, values):
    for broker in cluster:
        broker.kill()
    assert cluster.start().values("topic") == values


def test_a_cached_write_is_answered_and_served_before_any_flush(cluster):
    cluster.create_topic("topic", configs=NEVER)
    cluster.produce("topic", VALUES[0])
    assert cluster.values("topic") == VALUES[:1]
    assert_stays(lambda: copies_on_disk(cluster, VALUES[0]) == 0, "no disk has it", seconds=0.5)
    cluster.stop()
    assert cluster.start().values("topic") == VALUES[:1]


def test_flush_ms_bounds_the_wait_for_a_flush(cluster):
    cluster.create_topic("topic", configs=NEVER | {"flush.ms": 200})
    cluster.produce("topic", VALUES[0])
    wait_until(lambda: copies_on_disk(cluster, VALUES[0]) == 3, "every disk has it")
    assert_survives_killing_all(cluster, VALUES[:1])


def test_flush_bytes_bounds_what_waits_for_a_flush(cluster):
    cluster.create_topic("topic", configs=NEVER | {"flush.bytes": 16 * KIB})
    cluster.produce("topic", VALUES[0])
    assert copies_on_disk(cluster, VALUES[0]) == 0
    cluster.produce("topic", *VALUES[1:])
    wait_until(lambda: copies_on_disk(cluster, VALUES[0]) == 3, "every disk has it")
    assert_survives_killing_all(cluster, VALUES)


def test_a_cluster_may_disable_caching_for_every_topic(new_cluster):
    cluster = new_cluster(*settings(write_caching_default="disabled")).start()
    cluster.create_topic("topic", configs=NEVER)
    cluster.produce("topic", VALUES[0])
    assert_survives_killing_all(cluster, VALUES[:1])
