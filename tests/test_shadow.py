"""What a link copies, how it is set up, and what it shows."""

import contextlib
import json

import pytest
from support import KIB, LONG, wait_until
from support.backups import await_published, configs_of, delete_topic, topics_of
from support.broker import HOST, free_port, settings
from support.bucket import HURRIED
from support.client import TOPIC_RESOURCE, Error, succeeded
from support.protobuf import decode, encode
from support.records import Record, batch
from support.registry import Registry, avro, body_of, versions_of
from support.relay import Relay
from support.shadows import (
    SERVICE,
    SMALL,
    Link,
    await_copy,
    call,
    commit,
    committed,
)
from support.transactions import Producer, committed_values


@pytest.fixture
def source(new_cluster):
    return new_cluster(*SMALL, founders=1).start()


def test_one_command_copies_everything_and_schemas_keep_their_ids(source, standby, link):
    source.create_topic("topic", 2, {"retention.ms": 123_456_789, "segment.ms": 987_654_321})
    source.produce("topic", b"a", b"b")
    commit(source, "group", "topic", 1)
    there, here = Registry(source[0]), Registry(standby[0])
    there.register("gone", avro("gone"))
    there.purge("/subjects/gone")
    kept = there.register("topic-value", avro("id"))
    there.set_level("FULL")
    link.shell.aim_at(*source)(
        "security acl create --allow-role r --operation read --registry-global"
    )
    link.shell("security role create r")
    link.shell("security user create u --password secret")
    lists = {kind: link.shell(f"security {kind} list") for kind in ("acl", "role", "user")}

    created = link.shell.aim_at(*standby).attempt(f"shadow create -n link -s {source.address}")
    assert (created.returncode, b"enable_shadow_linking" in created.stderr) == (0, True)
    link.await_states(topic="ACTIVE", _schemas="ACTIVE")
    await_copy(source, standby, "topic")
    assert configs_of(standby.client(), "topic") == configs_of(source.client(), "topic")
    wait_until(lambda: committed(standby, "group", "topic") == [1], "the offset is there")
    wait_until(lambda: here.everything() == there.everything(), "the schemas are there")
    wait_until(lambda: here.get("/config") == there.get("/config"), "their level is there")
    for task in ("security", "roles"):
        link.await_task(task, "ACTIVE")
    assert {kind: link.shell(f"security {kind} list") for kind in lists} == lists
    assert here.exchange("POST", versions_of("new"), body_of(avro("new")))[0] != 200
    options = json.loads(link("describe")).values()
    assert [each["interval"] for each in options if "interval" in each] == [
        "5s",
        "1s",
        "10s",
        "10s",
    ]

    link("failover", "--all", "--no-confirm")
    assert here.register("new", avro("new")) > kept


def test_compaction_leaves_a_copy_the_first_batch_of_an_epoch(source, standby, link):
    """A replica that catches up later learns of the epoch from it."""
    standby[0].admin.configure(log_compaction_interval_ms=20)
    source[0].admin.configure(log_compaction_interval_ms=3_600_000)
    configs = {"cleanup.policy": "compact", "max.compaction.lag.ms": 50}
    source.create_topic("table", 1, configs)
    for value in (b"first", b"second", b"third"):
        source.produce("table", Record(value, b"key"))
    link.create(source, "--topic", "table").await_states(table="ACTIVE")

    def offsets():
        return [record.offset for record in standby.client().records("table")]

    wait_until(lambda: offsets() == [2], "the standby has compacted")
    assert [each.base_offset for each in standby.client().batches("table")] == [0, 2]


def test_the_flags_for_a_registry_import_the_chosen_subjects(source, standby, link):
    there, here = Registry(source[0]), Registry(standby[0])
    ids = [there.register(subject, avro(subject)) for subject in ("private", "public")]
    flags = ["--source", source.address]
    flags += ["--registry-url", source[0].registry_url, "--exclude-subject", "priv*"]
    link("create", *flags, "--registry-user", "user", "--registry-password-stdin", input=b"secret")
    link.await_task("schemas", "ACTIVE")
    assert [(each["subject"], each["id"]) for each in here.get("/schemas")] == [("public", ids[1])]
    assert link.topics() == {}
    assert '"passwordSet": true' in link("describe")
    assert "secret" not in link("describe")


