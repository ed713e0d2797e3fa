"""The schema registry's routes, on one broker."""

import base64
import json

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from support.broker import settings
from support.registry import (
    TYPES,
    Registry,
    avro,
    body_of,
    optional,
    reference,
    versions_of,
)

FIRST, SECOND, THIRD = avro("a"), avro("a", optional("b")), avro("a", optional("c"))
PART = avro("size", name="Part")
WHOLE = avro({"name": "part", "type": "Part"})
PART_REFERENCE = [reference("Part", "part")]


def test_an_empty_registry_answers_without_making_its_topic(registry, client):
    assert (registry.get("/"), registry.get("/status/ready")) == ({}, {})
    assert registry.everything() == ([], [], ["."])
    assert sorted(registry.get("/schemas/types")) == sorted(TYPES)
    assert registry.get("/config") == {"compatibilityLevel": "BACKWARD"}
    assert registry.get("/mode") == {"mode": "READWRITE"}
    registry.lacks("/schemas/ids/1", 40403)
    assert client.call("Metadata", 12, topics=None).topics == []


def test_a_schema_is_found_by_id_by_version_and_by_its_text(registry):
    assert [registry.register("a", each) for each in (FIRST, SECOND, FIRST)] == [1, 2, 1]
    assert registry.register("b", SECOND) == 2
    second = {"subject": "a", "version": 2, "id": 2, "schema": SECOND}
    for version in ("2", "latest", "-1"):
        assert registry.get(f"/subjects/a/versions/{version}") == second
    assert registry.call("POST", "/subjects/a", {"schema": SECOND}) == second
    assert registry.get("/subjects/a/versions") == [1, 2]
    assert registry.get("/schemas/ids/1") == {"schema": FIRST}
    assert registry.get("/schemas/ids/1?fetchMaxId=true")["maxId"] == 2
    for path in ("/schemas/ids/1/schema", "/subjects/a/versions/1/schema"):
        assert registry.exchange("GET", path) == (200, FIRST.encode())
    assert registry.get("/schemas/ids/2/subjects") == ["a", "b"]
    assert registry.get("/schemas/ids/2/versions") == [
        {"subject": "a", "version": 2},
        {"subject": "b", "version": 1},
    ]


def test_lists_are_sorted_filtered_and_paged(registry):
    odd = "a/b c+ü%41"
    for subject, schema in (("b", FIRST), ("ab", FIRST), ("ab", SECOND), (odd, FIRST)):
        registry.register(subject, schema)

    def listed(query):
        return [(each["subject"], each["version"]) for each in registry.get(f"/schemas?{query}")]

    assert registry.get("/subjects") == [odd, "ab", "b"]
    assert registry.get("/subjects?subjectPrefix=a%2Fb+c") == [odd]
    assert registry.get("/subjects?offset=1&limit=1") == ["ab"]
    assert registry.get(f"/subjects?offset={1 - 2**63}") == registry.get("/subjects")
    assert listed("") == [(odd, 1), ("ab", 1), ("ab", 2), ("b", 1)]
    assert listed("subjectPrefix=ab&latestOnly=true") == [("ab", 2)]
    assert listed("offset=2&limit=-1") == [("ab", 2), ("b", 1)]
    assert "limit" in registry.lacks("/schemas?limit=many", 400)


