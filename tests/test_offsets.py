"""Offsets by time and by leader epoch."""

import random

import pytest
from support import KIB, MIB
from support.client import MAX_TIMESTAMP, Error, succeeded
from support.records import CODECS, Record

pytestmark = pytest.mark.cloud_when_long


@pytest.fixture
def client(client):
    client.create_topic("topic", configs={"retention.ms": -1, "segment.bytes": MIB})
    return client


def lookup(client, timestamp):
    answer = succeeded(client.list_offset("topic", timestamp))
    return answer.offset, answer.timestamp


def test_an_empty_log_has_ends_and_no_times(client):
    assert (client.start_offset("topic"), client.end_offset("topic")) == (0, 0)
    assert lookup(client, 0) == lookup(client, MAX_TIMESTAMP) == (-1, -1)


@pytest.mark.parametrize("codec", CODECS)
def test_a_time_lookup_finds_the_record_inside_a_batch(client, codec):
    client.produce("topic", *(Record(b"v", timestamp=time) for time in (10, 30, 20)), codec=codec)
    assert (client.start_offset("topic"), client.end_offset("topic")) == (0, 3)
    assert lookup(client, 10) == (0, 10)
    assert lookup(client, 11) == lookup(client, 30) == lookup(client, MAX_TIMESTAMP) == (1, 30)
    assert lookup(client, 31) == (-1, -1)


def test_a_time_lookup_assumes_no_order_across_segments_and_restarts(broker, client):
    chance = random.Random(1)
    times = [offset * 10 + chance.randrange(1000) for offset in range(300)]
    for start in range(0, len(times), 3):
        records = [Record(bytes(10 * KIB), timestamp=time) for time in times[start : start + 3]]
        client.produce("topic", *records)
        if start == 150:
            client = broker.restart().connect()
    for end in (broker.kill, broker.stop):
        for wanted in range(0, 4200, 37):
            matches = ((offset, time) for offset, time in enumerate(times) if time >= wanted)
            assert lookup(client, wanted) == next(matches, (-1, -1))
        assert lookup(client, MAX_TIMESTAMP) == (times.index(max(times)), max(times))
        end()
        client = broker.start().connect()


def test_an_epoch_never_ends_below_an_offset_that_was_served(broker, client):
    for end in (broker.kill, broker.stop, broker.kill):
        client.produce("topic", b"a", b"b")
        end()
        client = broker.start().connect()
        # Right after the start, before the new epoch has a record.
        served = list(client.batches("topic"))
        assert client.epoch_end("topic", served[-1].leader_epoch)[1] == 2 * len(served)
    epochs = [each.leader_epoch for each in served]
    assert epochs == sorted(set(epochs))
    assert [client.epoch_end("topic", each) for each in epochs] == list(
        zip(epochs, (2, 4, 6), strict=True)
    )


def test_a_fetch_checks_the_leader_epoch(broker, client):
    client = broker.restart().connect()
    client.produce("topic", b"value")
    epoch = client.metadata("topic").topics[0].partitions[0].leader_epoch
    errors = [client.fetch("topic", leader_epoch=epoch + step).error_code for step in (-1, 0, 1)]
    assert errors == [Error.FENCED_LEADER_EPOCH, Error.NONE, Error.UNKNOWN_LEADER_EPOCH]
