"""Sequences of a classic group, with other requests thrown in at each stage of a rebalance."""

import itertools

from support.client import Error
from support.wire import Message

from differential.offsets import Offsets

MEMBER_ID_REQUIRED = 79
TIMEOUT_MS = 240_000


class Member:
    """It has its own connections, since a join holds up what follows it."""

    def __init__(self, pair, number, topic):
        self.clients = pair.connect()
        self.id = ""
        self.instance = f"instance{number}" if pair.chance(0.4) else None
        subscription = {"topics": [topic.name], "user_data": bytes([number])}
        metadata = b"\0\0" + Message("ConsumerProtocolSubscription", 0).encode(subscription)
        # All prefer the same, since Kafka breaks a tied vote by the order of a hash table.
        names = pair.pick(("sticky", "range"), ("range",))
        self.protocols = [{"name": name, "metadata": metadata} for name in names]


class ClassicGroups:
    def __init__(self, pair):
        self.pair = pair
        self.topics = [pair.create_topic("a", 2), pair.create_topic("b", 1)]
        self.offsets = Offsets(pair, self.topics)
        self.group = self.offsets.group
        self.numbers = itertools.count()
        self.members = []  # the leader is the first
        self.generation, self.protocol = 0, None

    def run(self):
        self.meddle()
        for _ in range(8):
            self.pair.run(1, {self.add: 3, self.remove: 2, self.restart: 1})
            self.meddle()

    def meddle(self, awaits_joins=False):
        steps = {self.heartbeat: 3, self.commit: 4, self.bad_join: 3, self.bad_sync: 2}
        steps |= {self.bad_leave: 1} | self.offsets.steps()
        # Until the next generation, Kafka goes by the subscriptions of the last.
        self.pair.run(5, steps | ({self.offsets.delete: 0} if awaits_joins else {}))

    def join_request(self, member):
        return {
            "group_id": self.group,
            "session_timeout_ms": TIMEOUT_MS,
            "rebalance_timeout_ms": TIMEOUT_MS,
            "member_id": member.id,
            "group_instance_id": member.instance,
            "protocol_type": "consumer",
            "protocols": member.protocols,
        }

    def send_join(self, member, version=None):
        if version is None:
            version = self.pair.version("JoinGroup", 5 if member.instance else 0)
        return self.pair.send("JoinGroup", version, self.join_request(member), member.clients)

    def add(self):
        pair = self.pair
        member = Member(pair, next(self.numbers), pair.pick(*self.topics))
        version = pair.version("JoinGroup", 5 if member.instance else 0)
        sent = self.send_join(member, version)
        if version >= 4 and not member.instance:
            answer = pair.receive(sent)
            assert answer.error_code == MEMBER_ID_REQUIRED
            member.id = answer.member_id
            sent = self.send_join(member)

        def has_joined(client):
            (group,) = client.call("DescribeGroups", 5, groups=[self.group]).groups
            return len(group.members) > len(self.members)

        pair.await_both(has_joined, "the new member waits")
        self.rebalance({member: sent})

    def remove(self):
        # Among several, Kafka picks the next leader by the order of a hash table.
        candidates = self.members[1:] if len(self.members) > 2 else self.members
        if not candidates:
            return
        member = self.pair.pick(*candidates)
        named = {"member_id": member.id, "group_instance_id": member.instance}
        if member.instance and self.pair.chance(0.5):
            named["member_id"] = ""
        self.pair.call("LeaveGroup", group_id=self.group, member_id=member.id, members=[named])
        self.members.remove(member)
        if self.members:
            self.rebalance({})

    def restart(self):
        """A static member comes back without its id, and a follower repeats its join."""
        for member in self.members:
            if member.instance:
                old_id, member.id = member.id, ""
                member.id = self.pair.receive(self.send_join(member)).member_id
                fields = {"member_id": old_id, "group_instance_id": member.instance}
                self.pair.call("Heartbeat", group_id=self.group, **fields)
            elif member is not self.members[0]:
                self.pair.receive(self.send_join(member))

    def rebalance(self, newcomers):
        if self.members:
            self.meddle(awaits_joins=True)
        joins = newcomers | {member: self.send_join(member) for member in self.members}
        for member, sent in joins.items():
            answer = self.pair.receive(sent)
            assert answer.error_code == Error.NONE
            member.id = answer.member_id
            self.generation, self.protocol = answer.generation_id, answer.protocol_name
        self.members += newcomers
        self.meddle()
        assignments = [
            {"member_id": member.id, "assignment": self.pair.random.randbytes(6)}
            for member in self.pair.some(self.members, len(self.members))
        ]
        for member in self.members:
            self.pair.call("SyncGroup", **self.sync_request(member), assignments=assignments)
            assignments = []

    def sync_request(self, member):
        fields = {"group_id": self.group, "generation_id": self.generation, "member_id": member.id}
        fields |= {"protocol_type": "consumer", "protocol_name": self.protocol}
        return fields | {"group_instance_id": member.instance}

    def claim(self):
        """Who a request says it is from, which is mostly true."""
        pair = self.pair
        member = pair.pick(*self.members) if self.members else None
        return {
            "member_id": pair.mostly(member.id if member else "nobody", "nobody", ""),
            "group_instance_id": pair.mostly(member and member.instance, None, "instance0", "none"),
        }

    def some_generation(self):
        return self.generation + self.pair.mostly(0, -1, 1)

    def heartbeat(self):
        group = self.pair.mostly(self.offsets.group_id(), "")
        fields = {"group_id": group, "generation_id": self.some_generation()}
        self.pair.call("Heartbeat", **fields, **self.claim())

    def commit(self):
        self.offsets.commit(generation_id_or_member_epoch=self.some_generation(), **self.claim())

    def bad_join(self):
        faults = [
            {"group_id": ""},
            {"session_timeout_ms": 1},
            {"session_timeout_ms": 2**31 - 1},
            {"member_id": "nobody"},
        ]
        # In Kafka these would leave an empty group behind where there was none.
        if self.members:
            faults += [{"protocols": []}, {"protocol_type": ""}]
            faults += [{"protocol_type": "connect"}, {"protocols": [{"name": "unheard"}]}]
        request = {"group_id": self.group, "session_timeout_ms": TIMEOUT_MS}
        request |= {"protocol_type": "consumer", "protocols": [{"name": "range"}]}
        self.pair.call("JoinGroup", **request | self.pair.pick(*faults))

    def bad_sync(self):
        if not self.members:
            self.pair.call("SyncGroup", 3, group_id=self.group, member_id="nobody")
            return
        version, fault = self.pair.pick(
            (None, {"group_id": ""}),
            (None, {"generation_id": self.generation + 1}),
            (None, {"member_id": "nobody"}),
            (5, {"protocol_name": "unheard"}),
            (5, {"protocol_type": "connect"}),
            (5, {"protocol_type": None, "member_id": "nobody"}),
            (4, {"group_instance_id": "none"}),
        )
        request = self.sync_request(self.pair.pick(*self.members)) | fault
        self.pair.call("SyncGroup", version, **request)

    def bad_leave(self):
        pair = self.pair
        named = {"member_id": "nobody", "group_instance_id": pair.pick(None, "instance0", "none")}
        group = pair.mostly(self.offsets.group_id(), "")
        members = pair.mostly([named], [])
        pair.call("LeaveGroup", group_id=group, member_id="nobody", members=members)
