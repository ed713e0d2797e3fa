"""What each Kafka API needs, and what a user without that right learns."""

import pytest
from support import wait_until
from support.backups import configs_of
from support.broker import Broker, settings
from support.client import BROKER_RESOURCE, TOPIC_RESOURCE, Error, fetch_request, fetched, succeeded
from support.records import batch
from support.rights import (
    CLUSTER,
    CLUSTER_DENIED,
    DENY,
    GROUP,
    PREFIXED,
    SECURED,
    TOPIC,
    TOPIC_DENIED,
    Operation,
    acl,
    acl_filter,
    all_cases,
    create_user,
    denials_in,
    grant,
    leaves,
    logged_in,
    revoke_all,
    upsertion,
    with_bootstrap_user,
)
from support.transactions import Producer
from support.wire import covers, definition

LOGIN_APIS = {"SaslHandshake", "SaslAuthenticate"}
FEW_PARTITIONS = settings(group_topic_partitions=1, transaction_coordinator_partitions=1)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("weir"), *SECURED, *FEW_PARTITIONS) as broker:
        admin = logged_in(with_bootstrap_user(broker).start().connect(), "admin")
        create_user(admin, "user")
        admin.create_topic("orders")
        admin.commit("billing", "orders", 0)
        Producer(admin, "job")
        yield broker


@pytest.fixture
def admin(secured):
    client = logged_in(secured.connect(), "admin")
    revoke_all(client)
    return client


@pytest.fixture
def user(secured):
    return logged_in(secured.connect(), "user")


def key_of(api):
    return definition(f"{api}Request")["apiKey"]


def cases_of(admin):
    """Each with the versions that the broker offers."""
    offered = {each.api_key: each for each in admin.call("ApiVersions", 0).api_keys}
    topic_id = admin.metadata("orders").topics[0].topic_id
    cases = all_cases("orders", topic_id, "doomed", "billing", "job")
    assert {key_of(api) for api in LOGIN_APIS | {case.api for case in cases}} == offered.keys()
    for case in cases:
        known = offered[key_of(case.api)]
        valid = definition(f"{case.api}Request")["validVersions"]
        versions = range(known.min_version, known.max_version + 1)
        yield case, [at for at in versions if at in case.versions and covers(valid, at)]


def is_refused(client, case, version):
    reply = client.call(case.api, version, **case.fields)
    is_missing = case.lists and case.lists not in (value for _, value in leaves(reply))
    return bool(denials_in(reply) or is_missing)


def test_nobody_gets_an_answer_from_any_api(secured, admin):
    for case, versions in cases_of(admin):
        if case.api != "ApiVersions":
            stranger = secured.connect()
            stranger.send(case.api, versions[-1], **case.fields)
            assert stranger.is_closed_without_reply(), case.api


def test_each_api_needs_each_of_its_rights_and_no_more(admin, user):
    for case, versions in cases_of(admin):
        assert versions, case.api
        held_sets = [
            [],
            *([each for each in case.needs if each != lacking] for lacking in case.needs),
            case.needs,
        ]
        for held in held_sets:
            revoke_all(admin)
            grant(admin, *(acl("user", *need) for need in held))
            for version in versions:
                if case.api == "DeleteTopics":
                    admin.try_create_topic("doomed")
                assert is_refused(user, case, version) == (held != case.needs), (
                    case,
                    version,
                    held,
                )


def test_a_denied_request_changes_nothing(admin, user):
    admin.create_topic("kept")
    admin.produce("kept", b"first")
    admin.commit("keeper", "kept", 1)
    grant(
        admin,
        acl("user", Operation.ALL, GROUP, "keeper"),
        acl("user", Operation.READ, TOPIC, "orders"),
    )
    assert user.try_produce("kept", batch(b"second")).error_code == TOPIC_DENIED
    assert user.try_delete_records("kept", 1).error_code == TOPIC_DENIED
    entry = [{"partition_index": 0, "committed_offset": 0}]
    both = [{"name": name, "partitions": entry} for name in ("kept", "orders")]
    reply = user.call("OffsetCommit", 8, group_id="keeper", topics=both)
    assert {each.name: each.partitions[0].error_code for each in reply.topics} == {
        "kept": TOPIC_DENIED,
        "orders": 0,
    }
    both = [{"name": name, "partitions": [{"partition_index": 0}]} for name in ("kept", "orders")]
    reply = user.call("OffsetDelete", 0, group_id="keeper", topics=both)
    assert {each.name: each.partitions[0].error_code for each in reply.topics} == {
        "kept": TOPIC_DENIED,
        "orders": 0,
    }
    grant(admin, acl("user", Operation.DESCRIBE, TOPIC, "*"))
    assert user.metadata("unborn", create=True).topics[0].error_code == TOPIC_DENIED
    assert admin.metadata("unborn").topics[0].error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert admin.values("kept") == [b"first"]
    assert admin.committed("keeper", "kept") == [1]
    assert admin.committed("keeper", "orders") == [-1]