def test_each_fault_has_confluents_code(registry):
    registry.register("a", FIRST)
    good = {"schema": FIRST}
    for method, path, body, code in (
        ("GET", "/subjects/none/versions", None, 40401),
        ("GET", "/subjects/none/versions/1", None, 40401),
        ("POST", "/subjects/none", good, 40401),
        ("DELETE", "/subjects/none", None, 40401),
        ("DELETE", "/config/a", None, 40401),
        ("DELETE", "/mode/a", None, 40401),
        ("GET", "/subjects/a/versions/2", None, 40402),
        ("GET", "/subjects/a/versions/2/referencedby", None, 40402),
        ("DELETE", "/subjects/a/versions/2", None, 40402),
        ("POST", "/compatibility/subjects/a/versions/2", good, 40402),
        ("GET", "/schemas/ids/2", None, 40403),
        ("GET", "/schemas/ids/4294967297/versions", None, 40403),
        ("POST", "/subjects/a", {"schema": SECOND}, 40403),
        ("GET", "/config/a", None, 40408),
        ("GET", "/mode/a", None, 40409),
        ("POST", "/subjects/a/versions", {"schema": '"int"'}, 409),
        ("POST", "/subjects/a/versions", {}, 42201),
        ("POST", "/subjects/a/versions", {"schema": {"type": "int"}}, 42201),
        ("POST", "/subjects/a/versions", {"schema": "{"}, 42201),
        ("POST", "/subjects/a/versions", body_of(FIRST, "XML"), 42201),
        ("POST", "/subjects/a/versions", good | {"references": [{"name": "a"}]}, 42201),
        ("POST", "/subjects/a/versions", {"schema": SECOND, "version": 5}, 42201),
        ("GET", "/subjects/a/versions/0", None, 42202),
        ("GET", "/subjects/a/versions/first", None, 42202),
        ("PUT", "/config", {"compatibility": "SIDEWAYS"}, 42203),
        ("PUT", "/config/a", {"compatibilty": "FULL"}, 42203),
        ("PUT", "/mode", {"mode": "WRITEONLY"}, 42204),
        ("POST", "/subjects/a/versions", {"schema": SECOND, "id": 9}, 42205),
        ("POST", "/subjects/a%0Ab/versions", good, 42208),
        ("POST", "/subjects/:.context:/versions", good, 42208),
        ("POST", versions_of("a" * 1025), good, 42208),
        ("POST", "/subjects/a/versions", b"{", 400),
        ("POST", "/subjects/a/versions", [], 422),
        ("GET", "/nothing", None, 404),
        ("PUT", "/subjects", None, 405),
    ):
        assert registry.refusal(method, path, body, code)
    assert len(registry.get("/schemas")) == 1


def test_a_version_is_deleted_softly_and_then_for_good(registry):
    for schema in (FIRST, SECOND):
        registry.register("a", schema)
    second = "/subjects/a/versions/2"
    registry.refusal("DELETE", f"{second}?permanent=true", None, 40407)
    assert registry.delete("/subjects/a/versions/latest") == 2
    registry.refusal("DELETE", second, None, 40406)
    registry.lacks(second, 40402)
    assert registry.get(f"{second}?deleted=true")["deleted"]
    assert registry.get("/subjects/a/versions/latest")["version"] == 1
    for query, versions in (("", [1]), ("deleted=true", [1, 2]), ("deletedOnly=true", [2])):
        assert registry.get(f"/subjects/a/versions?{query}") == versions
    registry.refusal("POST", "/subjects/a", {"schema": SECOND}, 40403)
    assert registry.call("POST", "/subjects/a?deleted=true", {"schema": SECOND})["version"] == 2
    assert registry.get("/schemas/ids/2") == {"schema": SECOND}
    assert registry.delete(f"{second}?permanent=true") == 2
    registry.lacks("/schemas/ids/2", 40403)
    assert registry.register("a", SECOND) == 3


def test_a_subject_is_deleted_softly_and_then_for_good(registry):
    for schema in (FIRST, SECOND):
        registry.register("a", schema)
    registry.set_level("FULL", "a")
    registry.refusal("DELETE", "/subjects/a?permanent=true", None, 40405)
    assert registry.delete("/subjects/a") == [1, 2]
    registry.refusal("DELETE", "/subjects/a", None, 40404)
    registry.lacks("/subjects/a/versions", 40401)
    registry.lacks("/config/a", 40408)
    assert (registry.get("/subjects"), registry.get("/subjects?deleted=true")) == ([], ["a"])
    assert registry.register("a", '"int"') == 3
    assert registry.get("/subjects/a/versions") == [3]
    assert registry.purge("/subjects/a") == [1, 2, 3]
    assert registry.everything() == ([], [], ["."])
    assert registry.call("POST", versions_of("a"), {"schema": FIRST})["version"] == 1


