"""Topics and their configuration."""

import pytest
from support.broker import settings
from support.client import GROUP_RESOURCE, TIMEOUT_MS, Error, succeeded
from support.records import batch

TOPIC_RESOURCE, BROKER_RESOURCE = 2, 4
SET, DELETE, APPEND, SUBTRACT = range(4)
FROM_TOPIC, FROM_DEFAULT, FROM_GROUP = 1, 5, 8
RESOURCE = {"resource_type": TOPIC_RESOURCE, "resource_name": "topic"}


def describe(client, resource=RESOURCE, keys=None):
    resources = [resource | {"configuration_keys": keys}]
    (result,) = client.call("DescribeConfigs", 4, resources=resources).results
    assert result.error_code == Error.NONE
    return {each.name: (each.value, each.config_source) for each in result.configs}


def overrides(client):
    return {
        name: value for name, (value, source) in describe(client).items() if source == FROM_TOPIC
    }


def alter(client, *changes, **fields):
    configs = [dict(zip(("config_operation", "name", "value"), c, strict=True)) for c in changes]
    resources = [RESOURCE | {"configs": configs}]
    response = client.call("IncrementalAlterConfigs", 1, resources=resources, **fields)
    return response.responses[0].error_code


def test_create_topics_returns_every_config(client):
    created = client.create_topic("topic", 3, {"retention.ms": 1234})
    configs = {each.name: (each.value, each.config_source) for each in created.configs}
    assert (created.num_partitions, created.replication_factor) == (3, 1)
    assert configs == describe(client)
    assert configs["retention.ms"] == ("1234", FROM_TOPIC)
    assert configs["cleanup.policy"] == ("delete", FROM_DEFAULT)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"name": "taken"}, Error.TOPIC_ALREADY_EXISTS),
        ({"name": "../escape"}, Error.INVALID_TOPIC_EXCEPTION),
        ({"partitions": 0}, Error.INVALID_PARTITIONS),
        ({"replicas": 3}, Error.INVALID_REPLICATION_FACTOR),
        ({"configs": {"retention.ms": "soon"}}, Error.INVALID_CONFIG),
        ({"configs": {"no.such.thing": 1}}, Error.INVALID_CONFIG),
        ({"validate_only": True}, Error.NONE),
    ],
)
def test_a_refused_or_validated_topic_is_not_created(client, arguments, error):
    client.create_topic("taken")
    answer = client.try_create_topic(**{"name": "topic"} | arguments)
    assert answer.error_code == error
    assert bool(answer.error_message) == (error != Error.NONE)
    assert [each.name for each in client.call("Metadata", 12, topics=None).topics] == ["taken"]


def test_create_partitions_only_grows_and_keeps_the_data(broker, client):
    def grow(count):
        topics = [{"name": "topic", "count": count, "assignments": None}]
        response = client.call("CreatePartitions", 3, topics=topics, timeout_ms=TIMEOUT_MS)
        return response.results[0].error_code

    client.create_topic("topic", 2)
    client.produce("topic", b"old")
    assert [grow(count) for count in (-(2**31), 1, 2)] == [Error.INVALID_PARTITIONS] * 3
    assert grow(4) == Error.NONE
    client.produce("topic", b"new", partition=3)
    broker.kill()
    assert broker.start().connect().end_offsets("topic", 4) == [1, 0, 0, 1]


def test_a_topic_made_again_is_empty_even_after_a_kill(broker, client):
    client.create_topic("topic", 2, {"retention.ms": 1234567})
    client.produce("topic", b"old")
    for error in (Error.NONE, Error.UNKNOWN_TOPIC_OR_PARTITION):
        response = client.call("DeleteTopics", 5, topic_names=["topic"], timeout_ms=TIMEOUT_MS)
        assert response.responses[0].error_code == error
    client.create_topic("topic", 2)
    broker.kill()
    client = broker.start().connect()
    assert (client.end_offsets("topic", 2), overrides(client)) == ([0, 0], {})


