"""Who may use the schema registry."""

import json
import re
import ssl

import pytest
from support import KIB, ROOT, guarded, wait_until
from support.broker import settings
from support.certificates import Authority
from support.guarded import add_user, admin_of, log_in
from support.issuer import Issuer, Key
from support.registry import SCHEMAS, Registry, avro, reference
from support.rights import CLUSTER, TOPIC_DENIED, Operation, acl, grant, password_of, revoke_all

ACLS = "/security/acls"
SCHEMA = avro("a")
SASL = settings(enable_sasl="true")
OPERATIONS = ("READ", "WRITE", "DELETE", "DESCRIBE", "DESCRIBE_CONFIGS", "ALTER_CONFIGS", "ALTER")
IMPLYING = {
    "DESCRIBE": {"READ", "WRITE", "DELETE", "ALTER"},
    "DESCRIBE_CONFIGS": {"ALTER_CONFIGS"},
}


@pytest.fixture
def broker(new_broker):
    broker = guarded.start(new_broker, *SASL)
    add_user(admin_of(broker), "user")
    return broker


def registry_of(broker, user):
    return Registry(broker).as_user(user, password_of(user))


def right(operation, subject=None, pattern="LITERAL", permission="ALLOW"):
    """Without a subject, on the registry."""
    return {
        "principal": "User:user",
        "resource": subject or "",
        "resource_type": "SUBJECT" if subject else "REGISTRY",
        "pattern_type": pattern,
        "host": "*",
        "operation": operation,
        "permission": permission,
    }


def allow(admin, *rights):
    assert admin.exchange("POST", ACLS, rights)[0] == 201


def documented_routes():
    """The method, the path and the right of each."""
    row = r"^\| ([A-Z, ]+) `(/\S*)` \|.*\| ([^|]+) \|$"
    for methods, path, needs in re.findall(row, (ROOT / "docs/registry.md").read_text(), re.M):
        for method in methods.split(", "):
            yield method, path, needs


def served_routes():
    for source in (ROOT / "src/proxy").glob("registry_*.c"):
        for method, parts in re.findall(r'\{"(GET|PUT|POST|DELETE)", ([^,]+),', source.read_text()):
            path = re.sub('[" ]', "", parts.replace("VERSIONS", "/subjects/{subject}/versions"))
            yield method, path.lower()


def test_the_manual_has_every_route():
    assert {(method, path) for method, path, _ in documented_routes()} == set(served_routes())


def test_every_route_asks_for_its_right_and_no_more(broker):
    admin, user = registry_of(broker, "admin"), registry_of(broker, "user")
    kafka = log_in(broker, "admin")

    def hold(operations, place):
        admin.call("DELETE", ACLS, [{}])
        revoke_all(kafka)
        if place == "cluster":
            grant(kafka, *(acl("user", Operation[each], CLUSTER) for each in operations))
        else:
            allow(
                admin, *(right(each, None if place == "registry" else "a") for each in operations)
            )

    for method, pattern, needs in documented_routes():
        admin.register("a", SCHEMA)
        path = pattern.format(subject="a", version="latest", id=1, context=".x")
        body = [] if path == ACLS else {"schema": SCHEMA}
        status, _ = Registry(broker).exchange(method, path, body)
        assert status == (200 if needs == "nothing" else 401), (method, path)
        if needs in ("nothing", "a login"):
            hold([], "subject")
            user.call(method, path)
            continue
        operation, place = re.fullmatch(r"`(\w+)` on \w+ (\w+)", needs).groups()
        operation = operation.upper()
        for others in ([], set(OPERATIONS) - {operation} - IMPLYING.get(operation, set())):
            hold(others, place)
            if " each " in needs:
                assert user.get(path) == []
            else:
                user.refusal(method, path, body, 40301)
        hold([operation], place)
        status, reply = user.exchange(method, path, body)
        assert status not in (401, 403, 405) and status < 500, (method, path)
        assert " each " not in needs or json.loads(reply)


def test_a_user_sees_and_refers_to_only_what_it_may(broker):
    admin, user = registry_of(broker, "admin"), registry_of(broker, "user")
    for subject in ("team-a", "team-secret", "other", ":.x:team-a"):
        admin.register(subject, SCHEMA)
    admin.register("other", avro(name="other.Order"))
    rights = [right("ALL", "team-", "PREFIXED"), right("ALL", "team-secret", permission="DENY")]
    allow(admin, *rights)
    assert admin.get(f"{ACLS}?permission=DENY") == rights[1:]
    assert user.get("/subjects") == user.get("/schemas/ids/1/subjects") == ["team-a"]
    for path in ("/schemas/ids/2", "/schemas/ids/3", "/contexts/.x/subjects/team-a/versions"):
        user.lacks(path, 40301)
    user.rejects("team-b", '"Order"', 40301, references=[reference("Order", "other")])
    user.register("team-b", '["Order"]', references=[reference("Order", "team-a")])
    user.call("PUT", "/config/team-alias", {"alias": "other"})
    user.lacks("/subjects/team-alias/versions/1", 40301)
    user.refusal("PUT", "/mode/team-new", {"mode": "IMPORT"}, 40301)
    user.refusal("PUT", "/config/:.x:", {"compatibility": "NONE"}, 40301)
    assert log_in(broker, "user").fetch(SCHEMAS).error_code == TOPIC_DENIED
    assert admin.call("DELETE", ACLS, rights[:1]) == rights[:1]
    user.lacks("/schemas/ids/1", 40301)
    admin_of(broker).configure(schema_registry_enable_authorization=False)
    assert user.get("/schemas/ids/2")
    user.refusal("POST", ACLS, rights, 40301)


