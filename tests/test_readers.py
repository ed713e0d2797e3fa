"""Readers serve history from the bucket, and stock consumers find them by themselves."""

import contextlib
import os
import subprocess
import sys

import pytest
from support import CACHE, KIB, ROOT, wait_until
from support.backups import RECOVERY, await_published
from support.broker import settings
from support.bucket import HURRIED
from support.client import Error, succeeded
from support.records import values_in
from support.shares import Sharer, configure_group
from support.tools import kafka_command, kafka_tool, run

PARTITIONS = 3
COUNT = 1600
BATCH = 8
FLAGS = [*HURRIED, *settings(log_segment_size_min=16 * KIB, log_segment_size=64 * KIB)]
TOPIC = {
    "redpanda.storage.mode": "tiered",
    "retention.local.target.bytes": 64 * KIB,
    "weir.remote.readers": "true",
}


def value_at(partition, offset):
    return f"{partition} {offset} {'.' * 1000}".encode()


class Fleet:
    """One broker with a long history, and readers in the given racks."""

    def __init__(self, cluster, racks):
        self.cluster, self.broker, self.client = cluster, cluster[0], cluster.client(0)
        self.client.create_topic("topic", PARTITIONS, TOPIC)
        for first in range(0, COUNT, BATCH):
            for partition in range(PARTITIONS):
                values = [value_at(partition, first + each) for each in range(BATCH)]
                self.client.produce("topic", *values, partition=partition)
        self.readers = [self.new_reader(rack).start() for rack in racks]
        wait_until(lambda: len(self.replicas()) == 1 + len(racks), "the readers are listed")
        for partition in range(PARTITIONS):
            wait_until(lambda at=partition: self.referral(COUNT * 3 // 4, at) >= 0, "it is cold")

    def new_reader(self, rack):
        return self.cluster.new_broker(*self.cluster.flags, "--role", "reader", "--rack", rack)

    def replicas(self):
        return self.client.metadata("topic").topics[0].partitions[0].replica_nodes

    def referral(self, offset, partition=0, **fields):
        return self.client.fetch("topic", offset, partition, **fields).preferred_read_replica

    def cold_bytes(self):
        return sum(self.broker.admin.metrics().values("cloud_storage_read_bytes"))


def id_of(node):
    return node.admin.get("/v1/node_config")["node_id"]


def downloads(node):
    return sum(node.admin.metrics().values("cloud_client_downloads"))


@pytest.fixture
def new_fleet(new_cluster, bucket):
    return lambda racks: Fleet(new_cluster(*bucket.flags, *FLAGS, founders=1).start(), racks)


def java(fleet, rack):
    flags = ["--topic", "topic", "--from-beginning", "--max-messages", PARTITIONS * COUNT]
    for setting in (f"client.rack={rack}", "max.partition.fetch.bytes=32768"):
        flags += ["--command-property", setting]
    return kafka_command(fleet.broker, "console-consumer", *flags)


def librdkafka(fleet, rack):
    program = [sys.executable, ROOT / "tests/support/replay.py"]
    return [*program, fleet.broker.address, "topic", rack, PARTITIONS]


def franz(fleet, rack):
    program = fleet.broker.data.parent / "franz"
    build = [CACHE / "go/bin/go", "build", "-buildvcs=false", "-o", program]
    run(*build, cwd=ROOT / "tests/franz", env=os.environ | {"CGO_ENABLED": "0"}, timeout=None)
    return [program, "replay", fleet.broker.address, "topic", rack, PARTITIONS * COUNT]


# The first run downloads and compiles franz-go.
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("client", "rack"), [(java, "a"), (librdkafka, "b"), (franz, "")])
def test_a_stock_consumer_reads_through_readers_and_outlives_its_own(new_fleet, client, rack):
    fleet = new_fleet("aab")
    command = [str(word) for word in client(fleet, rack)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as consumer:
        try:
            # While nobody reads the pipe, the consumer stands still in the middle of the history.
            lines = [consumer.stdout.readline() for _ in range(COUNT // 4)]
            serving = [each for each in fleet.readers if downloads(each) > 0]
            expected = {"a": fleet.readers[:2], "b": fleet.readers[2:]}.get(rack)
            assert serving == expected if rack else len(serving) > 1
            serving[0].kill()
            others = [each for each in fleet.readers if each is not serving[0]]
            before = sum(map(downloads, others))
            lines += consumer.stdout.readlines()
        finally:
            consumer.kill()
    for partition in range(PARTITIONS):
        own = [line.rstrip() for line in lines if line.startswith(b"%d " % partition)]
        assert own == [value_at(partition, offset) for offset in range(COUNT)]
    assert sum(map(downloads, others)) > before
    assert fleet.cold_bytes() == 0
    assert fleet.broker.admin.get("/v1/cluster/health_overview")["is_healthy"]


def test_referrals_lead_to_the_nearest_reader_and_back(new_fleet, shell):
    fleet = new_fleet("aab")
    first, second, third = map(id_of, fleet.readers)
    assert {fleet.referral(0, rack_id="a") for _ in range(4)} == {first, second}
    assert {fleet.referral(0, rack_id="b") for _ in range(4)} == {third}
    for rack in ("", "elsewhere"):
        assert {fleet.referral(0, rack_id=rack) for _ in range(6)} == {first, second, third}
    assert fleet.referral(COUNT - 1) == -1

    reader = fleet.readers[0].connect()
    cold = succeeded(reader.fetch("topic", 0))
    assert (values_in(cold.records)[0], cold.high_watermark) == (value_at(0, 0), COUNT)
    assert succeeded(reader.fetch("topic", COUNT)).preferred_read_replica == 0
    assert reader.fetch("topic", 0, version=10).error_code == Error.NOT_LEADER_OR_FOLLOWER

    shell.aim_at(fleet.broker)
    assert len(shell.records("topic", "-o", "start:end")) == PARTITIONS * COUNT
    assert shell.json("topic describe topic")["replicas"] == 1
    assert fleet.cold_bytes() == 0
    # A client too old for referrals is served by the leader.
    assert values_in(fleet.client.fetch("topic", 0, version=10).records)[0] == value_at(0, 0)
    assert fleet.cold_bytes() > 0


def test_readers_are_no_replicas_and_are_forgotten(new_fleet):
    fleet = new_fleet("ab")
    admin = fleet.broker.admin
    gone, paused = fleet.readers
    paused_id = id_of(paused)
    assert fleet.client.metadata("topic").topics[0].partitions[0].isr_nodes == [0]
    assert kafka_tool(fleet.broker, "topics", "--describe", "--under-replicated-partitions") == ""
    moved = fleet.client.try_move("topic", [paused_id])
    assert moved.error_code == Error.INVALID_REPLICA_ASSIGNMENT
    wide = fleet.client.try_create_topic("wide", replicas=2)
    assert wide.error_code == Error.INVALID_REPLICATION_FACTOR
    assert [each["node_id"] for each in admin.get("/v1/brokers")] == [0]

    gone.kill()
    paused.freeze()
    admin.configure(weir_reader_timeout_ms=500)
    wait_until(lambda: admin.get("/v1/readers") == [], "both are forgotten")
    assert admin.get("/v1/cluster/health_overview")["is_healthy"]
    assert fleet.replicas() == [0]
    assert values_in(fleet.client.fetch("topic", 0).records)[0] == value_at(0, 0)

    admin.configure(weir_reader_timeout_ms=30000)
    paused.thaw()
    wait_until(lambda: fleet.referral(0) == paused_id, "the paused one is back")
    gone.wipe()
    gone.start()
    wait_until(lambda: len(fleet.replicas()) == 3, "an empty one has joined")


def test_a_reader_founds_nothing_and_keeps_off_a_brokers_data(new_broker, new_cluster):
    new_broker("--role", "reader").assert_refuses_to_start("cannot found", "--seeds")
    cluster = new_cluster(founders=1).start()
    joined = cluster.add()
    joined.stop()
    joined.flags += ["--role", "reader"]
    joined.assert_refuses_to_start("is a broker's", "--role")


def test_a_reader_that_cannot_see_the_history_is_passed_over(new_fleet, bucket, shell):
    fleet = new_fleet("a")
    fleet.broker.admin.configure(cloud_storage_manifest_max_upload_interval_sec=3600)
    for key in bucket.keys("partitions/"):
        if "/0/heads/" in key:
            with contextlib.suppress(FileNotFoundError):
                bucket.delete(key)
    assert len(shell.aim_at(fleet.broker).records("topic", "-o", "start:end", "-p", "0")) == COUNT


def test_a_reader_serves_nothing_of_a_topic_that_took_the_archive(new_fleet, new_broker, bucket):
    fleet = new_fleet("a")
    await_published(fleet.broker, "topic", COUNT)
    reader = fleet.readers[0].connect()
    assert values_in(succeeded(reader.fetch("topic", 0)).records)[0] == value_at(0, 0)

    heir = new_broker(*bucket.flags, *FLAGS).start()
    client = heir.connect()
    client.create_topic("topic", PARTITIONS, RECOVERY)
    wait_until(lambda: client.list_offset("topic", -1).offset == COUNT, "it is restored")
    client.produce("topic", b"of the heir")
    await_published(heir, "topic", COUNT + 1)
    answer = succeeded(reader.fetch("topic", COUNT))
    assert (values_in(answer.records), answer.high_watermark) == ([], COUNT)


def test_a_share_group_reads_history_from_the_leader_alone(new_fleet):
    fleet = new_fleet(["east"])
    succeeded(configure_group(fleet.client, "queue", auto_offset_reset="earliest"))
    ann = Sharer(fleet.client, "topic")
    assert ann.fetch(max_records=1) == dict.fromkeys(range(BATCH), 1)
    assert ann.values[1] == value_at(0, 1)
    bob = Sharer(fleet.readers[0].connect(), "topic", "bob", coordinator=fleet.client)
    (answer,) = bob.client.receive(*bob.start_fetch()).responses[0].partitions
    assert answer.error_code == Error.NOT_LEADER_OR_FOLLOWER