def test_filters_choose_and_what_is_new_follows(source, standby, link):
    for name in ("orders", "sales-eu", "sales-test", "other"):
        source.create_topic(name)
    source.produce("orders", b"a")
    for group, offset in (("wanted", 50), ("unwanted", 1)):
        commit(source, group, "orders", offset)
    link.create(source, "--topic", "orders,sales-*", "--exclude-topic", "sales-test",
                "--exclude-group", "un*")  # fmt: skip
    wait_until(
        lambda: topics_of(standby.client()) == {"orders": 1, "sales-eu": 1}, "both are there"
    )
    wait_until(lambda: committed(standby, "wanted", "orders") == [1], "it is there, and clamped")
    assert committed(standby, "unwanted", "orders") == [-1]

    source.create_topic("sales-us")
    grown = [{"name": "orders", "count": 2, "assignments": None}]
    succeeded(source.client().call("CreatePartitions", 3, topics=grown).results[0])
    succeeded(source.client().try_configure(TOPIC_RESOURCE, "orders", {"max.message.bytes": 5000}))
    source.produce("orders", b"b", partition=1)
    await_copy(source, standby, "sales-us")
    await_copy(source, standby, "orders", 1)
    wait_until(
        lambda: configs_of(standby.client(), "orders") == configs_of(source.client(), "orders"),
        "the property has followed",
    )
    link("update", "--topic", "other")
    await_copy(source, standby, "other")
    source.produce("orders", b"still copied")
    await_copy(source, standby, "orders")
    assert "sales-test" not in topics_of(standby.client())


def test_a_shadow_is_read_and_refuses_every_write(source, standby, link):
    source.create_topic("topic")
    source.produce("topic", b"a")
    link.create(source)
    await_copy(source, standby, "topic")
    client = standby.client()
    grown = [{"name": "topic", "count": 2, "assignments": None}]
    answers = [
        client.try_produce("topic", batch(b"b")),
        client.try_delete_records("topic", 1),
        client.call("CreatePartitions", 3, topics=grown).results[0],
        client.call("DeleteTopics", 5, topic_names=["topic"]).responses[0],
    ]
    assert [each.error_code for each in answers] == [Error.POLICY_VIOLATION] * 4
    assert "still a shadow" in link.failure("delete")
    link("delete", "--force", input=b"yes\n")
    assert link.shell.json("shadow list") == []
    assert standby.produce("topic", b"b") == 1


@pytest.mark.parametrize("mode", ["tiered", "cloud"])
def test_a_shadow_keeps_its_records_in_a_bucket(source, new_cluster, new_bucket, shell, mode):
    """The first gets its mode later, and the second from the cluster."""
    usual = {"tiered": "local", "cloud": "cloud"}[mode]
    small = settings(default_redpanda_storage_mode=usual, retention_local_target_bytes_default=KIB)
    bucket = new_bucket("s3" if LONG else "directory")
    standby = new_cluster(*SMALL, *bucket.flags, *HURRIED, *small, founders=1).start()
    source.create_topic("topic")
    producer = Producer(source.client())
    for commits in (True, False):
        producer.produce("topic", b"%d" % commits * 40 * KIB)
        producer.end(commits)
    producer.produce("topic", b"open")
    link = Link(shell, standby).create(source)
    await_copy(source, standby, "topic")
    change = {"redpanda.storage.mode": mode}
    succeeded(standby.client().try_configure(TOPIC_RESOURCE, "topic", change))
    await_published(standby[0], "topic", 4)
    standby[0].restart()
    await_copy(source, standby, "topic")
    link("failover", "--all", "--no-confirm")
    standby.produce("topic", b"own")
    assert committed_values(standby.client(), "topic") == [b"1" * 40 * KIB, b"own"]


def test_two_links_keep_apart(source, standby, new_cluster, shell):
    second = new_cluster(*SMALL, founders=1).start()
    for cluster, name in ((source, "east"), (second, "west")):
        for topic in (name, "both"):
            cluster.create_topic(topic)
            cluster.produce(topic, name.encode())
    east = Link(shell, standby, "east").create(source)
    east.await_states(east="ACTIVE", both="ACTIVE")
    west = Link(shell, standby, "west").create(second)
    assert "'both': another link copies" in west.await_task("topics", "FAULTED")
    east("failover", "--all", "--no-confirm")
    second.produce("west", b"more")
    await_copy(second, standby, "west")
    assert standby.values("both") == [b"east"]
    rows = [(row["name"], row["state"], row["topics"]) for row in east.shell.json("shadow list")]
    assert rows == [("east", "ENDED", 2), ("west", "ACTIVE", 1)]


