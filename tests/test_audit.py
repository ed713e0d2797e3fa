"""The audit log: its events, its topic, and what happens when it cannot be written."""

import itertools
import json

import pytest
from support import guarded, wait_until
from support.backups import configs_of
from support.broker import settings
from support.client import TIMEOUT_MS, TOPIC_RESOURCE, Error, succeeded
from support.guarded import add_user, admin_of, log_in
from support.records import batch
from support.rights import (
    PREFIXED,
    TOPIC,
    Operation,
    acl,
    grant,
    try_log_in,
)

LOG = "_redpanda.audit_log"
LOGIN, LIFECYCLE, API = 3002, 6002, 6003
CREATE, READ, UPDATE, DELETE = 1, 2, 3, 4
START, STOP = 3, 4
BROKER_NOT_AVAILABLE = 8
AUDITED = settings(
    audit_enabled="true", audit_log_num_partitions=1, audit_queue_drain_interval_ms=10
)
HOUR_MS = 3600_000
HOSTILE = '"}],"class_uid":1,\\\n\x1b[2J\u2028'


class Event(dict):
    def at(self, path):
        """By the names on the way, where an array stands for its first item."""
        value = self
        for name in path.split("."):
            value = value.get(name) if value else None
            value = value[0] if isinstance(value, list) and value else value
        return value


def events_of(client):
    if not client.metadata(LOG).topics[0].partitions:
        return []
    return [Event(json.loads(value)) for value in client.values(LOG)]


def matching(events, **wanted):
    """Two underscores stand for a dot."""
    paths = {name.replace("__", "."): value for name, value in wanted.items()}
    return [each for each in events if all(each.at(path) == paths[path] for path in paths)]


def await_event(client, **wanted):
    return wait_until(lambda: matching(events_of(client), **wanted), f"the log has {wanted}")[0]


def lifecycle(client):
    events = matching(events_of(client), class_uid=LIFECYCLE)
    return [(each.at("app.feature.name"), each["activity_id"]) for each in events]


@pytest.fixture
def broker(new_broker):
    return guarded.start(new_broker, *AUDITED, *settings(enable_sasl="true"))


@pytest.fixture
def client(broker):
    return log_in(broker, "admin")


def test_logins_are_recorded_with_the_cause_of_a_failure(broker, client):
    assert try_log_in(broker.connect(), "nobody", "nobody-password").error_code
    broker.admin.as_user("admin", "nobody-password").refusal("GET", "/v1/brokers", status=401)
    success = await_event(client, class_uid=LOGIN, status_id=1)
    assert (success["type_uid"], success["category_uid"]) == (300201, 3)
    assert (success["auth_protocol"], success["is_cleartext"]) == ("SASL-PLAIN", True)
    assert success["user"] == {"name": "admin", "type_id": 2}
    assert success.at("src_endpoint.port") == client.socket.getsockname()[1]
    assert success["dst_endpoint"]["port"] == broker.ports["kafka"]
    assert (success.at("metadata.version"), success.at("metadata.product.uid")) == ("1.0.0", "0")
    assert await_event(client, user__name="nobody", status_id=2)["status_detail"]
    assert await_event(client, auth_protocol="Basic", status_id=2).at("user.type_id") == 1
    assert "-password" not in str(events_of(client)) + broker.log()


