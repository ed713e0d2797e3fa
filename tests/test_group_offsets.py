"""Committed offsets: inside transactions, by topic id, and how they go."""

import itertools

import confluent_kafka
import pytest
from support import PATIENCE_SECONDS, assert_stays, wait_until
from support.broker import settings
from support.client import TOPIC_RESOURCE, Error, settled, succeeded
from support.records import parse_batches
from support.transactions import Producer, committed_values

GROUP = "group"
OFFSETS = "__consumer_offsets"
GROUP_SUBSCRIBED_TO_TOPIC, UNSTABLE_OFFSET_COMMIT, TRANSACTION_ABORTABLE = 86, 88, 120


def start(new_broker, **properties):
    broker = new_broker(*settings(group_topic_partitions=1, **properties)).start()
    client = broker.connect()
    client.create_topic("topic", 2)
    client.await_coordinator(GROUP)
    return broker, client


def entries(offset, partition=0, **topic):
    return [topic | {"partitions": [{"partition_index": partition, "committed_offset": offset}]}]


def try_send(producer, offset, partition=0, version=None, **member):
    version = version or (5 if producer.raises_epoch else 3)
    request = producer.identity | member | {"transactional_id": producer.name, "group_id": GROUP}
    request["topics"] = entries(offset, partition, name="topic")
    call = producer.client.call
    return settled(lambda: call("TxnOffsetCommit", version, **request).topics[0].partitions[0])


def send(producer, offset, partition=0):
    if not producer.raises_epoch:
        request = producer.identity | {"transactional_id": producer.name, "group_id": GROUP}
        succeeded(producer.client.call("AddOffsetsToTxn", 3, **request))
    succeeded(try_send(producer, offset, partition))


def try_stable(client, partition=0):
    client.await_coordinator(GROUP)
    topics = [{"name": "topic", "partition_indexes": [partition]}]
    answer = client.call("OffsetFetch", 7, group_id=GROUP, topics=topics, require_stable=True)
    return succeeded(answer).topics[0].partitions[0]


def stable(client, partition=0):
    wait_until(lambda: not try_stable(client, partition).error_code, "the offset is stable")
    return try_stable(client, partition).committed_offset


def delete_offset(client, topic, partition=0, group=GROUP):
    topics = [{"name": topic, "partitions": [{"partition_index": partition}]}]
    answer = client.call("OffsetDelete", 0, group_id=group, topics=topics)
    return answer.error_code or answer.topics[0].partitions[0].error_code


def subscribe(broker, protocol, *topics):
    """A consumer that has its partitions, and commits nothing by itself."""
    options = {"group.id": GROUP, "group.protocol": protocol, "enable.auto.commit": False}
    consumer = confluent_kafka.Consumer({"bootstrap.servers": broker.address} | options)
    consumer.subscribe(list(topics))
    wait_until(lambda: consumer.poll(0.01) or consumer.assignment(), "it has partitions")
    return consumer


@pytest.mark.parametrize("raises_epoch", [False, True])
def test_offsets_share_the_fate_of_their_transaction(new_broker, raises_epoch):
    broker, client = start(new_broker)
    producer = Producer(client, raises_epoch=raises_epoch)
    send(producer, 5)
    producer.end(commits=True)
    assert stable(client) == 5
    send(producer, 6)
    producer.end(commits=False)
    assert stable(client) == 5
    send(producer, 7)
    broker.kill()
    client = producer.client = broker.start().connect()
    assert client.committed(GROUP, "topic") == [5]
    assert try_stable(client).error_code == UNSTABLE_OFFSET_COMMIT
    assert stable(client, partition=1) == -1
    producer.end(commits=True)
    assert stable(client) == 7


def test_offsets_need_an_open_transaction_and_a_current_producer_and_member(new_broker):
    _, client = start(new_broker)
    producer = Producer(client)
    assert try_send(producer, 1, version=3).error_code == Error.INVALID_TXN_STATE
    assert try_send(producer, 1, version=4).error_code == TRANSACTION_ABORTABLE
    send(producer, 2)
    stranger = {"member_id": "nobody", "generation_id_or_member_epoch": 1}
    assert try_send(producer, 3, **stranger).error_code == Error.UNKNOWN_MEMBER_ID
    Producer(client)
    assert try_send(producer, 4).error_code == Error.INVALID_PRODUCER_EPOCH
    assert stable(client) == -1


