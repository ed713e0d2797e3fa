"""Sequences of transactional producers, in the older flow and in that of KIP-890."""

from collections import Counter

from support.client import Error
from support.records import batch
from support.transactions import TRANSACTIONAL

from differential.logs import Reader
from differential.offsets import Offsets

TIMEOUT_MS = 600_000
UNKNOWN_PRODUCER = 1 << 40
STATES = ("Empty", "Ongoing", "CompleteCommit", "CompleteAbort", "Dead", "Nonsense")


class Producer:
    def __init__(self, reader, offsets, name, raises_epoch):
        self.pair, self.reader, self.offsets = reader.pair, reader, offsets
        self.name, self.raises_epoch = self.pair.prefix + name, raises_epoch
        self.id = self.epoch = -1
        self.sequences = Counter()
        self.adopt(self.call("InitProducerId", transaction_timeout_ms=TIMEOUT_MS))

    def steps(self):
        steps = {self.init: 1, self.produce: 6, self.commit_offsets: 2, self.end: 4}
        return steps | ({} if self.raises_epoch else {self.add_partitions: 2, self.add_offsets: 1})

    def call(self, api, version=None, **fields):
        return self.pair.call(api, version, **{"transactional_id": self.name} | fields)

    def version(self, api, first_new):
        bounds = (first_new,) if self.raises_epoch else (0, first_new - 1)
        return self.pair.version(api, *bounds)

    def adopt(self, answer):
        if answer.error_code == Error.NONE and answer.producer_id >= 0:
            self.id, self.epoch = answer.producer_id, answer.producer_epoch

    def identity(self, steps=(-1, -1, -2, 1)):
        others = [(self.id, max(self.epoch + step, 0)) for step in steps]
        chosen = self.pair.mostly((self.id, self.epoch), *others, (UNKNOWN_PRODUCER, 0))
        return {"producer_id": chosen[0], "producer_epoch": chosen[1]}

    def state(self, client):
        reply = client.call("DescribeTransactions", 0, transactional_ids=[self.name])
        return reply.transaction_states[0].transaction_state

    def await_markers(self):
        self.pair.await_both(lambda client: "Prepare" not in self.state(client), "it is complete")

    def init(self):
        pair = self.pair
        # Kafka would abort an open transaction for a producer with the wrong epoch.
        is_open = self.state(pair.clients[0]) == "Ongoing"
        fields = pair.pick({}, self.identity(()) if is_open else self.identity())
        fields |= pair.mostly({}, {"transactional_id": ""}, {"producer_epoch": -1})
        timeout_ms = pair.mostly(TIMEOUT_MS, 0, -1, 2**31 - 1)
        self.adopt(self.call("InitProducerId", transaction_timeout_ms=timeout_ms, **fields))
        self.await_markers()

    def add_partitions(self, places=None):
        places = places or self.pair.places(self.reader.topics)
        fields = self.identity() | {"transactional_id": self.name}
        fields["topics"] = [{"name": topic.name, "partitions": each} for topic, each in places]
        request = {f"v3_and_below_{name}": value for name, value in fields.items()}
        self.pair.call("AddPartitionsToTxn", **request)

    def add_offsets(self):
        self.call("AddOffsetsToTxn", group_id=self.offsets.group, **self.identity())

    def produce(self):
        # Once Kafka has refused a batch from a later epoch, it refuses the rightful ones too.
        pair, records, identity = self.pair, self.reader.records(), self.identity((-1, -1, -2))
        topic = pair.pick(*self.reader.topics)
        index = pair.random.randrange(len(topic.partitions))
        if not self.raises_epoch and pair.chance(0.8):
            self.add_partitions([(topic, [index])])
        key = (topic.name, index, *identity.values())
        sequence = self.sequences[key]
        sequence += pair.mostly(0, 3) if sequence > 0 else 0

        def data(own_id):
            own = identity | {"producer_id": own_id("producer_id", identity["producer_id"])}
            return batch(*records, attributes=TRANSACTIONAL, base_sequence=sequence, **own)

        version = self.version("Produce", 12)
        answer = self.reader.produce(topic, index, data, version, transactional_id=self.name)
        if answer.error_code == Error.NONE:
            self.sequences[key] = sequence + len(records)

    def commit_offsets(self):
        if not self.raises_epoch and self.pair.chance(0.8):
            self.add_offsets()
        fields = {"group_id": self.offsets.group, "topics": self.offsets.entries()}
        fields |= self.pair.mostly({}, {"member_id": "nobody", "generation_id_or_member_epoch": 1})
        self.call(
            "TxnOffsetCommit", self.version("TxnOffsetCommit", 5), **fields, **self.identity()
        )

    def end(self):
        fields = self.identity() | {"committed": self.pair.chance(0.5)}
        self.adopt(self.call("EndTxn", self.version("EndTxn", 5), **fields))
        self.await_markers()


class Transactions(Reader):
    # Markers differ in size, so any other limit would hold different batches.
    small_fetches = (1,)

    def __init__(self, pair):
        super().__init__(pair, [pair.create_topic("a", 2)])
        self.offsets = Offsets(pair, self.topics)
        # Kafka keeps a group whose only offsets were aborted, and weir does not.
        first = {"name": self.topics[0].name, "partitions": [{"partition_index": 0}]}
        pair.call("OffsetCommit", 8, group_id=self.offsets.group, topics=[first])
        self.producers = [
            Producer(self, self.offsets, "older", raises_epoch=False),
            Producer(self, self.offsets, "newer", raises_epoch=True),
        ]

    def run(self):
        steps = {self.fetch: 8, self.list_offsets: 3, self.describe_producers: 3, self.plain: 1}
        steps |= {self.describe: 4, self.list: 2, self.offsets.fetch: 5, self.offsets.commit: 1}
        for producer in self.producers:
            steps |= producer.steps()
        self.pair.run(120, steps)

    def plain(self):
        self.produce(self.topics[0], 0, batch(*self.records()), self.pair.version("Produce"))

    def describe(self):
        names = [each.name for each in self.producers] + self.pair.mostly([], ["unknown"], [""])
        self.pair.call("DescribeTransactions", transactional_ids=names)

    def list(self):
        pair = self.pair
        ids = [each.id for each in self.producers] + [UNKNOWN_PRODUCER]
        pair.call(
            "ListTransactions",
            state_filters=pair.pick([], pair.some(STATES)),
            producer_id_filters=pair.pick([], pair.some(ids)),
            duration_filter=pair.mostly(-1, TIMEOUT_MS),
            transactional_id_pattern=pair.pick(None, "", ".*[02468]", "no such id", "("),
        )