def test_kafka_requests_are_recorded_by_their_type_with_the_deciding_acl(broker, client):
    admin = admin_of(broker)
    add_user(admin, "writer")
    client.create_topic("topic")
    grant(client, acl("User:writer", Operation.WRITE, TOPIC, "top", PREFIXED))
    writer = log_in(broker, "writer")
    writer.produce("topic", b"before its type is chosen")
    admin.configure(audit_enabled_event_types=["produce", "consume", "describe", "heartbeat"])
    writer.produce("topic", b"record")
    writer.fetch("topic")
    writer.metadata("topic")
    writer.call("Heartbeat", 4, group_id=HOSTILE)

    beat = await_event(client, api__operation="heartbeat")
    assert (beat.at("resources.name"), beat["class_uid"]) == (HOSTILE, API)
    creation = await_event(client, api__operation="create_topics", activity_id=CREATE)
    assert creation["resources"][0].items() >= {"name": "topic", "type": "topic"}.items()
    granted = await_event(client, api__operation="create_acls", activity_id=CREATE)
    assert "principal=User:writer" in granted.at("resources.data")
    own = matching(events_of(client), actor__user__name="writer")
    assert [(each.at("api.operation"), each["status_id"], each.get("count")) for each in own] == [
        ("produce", 1, None),
        ("fetch", 2, None),
        ("metadata", 1, None),
        ("heartbeat", 2, None),
    ]
    policy = own[0].at("actor.authorizations.policy")
    assert policy["desc"] == "allow User:writer from * to write prefixed topic top"
    assert own[1].at("actor.authorizations.decision") == "denied"
    metrics = admin.metrics()
    assert metrics.value("authorization_result", type="empty") == 2
    assert metrics.value("authorization_result", type="allow") > 0


def test_admin_calls_are_recorded_without_their_secrets(broker, client):
    admin = admin_of(broker)
    add_user(admin, "user")
    admin.configure(cloud_storage_secret_key="bucket-password", log_retention_ms=1234)
    admin.refusal("PUT", "/v1/cluster_config", {"upsert": {"cloud_storage_secret": "it-password"}})
    admin.metrics()
    hostile = admin_of(broker, "user").with_header("User-Agent", '"},\\ \xff')
    hostile.refusal("DELETE", "/v1/security/users/admin?why=not", status=403)

    refused = await_event(client, status_code="403")
    assert (refused["activity_id"], refused["status_id"]) == (DELETE, 2)
    assert refused.at("actor.authorizations.decision") == "denied"
    assert refused["http_request"] == {
        "http_method": "DELETE",
        "url": {"scheme": "http", "path": "/v1/security/users/admin", "query_string": "why=not"},
        "http_headers": [{"name": "Authorization", "value": "******"}],
        "user_agent": '"},\\ \ufffd',
    }
    calls = matching(events_of(client), class_uid=API, api__service__name="admin")
    assert [(each["activity_id"], each["status_code"]) for each in calls] == [
        (CREATE, "200"),
        (UPDATE, "200"),
        (UPDATE, "400"),
        (DELETE, "403"),
    ]
    assert calls[0].at("resources.data") == "user user, SCRAM-SHA-256"
    assert "log_retention_ms=1234" in calls[1].at("resources.data")
    assert "-password" not in str(events_of(client))


def test_equal_events_merge_and_a_stop_writes_what_waits(broker, client):
    client.create_topic("topic")
    await_event(client, api__operation="create_topics")
    admin_of(broker).configure(
        audit_enabled_event_types=["produce"], audit_queue_drain_interval_ms=HOUR_MS
    )
    for _ in range(50):
        client.produce("topic", b"record")
    client = log_in(broker.restart(), "admin")
    (merged,) = matching(events_of(client), api__operation="produce")
    assert merged["count"] == 50
    assert merged["time"] == merged["start_time"] <= merged["end_time"]
    assert lifecycle(client) == [("broker", START), ("broker", STOP)]


def test_turning_it_off_and_on_is_recorded(broker, client):
    admin_of(broker).configure(audit_enabled=False)
    await_event(client, resources__data="audit_enabled=false")
    client.create_topic("unseen")
    admin_of(broker).configure(audit_enabled=True)
    client.create_topic("seen")
    await_event(client, resources__name="seen")
    wait_until(lambda: len(lifecycle(client)) == 3, "the start is recorded")
    assert lifecycle(client) == [("broker", START), ("audit", STOP), ("audit", START)]
    assert not matching(events_of(client), resources__name="unseen")


