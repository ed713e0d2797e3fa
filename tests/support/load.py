"""Real clients that keep working while brokers come and go, and the check of what they saw."""

import contextlib
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import Consumer, Producer

from support import KIB, MIB, PATIENCE_SECONDS, wait_until

PARTITIONS = 4
# The small go through the journal, and the large straight to their segments.
SIZES = {"small": 100, "large": 200 * KIB}

# So that clients soon give up on a broker that is dead or frozen.
IMPATIENT = {
    "reconnect.backoff.ms": 10,
    "reconnect.backoff.max.ms": 50,
    "retry.backoff.ms": 10,
    "retry.backoff.max.ms": 50,
    "socket.timeout.ms": 2000,
    "socket.connection.setup.timeout.ms": 1000,
    "topic.metadata.refresh.interval.ms": 500,
    "log_level": 0,
}


def payload(topic, number):
    return number.to_bytes(8) + random.Random(number).randbytes(SIZES[topic])


class Load:
    """An idempotent producer that outlives the brokers it writes to."""

    def __init__(self, address, creator):
        """`creator`, like the source of `verify`, is a client or a cluster."""
        for topic in SIZES:
            creator.create_topic(topic, PARTITIONS, {"segment.bytes": 4 * MIB})
        options = {"bootstrap.servers": address, "enable.idempotence": True, "linger.ms": 0}
        self.producer = Producer(IMPATIENT | options)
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

    def run_until(self, condition, what):
        wait_until(lambda: self.run(20) or condition(), what)

    def drain(self):
        assert self.producer.flush(PATIENCE_SECONDS) == 0
        assert len(self.acknowledged) == self.sent

    def verify(self, source):
        self.drain()
        stored = 0
        for topic, partition in itertools.product(SIZES, range(PARTITIONS)):
            previous = -1
            for record in source.records(topic, partition):
                number = int.from_bytes(record.value[:8])
                assert number > previous, "doubled or out of order"
                assert self.acknowledged[number] == (topic, partition, record.offset)
                assert record.value == payload(topic, number)
                previous = number
                stored += 1
        assert stored == self.sent


class Readers:
    """A group of consumers that follows a load, each in its own thread."""

    GROUP = "readers"

    def __init__(self, address, count=2):
        self.config = IMPATIENT | {
            "bootstrap.servers": address,
            "group.id": self.GROUP,
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 100,
            "heartbeat.interval.ms": 100,
            "session.timeout.ms": 6000,
            "fetch.wait.max.ms": 100,
            "fetch.error.backoff.ms": 10,
            "check.crcs": True,
        }
        self.seen = {}
        self.is_done = threading.Event()
        self.pool = ThreadPoolExecutor(count)
        self.members = [self.pool.submit(self.read) for _ in range(count)]

    def read(self):
        # Only a new assignment, which starts at the last commit, may repeat a record.
        next_offsets = {}
        consumer = Consumer(self.config)
        try:
            consumer.subscribe(list(SIZES), on_assign=lambda *_: next_offsets.clear())
            while not self.is_done.is_set():
                if (message := consumer.poll(0.05)) is not None:
                    self.note(message, next_offsets)
        finally:
            consumer.close()

    def note(self, message, next_offsets):
        assert message.error() is None
        partition, offset = (message.topic(), message.partition()), message.offset()
        assert next_offsets.get(partition, offset) == offset, "skipped or doubled"
        next_offsets[partition] = offset + 1
        number = int.from_bytes(message.value()[:8])
        assert self.seen.setdefault(number, (*partition, offset)) == (*partition, offset)

    def catch_up(self, load):
        def has_all():
            for member in self.members:
                assert not member.done(), member.exception()
            return len(self.seen) >= load.sent

        load.drain()
        wait_until(has_all, "the group has read every record")
        assert self.seen == load.acknowledged

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.is_done.set()
        self.pool.shutdown()
        for member in self.members:
            member.result()


@contextlib.contextmanager
def checked_load(cluster):
    load = Load(cluster.address, cluster)
    with Readers(cluster.address) as readers:
        load.run(200)
        readers.catch_up(load)
        yield load
        readers.catch_up(load)
    load.verify(cluster)