def test_alter_configs_replaces_every_override(broker, client):
    client.create_topic("topic", configs={"retention.ms": 1234567})
    resources = [RESOURCE | {"configs": [{"name": "max.message.bytes", "value": "100"}]}]
    assert client.call("AlterConfigs", 2, resources=resources).responses[0].error_code == 0
    assert client.try_produce("topic", batch(bytes(100))).error_code == Error.MESSAGE_TOO_LARGE
    broker.kill()
    assert overrides(broker.start().connect()) == {"max.message.bytes": "100"}


def test_incremental_alter_configs_changes_only_what_it_names(client):
    client.create_topic("topic", configs={"retention.ms": 1234567, "retention.bytes": 7654321})
    changes = [(DELETE, "retention.ms", None), (APPEND, "cleanup.policy", "compact")]
    assert alter(client, *changes, (SET, "segment.ms", "999999")) == Error.NONE
    assert alter(client, (SUBTRACT, "cleanup.policy", "delete")) == Error.NONE
    expected = {"retention.bytes": "7654321", "cleanup.policy": "compact", "segment.ms": "999999"}
    assert overrides(client) == expected


def test_a_refused_or_validated_alteration_changes_nothing(client):
    client.create_topic("topic")
    good = (SET, "retention.ms", "5")
    assert alter(client, good, (SET, "segment.bytes", "big")) == Error.INVALID_CONFIG
    assert alter(client, good, validate_only=True) == Error.NONE
    assert overrides(client) == {}


def test_describe_configs_takes_keys_and_brokers(client):
    client.create_topic("topic")
    assert list(describe(client, keys=["retention.ms", "unknown"])) == ["retention.ms"]
    node = str(client.metadata().brokers[0].node_id)
    configs = describe(client, {"resource_type": BROKER_RESOURCE, "resource_name": node})
    assert configs["auto_create_topics_enabled"][0] == "true"


def test_a_broker_describes_what_tools_look_up_under_kafkas_names(new_cluster):
    client = new_cluster("--rack", "east", *settings(log_retention_ms=1234)).start().client(0)
    resource = {"resource_type": BROKER_RESOURCE, "resource_name": "0"}
    expected = {
        "broker.rack": "east",
        "connections.max.reauth.ms": "0",
        "default.replication.factor": "3",
        "log.retention.bytes": "-1",
        "log.retention.ms": "1234",
        "message.max.bytes": "1048576",
    }
    described = describe(client, resource, keys=list(expected))
    assert {name: value for name, (value, _) in described.items()} == expected

    (result,) = client.call("DescribeConfigs", 4, resources=[resource]).results
    assert [each.read_only for each in result.configs if "." in each.name] == [True] * 18
    refusal = client.try_configure(BROKER_RESOURCE, "0", {"log.retention.ms": 1})
    assert refusal.error_code == Error.INVALID_CONFIG
    assert "log_retention_ms" in refusal.error_message
    assert not [name for name in describe(client, resource | {"resource_name": ""}) if "." in name]


@pytest.mark.parametrize("snapshot_entries", [1, 1000])
def test_a_groups_properties_last_until_they_are_deleted(new_broker, snapshot_entries):
    broker = new_broker(*settings(weir_controller_snapshot_entries=snapshot_entries)).start()
    session = "consumer.session.timeout.ms"
    resource = {"resource_type": GROUP_RESOURCE, "resource_name": "group"}
    client = broker.connect()
    succeeded(client.try_configure(GROUP_RESOURCE, "group", {session: 50000}))
    for group, changes, error in [
        ("group", {session: "long"}, Error.INVALID_CONFIG),
        ("group", {"retention.ms": 1}, Error.INVALID_CONFIG),
        ("", {session: 50000}, Error.INVALID_REQUEST),
        ("g" * 257, {session: 50000}, Error.INVALID_REQUEST),
    ]:
        assert client.try_configure(GROUP_RESOURCE, group, changes).error_code == error
    client = broker.restart().connect()
    described = describe(client, resource)
    assert {name: described[name] for name in described if not name.startswith("share.")} == {
        session: ("50000", FROM_GROUP),
        "consumer.heartbeat.interval.ms": ("5000", FROM_DEFAULT),
    }
    succeeded(client.try_configure(GROUP_RESOURCE, "group", {session: None}))
    assert describe(client, resource)[session] == ("45000", FROM_DEFAULT)