def test_a_faulty_acl_is_refused_by_the_member_at_fault(broker):
    admin = registry_of(broker, "admin")
    for member in ("resource_type", "pattern_type", "operation", "permission"):
        for value in (None, "TOPIC"):
            assert member in admin.refusal("POST", ACLS, [right("READ", "a") | {member: value}])
        assert member in admin.lacks(f"{ACLS}?{member}=TOPIC", 422)
    assert admin.get(ACLS) == []
    for unclear in ({"principle": "User:nobody"}, {"principal": 7}):
        assert "unknown, or no string" in admin.refusal("DELETE", ACLS, [unclear])


def test_a_large_schema_needs_a_login_and_a_wrong_one_gets_no_hint(broker):
    large = avro({"name": "a", "type": "int", "doc": "x" * 16 * KIB})
    Registry(broker).rejects("a", large, 401)
    registry_of(broker, "admin").register("a", large)
    wrong = (Registry(broker).as_user(user, "wrong") for user in ("admin", "nobody"))
    assert len({each.lacks("/subjects", 401) for each in wrong}) == 1


def test_a_token_logs_its_subject_in_and_a_bad_one_nobody(new_broker, tmp_path):
    def bearer(token):
        return Registry(broker).with_header("Authorization", f"Bearer {token}")

    with Issuer([Key(tmp_path / "key")]) as issuer:
        flags = settings(
            oidc_discovery_url=issuer.discovery_url, http_authentication="[BASIC, OIDC]"
        )
        broker = guarded.start(new_broker, *SASL, *flags)
        allow(registry_of(broker, "admin"), right("WRITE", "a"))
        user = bearer(issuer.token("user"))
        assert user.register("a", SCHEMA) == 1
        user.rejects("b", SCHEMA, 40301)
        for token in issuer.bad_tokens("user", Key(tmp_path / "other")):
            bearer(token).rejects("a", SCHEMA, 401)


@pytest.mark.parametrize(("method", "flags"), [("none", SASL), ("http_basic", [])])
def test_a_listener_that_names_its_method_does_not_follow_kafkas(new_broker, method, flags):
    def with_listener(*usual):
        broker = new_broker(*usual)
        listener = {"address": "127.0.0.1", "port": broker.ports["schema-registry"]}
        place = broker.usual_flags.index("--schema-registry-addr")
        broker.usual_flags[place : place + 2] = settings(
            schema_registry_api=json.dumps([listener | {"authentication_method": method}])
        )
        return broker

    broker = guarded.start(with_listener, *flags)
    assert Registry(broker).exchange("GET", "/subjects")[0] == (200 if method == "none" else 401)
    assert Registry(broker).exchange("POST", ACLS, [right("ALL")])[0] in (401, 403)
    assert registry_of(broker, "admin").register("a", SCHEMA) == 1


def test_tls_can_ask_for_a_certificate(new_broker, tmp_path):
    authority = Authority(tmp_path / "authority")
    setting = authority.setting(require_client_auth=True)
    registry = Registry(new_broker(*settings(schema_registry_api_tls=setting)).start())
    registry.tls = authority.context()
    with pytest.raises((ssl.SSLError, ConnectionError)):
        registry.get("/subjects")
    registry.tls = authority.context(authority.issue())
    assert registry.register("a", SCHEMA) == 1


def test_decisions_and_logins_are_audited(broker):
    admin_of(broker).configure(
        audit_log_num_partitions=1,
        audit_queue_drain_interval_ms=10,
        audit_enabled_event_types=["schema_registry", "authenticate"],
        audit_enabled=True,
    )
    registry_of(broker, "admin").register("a", SCHEMA)
    Registry(broker).as_user("nobody", "wrong").lacks("/subjects", 401)
    registry_of(broker, "user").refusal("DELETE", "/subjects/a", None, 40301)
    client, log = log_in(broker, "admin"), "_redpanda.audit_log"

    def events():
        values = client.values(log) if client.metadata(log).topics[0].partitions else []
        return b"delete_subject" in b"".join(values) and [json.loads(each) for each in values]

    found = wait_until(events, "the refusal is in the log")
    assert [
        (each["actor"]["user"]["name"], each["api"]["operation"], each["status_id"])
        for each in found
        if "api" in each and each["resources"][0]["name"] == "a"
    ] == [("admin", "register_schema", 1), ("user", "delete_subject", 2)]
    (failure,) = (each for each in found if "user" in each and each["status_id"] == 2)
    assert failure["dst_endpoint"]["port"] == broker.ports["schema-registry"]
