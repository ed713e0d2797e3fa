"""Sequences that write, read and trim partitions."""

from collections import Counter

from support import MIB, now_ms, wait_until
from support.client import EARLIEST, LATEST, MAX_TIMESTAMP, TIMEOUT_MS, Error, produce_outcome
from support.records import CODECS, Record, batch
from support.transactions import CONTROL, TRANSACTIONAL

HOUR_MS = 3_600_000
UNKNOWN_EPOCH = 1000
BROKEN_HEADERS = (
    {"checksum": 1},
    {"magic": 1},
    {"magic": 3},
    {"length": 5},
    {"length": 5000},
    {"record_count": 0},
    {"record_count": 9},
    {"last_offset_delta": 7},
    {"last_offset_delta": -1},
    {"base_offset": 5},
    {"attributes": CONTROL},
    {"attributes": TRANSACTIONAL},
    {"attributes": 7},
    {"max_timestamp": 5},
    {"producer_id": 1 << 40, "producer_epoch": 0, "base_sequence": -1},
)


class Reader:
    """The requests that look at the partitions of `topics`."""

    small_fetches = (1, 400)

    def __init__(self, pair, topics):
        self.pair, self.topics = pair, topics
        # Records are older than the sequence, which tells their times from those of a broker.
        self.first_ms = now_ms() - HOUR_MS

    def time(self):
        return self.first_ms + self.pair.random.randrange(50)

    def records(self):
        pair = self.pair
        return [
            Record(
                pair.mostly(pair.random.randbytes(pair.pick(1, 20, 200)), None, b""),
                pair.mostly(pair.random.randbytes(4), None),
                self.time(),
                pair.mostly((), ((b"name", b"value"), (b"empty", None))),
            )
            for _ in range(pair.pick(1, 2, 4))
        ]

    def offset(self, topic, index):
        """In the log, at its ends, or just outside."""
        end = max(self.pair.clients[0].list_offset(topic.name, LATEST, index).offset, 0)
        return self.pair.mostly(self.pair.random.randint(0, end), 0, end, end + 1, -1, -5)

    def epoch(self):
        return self.pair.mostly(self.pair.pick(-1, 0), UNKNOWN_EPOCH)

    def produce(self, topic, index, records, version, **fields):
        data = {"name": topic.name, "topic_id": topic.topic_id}
        data["partition_data"] = [{"index": index, "records": records}]
        fields = {"acks": -1, "timeout_ms": TIMEOUT_MS, "topic_data": [data]} | fields
        return produce_outcome(self.pair.call("Produce", version, **fields))

    def fetch_topics(self, limits):
        return [
            {
                "topic": topic.name,
                "topic_id": topic.topic_id,
                "partitions": [
                    {
                        "partition": index,
                        "fetch_offset": self.offset(topic, index),
                        "current_leader_epoch": self.epoch(),
                        "partition_max_bytes": self.pair.mostly(MIB, *limits),
                    }
                    for index in indexes
                ],
            }
            for topic, indexes in self.pair.places(self.topics)
        ]

    def fetch(self):
        topics = self.fetch_topics(self.small_fetches)
        self.pair.call("Fetch", topics=topics, isolation_level=self.pair.pick(0, 1))

    def list_offsets(self, times=()):
        pair = self.pair
        topics = [
            {
                "name": topic.name,
                "partitions": [
                    {
                        "partition_index": index,
                        "current_leader_epoch": self.epoch(),
                        "timestamp": pair.pick(LATEST, EARLIEST, self.time(), 0, *times),
                    }
                    for index in indexes + pair.mostly([], [], indexes[:1])
                ],
            }
            for topic, indexes in pair.places(self.topics)
        ]
        pair.call("ListOffsets", replica_id=-1, topics=topics, isolation_level=pair.pick(0, 1))

    def describe_producers(self):
        places = self.pair.places(self.topics)
        topics = [{"name": topic.name, "partition_indexes": indexes} for topic, indexes in places]
        self.pair.call("DescribeProducers", topics=topics)


