"""Sequences about topics, their properties, and quotas."""

from support.client import TIMEOUT_MS, TOPIC_RESOURCE, Error

from differential.deliberate import repeats_entity_type

SET, DELETE, APPEND, SUBTRACT = range(4)
# The first value of each is valid.
PROPERTIES = {
    "cleanup.policy": ("compact", "delete", "compact,delete", "delete, compact", "", "shred"),
    "compression.type": ("zstd", "producer", "uncompressed", "gzip", "brotli"),
    "compression.gzip.level": ("9", "-1", "0", "10"),
    "compression.zstd.level": ("1", "22", "23"),
    "retention.ms": ("86400000", "-1", "-2", "soon", " 7200000 ", "1.5", ""),
    "retention.bytes": ("1000000000", "-1", "9223372036854775808"),
    "segment.bytes": ("16777216", "-5", "2147483648"),
    "segment.ms": ("3600000", "0"),
    "max.message.bytes": ("2000", "0", "-1"),
    "message.timestamp.type": ("LogAppendTime", "CreateTime", "WallTime"),
    "message.timestamp.after.max.ms": ("1000", "-1"),
    "min.cleanable.dirty.ratio": ("0.25", "1", "1.5", "half"),
    "min.compaction.lag.ms": ("5000", "0", "-1"),
    "max.compaction.lag.ms": ("10000", "1000", "0"),
    "min.insync.replicas": ("1", "2", "0"),
    "preallocate": ("true", "FALSE", "maybe"),
    "flush.messages": ("1", "0"),
    "no.such.property": ("1",),
}
QUOTAS = ("producer_byte_rate", "consumer_byte_rate", "controller_mutation_rate")


class Topics:
    def __init__(self, pair):
        self.pair = pair
        self.names = [pair.prefix + letter for letter in "abcd"]
        self.ids = [pair.create_topic("a", 2).topic_id, pair.missing_topic().topic_id]

    def run(self):
        changes = {self.create: 5, self.delete: 1, self.grow: 3, self.alter: 2, self.edit: 5}
        self.pair.run(40, changes | {self.metadata: 3, self.page: 2, self.describe_configs: 4})

    def some_names(self):
        pair = self.pair
        odd = ("", ".", "no spaces", "x" * 250, self.names[0])
        return [pair.mostly(name, *odd) for name in pair.some(self.names, 2)]

    def settings(self):
        pair = self.pair
        return [
            {"name": name, "value": pair.pick(PROPERTIES[name][0], pair.pick(*PROPERTIES[name]))}
            | pair.mostly({}, {}, {}, {"value": None})
            for name in pair.some(PROPERTIES, 2)
        ]

    def brokers(self):
        node = self.pair.node_id
        return self.pair.mostly([node], [], [node, node], [node + 7])

    def change(self, api, version=None, **fields):
        reply = self.pair.call(api, version, **fields)
        self.pair.await_metadata()
        return reply

    def new_topic(self, name):
        pair = self.pair
        topic = {"name": name, "configs": self.settings() if pair.chance(0.5) else []}
        if pair.chance(0.75):
            topic["num_partitions"] = pair.mostly(pair.pick(1, 3, -1), 0, -2)
            return topic | {"replication_factor": pair.mostly(pair.pick(1, -1), 0, 2, -2)}
        indexes = pair.mostly([0, 1], [1], [0, 0])
        topic["assignments"] = [
            {"partition_index": index, "broker_ids": self.brokers()} for index in indexes
        ]
        return topic | {"num_partitions": pair.mostly(-1, 2), "replication_factor": -1}

    def create(self):
        topics = [self.new_topic(name) for name in self.some_names()]
        only = self.pair.chance(0.2)
        reply = self.change(
            "CreateTopics", topics=topics, validate_only=only, timeout_ms=TIMEOUT_MS
        )
        for topic in reply.topics:
            if topic.error_code == Error.NONE and not only:
                self.ids.append(self.pair.await_leaders(topic.name).topic_id)

    def delete(self):
        pair, names = self.pair, self.some_names()
        topics = [{"name": name} for name in names]
        if pair.chance(0.5):
            topics = [{"name": pair.mostly(None, names[0]), "topic_id": pair.pick(*self.ids)}]
        version = pair.pick(6, pair.version("DeleteTopics"))
        self.change(
            "DeleteTopics", version, topics=topics, topic_names=names, timeout_ms=TIMEOUT_MS
        )

    def grow(self):
        pair = self.pair
        topics = [
            {
                "name": name,
                "count": pair.mostly(pair.pick(2, 3, 4, 5), 0, -1),
                "assignments": pair.pick(None, None, [{"broker_ids": self.brokers()}]),
            }
            for name in self.some_names()
        ]
        only = pair.chance(0.2)
        reply = self.change(
            "CreatePartitions", topics=topics, validate_only=only, timeout_ms=TIMEOUT_MS
        )
        for topic in reply.results:
            if topic.error_code == Error.NONE:
                pair.await_leaders(topic.name)

    def resources(self):
        return [
            {"resource_type": TOPIC_RESOURCE, "resource_name": name} for name in self.some_names()
        ]

    def alter(self):
        # Kafka never answers if a resource is named twice.
        named = {each["resource_name"]: each for each in self.resources()}
        resources = [each | {"configs": self.settings()} for each in named.values()]
        self.change("AlterConfigs", resources=resources, validate_only=self.pair.chance(0.2))

    def edits(self):
        pair = self.pair
        if pair.chance(0.25):
            edit = {"name": "cleanup.policy", "value": pair.pick("compact", "delete")}
            return [edit | {"config_operation": pair.pick(APPEND, SUBTRACT)}]
        return [
            each | {"config_operation": pair.mostly(pair.pick(SET, SET, DELETE), APPEND, SUBTRACT)}
            for each in self.settings()
        ]

    def edit(self):
        resources = [each | {"configs": self.edits()} for each in self.resources()]
        only = self.pair.chance(0.2)
        self.change("IncrementalAlterConfigs", resources=resources, validate_only=only)

    def describe_configs(self):
        pair = self.pair
        keys = pair.pick(None, pair.some(PROPERTIES, 6))
        resources = [each | {"configuration_keys": keys} for each in self.resources()]
        pair.call("DescribeConfigs", resources=resources, include_synonyms=pair.chance(0.3))

    def metadata(self):
        pair = self.pair
        version = pair.version("Metadata", 4)
        topics = [{"name": name} for name in self.some_names()]
        if version >= 12 and pair.chance(0.5):
            topics = [{"name": None, "topic_id": each} for each in pair.some(self.ids)]
        pair.call(
            "Metadata",
            version,
            topics=topics,
            allow_auto_topic_creation=False,
            include_topic_authorized_operations=pair.chance(0.5),
            include_cluster_authorized_operations=pair.chance(0.5),
        )

    def page(self):
        pair, names = self.pair, self.some_names()
        # Kafka fails a whole request that has an empty name, and weir only that name.
        names = [""] if "" in names else names
        cursor = {"topic_name": pair.mostly(names[0], "other"), "partition_index": pair.pick(0, 1)}
        pair.call(
            "DescribeTopicPartitions",
            topics=[{"name": name} for name in names],
            response_partition_limit=pair.pick(1, 2, 3, 2000),
            cursor=pair.pick(None, cursor),
        )


