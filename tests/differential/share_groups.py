"""Sequences of a share group.

Every topic has one partition, which leaves the assignors no choice, and a session has one topic,
which leaves the brokers none. No record is delivered often enough for Kafka to hand out fewer.
"""

import itertools
from dataclasses import dataclass, field

from support import MIB
from support.client import GROUP_RESOURCE, TIMEOUT_MS, Error, produce_request
from support.records import batch
from support.shares import (
    ACCEPT,
    CLOSE,
    GAP,
    OPEN,
    REJECT,
    RELEASE,
    RENEW,
    acknowledgement,
    alteration,
)

JOIN, LEAVE = 0, -1
BATCH_OPTIMIZED, RECORD_LIMIT = 0, 1
ALL_RECORDS = 500
PROPERTIES = {"share.delivery.count.limit": "2", "share.record.lock.duration.ms": "60000"}


@dataclass
class Member:
    id: str
    topic: object
    epoch: int = JOIN
    session_epoch: int = OPEN
    held: set = field(default_factory=set)


class ShareGroups:
    def __init__(self, pair):
        self.pair, self.group = pair, pair.prefix + "queue"
        self.topics = [pair.create_topic(name, 1) for name in "ab"]
        self.numbers = itertools.count()
        self.members = []
        self.strictly_limited = set()
        configs = [{"name": name, "value": value} for name, value in PROPERTIES.items()]
        resource = {"resource_type": GROUP_RESOURCE, "resource_name": self.group}
        pair.call("IncrementalAlterConfigs", resources=[resource | {"configs": configs}])
        pair.await_metadata()
        # Kafka would otherwise assign the partitions only after a while.
        self.alter([alteration(topic.name, 0) for topic in self.topics])

    def run(self):
        steps = {self.join: 1, self.beat: 2, self.leave: 0.5, self.stray: 2, self.describe: 3}
        steps |= {self.fetch: 10, self.acknowledge: 6, self.misuse: 4, self.mistake: 1}
        self.pair.run(100, steps)
        # Beyond the log's end, Kafka's lag is negative.
        self.pair.call("Produce", 9, **produce_request(self.topics[0].name, batch(b"value")))
        self.alter([alteration(self.topics[0].name, 1)])
        self.delete()
        while self.members:
            self.leave()
        self.alter(
            [alteration(self.topics[0].name, 1), alteration(self.pair.prefix + "missing", 0)]
        )
        self.describe()
        self.delete()
        self.describe()

    def a_member(self):
        if not self.members:
            self.join()
        return self.pair.pick(*self.members)

    def heartbeat(self, member, **fields):
        request = {"group_id": self.group, "member_id": member.id, "member_epoch": member.epoch}
        answer = self.pair.call("ShareGroupHeartbeat", **request | fields)
        if answer.error_code == Error.NONE:
            member.epoch = answer.member_epoch

    def join(self):
        member = Member(f"member{next(self.numbers)}", self.pair.pick(*self.topics))
        rack = self.pair.pick(None, "rack")
        self.heartbeat(member, rack_id=rack, subscribed_topic_names=[member.topic.name])
        self.members.append(member)

    def beat(self):
        member = self.a_member()
        self.heartbeat(member, subscribed_topic_names=self.pair.mostly(None, [member.topic.name]))

    def leave(self):
        member = self.a_member()
        # Kafka answers a session's last request before it has released the records.
        if member.held:
            self.acknowledge(member, everything=True)
        self.send("ShareAcknowledge", member, share_session_epoch=CLOSE)
        self.heartbeat(member, member_epoch=LEAVE)
        self.members.remove(member)
        if self.members:
            self.beat()

    def stray(self):
        member = self.a_member()
        fault = self.pair.pick(
            {"member_epoch": member.epoch + 1},
            {"member_epoch": -2},
            {"member_epoch": JOIN},
            {"member_epoch": JOIN, "subscribed_topic_names": []},
            {"member_id": "nobody"},
            {"member_id": "nobody", "member_epoch": LEAVE},
            {"member_id": ""},
            {"rack_id": ""},
            {"group_id": ""},
            {"group_id": self.pair.prefix + "other"},
        )
        self.heartbeat(member, **fault)

    def send(self, api, member, batches=(), version=None, **fields):
        partition = {"partition_index": 0, "acknowledgement_batches": list(batches)}
        request = {"group_id": self.group, "member_id": member.id}
        request["topics"] = [{"topic_id": member.topic.topic_id, "partitions": [partition]}]
        request["share_session_epoch"] = member.session_epoch
        answer = self.pair.call(api, version, **request | fields)
        member.session_epoch += answer.error_code == Error.NONE
        return answer

    def decide(self, member, everything=False, kinds=(ACCEPT, ACCEPT, RELEASE, REJECT, GAP)):
        """Acknowledgements for some of the runs of offsets that the member holds."""
        offsets = sorted(each for each in member.held if everything or self.pair.chance(0.8))
        batches = []
        for _, run in itertools.groupby(enumerate(offsets), lambda each: each[1] - each[0]):
            run = [offset for _, offset in run]
            types = [self.pair.pick(*kinds) for _ in range(self.pair.pick(1, len(run)))]
            batches.append(acknowledgement(run[0], run[-1], *types))
            member.held -= {at for at, kind in zip(run, itertools.cycle(types)) if kind != RENEW}
        return batches

    def limits(self, topic, version):
        """Kafka rounds a soft limit up to what it once acquired as a whole. That is a batch of the
        log, as in weir, only until the partition meets a strict limit."""
        most = self.pair.pick(1, 4, ALL_RECORDS)
        mode = self.pair.pick(BATCH_OPTIMIZED, RECORD_LIMIT) if version >= 2 else BATCH_OPTIMIZED
        if mode == RECORD_LIMIT:
            self.strictly_limited.add(topic)
        elif topic in self.strictly_limited:
            most = ALL_RECORDS
        return {"max_records": most, "share_acquire_mode": mode}

    def fetch(self, member=None):
        pair, member = self.pair, member or self.a_member()
        for _ in range(pair.pick(1, 2)):
            records = batch(*[b"value"] * pair.pick(1, 3, 6))
            pair.call("Produce", 9, **produce_request(member.topic.name, records))
        version = pair.version("ShareFetch")
        fields = {"max_wait_ms": TIMEOUT_MS // 2, "max_bytes": MIB, "batch_size": 1}
        fields |= self.limits(member.topic.name, version)
        # Kafka may or may not hand out what the same request releases.
        batches = self.decide(member, kinds=(ACCEPT, REJECT)) if pair.chance(0.5) else ()
        answer = self.send("ShareFetch", member, batches, version, **fields)
        member.held |= dict(answer.responses[0].partitions[0].acquired_records).keys()

    def acknowledge(self, member=None, everything=False):
        member = member or self.a_member()
        if not everything and member.held and self.pair.chance(0.2):
            batches = self.decide(member, kinds=(RENEW, ACCEPT))
            self.send("ShareAcknowledge", member, batches, 2, is_renew_ack=True)
        else:
            self.send("ShareAcknowledge", member, self.decide(member, everything))

    def misuse(self):
        member = self.a_member()
        if not member.held:
            self.fetch(member)
        own = min(member.held)
        others = [at for each in self.members if each.topic is member.topic for at in each.held]
        foreign = min(set(others) - member.held, default=own + 1000)
        batches, fields = self.pair.pick(
            ([acknowledgement(foreign, foreign, ACCEPT)], {}),
            ([acknowledgement(own, own + 1000, ACCEPT)], {}),
            ([acknowledgement(own + 1, own, ACCEPT)], {}),
            ([acknowledgement(own, own)], {}),
            ([acknowledgement(own, own, ACCEPT, ACCEPT)], {}),
            ([acknowledgement(own, own, 5)], {}),
            ([acknowledgement(own, own, RENEW)], {}),
            ([], {"share_session_epoch": member.session_epoch + 1}),
            ([], {"share_session_epoch": OPEN}),
            ([], {"member_id": "nobody"}),
            ([], {"member_id": ""}),
            ([], {"group_id": None}),
        )
        self.send("ShareAcknowledge", member, batches, **fields)

    def mistake(self):
        """Takes the group for one of another kind."""
        pair, group, name = self.pair, {"group_id": self.group}, self.topics[0].name
        commit = [{"name": name, "partitions": [{"partition_index": 0, "committed_offset": 1}]}]
        joining = {"member_id": "other", "rebalance_timeout_ms": 1000, "topic_partitions": []}
        classic = {"session_timeout_ms": 9000, "protocol_type": "consumer"}
        pair.call("OffsetCommit", 9, **group, topics=commit)
        pair.call("OffsetFetch", 7, **group, topics=[{"name": name, "partition_indexes": [0]}])
        pair.call("ConsumerGroupHeartbeat", **group | joining, subscribed_topic_names=[name])
        pair.call("JoinGroup", **group | classic, protocols=[{"name": "range"}])
        pair.call("Heartbeat", **group, member_id="other")
        pair.call("DescribeGroups", groups=[self.group])
        pair.call("ConsumerGroupDescribe", group_ids=[self.group])

    def describe(self):
        pair = self.pair
        group = pair.mostly(self.group, pair.prefix + "other")
        # Kafka takes half a minute to find that a topic lacks a partition.
        named = [
            {"topic_name": each.name, "partitions": [0]} for each, _ in pair.places(self.topics)
        ]
        asked = {"group_id": group, "topics": pair.pick(None, named)}
        pair.call("DescribeShareGroupOffsets", groups=[asked])
        pair.call("ShareGroupDescribe", group_ids=[group], include_authorized_operations=True)
        pair.call("ListGroups", 5, types_filter=pair.pick([], ["share"], ["consumer"]))

    def alter(self, topics):
        self.pair.call("AlterShareGroupOffsets", group_id=self.group, topics=topics)

    def delete(self):
        names = (self.topics[1].name, self.pair.prefix + "missing")
        topics = [{"topic_name": name} for name in names]
        for group in (self.group, self.group, self.pair.prefix + "other"):
            self.pair.call("DeleteShareGroupOffsets", group_id=group, topics=topics)
        self.pair.call("DeleteGroups", groups_names=[self.group])
