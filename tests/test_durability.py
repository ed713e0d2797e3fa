"""What was acknowledged outlives the process."""

import contextlib
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import Producer
from support import KIB, LONG, MIB, PATIENCE_SECONDS, wait_until
from support.broker import settings
from support.client import TIMEOUT_MS, fetch_request, settled, succeeded

PARTITIONS = 4
# The small go through the journal, and the large straight to their segments.
SIZES = {"small": 100, "large": 200 * KIB}


def payload(topic, number):
    return number.to_bytes(8) + random.Random(number).randbytes(SIZES[topic])


class Load:
    """An idempotent producer that outlives the brokers it writes to."""

    def __init__(self, broker):
        client = broker.connect()
        for topic in SIZES:
            client.create_topic(topic, PARTITIONS, {"segment.bytes": 4 * MIB})
        self.producer = Producer(
            {
                "bootstrap.servers": broker.address,
                "enable.idempotence": True,
                "linger.ms": 0,
                "reconnect.backoff.ms": 10,
                "reconnect.backoff.max.ms": 50,
                "retry.backoff.ms": 10,
                "retry.backoff.max.ms": 50,
                "log_level": 0,
            }
        )
        self.sent = 0
        self.acknowledged = {}

    def on_delivery(self, error, message):
        assert error is None
        number = int.from_bytes(message.value()[:8])
        self.acknowledged[number] = (message.topic(), message.partition(), message.offset())

    def run(self, count):
        """Returns with records in flight, once `count` more are acknowledged."""
        goal = self.sent + count
        while len(self.acknowledged) < goal:
            self.producer.poll(0.1 if len(self.producer) > 300 else 0)
            if len(self.producer) <= 300:
                topic = "large" if self.sent % 41 == 0 else "small"
                value, partition = payload(topic, self.sent), self.sent % PARTITIONS
                self.producer.produce(topic, value, None, partition, self.on_delivery)
                self.sent += 1

    def verify(self, client):
        assert self.producer.flush(PATIENCE_SECONDS) == 0
        assert len(self.acknowledged) == self.sent
        stored = 0
        for topic, partition in itertools.product(SIZES, range(PARTITIONS)):
            previous = -1
            for record in client.records(topic, partition):
                number = int.from_bytes(record.value[:8])
                assert number > previous, "doubled or out of order"
                assert self.acknowledged[number] == (topic, partition, record.offset)
                assert record.value == payload(topic, number)
                previous = number
                stored += 1
        assert stored == self.sent


class Committer:
    """Commits ever higher offsets."""

    def __init__(self):
        self.acknowledged = 0

    def run_until_disconnected(self, client):
        with contextlib.suppress(ConnectionError):
            while True:
                offset = self.acknowledged + 1
                succeeded(settled(lambda at=offset: client.try_commit("group", "small", at)))
                self.acknowledged += 1


def interrupt_under_load(broker, interruptions):
    load, committer = Load(broker), Committer()
    with ThreadPoolExecutor() as pool:
        for index, interrupt in enumerate(interruptions):
            client = broker.connect()
            client.await_coordinator("group")
            before = committer.acknowledged
            commits = pool.submit(committer.run_until_disconnected, client)
            try:
                wait_until(lambda before=before: committer.acknowledged > before, "a commit ends")
                load.run(random.Random(index).randrange(300, 2000))
            finally:
                interrupt()
            commits.result()
            broker.start()
            # The commit in flight may have landed.
            (offset,) = broker.connect().committed("group", "small")
            assert offset - committer.acknowledged in (0, 1)
    load.verify(broker.connect())


@pytest.mark.timeout(1800 if LONG else 180)
def test_kill_under_load_loses_and_doubles_nothing(new_broker):
    # A small journal puts checkpoints and recycled files among the kills.
    broker = new_broker(*settings(weir_journal_size="4M")).start()
    interrupt_under_load(broker, [broker.kill] * (100 if LONG else 20))


def test_sigterm_under_load_is_clean_and_loses_nothing(broker):
    interrupt_under_load(broker, [broker.stop] * 3)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_number_of_shards_may_change_between_runs(broker, ending):
    def end_and_choose(shards):
        getattr(broker, ending)()
        broker.flags = ["--smp", shards]

    interrupt_under_load(broker, [lambda n=n: end_and_choose(n) for n in (3, 1, 4, 2)])


def test_sigterm_does_not_wait_for_a_long_poll(broker, client):
    client.create_topic("idle")
    waiting = broker.connect()
    request = fetch_request("idle", {0: 0}, min_bytes=1, max_wait_ms=10 * TIMEOUT_MS)
    waiting.send("Fetch", 12, **request)
    client.end_offset("idle")
    broker.stop()
    assert "stopped" in broker.log()


def test_a_retry_after_a_kill_is_recognised(broker, client):
    client.create_topic("topic")
    producer = client.new_producer()
    for sequence in range(3):
        client.produce("topic", b"%d" % sequence, base_sequence=sequence, **producer)
    for end in (broker.kill, broker.stop):
        end()
        client = broker.start().connect()
        assert client.produce("topic", b"1", base_sequence=1, **producer) == 1
        assert client.values("topic") == [b"0", b"1", b"2"]
        assert client.new_producer()["producer_id"] != producer["producer_id"]