def test_what_is_referred_to_cannot_be_deleted(registry):
    assert "'Part'" in registry.rejects("whole", WHOLE, 42201, references=PART_REFERENCE)
    registry.register("part", PART)
    assert "Part" in registry.rejects("whole", WHOLE, 42201)
    assert registry.register("whole", WHOLE, references=[reference("Part", "part", -1)]) == 2
    assert registry.get("/schemas/ids/2")["references"] == PART_REFERENCE
    assert "size" in registry.get("/schemas/ids/2?format=resolved")["schema"]
    for spelling in ("referencedby", "referencedBy"):
        assert registry.get(f"/subjects/part/versions/1/{spelling}") == [2]
    for path in ("/subjects/part", "/subjects/part/versions/1"):
        registry.refusal("DELETE", path, None, 42206)
    registry.delete("/subjects/whole")
    registry.delete("/subjects/part")
    assert "deleted" in registry.rejects("other", WHOLE, 42201, references=PART_REFERENCE)
    registry.refusal("DELETE", "/subjects/part?permanent=true", None, 42206)
    registry.delete("/subjects/whole?permanent=true")
    registry.delete("/subjects/part?permanent=true")


def test_a_change_in_a_referenced_json_schema_is_checked(registry):
    registry.set_level("NONE", "part")
    for kind in ("integer", "number", "string"):
        registry.register("part", json.dumps({"properties": {"size": {"type": kind}}}), "JSON")
    whole = json.dumps({"properties": {"part": {"$ref": "part.json"}}})
    assert "part.json" in registry.rejects("whole", whole, 42201, "JSON")
    first, second, third = ([reference("part.json", "part", number)] for number in (1, 2, 3))
    assert registry.register("whole", whole, "JSON", references=first) == 4
    assert registry.register("whole", whole, "JSON", references=second) == 5
    assert "size" in registry.rejects("whole", whole, 409, "JSON", references=third)
    assert "another schema type" in registry.rejects("other", FIRST, 42201, references=first)


def test_protobuf_is_taken_and_given_as_a_descriptor_too(registry):
    registry.register("a", 'syntax = "proto3"; message Order { int32 a = 1; }', "PROTOBUF")
    encoded = registry.get("/schemas/ids/1?format=serialized")["schema"]
    assert FileDescriptorProto.FromString(base64.b64decode(encoded)).message_type[0].name == "Order"
    assert registry.register("b", encoded, "PROTOBUF") == 1
    assert registry.get("/schemas/ids/1")["schemaType"] == "PROTOBUF"


@pytest.mark.parametrize(
    ("level", "refused"),
    [
        ("NONE", set()),
        ("BACKWARD", {"added"}),
        ("BACKWARD_TRANSITIVE", {"added", "newer"}),
        ("FORWARD", {"kept"}),
        ("FORWARD_TRANSITIVE", {"kept", "older"}),
        ("FULL", {"added", "kept"}),
        ("FULL_TRANSITIVE", {"added", "kept", "newer", "older"}),
    ],
)
def test_each_level_refuses_its_changes_and_names_the_field(registry, level, refused):
    registry.register("a", avro("kept", "older"))
    registry.register("a", avro("kept", optional("older"), optional("newer")))
    assert registry.set_level(level, "a") == {"compatibility": level}
    changes = {
        "added": avro("kept", "added", optional("older")),
        "kept": avro(optional("older")),
        "newer": avro("kept", optional("older"), "newer"),
        "older": avro("kept"),
    }
    for field, schema in changes.items():
        path = "/compatibility/subjects/a/versions?verbose=true"
        verdict = registry.call("POST", path, {"schema": schema})
        assert verdict["is_compatible"] == (field not in refused)
        if field in refused:
            assert f"Order.{field} " in verdict["messages"][0]
            assert f"Order.{field} " in registry.rejects("a", schema, 409)
        else:
            registry.register("a", schema)
            registry.delete("/subjects/a/versions/latest")