def test_a_denial_wins_and_hosts_narrow_an_acl(admin, user):
    grant(admin, acl("user", Operation.READ, TOPIC, "ord", PREFIXED, host="10.0.0.0/8"))
    assert user.fetch("orders").error_code == TOPIC_DENIED
    grant(admin, acl("user", Operation.READ, TOPIC, "ord", PREFIXED, host="127.0.0.0/8"))
    succeeded(user.fetch("orders"))
    grant(admin, acl("*", Operation.ALL, TOPIC, "orders", permission=DENY, host="127.0.0.1"))
    assert user.fetch("orders").error_code == TOPIC_DENIED
    succeeded(admin.fetch("orders"))


@pytest.mark.parametrize(
    "fault", [{"host": "localhost"}, {"principal": "user:lower"}, {"resource_name": ""}]
)
def test_an_acl_that_could_never_apply_is_refused(admin, fault):
    creations = [
        acl("user", Operation.READ, TOPIC, "orders") | fault,
        acl("user", Operation.READ, GROUP, "billing"),
    ]
    results = admin.call("CreateAcls", 3, creations=creations).results
    assert [each.error_code for each in results] == [Error.INVALID_REQUEST, 0]
    assert len(admin.call("DescribeAcls", 3, **acl_filter()).resources) == 1


def test_ten_thousand_acls_are_made_listed_and_deleted_at_once(admin):
    grant(admin, *(acl("user", Operation.READ, TOPIC, f"{number:060}") for number in range(10_000)))
    assert len(admin.call("DescribeAcls", 3, **acl_filter()).resources) == 10_000
    (deleted,) = admin.call("DeleteAcls", 3, filters=[acl_filter()]).filter_results
    assert [each.error_code for each in deleted.matching_acls] == [0] * 10_000
    assert admin.call("DescribeAcls", 3, **acl_filter()).resources == []


def test_rights_on_the_cluster_do_not_make_a_superuser(admin, user):
    grant(admin, acl("user", Operation.ALL, CLUSTER))
    succeeded(user.try_configure(BROKER_RESOURCE, "", {"log_retention_ms": None}))
    for name, value in {
        "superusers": "user",
        "enable_sasl": False,
        "cloud_storage_bucket": "other",
        "iceberg_rest_catalog_warehouse": "other",
        "delete_topic_enable": True,
        "kafka_connection_rate_limit": 1000,
    }.items():
        assert user.try_configure(BROKER_RESOURCE, "", {name: value}).error_code == CLUSTER_DENIED
    takeover = user.call("AlterUserScramCredentials", 0, upsertions=[upsertion("admin")])
    assert denials_in(takeover) == {CLUSTER_DENIED}
    reset = {"resource_type": BROKER_RESOURCE, "resource_name": "", "configs": []}
    succeeded(user.call("AlterConfigs", 2, resources=[reset]).responses[0])
    assert user.fetch("orders").error_code == TOPIC_DENIED


def test_replacing_the_properties_leaves_the_safeguards(secured, admin, user):
    safeguards = {"delete_topic_enable": False, "kafka_connection_rate_limit": 1000}
    grant(admin, acl("user", Operation.ALL, CLUSTER))
    succeeded(admin.try_configure(BROKER_RESOURCE, "", safeguards))
    reset = {"resource_type": BROKER_RESOURCE, "resource_name": "", "configs": []}
    succeeded(user.call("AlterConfigs", 2, resources=[reset]).responses[0])
    after = secured.admin.get("/v1/cluster_config")
    succeeded(admin.try_configure(BROKER_RESOURCE, "", dict.fromkeys(safeguards)))
    assert after.items() >= safeguards.items()


def test_replacing_a_topics_properties_leaves_its_safeguards(admin):
    safeguards = {"redpanda.remote.delete": "false", "redpanda.iceberg.delete": "false"}
    admin.create_topic("careful", configs=safeguards | {"retention.ms": "1234567"})
    reset = {"resource_type": TOPIC_RESOURCE, "resource_name": "careful", "configs": []}
    succeeded(admin.call("AlterConfigs", 2, resources=[reset]).responses[0])
    after = configs_of(admin, "careful")
    assert after.items() >= safeguards.items()
    assert after.get("retention.ms") != "1234567"