def test_exclusions_leave_out_all_but_failed_logins(broker, client):
    admin = admin_of(broker)
    admin.configure(audit_excluded_topics=["quiet"], audit_excluded_principals=["User:robot"])
    add_user(admin, "robot")
    client.create_topic("quiet")
    robot = admin_of(broker, "robot")
    robot.get("/v1/brokers")
    robot.as_user("robot", "wrong").refusal("GET", "/v1/brokers", status=401)
    client.create_topic("loud")
    await_event(client, resources__name="loud")
    await_event(client, status_code="401")
    events = events_of(client)
    assert [each["status_id"] for each in matching(events, user__name="robot")] == [2]
    assert not matching(events, actor__user__name="robot")
    assert not matching(events, resources__name="quiet")


def test_not_even_a_superuser_can_tamper_with_the_topic(new_broker):
    def retention():
        configs = configs_of(client, LOG)
        return configs["cleanup.policy"], configs["retention.ms"], configs["retention.bytes"]

    broker = new_broker(*settings(log_cleanup_policy="compact", retention_bytes=1)).start()
    client = broker.connect()
    assert (
        client.try_create_topic(LOG, -1, {"retention.ms": 1}).error_code == Error.POLICY_VIOLATION
    )
    assert client.try_create_topic(LOG, 1).error_code == Error.POLICY_VIOLATION
    lookalike = client.try_create_topic("_redpanda_audit_log")
    assert lookalike.error_code == Error.INVALID_TOPIC_EXCEPTION
    broker.admin.configure(audit_enabled=True, audit_log_num_partitions=1)
    first = await_event(client, class_uid=LIFECYCLE)

    assert client.try_produce(LOG, batch(b"forged")).error_code == Error.INVALID_TOPIC_EXCEPTION
    assert client.try_delete_records(LOG, -1).error_code == Error.INVALID_TOPIC_EXCEPTION
    marker = {"producer_id": 1, "topics": [{"name": LOG, "partition_indexes": [0]}]}
    (aborted,) = client.call("WriteTxnMarkers", 1, markers=[marker]).markers
    assert aborted.topics[0].partitions[0].error_code == Error.INVALID_TOPIC_EXCEPTION
    growth = [{"name": LOG, "count": 2, "assignments": None}]
    for answer in (
        client.try_configure(TOPIC_RESOURCE, LOG, {"retention.ms": 1}),
        client.call("DeleteTopics", 5, topic_names=[LOG]).responses[0],
        client.call("CreatePartitions", 3, topics=growth, timeout_ms=TIMEOUT_MS).results[0],
    ):
        assert answer.error_code == Error.POLICY_VIOLATION
    assert events_of(client)[0] == first
    assert retention() == ("delete", str(7 * 24 * HOUR_MS), "-1")
    broker.admin.configure(weir_audit_log_retention_ms=48 * HOUR_MS)
    assert retention() == ("delete", str(48 * HOUR_MS), "-1")


def test_topics_that_a_full_queue_refuses_fill_a_page(new_broker):
    def page():
        return client.call("DescribeTopicPartitions", 0, topics=[], response_partition_limit=2)

    broker = guarded.start(new_broker)
    client = broker.connect()
    for number in range(5):
        client.create_topic(f"topic{number}")
    admin_of(broker).configure(
        audit_enabled=True,
        audit_enabled_event_types=["management", "describe"],
        audit_log_replication_factor=3,
        audit_queue_max_buffer_size_per_shard=4096,
    )
    next(
        n
        for n in itertools.count()
        if client.metadata(f"a{n}").topics[0].error_code == BROKER_NOT_AVAILABLE
    )
    assert [topic.error_code for topic in page().topics] == [BROKER_NOT_AVAILABLE] * 2


