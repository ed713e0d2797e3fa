"""Who may use the admin API, and its routes for users and roles."""

import http.client
import json
import socket
import tarfile
import time
from datetime import datetime
from urllib.parse import quote, urlencode

import pytest
from support import KIB, MIB, PATIENCE_SECONDS, guarded, wait_until
from support.admin import documented_routes
from support.broker import HOST, free_port, settings
from support.guarded import USERS, add_user, admin_of
from support.issuer import Issuer, Key
from support.protobuf import decode, encode
from support.rights import (
    CLUSTER,
    TOPIC,
    Operation,
    acl,
    grant,
    password_of,
)

ROLES = "/v1/security/roles"
WHOAMI = "/v1/security/oidc/whoami"
SERVICE = "/redpanda.core.admin.v2.SecurityService/"
ODD_NAME = 'a/b "c" \\ %41 +?&= ü𝄞'
SHA_512 = "SCRAM_MECHANISM_SCRAM_SHA_512"


@pytest.fixture
def broker(new_broker):
    return guarded.start(new_broker)


@pytest.fixture
def admin(broker):
    return admin_of(broker)


def in_json(admin, method, body=None, status=200):
    typed = admin.with_header("Content-Type", "application/json; charset=utf-8")
    found, reply = typed.exchange("POST", SERVICE + method, body or {})
    assert found == status, reply
    return json.loads(reply)


def in_binary(admin, method, *fields):
    typed = admin.with_header("Content-Type", "application/proto")
    status, reply = typed.exchange("POST", SERVICE + method, encode(*fields))
    assert status == 200, reply
    return reply


def can_log_in(admin, user, password):
    return admin.as_user(user, password).exchange("GET", "/v1/brokers")[0] == 200


def test_every_route_asks_for_its_permission_and_no_more(broker, admin):
    for user in ("user", "observer"):
        add_user(admin, user)
    broker.connect().create_topic("topic")
    grant(broker.connect(), acl("User:observer", Operation.DESCRIBE, CLUSTER))
    callers = [broker.admin, *(admin_of(broker, user) for user in ("user", "observer", "admin"))]
    ranks = {"public": 0, "caller": 1, "user": 1, "observer": 2, "deployer": 3, "superuser": 3}
    values = {"namespace": "kafka", "topic": "topic", "partition": 0, "id": 0}
    values |= {"name": "raft", "user": "none", "role": "none"}
    routes = list(documented_routes())
    assert [path for _, path, permission in routes if permission == "public"] == [
        "/v1/status/ready"
    ]
    for method, path, permission in routes:
        for rank, caller in enumerate(callers[: ranks[permission] + 1]):
            status, reply = caller.exchange(method, path.format(**values))
            if rank < ranks[permission]:
                assert status == (403 if rank else 401), (method, path, rank)
            else:
                assert status not in (401, 403, 405) and b"Not found" not in reply, (method, path)


def test_a_refused_login_gets_a_challenge_and_no_hint(broker):
    def refusal(caller):
        connection = http.client.HTTPConnection(HOST, broker.ports["admin"], PATIENCE_SECONDS)
        connection.request("GET", "/v1/brokers", headers=caller.headers)
        with connection.getresponse() as response:
            return response.status, response.getheader("WWW-Authenticate"), response.read()

    status, challenge, reply = refusal(broker.admin.as_user("admin", "wrong"))
    assert (status, challenge.split()[0]) == (401, "Basic")
    assert refusal(broker.admin.as_user("nobody", "wrong")) == (status, challenge, reply)
    assert refusal(broker.admin.with_header("Authorization", "Basic ?"))[0] == 401


def test_a_node_without_a_cluster_serves_no_route(new_broker):
    waiting = new_broker("--seeds", f"{HOST}:{free_port()}")
    waiting.launch()
    wait_until(lambda: "admin" in waiting.log() and "listening" in waiting.log(), "it listens")
    for method, path, _ in documented_routes():
        assert waiting.admin.exchange(method, path.replace("{", "").replace("}", ""))[0] == 503


