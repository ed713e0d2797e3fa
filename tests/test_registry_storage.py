"""The topic that holds the schemas: its records, its compaction and its way back from a bucket."""

import json

import pytest
from support import KIB, wait_until
from support.backups import PROMPT, await_backup, await_published, configs_of
from support.broker import settings
from support.client import TOPIC_RESOURCE, Error, succeeded
from support.records import Record
from support.registry import (
    SCHEMAS,
    Registry,
    avro,
    optional,
    reference,
    stored,
    stored_version,
)

FIRST, SECOND, THIRD = avro("a"), avro("a", optional("b")), avro("a", optional("c"))


@pytest.fixture
def broker(new_broker):
    flags = settings(log_compaction_interval_ms=20, log_segment_size_min=16 * KIB)
    return new_broker(*flags).start()


def key_of(kind, subject):
    return {"keytype": kind, "subject": subject, "magic": 0}


def compact(client):
    """Until no tombstone is left."""
    eager = {"max.compaction.lag.ms": 50, "delete.retention.ms": 0}
    succeeded(client.try_configure(TOPIC_RESOURCE, SCHEMAS, eager))

    def is_compacted():
        client.produce(SCHEMAS, stored(key_of("NOOP", None), {}))
        return None not in client.values(SCHEMAS)

    wait_until(is_compacted, "the tombstones are gone")


def test_records_are_written_as_confluents_are(registry, client):
    registry.register("a", FIRST)
    registry.register("b", "{}", "JSON")
    registry.register("c", '{"$ref":"b"}', "JSON", references=[reference("b", "b")])
    registry.set_level("FULL")
    registry.set_mode("READONLY", "b")
    registry.delete("/mode/b")
    registry.delete("/subjects/c")
    registry.purge("/subjects/a/versions/1")
    expected = [
        stored_version("a", 1, 1, FIRST),
        stored_version("b", 1, 2, "{}", schemaType="JSON"),
        stored_version(
            "c", 1, 3, '{"$ref":"b"}', schemaType="JSON", references=[reference("b", "b")]
        ),
        stored(key_of("CONFIG", None), {"compatibilityLevel": "FULL"}),
        stored(key_of("MODE", "b"), {"subject": "b", "mode": "READONLY"}),
        stored(key_of("MODE", "b"), None),
        stored(key_of("DELETE_SUBJECT", "c"), {"subject": "c", "version": 1}),
        stored_version("a", 1, 1, FIRST, deleted=True),
        stored(key_of("NOOP", "weir.max.id"), {"maxId": 3}),
        stored_version("a", 1, 1, FIRST)._replace(value=None),
        stored(key_of("DELETE_SUBJECT", "a"), None),
    ]

    def parsed(records):
        return [(each.key, each.value and json.loads(each.value)) for each in records]

    assert parsed(client.records(SCHEMAS)) == parsed(expected)


def test_records_from_a_kafka_client_are_read(broker, registry, client):
    client.create_topic(SCHEMAS, configs={"cleanup.policy": "compact"})
    spaced = json.dumps(json.loads(FIRST), indent=2)
    client.produce(
        SCHEMAS,
        stored({"keytype": "NOOP", "magic": 0}, None),
        stored_version("a", 1, 40, spaced, guid="unknown", ts=1),
        Record(b"not JSON", b"nor this"),
        stored_version("b", 1, 41, SECOND, {"seq": 3, "node": 0}),
        stored(key_of("DELETE_SUBJECT", "b"), {"subject": "b"}),
        stored_version("c", 1, 42, "<a/>", schemaType="XML"),
        stored(key_of("CONFIG", "a"), {"compatibilityLevel": "FORWARD"}),
        codec="zstd",
    )
    assert registry.get("/subjects") == ["a"]
    assert registry.get("/schemas/ids/40") == {"schema": spaced}
    assert registry.get("/config/a") == {"compatibilityLevel": "FORWARD"}
    assert [registry.register("a", each) for each in (FIRST, SECOND, THIRD)] == [40, 41, 43]
    assert "passing over offset 2" in broker.log()


def test_a_topic_that_could_lose_schemas_is_not_written_to(registry, client):
    client.create_topic(SCHEMAS)
    assert "cleanup.policy" in registry.rejects("a", FIRST, 50001)