def test_a_check_against_one_version_takes_in_no_other(registry):
    def check(version, schema, kind="AVRO"):
        path = f"/compatibility/subjects/a/versions/{version}"
        return registry.call("POST", path, body_of(schema, kind))

    assert check("latest", FIRST) == {"is_compatible": True}
    for schema in (FIRST, SECOND):
        registry.register("a", schema)
    registry.set_level("BACKWARD_TRANSITIVE")
    assert check("latest", avro("a", "b")) == {"is_compatible": True}
    assert check(1, avro("a", "b")) == check(2, "{}", "JSON") == {"is_compatible": False}


def test_the_other_formats_name_the_field_too(registry):
    for kind, text, old, new in (
        ("PROTOBUF", 'syntax = "proto3"; message Order { %s amount = 1; }', "int32", "string"),
        ("JSON", '{"properties": {"amount": {"type": "%s"}}}', "number", "string"),
    ):
        registry.register(kind, text % old, kind)
        assert "amount" in registry.rejects(kind, text % new, 409, kind)


def test_a_config_falls_back_to_the_context_and_then_to_the_global_one(registry):
    def level():
        return registry.get("/config/:.x:a?defaultToGlobal=true")["compatibilityLevel"]

    steps = {":.__GLOBAL:": "NONE", ":.x:": "FORWARD", ":.x:a": "FULL"}
    registry.set_level("full_transitive")
    assert level() == "BACKWARD"
    for scope, wanted in steps.items():
        registry.set_level(wanted, scope)
        assert level() == wanted
    for scope, wanted in reversed(steps.items()):
        assert level() == wanted
        assert registry.delete(f"/config/{scope}") == {"compatibilityLevel": wanted}
    assert registry.delete("/config") == {"compatibilityLevel": "FULL_TRANSITIVE"}
    assert registry.get("/config") == {"compatibilityLevel": "BACKWARD"}


def test_normalizing_is_asked_for_by_a_request_a_config_or_the_cluster(broker, registry):
    text = 'syntax = "proto3"; message Order { %s %s }'
    fields = ["int32 a = 1;", "int32 b = 2;"]
    ordered, shuffled = text % tuple(fields), text % tuple(reversed(fields))
    assert registry.register("a", ordered, "PROTOBUF") == 1
    registry.refusal("POST", "/subjects/a", body_of(shuffled, "PROTOBUF"), 40403)
    found = registry.call("POST", "/subjects/a?normalize=true", body_of(shuffled, "PROTOBUF"))
    assert found["id"] == registry.register("b", shuffled, "PROTOBUF", "?normalize=true") == 1
    registry.call("PUT", "/config/c", {"normalize": True})
    assert registry.register("c", shuffled, "PROTOBUF") == 1
    assert registry.register("d", shuffled, "PROTOBUF") == 2
    broker.admin.configure(schema_registry_always_normalize=True)
    assert registry.register("e", shuffled, "PROTOBUF") == 1


def test_an_alias_stands_for_another_subject(registry):
    registry.register("a", FIRST)
    registry.call("PUT", "/config/other", {"alias": "a"})
    registry.register("other", SECOND)
    assert registry.get("/subjects/other/versions/2")["subject"] == "a"
    assert registry.get("/subjects") == ["a"]


def test_metadata_is_kept_inherited_and_searched(registry):
    ours, theirs = ({"properties": {"owner": owner}} for owner in ("us", "nul\0"))
    registry.register("a", FIRST, metadata=ours)
    registry.register("a", SECOND)
    assert registry.register("a", SECOND, metadata=theirs) == 3
    assert [each["metadata"] for each in registry.get("/schemas")] == [ours, ours, theirs]
    assert registry.get("/subjects/a/metadata?key=owner&value=us")["version"] == 2
    registry.lacks("/subjects/a/metadata?key=owner&value=nobody", 40403)