class Quotas:
    """The rates are too high to throttle anyone."""

    def __init__(self, pair):
        self.pair = pair

    def run(self):
        try:
            self.pair.run(30, {self.alter: 1, self.describe: 1})
        finally:
            for client in self.pair.clients:
                self.remove_all(client)
            self.pair.await_metadata()

    @staticmethod
    def remove_all(client):
        removals = [{"key": key, "remove": True} for key in QUOTAS]
        entries = [
            {"entity": [vars(part) for part in each.entity], "ops": removals}
            for each in client.call("DescribeClientQuotas", 1).entries
        ]
        client.call("AlterClientQuotas", 1, entries=entries)

    def types(self):
        usual = self.pair.some(("user", "client-id"))
        return self.pair.mostly(usual, [], ["planet"], ["user", "user"], ["user", "ip"])

    def entry(self):
        pair = self.pair
        entity = [
            {
                "entity_type": kind,
                "entity_name": pair.mostly(pair.pick("a", "b", None), "a/b c", ""),
            }
            for kind in self.types()
        ]
        operations = [
            {
                "key": pair.mostly(key, key, f"no_{key}", QUOTAS[0]),
                "value": pair.mostly(pair.pick(1e9, 2e9), 0, -1, 1e9 + 0.5),
                "remove": pair.chance(0.25),
            }
            for key in pair.some(QUOTAS, 2)
        ]
        return {"entity": entity, "ops": operations}

    def alter(self):
        pair = self.pair
        entry = self.entry()
        only = pair.chance(0.15) or repeats_entity_type(entry)
        pair.call("AlterClientQuotas", entries=[entry], validate_only=only)
        pair.await_metadata()

    def describe(self):
        pair = self.pair
        matches = ((0, "a"), (0, "b"), (1, None), (2, None))
        components = [
            {"entity_type": kind, "match_type": match_type, "match": match}
            for kind in self.types()
            for match_type, match in [
                pair.mostly(pair.pick(*matches), (0, None), (1, "a"), (5, None))
            ]
        ]
        pair.call("DescribeClientQuotas", components=components, strict=pair.chance(0.5))
