"""The group coordinator, a request at a time."""

import pytest
from support import wait_until
from support.broker import settings
from support.client import TIMEOUT_MS, Error, succeeded

GROUP = "group"


@pytest.fixture
def client(client):
    client.create_topic("topic", 3)
    client.await_coordinator(GROUP)
    return client


class Member:
    """Has a connection of its own, because a join holds one until the group is complete."""

    def __init__(self, broker, instance=None, session_ms=TIMEOUT_MS):
        self.client = broker.connect()
        self.client.await_coordinator(GROUP)
        self.session_ms = session_ms
        self.identity = {"member_id": "", "group_instance_id": instance}
        self.generation = -1

    def begin_join(self):
        # Version 3 lets a dynamic member in without first asking for an id.
        self.joining = self.client.send(
            "JoinGroup",
            7 if self.identity["group_instance_id"] else 3,
            group_id=GROUP,
            session_timeout_ms=self.session_ms,
            rebalance_timeout_ms=TIMEOUT_MS,
            protocol_type="test",
            protocols=[{"name": "plain", "metadata": b"wishes"}],
            **self.identity,
        )
        return self

    def end_join(self):
        self.joined = succeeded(self.client.receive(*self.joining))
        self.identity["member_id"] = self.joined.member_id
        self.generation = self.joined.generation_id
        return self

    def call(self, api, **fields):
        membership = {"group_id": GROUP, "generation_id": self.generation} | self.identity
        return self.client.call(api, 4, **membership, **fields)

    def join_alone(self):
        self.begin_join().end_join()
        assignments = [{"member_id": self.joined.member_id, "assignment": b"share"}]
        assert succeeded(self.call("SyncGroup", assignments=assignments)).assignment == b"share"
        return self

    def heartbeat(self):
        return self.call("Heartbeat").error_code

    def commit(self, offset):
        membership = {"generation_id_or_member_epoch": self.generation} | self.identity
        return self.client.try_commit(GROUP, "topic", offset, **membership).error_code


def describe(client):
    return succeeded(client.call("DescribeGroups", 5, groups=[GROUP]).groups[0])


def delete(client):
    return client.call("DeleteGroups", 2, groups_names=[GROUP]).results[0].error_code


def test_a_partition_without_a_commit_has_an_entry_of_minus_one(client):
    assert client.committed(GROUP, "topic", 3) == [-1, -1, -1]
    client.commit(GROUP, "topic", 5, partition=1)
    assert client.committed(GROUP, "topic", 3) == [-1, 5, -1]


def test_a_group_is_described_and_cannot_be_deleted_while_it_has_members(broker, client):
    member = Member(broker).join_alone()
    group = describe(client)
    assert (group.group_state, group.protocol_type, group.protocol_data) == (
        "Stable",
        "test",
        "plain",
    )
    (entry,) = group.members
    assert (entry.member_id, entry.client_id) == (member.joined.member_id, "test")
    assert (entry.member_metadata, entry.member_assignment) == (b"wishes", b"share")
    assert delete(client) == Error.NON_EMPTY_GROUP
    succeeded(client.call("LeaveGroup", 4, group_id=GROUP, members=[member.identity]))
    assert describe(client).group_state == "Empty"
    assert [delete(client), delete(client)] == [Error.NONE, Error.GROUP_ID_NOT_FOUND]


def test_groups_of_every_shard_are_listed_and_filtered_by_state(broker, client):
    def listed(*states):
        groups = succeeded(client.call("ListGroups", 4, states_filter=states)).groups
        return sorted(each.group_id for each in groups)

    idle = [f"idle-{number}" for number in range(8)]
    for name in idle:
        client.commit(name, "topic", 1)
    Member(broker).join_alone()
    assert (listed(), listed("Stable"), listed("Empty")) == ([GROUP, *idle], [GROUP], idle)


def test_a_deleted_group_stays_deleted_after_a_kill(broker, client):
    client.commit(GROUP, "topic", 5)
    assert delete(client) == Error.NONE
    broker.kill()
    assert broker.start().connect().committed(GROUP, "topic") == [-1]


def test_a_member_keeps_its_place_through_a_kill(broker, client):
    member = Member(broker).join_alone()
    broker.kill()
    member.client = broker.start().connect()
    member.client.await_coordinator(GROUP)
    assert (member.heartbeat(), member.commit(3)) == (Error.NONE, Error.NONE)


def test_a_stale_member_cannot_commit(broker, client):
    member = Member(broker).join_alone()
    member.generation -= 1
    assert member.commit(1) == Error.ILLEGAL_GENERATION
    member.identity["member_id"] = "stranger"
    assert member.commit(1) == Error.UNKNOWN_MEMBER_ID
    assert client.committed(GROUP, "topic") == [-1]


def test_a_silent_member_is_dropped(new_broker):
    broker = new_broker(*settings(group_min_session_timeout_ms=1)).start()
    member = Member(broker, session_ms=300).begin_join().end_join()
    wait_until(lambda: describe(member.client).group_state == "Empty", "the member is dropped")
    assert member.heartbeat() == Error.UNKNOWN_MEMBER_ID


def test_a_static_member_returns_without_a_rebalance_and_fences_its_past(broker, client):
    old = Member(broker, "instance").join_alone()
    new = Member(broker, "instance").begin_join().end_join()
    assert new.generation == old.generation
    assert succeeded(new.call("SyncGroup")).assignment == b"share"
    assert (old.heartbeat(), old.commit(1)) == (Error.FENCED_INSTANCE_ID,) * 2


def test_a_static_member_that_returns_during_a_rebalance_fences_its_past(broker, client):
    leader = Member(broker).join_alone()
    old = Member(broker, "instance").begin_join()
    wait_until(lambda: leader.heartbeat() == Error.REBALANCE_IN_PROGRESS, "the rebalance begins")
    new = Member(broker, "instance").begin_join()
    assert old.client.receive(*old.joining).error_code == Error.FENCED_INSTANCE_ID
    leader.begin_join().end_join()
    members = {each.member_id for each in leader.joined.members}
    assert members == {leader.joined.member_id, new.end_join().joined.member_id}

    # And again, while the group waits for the leader's assignment.
    newest = Member(broker, "instance").begin_join()
    wait_until(lambda: new.heartbeat() == Error.FENCED_INSTANCE_ID, "the second is fenced")
    leader.begin_join().end_join()
    assert newest.end_join().joined.member_id != new.joined.member_id
