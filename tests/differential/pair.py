"""Both brokers behind one `call`. A sequence sees Kafka's replies, and speaks in Kafka's ids."""

import itertools
import random
from types import SimpleNamespace
from typing import NamedTuple

from support import wait_until
from support.broker import HOST
from support.client import TOPIC_RESOURCE, Client, settled, succeeded
from support.records import parse_batches
from support.shares import counts_in
from support.wire import definition

from differential.comparison import ID_KINDS, Comparison
from differential.deliberate import explanation

CLOSED = "the connection was closed"
CONCURRENT_TRANSACTIONS = 51
BARRIER_TOPIC, BARRIER_PROPERTY = "barrier", "delete.retention.ms"
KAFKAS_SHARE_TOPIC = "__share_group_state"
# These list what other sequences have left, too.
LISTINGS = {
    "ListGroups": ("groups", "group_id"),
    "ListTransactions": ("transaction_states", "transactional_id"),
}

_barriers = itertools.count(1)


class Sent(NamedTuple):
    api: str
    version: int
    fields: dict
    clients: list
    tickets: list


def prepare(client):
    """Makes what a broker would otherwise make at the first request that needs it."""
    client.create_topic(BARRIER_TOPIC)
    client.await_coordinator("group")
    succeeded(settled(lambda: client.call("FindCoordinator", 3, key="id", key_type=1)))
    fields = {"transactional_id": "id", "transaction_timeout_ms": 1000}
    succeeded(settled(lambda: client.call("InitProducerId", 4, **fields)))


def offered_versions(client):
    listed = client.call("ApiVersions", 0).api_keys
    return {each.api_key: set(range(each.min_version, each.max_version + 1)) for each in listed}


def translated(value, own_id, field=None):
    """A function stands for bytes that hold ids."""
    if callable(value):
        return value(own_id)
    if isinstance(value, dict):
        return {name: translated(each, own_id, name) for name, each in value.items()}
    if isinstance(value, list):
        return [translated(each, own_id, field) for each in value]
    return own_id(field, value) if field in ID_KINDS else value


def merged(topics):
    """A fetch's reply may come back to a topic."""
    first = {}
    for topic in topics:
        kept = first.setdefault((topic.topic, topic.topic_id), topic)
        if kept is not topic:
            kept.partitions += topic.partitions
    return list(first.values())


def by_offset(answer):
    """How acquired records are grouped, and what is sent between them, is the broker's choice."""
    counts = counts_in(answer)
    answer.acquired_records = sorted(counts.items())
    answer.records = [
        (record.offset, record.value)
        for each in parse_batches(answer.records)
        for record in each.records()
        if record.offset in counts
    ]


