"""Each limit refuses clearly, and no shortage ends the process."""

import resource

import pytest
from support import KIB, MIB, assert_stays, wait_until
from support.broker import settings
from support.client import Error, produce_outcome, produce_request, succeeded
from support.records import batch

GROUP_MAX_SIZE_REACHED = 81


def is_served(client):
    try:
        return client.call("ApiVersions", 3).error_code == Error.NONE
    except (ConnectionError, EOFError):
        return False


@pytest.mark.parametrize("count", [11, 2**31 - 1])
def test_partitions_beyond_the_limit_are_refused(new_broker, count):
    client = new_broker(*settings(topic_partitions_per_shard=5)).start().connect()
    refusal = client.try_create_topic("topic", count)
    assert refusal.error_code == Error.INVALID_PARTITIONS
    assert "topic_partitions_per_shard" in refusal.error_message
    client.create_topic("topic", 10)


def test_a_request_beyond_the_limit_is_refused_before_it_arrives(new_broker):
    broker = new_broker(*settings(kafka_request_max_bytes=MIB)).start()
    client = broker.connect()
    client.socket.sendall((MIB + 1).to_bytes(4, "big"))
    assert client.is_closed_without_reply()
    assert "kafka_request_max_bytes" in broker.log()


def test_a_member_that_would_overfill_its_group_is_refused(client):
    client.await_coordinator("group")
    request = {"group_id": "group", "session_timeout_ms": 30_000, "protocol_type": "consumer"}
    answer = client.call("JoinGroup", 3, protocols=[{"metadata": bytes(8 * MIB)}], **request)
    assert answer.error_code == GROUP_MAX_SIZE_REACHED
    succeeded(client.call("JoinGroup", 3, protocols=[{"name": "range"}], **request))


def test_connections_leave_descriptors_for_files(new_broker):
    broker = new_broker(*settings(log_segment_size_min=16 * KIB))
    broker.wrapper = ["prlimit", "--nofile=400"]
    client = broker.start().connect()
    served = sum(is_served(broker.connect()) for _ in range(400))
    assert served == 400 - 100 - 192 - 1
    assert "as many as ulimit -n allows" in broker.log()
    client.create_topic("topic", 300, {"segment.bytes": 16 * KIB})
    for partition in range(300):
        client.produce("topic", bytes(200 * KIB), partition=partition)
    assert all(client.values("topic", partition) == [bytes(200 * KIB)] for partition in range(300))


def test_a_broker_without_any_descriptor_waits_and_goes_on(new_broker):
    broker = new_broker(*settings(weir_checkpoint_interval_ms=100)).start()
    client = broker.connect()
    client.create_topic("topic")
    limits = resource.prlimit(broker.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(broker.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    sent = client.send("Produce", 9, **produce_request("topic", batch(bytes(900 * KIB))))
    # An accept that was under way still has the old limit.
    latecomers = [broker.connect(), broker.connect()]
    wait_until(lambda: "Too many open files; waiting" in broker.log(), "a file cannot be opened")
    assert_stays(lambda: broker.process.poll() is None, "it runs", seconds=1)
    resource.prlimit(broker.process.pid, resource.RLIMIT_NOFILE, limits)
    succeeded(produce_outcome(client.receive(*sent)))
    assert all(each.values("topic") == [bytes(900 * KIB)] for each in latecomers)


def test_producers_of_all_partitions_share_one_limit(new_broker):
    client = new_broker("--smp", 1, "--memory", "64M").start().connect()
    client.create_topic("quiet")
    client.create_topic("crowded", 100)
    live = client.new_producer() | {"base_sequence": 0}
    for number in range(400):
        request = produce_request("crowded", None, acks=1)
        data = batch(b"v", producer_id=10**6 + number, producer_epoch=0, base_sequence=0)
        request["topic_data"][0]["partition_data"] = [
            {"index": index, "records": data} for index in range(100)
        ]
        succeeded(produce_outcome(client.call("Produce", 9, **request)))
        if number == 300:
            client.produce("quiet", b"once", **live)
    asked = [{"name": "crowded", "partition_indexes": [0]}]
    remembered = client.call("DescribeProducers", 0, topics=asked).topics[0].partitions[0]
    ids = [each.producer_id - 10**6 for each in remembered.active_producers]
    assert 0 < ids[0] < 300 and ids == list(range(ids[0], 400))
    assert client.produce("quiet", b"once", **live) == 0


def test_a_commit_too_large_for_one_batch_is_refused(client):
    client.create_topic("topic", 200)
    group = "g" * 30000
    client.await_coordinator(group)
    partitions = [{"partition_index": index, "committed_offset": 1} for index in range(200)]
    topics = [{"name": "topic", "partitions": partitions}]
    (answer,) = client.call("OffsetCommit", 8, group_id=group, topics=topics).topics
    assert {each.error_code for each in answer.partitions} == {Error.INVALID_COMMIT_OFFSET_SIZE}