def test_a_topic_from_the_bucket_needs_more_than_the_right_to_create(admin, user):
    grant(admin, acl("user", Operation.CREATE, TOPIC, "*"))
    refusal = user.try_create_topic("copy", configs={"redpanda.remote.readreplica": "bucket"})
    assert refusal.error_code == CLUSTER_DENIED


def test_a_superuser_cannot_delete_topics_once_that_is_off(admin):
    admin.create_topic("lasting")
    succeeded(admin.try_configure(BROKER_RESOURCE, "", {"delete_topic_enable": False}))
    (refusal,) = admin.call("DeleteTopics", 5, topic_names=["lasting"]).responses
    succeeded(admin.try_configure(BROKER_RESOURCE, "", {"delete_topic_enable": None}))
    assert "delete_topic_enable" in refusal.error_message
    succeeded(admin.metadata("lasting").topics[0])


def test_a_pattern_matches_only_what_its_user_may_describe(admin, user):
    ids = {admin.create_topic(name).topic_id: name for name in ("shown", "shut")}
    grant(
        admin,
        acl("user", Operation.READ, GROUP, "seekers"),
        acl("user", Operation.READ, TOPIC, "shown"),
    )
    beat = {"group_id": "seekers", "member_id": "seeker", "member_epoch": 0, "topic_partitions": []}
    beat |= {"subscribed_topic_regex": "sh.*", "rebalance_timeout_ms": 9000}
    succeeded(admin.try_configure(32, "seekers", {"consumer.heartbeat.interval.ms": 10}))

    def assigned():
        reply = succeeded(user.call("ConsumerGroupHeartbeat", 1, **beat))
        topics = reply.assignment.topic_partitions
        beat.update(
            member_epoch=reply.member_epoch, topic_partitions=[vars(each) for each in topics]
        )
        return {ids[each.topic_id] for each in topics}

    assert wait_until(assigned, "it has an assignment") == {"shown"}
    grant(admin, acl("user", Operation.READ, TOPIC, "shut"))
    wait_until(lambda: assigned() == {"shown", "shut"}, "it follows its rights")


def test_a_quota_binds_the_user_who_logged_in(admin, user):
    grant(admin, acl("user", Operation.WRITE, TOPIC, "orders"))
    entity = [{"entity_type": "user", "entity_name": "user"}]
    rate = {"key": "producer_byte_rate", "value": 10_000}
    admin.call("AlterClientQuotas", 1, entries=[{"entity": entity, "ops": [rate]}])
    data = {"name": "orders", "partition_data": [{"index": 0, "records": batch(b"x" * 20_000)}]}
    delays = [
        each.call("Produce", 9, acks=1, topic_data=[data]).throttle_time_ms
        for each in (admin, user)
    ]
    admin.call(
        "AlterClientQuotas", 1, entries=[{"entity": entity, "ops": [rate | {"remove": True}]}]
    )
    assert delays[0] == 0 < delays[1]


def test_a_revoked_right_ends_on_open_connections_of_every_broker(new_cluster):
    cluster = new_cluster(*SECURED)
    for broker in cluster.brokers:
        with_bootstrap_user(broker).launch()
    for broker in cluster.brokers:
        wait_until(broker.is_ready, "the broker is ready")
    admins = [logged_in(broker.connect(), "admin") for broker in cluster.brokers]
    succeeded(admins[0].try_create_topic("orders", [[0], [1], [2]]))
    create_user(admins[0], "user")
    grant(admins[0], acl("user", Operation.READ, TOPIC, "orders"))

    def await_acls(count):
        for admin in admins:
            wait_until(
                lambda admin=admin: (
                    len(admin.call("DescribeAcls", 3, **acl_filter()).resources) == count
                ),
                "the broker has heard",
            )

    await_acls(1)
    users = [logged_in(broker.connect(), "user") for broker in cluster.brokers]
    waits = []
    for node, user in enumerate(users):
        admins[node].end_offset("orders", node)
        succeeded(user.fetch("orders", partition=node))
        waits.append(
            user.send(
                "Fetch", 12, **fetch_request("orders", {node: 0}, min_bytes=1, max_wait_ms=60_000)
            )
        )
    revoke_all(admins[2])
    await_acls(0)
    for node, user in enumerate(users):
        admins[node].produce("orders", b"secret", partition=node)
        parked = fetched(user.receive(*waits[node]))[node]
        assert (parked.error_code, parked.records) == (TOPIC_DENIED, b"")
        assert user.fetch("orders", partition=node).error_code == TOPIC_DENIED
    admins[1].call("AlterUserScramCredentials", 0, deletions=[{"name": "user", "mechanism": 1}])
    assert all(user.is_closed_without_reply() for user in users)