def test_the_topic_is_protected_until_that_is_turned_off(registry, client):
    def try_delete():
        return client.call("DeleteTopics", 5, topic_names=[SCHEMAS]).responses[0]

    registry.register("a", FIRST)
    assert configs_of(client, SCHEMAS)["cleanup.policy"] == "compact"
    replaced = {"resource_type": TOPIC_RESOURCE, "resource_name": SCHEMAS}
    replaced["configs"] = [{"name": "cleanup.policy", "value": "compact"}]
    succeeded(client.call("AlterConfigs", 2, resources=[replaced]).responses[0])
    assert try_delete().error_code == Error.POLICY_VIOLATION
    assert client.try_delete_records(SCHEMAS, 1).error_code == Error.POLICY_VIOLATION
    refusal = client.try_configure(TOPIC_RESOURCE, SCHEMAS, {"cleanup.policy": "delete"})
    assert "weir.protected" in refusal.error_message
    succeeded(client.try_configure(TOPIC_RESOURCE, SCHEMAS, {"weir.protected": "false"}))
    succeeded(try_delete())
    assert registry.get("/subjects") == []
    assert registry.register("b", SECOND) == 1


def test_all_survives_compaction_and_a_restart_and_no_id_is_used_again(broker, registry, client):
    for subject in ("kept", "revived", ":.x:kept"):
        registry.register(subject, FIRST)
        registry.register(subject, SECOND)
    registry.delete("/subjects/kept/versions/1")
    registry.delete("/subjects/revived")
    registry.register("revived", FIRST)
    for subject in ("gone", ":.x:gone"):
        assert registry.register(subject, THIRD) == 3
        registry.purge(f"/subjects/{subject}")
    registry.set_level("NONE", "kept")
    registry.set_mode("READONLY", "revived")
    before = registry.everything(), registry.get("/schemas")
    compact(client)
    assert not any(b"gone" in record.key for record in client.records(SCHEMAS))
    broker.kill()
    broker.start()
    assert (registry.everything(), registry.get("/schemas")) == before
    assert registry.get("/config/kept") == {"compatibilityLevel": "NONE"}
    assert registry.get("/mode/revived") == {"mode": "READONLY"}
    assert [registry.register(each, '"int"') for each in ("new", ":.x:new")] == [4, 4]


def test_what_another_registry_wrote_stays_deleted_after_compaction(broker, registry, client):
    """Redpanda's keys have further members, so to compaction they are other keys."""
    registry.register("own", FIRST)
    client.produce(
        SCHEMAS,
        stored_version("a", 1, 2, SECOND, {"seq": 1, "node": 0}),
        stored(key_of("CONFIG", None) | {"seq": 2}, {"compatibilityLevel": "NONE"}),
        stored(key_of("CONFIG", None) | {"seq": 3}, {"compatibilityLevel": "FULL"}),
        stored(key_of("MODE", "b") | {"seq": 4}, {"mode": "READONLY"}),
        stored_version("own", 2, 3, THIRD, {"seq": 5, "node": 0}),
        stored(key_of("DELETE_SUBJECT", "a") | {"seq": 6}, {"subject": "a"}),
    )
    registry.delete("/subjects/a?permanent=true")
    registry.delete("/config")
    registry.delete("/mode/b")
    registry.purge("/subjects/own/versions/1")
    compact(client)
    broker.restart()
    assert [each["id"] for each in registry.get("/schemas?deleted=true")] == [3]
    assert registry.get("/config") == {"compatibilityLevel": "BACKWARD"}
    registry.lacks("/mode/b", 40409)


def test_a_restore_from_the_bucket_brings_the_schemas_back(new_broker, bucket, shell):
    lost = new_broker(*bucket.flags, *PROMPT).start()
    registry = Registry(lost)
    for subject, schema in (("a", FIRST), ("a", SECOND), (":.x:a", THIRD), ("gone", THIRD)):
        registry.register(subject, schema)
    registry.purge("/subjects/gone")
    before = registry.everything()
    await_published(lost, SCHEMAS, lost.connect().end_offset(SCHEMAS))
    await_backup(lost, bucket, SCHEMAS)
    lost.kill()

    broker = new_broker(*bucket.flags, *PROMPT).start()
    registry = Registry(broker)
    assert registry.get("/subjects") == []
    assert shell.aim_at(broker).json("cluster storage restore start --wait")["state"] == "complete"
    assert registry.everything() == before
    assert registry.register("a", THIRD) == 4
    broker.restart()
    assert registry.get("/subjects/a/versions") == [1, 2, 3]