def test_a_large_body_is_taken_only_after_a_login(broker, admin):
    with socket.create_connection((HOST, broker.ports["admin"]), PATIENCE_SECONDS) as stranger:
        head = f"PUT /v1/cluster_config HTTP/1.1\r\nContent-Length: {MIB}\r\n\r\n"
        stranger.sendall(head.encode() + b" " * 32 * KIB)
        answer = stranger.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 401")
    admin.call("PUT", "/v1/cluster_config", b" " * 500 * KIB + b"{}")


def test_the_last_superuser_cannot_be_configured_away(admin):
    assert "nobody" in admin.refusal("PUT", "/v1/cluster_config", {"remove": ["superusers"]})


def test_a_user_is_created_given_another_password_and_deleted(admin):
    path = f"{USERS}/{quote(ODD_NAME, safe='')}"
    add_user(admin, ODD_NAME, "first")
    assert admin.get(USERS) == [ODD_NAME, "admin"]
    assert can_log_in(admin, ODD_NAME, "first")
    again = {"username": ODD_NAME, "password": "second", "algorithm": "SCRAM-SHA-512"}
    assert "already exists" in admin.refusal("POST", USERS, again, 409)
    admin.call("PUT", path, again)
    assert can_log_in(admin, ODD_NAME, "second") and not can_log_in(admin, ODD_NAME, "first")
    admin.call("DELETE", path)
    assert not can_log_in(admin, ODD_NAME, "second")
    admin.refusal("PUT", path, again, 404)
    admin.refusal("DELETE", path, None, 404)


def test_bad_input_is_told_why_without_being_quoted(admin):
    for path, body, cause in (
        (USERS, {"username": "a\nb", "password": "hush"}, "control"),
        (USERS, {"username": "user", "password": ""}, "password"),
        (USERS, {"username": "user", "password": "hush", "algorithm": "MD5"}, "SCRAM-SHA-256"),
        (USERS, {"username": "user", "pasword": "hush"}, "pasword"),
        (USERS, b'{"username": "user", "password": "hush\\x"}', "JSON"),
        (ROLES, {"role": "*"}, "everyone"),
        (f"{ROLES}/a/members?create=maybe", {}, "create"),
        (f"{ROLES}/a/members?create=1", {"add": [{"name": "a", "principal_type": "x"}]}, "Group"),
        (
            f"{ROLES}/a/members?create=1",
            {"add": [{"name": "a"}], "remove": [{"name": "a"}]},
            "both",
        ),
    ):
        message = admin.refusal("POST", path, body)
        assert cause in message and "hush" not in message
    assert (admin.get(USERS), admin.get(ROLES)) == (["admin"], {"roles": []})


def test_roles_have_users_and_groups_and_may_take_their_acls_along(broker, admin):
    def roles(**query):
        return [role["name"] for role in admin.get(f"{ROLES}?{urlencode(query)}")["roles"]]

    path = f"{ROLES}/{quote(ODD_NAME, safe='')}"
    user = {"name": "admin", "principal_type": "User"}
    group = {"name": ODD_NAME, "principal_type": "Group"}
    admin.refusal("POST", f"{path}/members", {"add": [user]}, 404)
    assert admin.call("POST", ROLES, {"role": ODD_NAME}) == {"role": ODD_NAME}
    admin.refusal("POST", ROLES, {"role": ODD_NAME}, 409)
    admin.call("POST", f"{ROLES}/other/members?create=true", {"add": [user]})
    admin.call("POST", f"{path}/members", {"add": [user]})
    changed = admin.call("POST", f"{path}/members", {"add": [user, group, group], "remove": None})
    assert changed == {"role": ODD_NAME, "added": [group], "removed": []}
    assert admin.get(path) == {"name": ODD_NAME, "members": [group, user]}
    assert admin.get(f"{USERS}/roles") == {"roles": [{"name": ODD_NAME}, {"name": "other"}]}
    assert admin.call("POST", f"{path}/members", {"remove": [user]})["removed"] == [user]
    assert admin.get(f"{path}/members") == {"members": [group]}
    assert roles() == [ODD_NAME, "other"]
    assert roles(filter="ot") == roles(principal="admin") == ["other"]
    assert roles(principal=ODD_NAME, principal_type="Group") == [ODD_NAME]

    client = broker.connect()
    # More than one command holds.
    bulk = [
        acl(f"RedpandaRole:{ODD_NAME}", Operation.READ, TOPIC, f"{n:01000}") for n in range(600)
    ]
    grant(client, *bulk)
    grant(client, acl("RedpandaRole:other", Operation.READ, TOPIC, "topic"))
    admin.call("DELETE", f"{ROLES}/other")
    assert len(guarded.acls_of(client)) == 601
    admin.call("DELETE", f"{path}?delete_acls=true")
    assert [principal for principal, *_ in guarded.acls_of(client)] == ["RedpandaRole:other"]
    assert roles() == roles(principal="admin") == []