class Logs(Reader):
    def __init__(self, pair):
        configs = pair.pick(
            {"cleanup.policy": "compact", "min.compaction.lag.ms": str(24 * HOUR_MS)},
            {"message.timestamp.type": "LogAppendTime"},
            {"cleanup.policy": ""},
            {"max.message.bytes": "300"},
            {"message.timestamp.before.max.ms": "1000"},
        )
        super().__init__(pair, [pair.create_topic("a", 2), pair.create_topic("b", 1, configs)])
        # Two appends may share a millisecond on one broker and not on the other.
        self.asks_max_time = "message.timestamp.type" not in configs
        self.producers = [self.new_producer(), self.new_producer()]
        self.sequences = Counter()
        self.sent = []

    def run(self):
        writes = {self.plain: 5, self.broken: 4, self.idempotent: 8, self.repeat: 3, self.trim: 1}
        reads = {self.fetch: 6, self.session: 1, self.search: 5, self.epoch_end: 2}
        self.pair.run(120, writes | reads | {self.describe_producers: 1})

    def new_producer(self):
        return [self.pair.call("InitProducerId", transactional_id=None).producer_id, 0]

    def place(self):
        topic, indexes = self.pair.pick(*self.pair.places(self.topics))
        return topic, self.pair.pick(*indexes)

    def plain(self):
        pair, (topic, index) = self.pair, self.place()
        records = self.records() + pair.mostly([], [Record(b"", b"k", now_ms() + 2 * HOUR_MS)])
        data = batch(*records, codec=pair.pick(*CODECS))
        acks = pair.mostly(pair.pick(-1, 1), 2)
        answer = self.produce(topic, index, data, pair.version("Produce"), acks=acks)
        if answer.error_code == Error.NONE:
            weir = pair.clients[1]
            wait_until(lambda: weir.end_offset(topic.name, index) > answer.base_offset, "it shows")

    def broken(self):
        pair, records = self.pair, self.records()
        whole = batch(*records)
        data = batch(*records, **pair.pick(*BROKEN_HEADERS))
        data = pair.mostly(data, b"", whole[:30], whole[:-1], whole + whole)
        self.produce(self.topics[0], 0, data, pair.version("Produce"))

    def idempotent(self):
        pair, records = self.pair, self.records()
        topic = pair.pick(*self.topics)
        producer = pair.pick(*self.producers)
        is_known = any(key[:2] == (topic.name, producer[0]) for key in self.sequences)
        producer[1] += pair.chance(0.08)
        producer_id, epoch = producer[0], max(producer[1] - pair.chance(0.1), 0)
        key = (topic.name, producer_id, epoch)
        sequence = self.sequences[key]
        if is_known:
            sequence = max(sequence + pair.mostly(0, 1, 5, -1), 0)

        def data(own_id):
            identity = {"producer_id": own_id("producer_id", producer_id), "producer_epoch": epoch}
            return batch(*records, base_sequence=sequence, **identity)

        if self.produce(topic, 0, data, pair.version("Produce")).error_code == Error.NONE:
            self.sequences[key] = max(self.sequences[key], sequence + len(records))
            self.sent.append((topic, data))

    def repeat(self):
        if self.sent:
            topic, data = self.pair.pick(*self.sent[-10:])
            self.produce(topic, 0, data, self.pair.version("Produce"))

    def trim(self):
        # Kafka would still find the greatest time among the deleted records.
        self.asks_max_time = False
        topic, index = self.place()
        partitions = [{"partition_index": index, "offset": self.offset(topic, index)}]
        topics = [{"name": topic.name, "partitions": partitions}]
        self.pair.call("DeleteRecords", topics=topics, timeout_ms=TIMEOUT_MS)

    def search(self):
        self.list_offsets((MAX_TIMESTAMP, -9) if self.asks_max_time else (-9,))

    def session(self):
        """Without size limits, since each broker has its own order of a session's partitions."""
        pair = self.pair
        version = pair.version("Fetch", 10)
        opened = pair.call("Fetch", version, topics=self.fetch_topics([MIB]), session_epoch=0)
        for epoch in (1, 2, pair.pick(2, 3), -1, 4):
            self.plain()
            topics = self.fetch_topics([MIB]) if pair.chance(0.5) else []
            session = {"session_id": opened.session_id, "session_epoch": epoch}
            pair.call("Fetch", version, topics=topics, **session)

    def epoch_end(self):
        topic, index = self.place()
        asked = {"partition": index, "current_leader_epoch": self.epoch()}
        asked["leader_epoch"] = self.pair.pick(0, 0, -1, UNKNOWN_EPOCH)
        topics = [{"topic": topic.name, "partitions": [asked]}]
        self.pair.call("OffsetForLeaderEpoch", replica_id=-1, topics=topics)
