"""The requests about a group and its offsets that do not depend on its protocol."""

from support import KIB

TOO_LONG = "x" * (4 * KIB + 1)


class Offsets:
    def __init__(self, pair, topics):
        self.pair, self.topics = pair, topics
        self.anchor = pair.create_topic("anchor", 1)
        self.group = pair.prefix + "group"

    def group_id(self):
        return self.pair.mostly(self.group, self.group, self.pair.prefix + "other")

    def entries(self):
        pair = self.pair
        return [
            {
                "name": topic.name,
                "topic_id": topic.topic_id,
                "partitions": [
                    {
                        "partition_index": index,
                        "committed_offset": pair.mostly(pair.random.randrange(1000), -1, -7),
                        "committed_leader_epoch": pair.pick(-1, 3),
                        "committed_metadata": pair.mostly("note", "", None, TOO_LONG),
                    }
                    for index in indexes
                ],
            }
            for topic, indexes in pair.places(self.topics)
        ]

    def commit(self, version=None, **member):
        fields = {"group_id": self.group_id(), "topics": self.entries()}
        if member.get("generation_id_or_member_epoch", -1) < 0:
            # A group that never had a member would go with its last offset, but only in weir.
            anchor = {"name": self.anchor.name, "topic_id": self.anchor.topic_id}
            fields["topics"].append(anchor | {"partitions": [{"partition_index": 0}]})
        self.pair.call("OffsetCommit", version, **fields, **member)

    def fetch(self, **member):
        pair = self.pair
        version = pair.version("OffsetFetch")
        named = [
            {"name": topic.name, "topic_id": topic.topic_id, "partition_indexes": indexes}
            for topic, indexes in pair.places(self.topics)
        ]
        asked = {"group_id": self.group_id(), "topics": named}
        if version >= 2 and pair.chance(0.4):
            asked["topics"] = None
        fields = {"groups": [asked | member]} if version >= 8 else asked
        if version < 8:
            for topic in named:
                del topic["topic_id"]
        pair.call("OffsetFetch", version, require_stable=pair.chance(0.5), **fields)

    def delete(self):
        topics = [
            {"name": topic.name, "partitions": [{"partition_index": index} for index in indexes]}
            for topic, indexes in self.pair.places(self.topics)
        ]
        self.pair.call(
            "OffsetDelete", group_id=self.pair.mostly(self.group_id(), ""), topics=topics
        )

    def delete_group(self):
        self.pair.call("DeleteGroups", groups_names=[self.pair.mostly(self.group_id(), "")])

    def describe(self):
        pair = self.pair
        api, field = pair.pick(("DescribeGroups", "groups"), ("ConsumerGroupDescribe", "group_ids"))
        groups = {field: [pair.mostly(self.group_id(), "")]}
        pair.call(api, include_authorized_operations=pair.chance(0.5), **groups)

    def list(self):
        pair = self.pair
        states = ("Stable", "empty", "PreparingRebalance", "Reconciling", "Nonsense")
        pair.call(
            "ListGroups",
            states_filter=pair.pick([], pair.some(states)),
            types_filter=pair.pick([], pair.some(("classic", "Consumer", "nonsense"), 2)),
        )

    def find_coordinator(self):
        pair = self.pair
        keys = pair.some((self.group, "other", ""))
        kind = pair.mostly(pair.pick(0, 1), 9)
        pair.call("FindCoordinator", key=keys[0], coordinator_keys=keys, key_type=kind)

    def steps(self):
        changes = {self.commit: 2, self.delete: 2, self.delete_group: 1}
        return changes | {self.fetch: 3, self.describe: 3, self.list: 1, self.find_coordinator: 1}