def test_the_log_stays_small_and_its_later_record_wins(new_broker):
    broker, client = start(
        new_broker, log_compaction_interval_ms=50, log_segment_ms_min=10, log_segment_ms=100
    )
    succeeded(client.try_configure(TOPIC_RESOURCE, OFFSETS, {"delete.retention.ms": 100}))
    producer = Producer(client, raises_epoch=True)
    send(producer, 1, partition=0)
    send(producer, 1, partition=1)
    client.commit(GROUP, "topic", 2, partition=0)
    assert delete_offset(client, "topic", 1) == Error.NONE
    producer.end(commits=True)
    assert [stable(client, 0), stable(client, 1)] == [2, -1]
    for offset, commits in (3, True), (4, False):
        send(producer, offset, partition=1)
        producer.end(commits)
    offsets = itertools.count()

    def is_small():
        for _ in range(10):
            client.commit("busy", "topic", next(offsets))
        batches = parse_batches(client.fetch(OFFSETS).records)
        return batches[0].base_offset > 0 and len(batches) < client.end_offset(OFFSETS) / 20

    wait_until(is_small, "compaction has removed most records")
    broker.kill()
    client = broker.start().connect()
    assert [stable(client, 0), stable(client, 1)] == [2, 3]
    assert client.committed("busy", "topic") == [next(offsets) - 1]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_transformer_that_aborts_and_resumes_writes_each_record_once(new_broker, protocol):
    broker, client = start(new_broker)
    client.create_topic("out")
    values = [b"%d" % number for number in range(6)]
    client.produce("topic", *values)
    address = {"bootstrap.servers": broker.address}
    options = {"group.id": GROUP, "group.protocol": protocol, "auto.offset.reset": "earliest"}
    producer = confluent_kafka.Producer(address | {"transactional.id": "job"})
    producer.init_transactions(PATIENCE_SECONDS)
    for commits in True, False, True:
        consumer = confluent_kafka.Consumer(address | options | {"enable.auto.commit": False})
        consumer.subscribe(["topic"])
        producer.begin_transaction()
        for message in consumer.consume(3, PATIENCE_SECONDS):
            producer.produce("out", message.value())
        positions = consumer.position(consumer.assignment())
        producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
        producer.flush()
        (producer.commit_transaction if commits else producer.abort_transaction)()
        consumer.close()
    assert stable(client) == 6
    wait_until(lambda: committed_values(client, "out") == values, "the output is complete")


def test_topics_may_be_named_by_id(new_broker):
    _, client = start(new_broker)
    known, unknown = client.metadata("topic").topics[0].topic_id, bytes(range(16))

    def fetch(topics):
        groups = [{"group_id": GROUP, "topics": topics}]
        (topic,) = succeeded(client.call("OffsetFetch", 10, groups=groups).groups[0]).topics
        return topic.topic_id, topic.partitions[0].error_code, topic.partitions[0].committed_offset

    for topic_id, error, offset in (known, Error.NONE, 5), (unknown, Error.UNKNOWN_TOPIC_ID, -1):
        topics = entries(5, topic_id=topic_id)
        (topic,) = client.call("OffsetCommit", 10, group_id=GROUP, topics=topics).topics
        assert (topic.topic_id, topic.partitions[0].error_code) == (topic_id, error)
        asked = {"topic_id": topic_id, "partition_indexes": [0]}
        assert fetch([asked]) == (topic_id, error, offset)
    assert fetch(None) == (known, Error.NONE, 5)


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_only_offsets_that_no_member_reads_are_deleted(new_broker, protocol):
    broker, client = start(new_broker)
    client.create_topic("other")
    client.commit(GROUP, "topic", 1)
    client.commit(GROUP, "other", 2)
    consumer = subscribe(broker, protocol, "topic")
    assert delete_offset(client, "topic") == GROUP_SUBSCRIBED_TO_TOPIC
    assert delete_offset(client, "other", 1) == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert delete_offset(client, "other", group="nobody") == Error.GROUP_ID_NOT_FOUND
    assert delete_offset(client, "other") == Error.NONE
    assert client.committed(GROUP, "topic") + client.committed(GROUP, "other") == [1, -1]
    consumer.close()


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_offsets_expire_unless_a_member_reads_their_topic(new_broker, protocol):
    broker, client = start(
        new_broker, group_offset_retention_sec=1, group_offset_retention_check_ms=50
    )
    client.create_topic("other")
    consumer = subscribe(broker, protocol, "topic")
    offsets = [confluent_kafka.TopicPartition(topic, 0, 5) for topic in ("topic", "other")]
    consumer.commit(offsets=offsets, asynchronous=False)
    lasting = {"retention_time_ms": 3_600_000, "topics": entries(6, name="topic")}
    succeeded(client.call("OffsetCommit", 4, group_id="lasting", **lasting).topics[0].partitions[0])
    wait_until(lambda: client.committed(GROUP, "other") == [-1], "the unused offset expires")
    assert_stays(lambda: client.committed(GROUP, "topic") == [5], "the used one is kept", 0.3)
    consumer.close()

    def listed():
        return [each.group_id for each in succeeded(client.call("ListGroups", 4)).groups]

    wait_until(lambda: listed() == ["lasting"], "the group has gone with its offsets")
    assert client.committed("lasting", "topic") == [6]