def test_a_change_builds_on_what_any_broker_has_answered(cluster):
    for number in range(6):
        first, second = cluster[number % 3].admin, cluster[(number + 1) % 3].admin
        add_user(first, "user")
        assert first.get(USERS) == ["user"]
        second.call("DELETE", f"{USERS}/user")
        assert second.get(USERS) == []


def test_the_security_service_speaks_json(admin):
    members = [{"group": {"name": "team"}}, {"user": {"name": "admin"}}]
    role = {"name": ODD_NAME, "members": members}
    assert in_json(admin, "CreateRole", {"role": role}) == {"role": role}
    assert in_json(admin, "CreateRole", {"role": role}, 409)["code"] == "already_exists"
    assert in_json(admin, "ListRoles") == {"roles": [role]}
    assert in_json(admin, "ListCurrentUserRoles") == {"roles": [ODD_NAME]}
    left = in_json(admin, "RemoveRoleMembers", {"role_name": ODD_NAME, "members": members[:1]})
    assert left == in_json(admin, "GetRole", {"name": ODD_NAME})
    assert left["role"]["members"] == members[1:]
    assert "deleteAcl" in in_json(admin, "DeleteRole", {"deleteAcl": True}, 400)["message"]
    assert in_json(admin, "DeleteRole", {"name": ODD_NAME, "deleteAcls": True}) == {}
    assert in_json(admin, "GetRole", {"name": ODD_NAME}, 404)["code"] == "not_found"

    wish = {"name": "user", "mechanism": SHA_512, "password": "first"}
    in_json(admin, "CreateScramCredential", {"scramCredential": wish})
    update = {"scramCredential": {"name": "user", "password": "second"}, "updateMask": "password"}
    updated = in_json(admin, "UpdateScramCredential", update)["scramCredential"]
    assert in_json(admin, "ListScramCredentials")["scramCredentials"][1] == updated
    assert abs(datetime.fromisoformat(updated.pop("passwordSetAt")).timestamp() - time.time()) < 600
    assert updated == {"name": "user", "mechanism": SHA_512}
    assert can_log_in(admin, "user", "second")
    assert in_json(admin.as_user("user", "second"), "ListRoles", status=403) == {
        "code": "permission_denied",
        "message": "This needs a superuser, and 'user' is none.",
    }


def test_the_security_service_speaks_protobuf(admin):
    user, group = (2, encode((1, encode((1, "admin"))))), (2, encode((2, encode((1, "team")))))
    role = encode((1, encode((1, ODD_NAME), group, user)))
    in_binary(admin, "CreateRole", (1, encode((1, ODD_NAME), user)), (99, "from a newer client"))
    assert in_binary(admin, "AddRoleMembers", (1, ODD_NAME), group) == role
    assert in_binary(admin, "GetRole", (1, ODD_NAME)) == in_binary(admin, "ListRoles") == role
    assert in_binary(admin, "ListCurrentUserRoles") == encode((1, ODD_NAME))
    assert in_binary(admin, "DeleteRole", (1, ODD_NAME), (2, 1)) == b""
    assert in_binary(admin, "ListRoles") == b""

    in_binary(admin, "CreateScramCredential", (1, encode((1, "user"), (2, 1), (3, "first"))))
    mask = encode((1, "mechanism"), (1, "password"))
    wish = encode((1, "user"), (2, 2), (3, "second"))
    updated = in_binary(admin, "UpdateScramCredential", (1, wish), (2, mask))
    assert updated == in_binary(admin, "GetScramCredential", (1, "user"))
    name, mechanism, (number, set_at) = decode(decode(updated)[0][1])
    assert (name, mechanism, number) == ((1, b"user"), (2, 2), 4)
    assert abs(decode(set_at)[0][1] - time.time()) < 600
    assert can_log_in(admin, "user", "second")
    in_binary(admin, "DeleteScramCredential", (1, "user"))
    assert admin.get(USERS) == ["admin"]

    binary = admin.with_header("Content-Type", "application/proto")
    for body in (b"\x0a\x05a", b"\x08\x01", encode((1, b"\xff")), b"\x00\x00", b"\x0b"):
        status, reply = binary.exchange("POST", SERVICE + "GetRole", body)
        assert (status, json.loads(reply)["code"]) == (400, "invalid_argument")
    assert admin.exchange("POST", SERVICE + "ListRoles", b"")[0] == 415