def test_status_and_metrics_show_lag_and_faults(source, standby, link):
    def value(name, **labels):
        page = standby[0].admin.metrics()
        return page.value(f"shadow_link_{name}", shadow_link_name="link", **labels)

    for name in ("topic", "gone"):
        source.create_topic(name)
    source.produce("topic", b"a", b"b")
    link.create(source)
    await_copy(source, standby, "topic")
    (row,) = link.status("--topic", "topic", "--partitions")["partitions"]
    assert (row["high_watermark"], row["lag_records"], row["lag_seconds"]) == (2, 0, 0)
    assert value("total_records_fetched") == value("total_records_written") == 2
    assert value("total_bytes_fetched") == value("total_bytes_written") == len(batch(b"a", b"b"))
    assert value("shadow_lag", topic="topic", partition="0") == 0

    delete_topic(source.client(), "gone")
    link.await_states(topic="ACTIVE", gone="FAULTED")
    assert [value("shadow_topic_state", state=state) for state in ("active", "failed")] == [1, 1]
    assert link.shell.json("cluster health")["faulted_shadow_topics"] == ["gone"]

    source[0].kill()
    assert source.address in link.await_task("topics", "LINK_UNAVAILABLE")
    wait_until(lambda: link.status()["lag_seconds"] > 1, "the lag grows with the silence")
    assert value("shadow_lag_seconds", topic="topic") > 1
    assert value("partitions_without_source") == value("task_failing", task="topics") == 1
    assert value("client_errors") > 0


CONFIG_FILE = """\
name: link
client_options:
  bootstrap_servers: [{address}]
  fetch_wait_max_ms: 200
topic_metadata_sync_options:
  interval: 100ms
  auto_create_shadow_topic_filters:
    - {{pattern_type: PREFIX, filter_type: INCLUDE, name: 2}}
  start_at_earliest: {{}}
consumer_offset_sync_options:
  interval: 1m30s
  paused: true
  group_filters:
    - {{pattern_type: LITERAL, filter_type: INCLUDE, name: "*"}}
security_sync_options:
  acl_filters:
    - resource_filter: {{resource_type: TOPIC, pattern_type: PREFIXED, name: "2"}}
      access_filter: {{operation: ANY, permission_type: ALLOW}}
"""


def test_a_file_says_all_and_an_update_changes_only_what_it_names(source, standby, link, tmp_path):
    for name in ("2030", "other"):
        source.create_topic(name)
    path = tmp_path / "link.yaml"
    path.write_text(CONFIG_FILE.format(address=source.address))
    link.shell("shadow create --config-file", path)
    link.await_states(**{"2030": "ACTIVE"})
    link.await_task("offsets", "PAUSED")
    link.await_task("roles", "NOT_RUNNING")
    described = json.loads(link("describe"))
    assert described["consumerOffsetSyncOptions"]["interval"] == "90s"
    path.write_text(link("describe"))
    link.shell("shadow update --config-file", path)
    assert json.loads(link("describe")) == described

    options = {"consumerOffsetSyncOptions": {"paused": False, "interval": "7s"}}
    update = {"shadowLink": {"name": "link", "configurations": options}}
    mask = "configurations.consumer_offset_sync_options.paused"
    call(standby[0].admin, "UpdateShadowLink", update | {"updateMask": mask})
    described["consumerOffsetSyncOptions"]["paused"] = False
    assert json.loads(link("describe")) == described
    refusal = call(standby[0].admin, "UpdateShadowLink", update | {"updateMask": "name"}, 400)
    assert "nothing that can be updated" in refusal["message"]


