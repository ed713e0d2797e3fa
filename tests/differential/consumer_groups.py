"""Sequences of a group with the protocol of KIP-848.

A topic has one subscriber at a time, which leaves the assignors no choice. Partitions still change
hands, since a member may subscribe to what another has yet to give up.
"""

import itertools
from dataclasses import dataclass, field

from support.client import TIMEOUT_MS, Error

from differential.offsets import Offsets

JOIN, LEAVE, LEAVE_FOR_A_WHILE = 0, -1, -2


@dataclass
class Member:
    id: str
    instance: str | None
    topics: list
    options: dict = field(default_factory=dict)
    epoch: int = JOIN
    last_sent_epoch: int = JOIN
    assigned: list = field(default_factory=list)


class ConsumerGroups:
    def __init__(self, pair):
        self.pair = pair
        self.topics = [pair.create_topic(name, count) for name, count in (("a", 2), ("b", 1))]
        self.names = [topic.name for topic in self.topics]
        self.offsets = Offsets(pair, self.topics)
        self.numbers = itertools.count()
        self.members = []

    def run(self):
        steps = {self.join: 3, self.beat: 10, self.subscribe: 4, self.leave: 2, self.rejoin: 1}
        steps |= {self.stray: 2, self.bad_join: 3, self.commit: 4, self.fetch: 2, self.grow: 0.5}
        self.pair.run(100, steps | self.offsets.steps())

    def heartbeat(self, member, version=None, **fields):
        request = {"group_id": self.offsets.group, "member_id": member.id}
        request |= {"member_epoch": member.epoch, "instance_id": member.instance}
        answer = self.pair.call("ConsumerGroupHeartbeat", version, **request | fields)
        if answer.error_code == Error.NONE:
            member.last_sent_epoch = member.epoch
            member.id, member.epoch = answer.member_id or member.id, answer.member_epoch
            if answer.assignment:
                member.assigned = [vars(each) for each in answer.assignment.topic_partitions]
        return answer

    def free_topics(self, but_for=None):
        taken = [name for each in self.members if each is not but_for for name in each.topics]
        free = [name for name in self.names if name not in taken and self.pair.chance(0.6)]
        # For a newcomer without any, weir would raise the epoch and Kafka would not.
        return free or [self.pair.prefix + "missing"]

    def joining(self, member):
        fields = {"member_epoch": JOIN, "rebalance_timeout_ms": 600_000, "topic_partitions": []}
        return fields | member.options | {"subscribed_topic_names": member.topics}

    def a_member(self):
        if not self.members:
            self.join()
        return self.pair.pick(*self.members)

    def join(self):
        pair, number = self.pair, next(self.numbers)
        version = pair.version("ConsumerGroupHeartbeat")
        instance = f"instance{number}" if pair.chance(0.4) else None
        member = Member(f"member{number}" if version > 0 else "", instance, self.free_topics())
        member.options["rack_id"] = pair.pick(None, "rack")
        member.options["server_assignor"] = pair.pick(None, "uniform")
        self.heartbeat(member, version, **self.joining(member))
        self.members.append(member)

    def beat(self):
        member = self.a_member()
        self.heartbeat(member, topic_partitions=self.pair.mostly(member.assigned, None))

    def subscribe(self):
        member = self.a_member()
        # Only Kafka would take more from a member that has yet to give something up.
        self.heartbeat(member, topic_partitions=member.assigned)
        topics = self.free_topics(member)
        if self.heartbeat(member, subscribed_topic_names=topics).error_code == Error.NONE:
            member.topics = topics

    def leave(self):
        member = self.a_member()
        self.heartbeat(member, member_epoch=LEAVE)
        self.members.remove(member)

    def rejoin(self):
        member = self.a_member()
        if member.instance:
            successor = Member(f"member{next(self.numbers)}", member.instance, member.topics)
            self.heartbeat(successor, **self.joining(successor))
            self.heartbeat(member, member_epoch=LEAVE_FOR_A_WHILE)
            self.offsets.describe()
            member.id = successor.id
        self.heartbeat(member, **self.joining(member))

    def stray(self):
        member = self.a_member()
        fault = self.pair.pick(
            {"member_epoch": member.epoch + 1},
            {"member_epoch": max(member.last_sent_epoch, 1), "topic_partitions": member.assigned},
            {"member_epoch": -3},
            {"member_id": "nobody"},
            {"member_id": "nobody", "member_epoch": LEAVE},
            {"instance_id": "none"},
            {"instance_id": None, "member_epoch": LEAVE_FOR_A_WHILE},
            {"group_id": self.pair.prefix + "other"},
        )
        self.heartbeat(member, **fault)

    def bad_join(self):
        member = Member("stranger", None, [])
        fault = self.pair.pick(
            {"group_id": ""},
            {"member_id": ""},
            {"instance_id": ""},
            {"rack_id": ""},
            {"rebalance_timeout_ms": -1},
            {"topic_partitions": None},
            {"subscribed_topic_names": None},
            {"server_assignor": "unheard"},
            {"subscribed_topic_regex": "("},
        )
        self.heartbeat(member, 1, **self.joining(member) | fault)

    def claim(self):
        member = self.a_member()
        return self.pair.mostly(member.id, "nobody"), member.epoch + self.pair.mostly(0, -1, 1)

    def commit(self):
        member_id, epoch = self.claim()
        version = self.pair.mostly(self.pair.version("OffsetCommit", 9), 8)
        self.offsets.commit(version, member_id=member_id, generation_id_or_member_epoch=epoch)

    def fetch(self):
        member_id, epoch = self.claim()
        self.offsets.fetch(member_id=member_id, member_epoch=epoch)

    def grow(self):
        # After a member has left, Kafka would raise the epoch twice and weir once.
        self.beat()
        topic = self.topics[0]
        asked = {"name": topic.name, "count": len(topic.partitions) + 1, "assignments": None}
        self.pair.call("CreatePartitions", topics=[asked], timeout_ms=TIMEOUT_MS)
        self.pair.await_metadata()
        self.topics[0] = self.pair.await_leaders(topic.name)