class Pair:
    """Every name that a sequence makes starts with `prefix`, so sequences share the brokers."""

    def __init__(self, kafka_port, weir_port, prefix, seed):
        self.ports, self.prefix = (kafka_port, weir_port), prefix
        self.random = random.Random(seed)
        self.comparison = Comparison()
        self.history, self.opened = [], []
        self.clients = self.connect()
        self.offered = [offered_versions(client) for client in self.clients]
        self.node_id = self.clients[0].metadata().brokers[0].node_id

    def connect(self):
        clients = [Client(HOST, port) for port in self.ports]
        self.opened += clients
        return clients

    def close(self):
        for client in self.opened:
            client.close()

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def mostly(self, usual, *others):
        return self.pick(*others) if self.chance(0.15) else usual

    def some(self, choices, most=3):
        choices = list(choices)
        return self.random.sample(choices, self.random.randint(1, min(most, len(choices))))

    def run(self, count, weights):
        for step in self.random.choices(list(weights), list(weights.values()), k=count):
            step()

    def version(self, api, lowest=0, highest=99):
        root = definition(f"{api}Request")
        # Kafka advertises versions of Produce that it does not take.
        lowest = max(lowest, int(root["validVersions"].partition("-")[0]))
        shared = set.intersection(*(offered[root["apiKey"]] for offered in self.offered))
        return self.pick(*sorted(each for each in shared if lowest <= each <= highest))

    def send(self, api, version, fields, clients):
        own_ids = (lambda _, value: value, self.comparison.weir_id)
        requests = [translated(fields, own_id) for own_id in own_ids]
        tickets = [
            client.send(api, version, **request)
            for client, request in zip(clients, requests, strict=True)
        ]
        return Sent(api, version, requests, clients, tickets)

    def _reply(self, sent, side):
        client = sent.clients[side]
        try:
            reply = client.receive(*sent.tickets[side])
        except ConnectionError:
            sent.clients[side] = Client(HOST, self.ports[side])
            self.opened.append(sent.clients[side])
            return CLOSED
        if sent.api == "InitProducerId" and reply.error_code == CONCURRENT_TRANSACTIONS:

            def repeat():
                again = client.call(sent.api, sent.version, **sent.fields[side])
                return again.error_code != CONCURRENT_TRANSACTIONS and again

            return wait_until(repeat, "the last transaction is aborted")
        if sent.api == "Fetch":
            reply.responses = merged(reply.responses)
        for topic in reply.responses if sent.api == "ShareFetch" else ():
            for answer in topic.partitions:
                by_offset(answer)
        if sent.api in ("Metadata", "DescribeTopicPartitions"):
            reply.topics = [each for each in reply.topics if each.name != KAFKAS_SHARE_TOPIC]
        if sent.api in LISTINGS:
            field, key = LISTINGS[sent.api]
            listed = getattr(reply, field)
            listed[:] = [each for each in listed if getattr(each, key).startswith(self.prefix)]
        return reply

    def receive(self, sent):
        kafka, weir = self._reply(sent, 0), self._reply(sent, 1)
        self.history.append(f"{sent.api} v{sent.version} {sent.fields[0]}\n    {kafka}")
        for difference in self.comparison.differences(kafka, weir):
            asked = {"api": sent.api, "version": sent.version, "request": sent.fields[0]}
            case = SimpleNamespace(**difference._asdict(), **asked)
            case.start_ms = self.comparison.start_ms
            if explanation(case) is None:
                self.report(case, weir)
        return kafka

    def report(self, case, weir):
        steps = "\n".join(step[:1500] for step in self.history[-12:])
        raise AssertionError(
            f"{case.api} v{case.version}, {case.path}: Kafka has {case.kafka!r}, weir {case.weir!r}"
            f"\nThe last requests, with Kafka's replies:\n{steps}\nweir's reply:\n    {weir}"
        )

    def call(self, api, version=None, /, **fields):
        version = self.version(api) if version is None else version
        return self.receive(self.send(api, version, fields, self.clients))

    def await_both(self, condition, what):
        for client in self.clients:
            wait_until(lambda client=client: condition(client), what)

    def await_metadata(self):
        """Kafka's broker learns of changes after its controller has answered, and in order. Once it
        shows the second of two further changes, it has finished acting on all before the first."""
        kafka = self.clients[0]
        resource = {"resource_type": TOPIC_RESOURCE, "resource_name": BARRIER_TOPIC}
        resource["configuration_keys"] = [BARRIER_PROPERTY]

        def shown():
            return (
                kafka.call("DescribeConfigs", 1, resources=[resource]).results[0].configs[0].value
            )

        for mark in (str(next(_barriers)), str(next(_barriers))):
            succeeded(kafka.try_configure(TOPIC_RESOURCE, BARRIER_TOPIC, {BARRIER_PROPERTY: mark}))
            wait_until(lambda mark=mark: shown() == mark, "Kafka's broker has caught up")

    def await_leaders(self, name):
        """Gives Kafka's description of the topic."""
        weir = self.clients[1]
        weir.end_offsets(name, len(weir.metadata(name).topics[0].partitions))
        asked = {"topics": [{"name": name}], "allow_auto_topic_creation": False}
        return self.call("Metadata", 12, **asked).topics[0]

    def create_topic(self, suffix, partitions, configs=None):
        topic = {"name": self.prefix + suffix, "num_partitions": partitions}
        topic["configs"] = [{"name": key, "value": configs[key]} for key in configs or ()]
        topics = [topic | {"replication_factor": 1}]
        succeeded(self.call("CreateTopics", topics=topics, timeout_ms=60_000).topics[0])
        self.await_metadata()
        return self.await_leaders(topic["name"])

    def missing_topic(self):
        return SimpleNamespace(name=self.prefix + "missing", topic_id=b"\7" * 16, partitions=[None])

    def places(self, topics, most=2):
        """Some topics, each with some partitions. A few do not exist."""
        chosen = self.some(topics, most) + [self.missing_topic()] * self.chance(0.1)
        return [
            (topic, self.some(range(len(topic.partitions)), most) + [9] * self.chance(0.1))
            for topic in chosen
        ]
