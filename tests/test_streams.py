"""A Kafka Streams application with exactly_once_v2 counts exactly while brokers are killed."""

import contextlib
import random
from collections import Counter

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from support import LONG, PATIENCE_SECONDS, ROOT, wait_until
from support.applications import Application
from support.transactions import committed_records

pytestmark = pytest.mark.timeout(1800 if LONG else 180)
ROUNDS = 10 if LONG else 1
PARTITIONS = 3
WORDS = [b"word-%d" % number for number in range(20)]


class Words:
    """Feeds the application, and checks that each word's committed counts go 1, 2, 3 and so on."""

    def __init__(self, cluster):
        options = {"bootstrap.servers": cluster.address, "log_level": 0}
        options |= {"topic.metadata.refresh.interval.ms": 500, "reconnect.backoff.max.ms": 500}
        self.producer = Producer(options | {"enable.idempotence": True})
        options |= {"group.id": "unused", "enable.auto.commit": False}
        self.consumer = Consumer(options | {"isolation.level": "read_committed"})
        self.consumer.assign(
            [TopicPartition("counts", each, OFFSET_BEGINNING) for each in range(PARTITIONS)]
        )
        self.random = random.Random(1)
        self.sent, self.counted = Counter(), Counter()

    def send(self):
        for partition, word in enumerate(self.random.choices(WORDS, k=PARTITIONS)):
            self.producer.produce("words", word, partition=partition)
            self.sent[word] += 1

    def read(self):
        for message in self.consumer.consume(1000, 0):
            assert not message.error()
            word = message.key()
            self.counted[word] += 1
            assert int(message.value()) == self.counted[word] <= self.sent[word]

    def flow(self, application):
        """Until the counts pass what was sent so far. Later words are then still on their way."""
        self.send()
        goal = self.sent.copy()

        def step():
            application.assert_running()
            self.send()
            self.read()
            return self.counted >= goal

        wait_until(step, "the application makes progress")

    def finish(self, application):
        assert self.producer.flush(PATIENCE_SECONDS) == 0

        def step():
            application.assert_running()
            self.read()
            return self.counted == self.sent

        wait_until(step, "every word is counted")
        application.process.communicate(timeout=PATIENCE_SECONDS)
        assert application.process.returncode == 0

    def close(self):
        self.consumer.close()


def committed(cluster, topic):
    for partition in range(PARTITIONS):
        leader = cluster.client(cluster.leader(topic, partition))
        yield from committed_records(leader, topic, partition)


def test_counts_are_exact_while_brokers_are_killed(cluster, tmp_path):
    def count_words():
        source = ROOT / "tests/java/CountWords.java"
        return Application(tmp_path / "streams", source, cluster.address)

    for topic in ("words", "counts"):
        cluster.create_topic(topic, PARTITIONS)
    with contextlib.closing(Words(cluster)) as words:
        with count_words() as application:
            words.flow(application)
            # Every broker in turn, so both coordinators and each leader are hit.
            for broker in cluster.brokers * ROUNDS:
                broker.kill()
                words.flow(application)
                cluster.start()
                words.flow(application)
            for _ in range(ROUNDS // 2):
                for broker in cluster:
                    broker.kill()
                cluster.start()
                words.flow(application)
            words.finish(application)
        # A new instance has only the changelog to go on from.
        with count_words() as application:
            words.flow(application)
            words.finish(application)

    assert Counter(record.key for record in committed(cluster, "counts")) == words.sent
    changes = committed(cluster, "count-words-totals-changelog")
    assert {change.key: int.from_bytes(change.value) for change in changes} == words.sent