def test_a_token_tells_who_calls_until_every_node_has_dropped_its_key(new_cluster, tmp_path):
    def bearer(node, token):
        return cluster[node].admin.with_header("Authorization", f"Bearer {token}")

    with Issuer([Key(tmp_path / "old")]) as issuer:
        flags = settings(oidc_discovery_url=issuer.discovery_url, http_authentication="[OIDC]")
        cluster = new_cluster(*flags).start()
        expiry = int(time.time()) + 3600
        token = issuer.token("reader", groups=["team"], exp=expiry)
        admin, caller = cluster[0].admin, bearer(0, token)
        members = {"add": [{"name": "team", "principal_type": "Group"}]}
        admin.call("POST", f"{ROLES}/readers/members?create=true", members)
        admin.refusal("GET", WHOAMI, status=401)
        for node in range(3):
            told = bearer(node, token).get(WHOAMI)
            assert told == {"id": "reader", "expire": expiry, "groups": ["team"]}
        resolved = in_binary(caller, "ResolveOidcIdentity")
        assert resolved == encode((1, "reader"), (2, encode((1, expiry))), (3, "team"))
        assert in_json(caller, "ListCurrentUserRoles") == {"roles": ["readers"]}

        issuer.keys = [Key(tmp_path / "new")]
        assert in_json(admin, "RefreshOidcKeys") == {}
        for node in range(3):
            bearer(node, token).refusal("GET", WHOAMI, status=401)
    path = "/v1/security/oidc/keys/cache_invalidate"
    assert "has not read the keys" in admin.refusal("POST", path, status=503)


def test_the_report_tells_what_is_open(broker, admin):
    def issues():
        alerts = admin.get("/v1/security/report")["alerts"]
        return {f"{alert['affected_interface']} {alert['issue']}" for alert in alerts}

    always = {"admin NO_TLS", "rpc NO_TLS", "rpc NO_AUTHN"}
    following = ("kafka", "schema_registry", "pandaproxy")
    always |= {f"{name} NO_TLS" for name in following}
    unguarded = {f"{name} {issue}" for name in following for issue in ("NO_AUTHN", "NO_AUTHZ")}
    assert issues() == always | unguarded
    admin.configure(enable_sasl=True)
    assert issues() == always | {"kafka SASL_PLAIN"}
    (listener,) = admin.get("/v1/security/report")["interfaces"]["kafka"]
    assert (listener["port"], listener["authentication_method"]) == (broker.ports["kafka"], "SASL")
    assert listener["supported_sasl_mechanisms"] == ["SCRAM", "PLAIN"]


def test_a_debug_bundle_has_no_secret(new_broker, shell, tmp_path):
    broker = guarded.start(new_broker, *settings(cloud_storage_secret_key="bucket-password"))
    admin = admin_of(broker)
    add_user(admin, "user")
    assert not can_log_in(admin, "user", "nobody-password")
    admin.configure(admin_api_require_auth=False)
    shell.environment["RP_BOOTSTRAP_USER"] = f"admin:{password_of('admin')}"
    path = tmp_path / "bundle.tar.gz"
    shell.aim_at(broker)(f"debug bundle {path} --data-dir {broker.data} --log {broker.log_path}")
    with tarfile.open(path) as bundle:
        contents = b"".join(bundle.extractfile(member).read() for member in bundle)
    assert b"cloud_storage_secret_key" in contents and b"cannot log in" in contents
    assert b"-password" not in contents
