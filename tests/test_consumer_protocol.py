"""Groups with group.protocol=consumer, and their moves to and from the classic protocol."""

import contextlib
import json
import re
import subprocess

import confluent_kafka
import pytest
from support import PATIENCE_SECONDS, wait_until
from support.broker import settings
from support.client import GROUP_RESOURCE, TIMEOUT_MS, Error, settled, succeeded
from support.tools import JAVA, kafka_command, kafka_tool, run

GROUP = "group"
OFFSETS = "__consumer_offsets"
DUMP_LOG = "org.apache.kafka.tools.DumpLogSegments"
FENCED_MEMBER_EPOCH, UNRELEASED_INSTANCE_ID, UNSUPPORTED_ASSIGNOR = 110, 111, 112
GROUP_MAX_SIZE, STALE_MEMBER_EPOCH, INVALID_REGULAR_EXPRESSION = 81, 113, 128
FLAGS = settings(group_consumer_heartbeat_interval_ms=50, group_topic_partitions=1)
COOPERATIVE = {"partition.assignment.strategy": "cooperative-sticky"}


@pytest.fixture
def broker(new_broker):
    broker = new_broker(*FLAGS).start()
    client = broker.connect()
    client.create_topic("topic", 6)
    client.await_coordinator(GROUP)
    return broker


class Team:
    """librdkafka's consumers. Their callbacks check that no partition ever has two owners."""

    def __init__(self, broker):
        self.address = broker.address
        self.consumers, self.owners, self.revoked = {}, {}, []

    def add(self, name, protocol="consumer", topics=("topic",), options=None):
        common = {"bootstrap.servers": self.address, "group.id": GROUP, "client.id": name}
        common |= {"group.protocol": protocol, "fetch.wait.max.ms": 20}
        if protocol == "classic":
            common["heartbeat.interval.ms"] = 50
        consumer = self.consumers[name] = confluent_kafka.Consumer(common | (options or {}))

        def take(_, partitions):
            for each in partitions:
                assert self.owners.setdefault((each.topic, each.partition), name) == name

        def give_up(_, partitions):
            for each in partitions:
                self.revoked.append(self.owners.pop((each.topic, each.partition)))

        consumer.subscribe(list(topics), on_assign=take, on_revoke=give_up)

    def remove(self, name):
        self.consumers.pop(name).close()

    def await_shares(self, *counts):
        def shares():
            for consumer in self.consumers.values():
                consumer.poll(0.005)
            return sorted(list(self.owners.values()).count(name) for name in self.consumers)

        wait_until(lambda: shares() == sorted(counts), f"the members have {counts} partitions")

    def close(self):
        for name in list(self.consumers):
            self.remove(name)


@pytest.fixture
def team(broker):
    with contextlib.closing(Team(broker)) as team:
        yield team


def describe(client):
    return settled(lambda: client.call("ConsumerGroupDescribe", 1, group_ids=[GROUP]).groups[0])


def listed(client, **filters):
    groups = succeeded(client.call("ListGroups", 5, **filters)).groups
    return [(each.group_type, each.group_state) for each in groups]


def beat(client, member, epoch, **fields):
    request = {"group_id": GROUP, "member_id": member, "member_epoch": epoch} | fields
    return settled(lambda: client.call("ConsumerGroupHeartbeat", 1, **request))


def join(client, member, **fields):
    first = {"rebalance_timeout_ms": TIMEOUT_MS, "topic_partitions": []}
    return beat(client, member, 0, **first | {"subscribed_topic_names": ["topic"]} | fields)


def report(answer):
    """Tells the coordinator that the member has just what the answer gave it."""
    return {"topic_partitions": [vars(each) for each in answer.assignment.topic_partitions]}


def partitions_of(answer):
    return [index for each in answer.assignment.topic_partitions for index in each.partitions]


def test_members_share_partitions_and_move_only_what_they_must(client, team):
    team.add("a")
    team.await_shares(6)
    team.add("b")
    team.await_shares(3, 3)
    team.add("c")
    team.await_shares(2, 2, 2)
    assert sorted(team.revoked) == ["a"] * 4 + ["b"]
    # As under Kafka, each gave up its last partitions.
    assert "".join(team.owners["topic", index] for index in range(6)) == "aacbbc"
    wait_until(lambda: listed(client) == [("consumer", "Stable")], "the group is stable")
    assert listed(client, types_filter=["classic"]) == []

    def delete():
        return client.call("DeleteGroups", 2, groups_names=[GROUP]).results[0].error_code

    team.remove("a")
    team.await_shares(3, 3)
    assert delete() == Error.NON_EMPTY_GROUP
    team.close()
    wait_until(lambda: listed(client) == [("consumer", "Empty")], "the group is empty")
    assert (delete(), describe(client).error_code) == (Error.NONE, Error.GROUP_ID_NOT_FOUND)