def test_the_routes_speak_binary_protobuf(source, standby):
    def ask(method, *fields, expected=200):
        typed = standby[0].admin.with_header("Content-Type", "application/proto")
        status, reply = typed.exchange("POST", SERVICE + method, encode(*fields))
        assert status == expected, reply
        return reply

    def at(message, *numbers):
        for number in numbers:
            message = dict(decode(message))[number]
        return message

    source.create_topic("topic")
    source.produce("topic", b"a", b"b")
    standby[0].admin.configure(enable_shadow_linking=True)
    strange = encode((3, encode((2, encode((3, encode((1, 2**31))))))))
    assert b"unknown value" in ask("CreateShadowLink", (1, strange), expected=400)
    topics = encode((3, encode((1, 1), (2, 1), (3, "*"))))
    configurations = encode((1, encode((1, source.address))), (2, topics))
    created = ask("CreateShadowLink", (1, encode((1, "link"), (3, configurations))))
    assert at(created, 1, 3, 2, 2, 1) == 30
    await_copy(source, standby, "topic")
    assert at(ask("GetShadowTopic", (1, "link"), (2, "topic")), 1, 5, 2, 4) == 2
    change = encode((1, "link"), (3, encode((2, encode((1, encode((1, 7))))))))
    mask = encode((1, "configurations.topic_metadata_sync_options.interval"))
    assert at(ask("UpdateShadowLink", (1, change), (2, mask)), 1, 3, 2, 2, 1) == 7
    ask("FailOver", (1, "link"))
    wait_until(lambda: at(ask("ListShadowTopics", (1, "link")), 1, 5, 1) == 5, "it is failed over")
    assert at(ask("ListShadowLinks"), 1, 1) == b"link"
    assert ask("DeleteShadowLink", (1, "link")) == ask("ListShadowLinks") == b""


def test_a_broker_that_is_slow_to_greet_is_asked_last(source, standby):
    def create(name, *addresses, timeout_ms):
        options = {"bootstrapServers": addresses, "connectionTimeoutMs": timeout_ms}
        body = {"shadowLink": {"name": name, "configurations": {"clientOptions": options}}}
        call(standby[0].admin, "CreateShadowLink", body)

    standby[0].admin.configure(enable_shadow_linking=True)
    # One broker of two is no majority, so both are asked. The standby's answer would be refused.
    with contextlib.closing(Relay(standby[0].ports["kafka"], delay=5)) as late:
        create("past", source.address, f"{HOST}:{late.port}", timeout_ms=2000)
    call(standby[0].admin, "DeleteShadowLink", {"name": "past"})
    with contextlib.closing(Relay(source[0].ports["kafka"], delay=1)) as late:
        create("patient", f"{HOST}:{late.port}", timeout_ms=200)


def test_a_link_that_cannot_work_is_not_made(source, standby, link):
    standby[0].admin.configure(enable_shadow_linking=True)
    for flags, cause in (
        (("--source", f"{HOST}:{free_port()}"), "refused"),
        (("--source", standby.address), "this cluster"),
        (("--source", source[0].address_of("admin")), "does not speak Kafka's protocol"),
        (("--source", source.address, "--topic", "__consumer_offsets"), "No filter can include"),
    ):
        assert cause in link.failure("create", *flags)
    link("create", "--source", source.address, "--dry")
    assert link.shell.json("shadow list") == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("create --source a:1", "--name"),
        ("create link", "--source"),
        ("create link -s a:1 --source-user u", "--source-password-stdin"),
        ("create link -s a:1 --topic a*b", "only at the end"),
        ("create link -s a:1 --interval 5", "500ms"),
        ("create link -s a:1 --start soon", "earliest"),
        ("create link -s a:1 --without topics", "groups"),
        ("create link -s a:1 --registry-user u", "--registry-url"),
        ("failover link", "--topic or --all"),
        ("failover link --topic=", "empty"),
    ],
)
def test_a_slip_is_named(shell, words, cause):
    assert cause in shell.failure(f"shadow {words}", status=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a link's configuration"),
        ("name: [", "not YAML"),
        ("name: a\nclient_option: {}", ":2: client_option is no setting"),
        ("client_options: {bootstrap_servers: a}", "needs a list"),
        ("role_sync_options: {interval: secret}", "interval has a value that it cannot take"),
        ("name: a\nname: b", "given twice"),
        ("client_options: &a {tls_settings: *a}", "tls_settings is no setting"),
    ],
)
def test_a_bad_file_is_named_by_its_line(shell, tmp_path, text, cause):
    (tmp_path / "link.yaml").write_text(text)
    message = shell.failure("shadow create --config-file", tmp_path / "link.yaml")
    assert cause in message
    assert "secret" not in message
