"""Disks that rot, lose files or fill up."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import MIB, wait_until
from support.broker import settings
from support.client import Error, succeeded
from support.damage import (
    FAST_SCRUB,
    NO_SCRUB,
    VALUES,
    delete_segment,
    filled,
    flip_bit,
    segment_with,
)
from support.records import batch, values_in


def await_repair(broker, value):
    wait_until(lambda: segment_with(broker, value), "the broker's own disk has the record again")


@pytest.mark.parametrize("damage", [flip_bit, delete_segment])
def test_the_scrub_heals_one_replica(new_cluster, damage):
    cluster = filled(new_cluster(*FAST_SCRUB))
    cluster[1].stop()
    damage(cluster[1], VALUES[7])
    cluster.start()
    await_repair(cluster[1], VALUES[7])
    assert cluster.values_on(1, "topic") == VALUES


def test_a_founder_that_cannot_read_how_its_cluster_grew_does_not_go_on_alone(new_cluster):
    cluster = new_cluster(founders=1).start()
    cluster.add()
    cluster.add()
    cluster.create_topic("topic")
    founder = cluster[0]
    # The recovery moves the journal's entries to their segment before any state reflects them.
    founder.kill()
    cluster.start()
    for broker in cluster:
        broker.kill()
    (controller_log,) = (founder.data / "segments").glob("0-*.log")
    controller_log.write_bytes(bytes(controller_log.stat().st_size))

    founder.launch()
    wait_until(lambda: "asking the other replicas" in founder.log(), "it knows of its peers")
    cluster.start()
    cluster.produce("topic", b"after")
    assert cluster.values_on(0, "topic") == [b"after"]


def test_the_only_voter_heals_from_a_learner_that_it_has_forgotten(new_cluster, new_broker, bucket):
    cluster = new_cluster(*bucket.flags, founders=1).start()
    founder = cluster[0]
    cluster.create_topic("topic")
    cluster.produce("topic", b"before")
    reader = new_broker(*cluster.flags, *settings(weir_role="reader"), "--node-id", 50).start()
    founder.kill()
    founder.start()
    cluster.client().create_topic("last")
    with contextlib.closing(reader.connect()) as client:
        wait_until(lambda: client.metadata("last").topics[0].partitions, "the reader has caught up")
    founder.kill()
    (controller_log,) = (founder.data / "segments").glob("0-*.log")
    controller_log.write_bytes(bytes(controller_log.stat().st_size))

    founder.start()
    assert "group 0 has healed damage" in founder.log()
    assert cluster.client().values("topic") == [b"before"]


@pytest.mark.parametrize("damage", [flip_bit, delete_segment])
def test_replicas_that_are_all_damaged_in_different_places_heal_each_other(new_cluster, damage):
    cluster = filled(new_cluster(*FAST_SCRUB))
    cluster.stop()
    losses = list(zip(cluster, VALUES[1::7], strict=False))
    for broker, value in losses:
        damage(broker, value)
    cluster.start()
    for broker, value in losses:
        await_repair(broker, value)
    for node in range(3):
        assert cluster.values_on(node, "topic") == VALUES


def test_a_read_finds_damage_and_never_serves_it(new_cluster):
    cluster = filled(new_cluster(*NO_SCRUB))
    cluster[1].stop()
    flip_bit(cluster[1], VALUES[7])
    cluster.start().make_leader(1, "topic")

    def read():
        answer = cluster.client(1).fetch("topic", 7, partition_max_bytes=1)
        # Clients would give up on CORRUPT_MESSAGE.
        assert answer.error_code in (Error.NONE, Error.KAFKA_STORAGE_ERROR)
        return values_in(answer.records)

    assert wait_until(read, "the record is served") == [VALUES[7]]
    await_repair(cluster[1], VALUES[7])


def test_a_node_whose_journal_is_lost_sets_its_data_aside_and_rejoins(new_cluster):
    cluster = filled(new_cluster())
    broker = cluster[1]
    broker.kill()
    segment = segment_with(broker, VALUES[7]).name
    shutil.rmtree(broker.data / "journals/1")
    cluster.start()
    assert cluster.values_on(1, "topic") == VALUES
    (aside,) = broker.data.glob("*/segments")
    assert VALUES[7] in (aside / segment).read_bytes()
    assert str(aside.parent) in broker.log()


class SmallDisk:
    """Gives a broker a data directory in memory, which only it sees and which ends with it."""

    SIZE = 128 * MIB

    def __init__(self, broker):
        self.broker = broker
        broker.data.mkdir()
        script = f'mount -t tmpfs -o size={self.SIZE} tmpfs "$0" && exec "$@"'
        broker.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, broker.data]
        if subprocess.run([*broker.wrapper, "true"]).returncode != 0:
            pytest.skip("this system allows no mount in a user namespace")

    @property
    def filler(self):
        return Path(f"/proc/{self.broker.process.pid}/root{self.broker.data}/filler")

    def fill(self, left):
        usage = shutil.disk_usage(self.filler.parent)
        assert usage.total == self.SIZE
        with self.filler.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, usage.free - left)


def test_a_node_with_a_full_disk_hands_its_leaderships_over(new_cluster):
    cluster = new_cluster(*settings(storage_min_free_bytes="32M", weir_journal_size="4M"))
    disk = SmallDisk(cluster[0])
    cluster.start().create_topic("topic", 2)
    for partition in range(2):
        cluster.make_leader(0, "topic", partition)
    cluster.produce("topic", b"before")
    disk.fill(left=16 * MIB)
    cluster.await_partitions("topic", lambda each: each.leader_id > 0, "is led by the others")
    cluster.produce("topic", b"during")
    disk.filler.unlink()
    wait_until(
        lambda: cluster.client(0).try_elect("topic").error_code == Error.NONE, "it leads again"
    )
    cluster.produce("topic", b"after")
    assert cluster.client(0).values("topic") == [b"before", b"during", b"after"]


def test_a_leader_with_room_refuses_batches_for_full_followers_and_still_trims(new_cluster):
    cluster = new_cluster(*settings(storage_min_free_bytes="32M", weir_journal_size="4M"))
    disks = [SmallDisk(broker) for broker in cluster[1:]]
    cluster.start().create_topic("topic")
    cluster.make_leader(0, "topic")
    client = cluster.client(0)
    client.produce("topic", b"before")
    # Under half of the minimum, followers would drop a batch that is already on its way.
    for disk in disks:
        disk.fill(left=28 * MIB)
    wait_until(
        lambda: (
            client.try_produce("topic", batch(b"during")).error_code == Error.KAFKA_STORAGE_ERROR
        ),
        "batches are refused",
    )
    assert succeeded(client.try_delete_records("topic", 1)).low_watermark == 1
    for disk in disks:
        disk.filler.unlink()
    wait_until(
        lambda: client.try_produce("topic", batch(b"after")).error_code == Error.NONE,
        "batches are taken again",
    )