def test_a_full_queue_rejects_or_permits_and_a_superuser_finds_the_way_out(new_broker):
    def errors():
        return admin.metrics().value("security_audit_errors_total")

    def try_add_user(name):
        return admin.exchange("POST", guarded.USERS, {"username": name, "password": "x"})[0]

    # One broker cannot hold three replicas, so nothing is written.
    stuck = settings(audit_log_replication_factor=3, audit_queue_max_buffer_size_per_shard=4096)
    broker = guarded.start(new_broker, *AUDITED, *stuck)
    admin, client = admin_of(broker), broker.connect()
    for number in itertools.count():
        if refusal := client.try_create_topic(f"topic{number}").error_code:
            break
    assert refusal == BROKER_NOT_AVAILABLE
    refused = f"topic{number}"
    assert client.metadata(refused).topics[0].error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    user = next(f"user{n}" for n in itertools.count() if try_add_user(f"user{n}") == 503)
    assert user not in admin.get(guarded.USERS)
    admin.refusal("PUT", "/v1/cluster_config", {"upsert": {"log_retention_ms": 1}}, 503)
    assert errors() == 3

    admin.configure(audit_failure_policy="permit")
    client.create_topic(refused)
    assert try_add_user(user) == 200
    assert errors() > 3
    assert "the queue is full" in broker.log()

    admin.configure(audit_log_replication_factor=None)
    await_event(client, resources__data="audit_failure_policy=permit")
    await_event(client, resources__name="topic0")
    assert not matching(events_of(client), resources__name=refused)


@pytest.mark.parametrize(("count", "name_size"), [(8000, 10), (200, 8000)])
def test_denials_do_not_crowd_out_a_deletion(broker, client, count, name_size):
    admin = admin_of(broker)
    admin.configure(audit_failure_policy="permit", audit_queue_max_buffer_size_per_shard=1 << 18)
    add_user(admin, "user")
    client.create_topic("own")
    grant(client, acl("user", Operation.DELETE, TOPIC, "own"))
    names = [f"{number:0{name_size}}" for number in range(count)]
    reply = log_in(broker, "user").call("DeleteTopics", 5, topic_names=[*names, "own"])
    succeeded(reply.responses[-1])
    await_event(client, api__operation="delete_topics", resources__name="own")
    denials = matching(events_of(client), api__operation="delete_topics", status_id=2)
    assert len(denials) - len(matching(denials, resources__name="*")) <= 100
    assert sum(each.get("count", 1) for each in denials) == count


def test_a_request_may_have_more_events_than_the_queue_holds(broker, client):
    def count_of(operation):
        return sum(each.get("count", 1) for each in matching(events, api__operation=operation))

    admin = admin_of(broker)
    admin.configure(audit_queue_max_buffer_size_per_shard=8192)
    await_event(client, class_uid=LIFECYCLE)
    grant(client, *(acl("user", Operation.READ, TOPIC, f"topic{number}") for number in range(500)))
    topics = [{"name": f"t{n}", "num_partitions": 1, "replication_factor": 1} for n in range(120)]
    for answer in client.call("CreateTopics", 5, topics=topics, timeout_ms=TIMEOUT_MS).topics:
        succeeded(answer)
    admin.configure(audit_enabled_event_types=["describe"])
    assert len(client.call("Metadata", 9, topics=None).topics) == 121
    admin.configure(audit_enabled_event_types=[])
    assert await_event(client, api__operation="metadata", resources__name="*")
    events = events_of(client)
    assert (count_of("create_acls"), count_of("create_topics")) == (500, 120)
    assert admin.metrics().value("security_audit_errors_total") == 0


def test_events_reach_the_leader_from_other_nodes_and_outlast_it(new_cluster, new_broker, bucket):
    def await_topic(name, node):
        event = await_event(cluster.client(cluster.leader(LOG)), resources__name=name)
        assert event.at("metadata.product.uid") == str(node)

    cluster = new_cluster(*AUDITED, *bucket.flags).start()
    cluster.await_in_sync(LOG)
    reader = new_broker(*cluster.flags, *settings(weir_role="reader"), "--node-id", 50).start()
    reader.admin.call("POST", "/v1/security/roles", {"role": "readers"})
    await_topic("/v1/security/roles", 50)
    reader.stop()

    leader = cluster.leader(LOG)
    other = (leader + 1) % 3
    cluster[leader].freeze()
    cluster[other].admin.get("/v1/features")
    cluster[leader].kill()
    await_topic("/v1/features", other)

    cluster.start()
    follower = (cluster.leader(LOG) + 1) % 3
    cluster[follower].admin.configure(audit_queue_drain_interval_ms=HOUR_MS)
    succeeded(cluster.client(follower).try_create_topic("last"))
    cluster[follower].stop()
    await_topic("last", follower)