def test_the_range_assignor_splits_topics_alike(client, team):
    client.create_topic("twin", 6)
    for name in "ab":
        team.add(name, topics=["topic", "twin"], options={"group.remote.assignor": "range"})
    team.await_shares(6, 6)
    assert describe(client).assignor_name == "range"
    assert all(team.owners["topic", index] == team.owners["twin", index] for index in range(6))


def test_named_topics_come_one_heartbeat_before_those_of_a_new_pattern(client):
    client.create_topic("log", 1)
    first = succeeded(join(client, "a", subscribed_topic_regex="l.*"))
    assert len(partitions_of(first)) == 6
    assert len(partitions_of(beat(client, "a", first.member_epoch, **report(first)))) == 7


def test_a_pattern_follows_new_grown_and_deleted_topics(client, team):
    client.create_topic("log-1", 1)
    team.add("a", topics=["^log-[0-9]+"])
    team.await_shares(1)
    client.create_topic("log-2", 2)
    client.create_topic("log-2x", 8)
    team.await_shares(3)
    grown = [{"name": "log-1", "count": 3, "assignments": None}]
    succeeded(client.call("CreatePartitions", 3, topics=grown, timeout_ms=TIMEOUT_MS).results[0])
    team.await_shares(5)
    deletion = client.call("DeleteTopics", 5, topic_names=["log-2"], timeout_ms=TIMEOUT_MS)
    succeeded(deletion.responses[0])
    team.await_shares(3)


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_static_member_returns_to_its_partitions(team, protocol):
    options = COOPERATIVE if protocol == "classic" else {}
    for name in "ab":
        team.add(name, protocol, options=options | {"group.instance.id": name})
    team.await_shares(3, 3)
    before = dict(team.owners)
    team.remove("a")
    team.revoked.clear()
    team.await_shares(3)
    team.add("a", protocol, options=options | {"group.instance.id": "a"})
    team.await_shares(3, 3)
    assert (team.owners, team.revoked) == (before, [])


@pytest.mark.parametrize("options", [{}, COOPERATIVE], ids=["eager", "cooperative"])
def test_a_group_moves_between_the_protocols_while_it_runs(client, team, options):
    team.add("a", "classic", options=options)
    team.await_shares(6)
    team.add("b")
    team.await_shares(3, 3)
    team.add("c", "classic", options=options)
    team.await_shares(2, 2, 2)
    kinds = {each.client_id: each.member_type for each in describe(client).members}
    assert kinds == {"a": 0, "b": 1, "c": 0}
    team.remove("b")
    team.await_shares(3, 3)
    assert [kind for kind, _ in listed(client)] == ["classic"]


def test_bad_heartbeats_are_refused_and_found_no_group(client):
    assert beat(client, "a", 1).error_code == Error.GROUP_ID_NOT_FOUND
    assert beat(client, "a", 0).error_code == Error.INVALID_REQUEST
    assert join(client, "").error_code == Error.INVALID_REQUEST
    assert join(client, "a", server_assignor="best").error_code == UNSUPPORTED_ASSIGNOR
    assert (
        join(client, "a", subscribed_topic_regex="(?=a)").error_code == INVALID_REGULAR_EXPRESSION
    )
    assert listed(client) == []
    succeeded(join(client, "a", instance_id="one"))
    assert join(client, "b", instance_id="one").error_code == UNRELEASED_INSTANCE_ID
    assert beat(client, "b", 1, instance_id="one").error_code == Error.FENCED_INSTANCE_ID
    assert beat(client, "b", 1).error_code == Error.UNKNOWN_MEMBER_ID
    assert beat(client, "a", 99).error_code == FENCED_MEMBER_EPOCH


