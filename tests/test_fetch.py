"""Limits, long polls and sessions."""

import select

import pytest
from support import KIB, MIB
from support.broker import settings
from support.client import TIMEOUT_MS, Error, fetch_request, fetched, succeeded
from support.records import batch, parse_batches, values_in

pytestmark = pytest.mark.cloud_when_long

# Longer than a test's patience, so only data can end the wait.
FOREVER_MS = 10 * TIMEOUT_MS


@pytest.fixture
def client(client):
    client.create_topic("topic", 3)
    return client


def is_silent(connection):
    return not select.select([connection.socket], [], [], 0.2)[0]


class Session:
    def __init__(self, client, topic, offsets, **limits):
        self.client, self.topic, self.limits = client, topic, limits
        self.id = self.epoch = 0
        self.first = self.fetch(offsets)
        assert self.id != 0

    def send(self, offsets=None, **fields):
        position = {"session_id": self.id, "session_epoch": self.epoch}
        request = fetch_request(self.topic, offsets or {}, **position | self.limits | fields)
        return self.client.call("Fetch", 12, **request)

    def fetch(self, offsets=None, **fields):
        response = self.send(offsets, **fields)
        self.id, self.epoch = response.session_id, self.epoch + 1
        return {index: values_in(each.records) for index, each in fetched(response).items()}


@pytest.mark.parametrize("limit", ["max_bytes", "partition_max_bytes"])
def test_only_the_first_batch_may_exceed_the_limit(client, limit):
    for partition in (1, 1, 2, 2):
        client.produce("topic", bytes(10 * KIB), partition=partition)
    request = fetch_request("topic", {0: 0, 1: 0, 2: 0}, **{limit: 100})
    answers = fetched(client.call("Fetch", 12, **request))
    assert [len(parse_batches(answers[index].records)) for index in range(3)] == [0, 1, 0]


def test_a_large_first_batch_leaves_the_other_partitions_their_limits(client):
    for partition, size in enumerate((10 * KIB, 10, 10)):
        client.produce("topic", bytes(size), partition=partition)
    request = fetch_request("topic", {0: 0, 1: 0, 2: 0}, partition_max_bytes=100)
    answers = fetched(client.call("Fetch", 12, **request))
    assert [len(parse_batches(answers[index].records)) for index in range(3)] == [1, 1, 1]


def test_a_fetch_over_thousands_of_partitions_is_capped_and_starves_none(new_broker):
    count, value = 2000, bytes(2 * KIB)
    client = new_broker(*settings(fetch_max_bytes=MIB)).start().connect()
    client.create_topic("wide", count)
    data = [{"index": index, "records": batch(value)} for index in range(count)]
    topics = [{"name": "wide", "partition_data": data}]
    response = client.call("Produce", 9, acks=-1, timeout_ms=TIMEOUT_MS, topic_data=topics)
    assert {each.error_code for each in response.responses[0].partition_responses} == {0}

    # No offset advances, so only rotation lets the later partitions be served.
    session = Session(client, "wide", dict.fromkeys(range(count), 0))
    served = set()
    for reply in [session.first, *(session.fetch() for _ in range(5))]:
        with_data = {index for index, values in reply.items() if values}
        assert len(with_data) * len(value) <= MIB
        served |= with_data
    assert len(served) == count


@pytest.mark.cloud
def test_an_offset_inside_a_batch_gets_the_whole_batch(client):
    client.produce("topic", b"a")
    client.produce("topic", b"b", b"c", b"d")
    for offset in (1, 2, 3):
        assert values_in(client.fetch("topic", offset).records) == [b"b", b"c", b"d"]


@pytest.mark.parametrize("version", [4, 12])
def test_no_records_are_empty_and_never_null(client, version):
    cases = [
        ("topic", 0, Error.NONE),
        ("topic", 1, Error.OFFSET_OUT_OF_RANGE),
        ("missing", 0, Error.UNKNOWN_TOPIC_OR_PARTITION),
    ]
    for topic, offset, error in cases:
        answer = client.fetch(topic, offset, version=version)
        assert (answer.error_code, answer.records) == (error, b"")


def test_read_committed_reads_to_the_end_even_of_an_empty_log(client):
    for values in ([], [b"value"]):
        if values:
            client.produce("topic", *values)
        answer = succeeded(client.fetch("topic", isolation_level=1))
        assert values_in(answer.records) == values
        assert answer.last_stable_offset == answer.high_watermark == len(values)


def test_a_long_poll_ends_empty_at_its_deadline(client):
    assert succeeded(client.fetch("topic", min_bytes=1, max_wait_ms=50)).records == b""


@pytest.mark.parametrize("partition", [0, 1])
def test_a_long_poll_ends_when_any_partition_gets_data(broker, client, partition):
    request = fetch_request("topic", {0: 0, 1: 0, 2: 0}, min_bytes=1, max_wait_ms=FOREVER_MS)
    sent = client.send("Fetch", 12, **request)
    assert is_silent(client)
    broker.connect().produce("topic", b"news", partition=partition)
    assert values_in(fetched(client.receive(*sent))[partition].records) == [b"news"]


def test_min_bytes_adds_up_over_partitions(broker, client):
    writer = broker.connect()
    request = fetch_request("topic", {0: 0, 1: 0, 2: 0}, min_bytes=3000, max_wait_ms=FOREVER_MS)
    sent = client.send("Fetch", 12, **request)
    for partition in range(3):
        assert is_silent(client)
        writer.produce("topic", bytes(1000), partition=partition)
    answers = fetched(client.receive(*sent))
    assert [values_in(each.records) for each in answers.values()] == [[bytes(1000)]] * 3


def test_deleting_a_topic_ends_its_long_polls(broker, client):
    request = fetch_request("topic", {0: 0}, min_bytes=1, max_wait_ms=FOREVER_MS)
    sent = client.send("Fetch", 12, **request)
    assert is_silent(client)
    broker.connect().call("DeleteTopics", 5, topic_names=["topic"], timeout_ms=TIMEOUT_MS)
    error = fetched(client.receive(*sent))[0].error_code
    assert error in (Error.UNKNOWN_TOPIC_OR_PARTITION, Error.NOT_LEADER_OR_FOLLOWER)


def test_a_session_reports_only_what_changed(client):
    session = Session(client, "topic", {0: 0, 1: 0})
    assert session.first == {0: [], 1: []}
    assert session.fetch() == {}
    for partition in (1, 2):
        client.produce("topic", b"news", partition=partition)
    assert session.fetch() == {1: [b"news"]}
    assert session.fetch({1: 1, 2: 0}) == {2: [b"news"]}
    assert session.fetch(forgotten_topics_data=[{"topic": "topic", "partitions": [2]}]) == {}


def test_a_session_checks_its_id_and_epoch(client):
    session = Session(client, "topic", {0: 0})
    assert session.send(session_epoch=9).error_code == Error.INVALID_FETCH_SESSION_EPOCH
    assert session.send(session_id=session.id ^ 1).error_code == Error.FETCH_SESSION_ID_NOT_FOUND
    assert succeeded(session.send(session_epoch=-1)).session_id == 0
    assert session.send().error_code == Error.FETCH_SESSION_ID_NOT_FOUND