def test_read_only_refuses_every_change_but_that_of_the_mode(registry):
    registry.register("a", FIRST)
    assert registry.set_mode("READONLY") == {"mode": "READONLY"}
    assert registry.register("a", FIRST) == 1
    registry.rejects("a", SECOND, 42205)
    registry.refusal("DELETE", "/subjects/a", None, 42205)
    registry.refusal("PUT", "/config/a", {"compatibility": "NONE"}, 42205)
    registry.set_mode("READWRITE", "a")
    registry.register("a", SECOND)
    registry.set_mode("READONLY_OVERRIDE")
    registry.rejects("a", THIRD, 42205)
    assert registry.delete("/mode/a") == {"mode": "READWRITE"}
    assert registry.get("/mode/a?defaultToGlobal=true") == {"mode": "READONLY_OVERRIDE"}


def test_modes_can_be_fixed(new_broker):
    registry = Registry(new_broker(*settings(mode_mutability="false")).start())
    assert "mode_mutability" in registry.refusal("PUT", "/mode", {"mode": "IMPORT"}, 42205)


def test_an_import_keeps_ids_and_versions(registry):
    registry.register("own", FIRST)
    assert "force" in registry.refusal("PUT", "/mode", {"mode": "IMPORT"}, 42205)
    registry.set_mode("IMPORT", "?force=true")
    registry.rejects("a", SECOND, 42205)
    assert registry.register("a", SECOND, id=70, version=7) == 70
    assert registry.register("a", '"int"', id=30, version=3) == 30
    assert registry.register("b", FIRST, id=31) == 31
    assert "id 70" in registry.rejects("b", THIRD, 42205, id=70)
    assert "Version 7" in registry.rejects("a", THIRD, 42205, id=71, version=7)
    registry.set_mode("READWRITE")
    assert registry.register("a", THIRD) == 71
    assert registry.get("/subjects/a/versions") == [3, 7, 8]
    assert registry.register("b", FIRST) == 31


def test_a_context_has_its_own_ids_and_is_also_a_base_url(registry):
    registry.register("a", FIRST)
    assert registry.register(":.x:part", PART) == 1
    body = body_of(WHOLE, references=PART_REFERENCE)
    assert registry.call("POST", "/contexts/.x/subjects/whole/versions", body)["id"] == 2
    assert registry.get("/contexts") == [".", ".x"]
    assert registry.get("/subjects") == [":.x:part", ":.x:whole", "a"]
    assert registry.get("/subjects?subjectPrefix=:.:") == ["a"]
    assert registry.get("/contexts/x/subjects") == [":.x:part", ":.x:whole"]
    assert registry.get("/contexts/.x/subjects/part/versions/1/referencedby") == [2]
    assert registry.get("/subjects/:.:a/versions/1")["subject"] == "a"
    assert registry.get("/schemas/ids/1")["schema"] == FIRST
    for path in ("/contexts/.x/schemas/ids/1", "/schemas/ids/1?subject=:.x:"):
        assert registry.get(path)["schema"] == PART
    assert registry.get("/schemas/ids/1?subject=part")["schema"] == PART
    registry.call("PUT", "/contexts/.x/config", {"compatibility": "NONE"})
    assert registry.get("/config/:.x:") == {"compatibilityLevel": "NONE"}
    registry.refusal("DELETE", "/contexts/.x", None, 42211)
    for subject in ("whole", "part"):
        assert registry.purge(f"/contexts/.x/subjects/{subject}") == [1]
    assert registry.exchange("DELETE", "/contexts/.x")[0] == 204
    assert registry.get("/contexts") == ["."]
    assert registry.register(":.x:part", PART) == 3


def test_requests_are_counted(broker, registry):
    registry.get("/subjects")
    registry.lacks("/schemas/ids/1", 40403)
    metrics = broker.admin.metrics()
    assert metrics.value("schema_registry_request_latency_seconds_count") == 2
    assert metrics.value("schema_registry_request_errors_total", status="4xx") == 1