def test_an_older_epoch_commits_only_what_its_member_has_kept(client):
    old = join(client, "a").member_epoch
    join(client, "b")
    reduced = beat(client, "a", old)
    new = beat(client, "a", old, **report(reduced)).member_epoch
    kept, lost = partitions_of(reduced)[0], min(set(range(6)) - set(partitions_of(reduced)))

    def commit(epoch, partition):
        entry = {"partition_index": partition, "committed_offset": 1}
        request = {"member_id": "a", "generation_id_or_member_epoch": epoch}
        request |= {"group_id": GROUP, "topics": [{"name": "topic", "partitions": [entry]}]}
        return client.call("OffsetCommit", 9, **request).topics[0].partitions[0].error_code

    def fetch(epoch):
        group = {"group_id": GROUP, "member_id": "a", "member_epoch": epoch, "topics": None}
        return client.call("OffsetFetch", 9, groups=[group]).groups[0].error_code

    assert [commit(new, kept), commit(old, kept), fetch(new)] == [Error.NONE] * 3
    assert [commit(old, lost), commit(new + 1, kept), fetch(old)] == [STALE_MEMBER_EPOCH] * 3


def test_a_static_member_that_returns_commits_with_any_older_epoch(client):
    first = join(client, "a", instance_id="one").member_epoch
    succeeded(beat(client, "a", -2, instance_id="one"))
    assert join(client, "b", instance_id="one").member_epoch == first
    entry = {"partition_index": 0, "committed_offset": 1}
    request = {"member_id": "b", "generation_id_or_member_epoch": first - 1}
    request |= {"group_id": GROUP, "topics": [{"name": "topic", "partitions": [entry]}]}
    succeeded(client.call("OffsetCommit", 9, **request).topics[0].partitions[0])


def test_a_new_coordinator_carries_a_reconciliation_on(new_cluster):
    cluster = new_cluster(*FLAGS).start()
    cluster.create_topic("topic", 6)
    node = cluster.coordinator(GROUP)
    client = cluster.client(node)
    first = succeeded(join(client, "a", subscribed_topic_names=[], subscribed_topic_regex="t.*"))
    second = succeeded(join(client, "b", instance_id="two"))
    reduced = beat(client, "a", first.member_epoch)
    before = describe(client)
    cluster[node].kill()
    wait_until(lambda: cluster.coordinator(GROUP) != node, "another node coordinates")
    client = cluster.client(cluster.coordinator(GROUP))
    assert describe(client) == before
    assert succeeded(beat(client, "b", second.member_epoch)).assignment is None
    succeeded(beat(client, "a", first.member_epoch, **report(reduced)))
    given = beat(client, "b", second.member_epoch)
    assert sorted(partitions_of(reduced) + partitions_of(given)) == list(range(6))


def test_a_silent_member_loses_its_partitions(new_broker):
    broker = new_broker(*FLAGS, *settings(group_consumer_session_timeout_ms=1000)).start()
    client = broker.connect()
    client.create_topic("topic", 6)
    client.await_coordinator(GROUP)
    assert len(partitions_of(join(client, "silent"))) == 6
    with contextlib.closing(Team(broker)) as team:
        team.add("a")
        team.await_shares(6)


def test_a_groups_own_timeouts_hold_for_it_alone(client):
    own = {"consumer.session.timeout.ms": 1000, "consumer.heartbeat.interval.ms": 70}
    succeeded(client.try_configure(GROUP_RESOURCE, GROUP, own))
    assert join(client, "other", group_id="other").heartbeat_interval_ms == 50
    assert join(client, "silent").heartbeat_interval_ms == 70
    wait_until(lambda: not describe(client).members, "the silent member is removed")
    assert client.call("ConsumerGroupDescribe", 1, group_ids=["other"]).groups[0].members


def consume_command(broker, protocol, *arguments):
    properties = [f"group.protocol={protocol}", "auto.commit.interval.ms=50"]
    properties += ["heartbeat.interval.ms=100"] if protocol == "classic" else []
    flags = [word for each in properties for word in ("--command-property", each)]
    return kafka_command(broker, "console-consumer", "--group", GROUP, *flags, *arguments)


@contextlib.contextmanager
def java_consumer(broker, protocol):
    command = consume_command(broker, protocol, "--topic", "topic", "--from-beginning")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(PATIENCE_SECONDS)


