"""Transforms through restarts and kills of their brokers."""

import threading

from confluent_kafka import Producer as KafkaProducer
from support import LONG, MIB, assert_stays, wait_until
from support.broker import settings
from support.client import settled, succeeded
from support.transactions import committed_values
from support.transforms import (
    ENABLED,
    Bench,
    await_idle,
    await_status,
    deploy,
    find,
    guest,
    plain_guest,
)

MODULES = "_weir.transform_modules"


def first_of_each(values):
    return list(dict.fromkeys(values))


def test_progress_outlasts_retention_and_a_restart_and_goes_with_its_transform(new_broker):
    brief = settings(group_offset_retention_sec=1, group_offset_retention_check_ms=100)
    broker = new_broker(*ENABLED, *brief, *settings(weir_controller_snapshot_entries=1)).start()
    bench = Bench(broker)
    bench.deploy()
    bench.feed(b"once")
    bench.deploy()
    await_idle(bench.admin, bench.name)
    bench.change(is_paused=True)
    bench.feed(b"later")
    broker.restart()
    client = bench.client = broker.connect()
    group = find(bench.admin, bench.name)["group"]
    await_status(bench.admin, bench.name, "inactive", lag=1)
    assert_stays(lambda: client.committed(group, bench.source) == [1], "it is saved", 1.5)
    bench.change(is_paused=False)
    assert bench.outcome() == [b"once", b"later"]

    def stored_chunks():
        return sum(map(bool, {each.key: each.value for each in client.records(MODULES)}.values()))

    wait_until(lambda: stored_chunks() == -(-len(guest()) // (MIB // 8)), "one module is left")
    bench.admin.call("DELETE", f"/v1/transform/{bench.name}")
    wait_until(lambda: stored_chunks() == 0, "its module is removed")
    wait_until(lambda: client.committed(group, bench.source) == [-1], "its progress is removed")


def test_an_output_without_a_leader_holds_the_transform_back(new_cluster):
    cluster = new_cluster(*ENABLED).start()
    kept, lost = 0, 2
    for topic, node in (("in", kept), ("out", lost)):
        succeeded(cluster.client(kept).try_create_topic(topic, [[node]], timeout_ms=9000))
    admin = cluster[kept].admin
    deploy(admin, "held", "in", "out", module=plain_guest())
    await_idle(admin, "held")
    cluster[lost].kill()
    sent = [b"%0500000d" % number for number in range(12)]
    for value in sent:
        cluster.client(kept).produce("in", value)

    def read_bytes():
        return admin.metrics().value("transform_read_bytes", function_name="held")

    wait_until(read_bytes, "it has read some")
    assert_stays(lambda: read_bytes() < 2 * MIB, "it reads no further", 0.3)
    assert find(admin, "held")["status"][0]["lag"] == len(sent)
    cluster.start()
    await_idle(admin, "held")
    assert cluster.values("out") == sent


def test_masking_misses_nothing_through_kills_and_exactly_once_doubles_nothing(new_cluster):
    cluster = new_cluster(*ENABLED).start()
    for topic in ("cards", "masked", "dead", "masked-once", "dead-once"):
        cluster.create_topic(topic, 3)

    def deploy_both(admin):
        deploy(admin, "mask", "cards", "masked", "dead", mode="mask")
        deploy(admin, "once", "cards", "masked-once", "dead-once", mode="mask", exactly_once=True)

    deploy_both(cluster[0].admin)
    producer = KafkaProducer({"bootstrap.servers": cluster.address, "enable.idempotence": True})
    is_done = threading.Event()
    count = 0

    def feed():
        nonlocal count
        while not is_done.wait(0.002):
            for number in range(count, count + 10):
                value = f"{number}:4111-1111" if number % 7 else f"{number} is no card"
                producer.produce("cards", value, partition=number % 3)
            count += 10

    def await_output():
        def stable_end(partition):
            leader = cluster.client(cluster.leader("masked-once", partition))
            return settled(lambda: leader.fetch("masked-once", 0, partition)).last_stable_offset

        before = [stable_end(each) for each in range(3)]
        wait_until(lambda: all(stable_end(n) > before[n] + 9 for n in range(3)), "it goes on")

    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        for turn in range(15 if LONG else 3):
            await_output()
            cluster[turn % 3].kill()
            await_output()
            cluster.start()
            if turn == 1:
                deploy_both(cluster[turn % 3].admin)
    finally:
        is_done.set()
        feeder.join()
    assert producer.flush(60) == 0
    for name in ("mask", "once"):
        await_idle(cluster[0].admin, name)

    for partition in range(3):
        numbers = range(partition, count, 3)
        masked = [f"{n}:****-****".encode() for n in numbers if n % 7]
        dead = [f"{n} is no card".encode() for n in numbers if n % 7 == 0]
        for topic, expected in (("masked", masked), ("dead", dead)):
            assert first_of_each(cluster.values(topic, partition)) == expected
            once = f"{topic}-once"

            def committed(once=once, partition=partition):
                leader = cluster.client(cluster.leader(once, partition))
                return committed_values(leader, once, partition)

            wait_until(lambda e=expected, c=committed: len(c()) >= len(e), "the markers are in")
            assert committed() == expected