def test_java_consumers_move_a_group_both_ways_and_read_each_record_once(broker, client):
    def produce_and_await_commits(round_count):
        for partition in range(6):
            client.produce("topic", b"%d/%d" % (round_count, partition), partition=partition)
        wait_until(lambda: client.committed(GROUP, "topic", 6) == [round_count] * 6, "all is read")

    def shares():
        return [len(partitions_of(each)) for each in describe(client).members]

    with java_consumer(broker, "classic") as old:
        produce_and_await_commits(1)
        with java_consumer(broker, "consumer") as new:
            wait_until(lambda: shares() == [3, 3], "both have partitions")
            produce_and_await_commits(2)
            table = kafka_tool(broker, "consumer-groups", "--describe", "--group", GROUP, "--state")
            assert table.split()[-3:] == ["uniform", "Stable", "2"]
            new.terminate()
            values = new.stdout.read().split()
        wait_until(lambda: listed(client) == [("classic", "Stable")], "the group is classic")
        produce_and_await_commits(3)
        old.terminate()
        values += old.stdout.read().split()
    assert sorted(values) == [f"{turn}/{index}" for turn in (1, 2, 3) for index in range(6)]


def formatted(broker, client, name):
    """The values that one of Kafka's formatters finds in __consumer_offsets."""
    output = kafka_tool(
        broker,
        "console-consumer",
        *("--topic", OFFSETS, "--partition", "0", "--offset", "earliest"),
        *("--max-messages", str(client.end_offset(OFFSETS))),
        *("--formatter", f"org.apache.kafka.tools.consumer.{name}MessageFormatter"),
    )
    records = json.loads("[" + output.replace('}{"key"', '},{"key"') + "]")
    return [each["value"] and each["value"]["data"] for each in records]


def dumped(client, directory):
    """The type and the value of each record, as kafka-dump-log decodes them."""
    segment = directory / f"{0:020}.log"
    segment.write_bytes(client.fetch(OFFSETS).records)
    output = run(*JAVA, DUMP_LOG, "--offsets-decoder", "--files", segment)
    return [
        (int(json.loads(key)["type"]), None if value == "<DELETE>" else json.loads(value)["data"])
        for key, value in re.findall(r" key: (.*) payload: (.*)", output)
    ]


def test_kafkas_tools_read_a_groups_state(broker, client, team, tmp_path):
    client.commit(GROUP, "topic", 4)
    team.add("old", "classic")
    team.await_shares(6)
    team.close()
    succeeded(join(client, "a", subscribed_topic_names=[], subscribed_topic_regex="t.*"))
    table = kafka_tool(broker, "consumer-groups", "--describe", "--group", GROUP)
    assert [GROUP, "topic", "0", "4"] in [line.split()[:4] for line in table.splitlines()]
    succeeded(beat(client, "a", -1))
    kafka_tool(broker, "consumer-groups", "--delete-offsets", "--group", GROUP, "--topic", "topic")

    commit, tombstone = formatted(broker, client, "Offsets")
    assert (commit["offset"], tombstone) == (4, None)
    stable, empty, tombstone = formatted(broker, client, "GroupMetadata")
    assert (stable["members"][0]["clientId"], empty["members"], tombstone) == ("old", [], None)
    records = dumped(client, tmp_path)
    values = {kind: value for kind, value in records if value}
    assert values[5]["subscribedTopicRegex"] == "t.*"
    assert values[5]["classicMemberMetadata"] is None
    assert values[16]["topics"] == ["topic"]
    assert values[7]["topicPartitions"][0]["partitions"] == list(range(6))
    assert values[8]["memberEpoch"] == values[6]["assignmentEpoch"] == values[3]["epoch"] - 1
    assert sorted(kind for kind, value in records if value is None) == [1, 2, 5, 7, 8, 16]


def test_groups_stay_within_their_share_of_memory(new_broker):
    client = new_broker(*FLAGS).start().connect()
    client.await_coordinator(GROUP)
    names = [f"{number:0200}" for number in range(10_000)]

    def crowd(group, member):
        request = {"group_id": group, "member_id": member, "member_epoch": 0}
        request |= {"rebalance_timeout_ms": 1, "topic_partitions": []}
        return client.call("ConsumerGroupHeartbeat", 1, subscribed_topic_names=names, **request)

    assert [crowd(GROUP, member).error_code for member in "abcd"] == [0, 0, 0, GROUP_MAX_SIZE]
    errors = [crowd(f"other-{number}", "a").error_code for number in range(4)]
    assert (errors[0], errors[-1]) == (Error.NONE, Error.COORDINATOR_NOT_AVAILABLE)
    for member in "abc":
        succeeded(beat(client, member, -1))
    succeeded(crowd("other-3", "a"))
