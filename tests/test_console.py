"""Signing in to the console, and what its routes let a user read and write."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest
from support import KIB, guarded, wait_until
from support.admin import Admin
from support.broker import HOST, settings
from support.certificates import Authority
from support.client import succeeded
from support.console import (
    API,
    HEADER,
    as_text,
    exchange_with_headers,
    kafka,
    records_path,
    search,
    sign_in,
    signed_in_by,
)
from support.guarded import USERS, add_user, admin_of, log_in
from support.issuer import Issuer, Key
from support.records import Record
from support.registry import Registry, avro, framed
from support.rights import TOPIC, Operation, acl, grant, password_of, with_bootstrap_user
from support.transactions import Producer

SUBJECT = 100


def status_of(visitor, method="GET", path="/v1/brokers", body=None):
    return visitor.exchange(method, path, body)[0]


def test_the_pages_are_served_under_a_policy_until_the_console_is_off(broker):
    assert exchange_with_headers(broker.admin, "GET", "/").getheader("Location") == "console/"
    page = exchange_with_headers(broker.admin, "GET", "/console/")
    assert page.getheader("Content-Type").startswith("text/html") and b"main.js" in page.reply
    assert "default-src 'none'" in page.getheader("Content-Security-Policy")
    broker.admin.refusal("GET", "/console/..%2Fsecret", status=404)
    broker.admin.configure(weir_console_enabled=False)
    for path in ("/", "/console/", f"{API}/session", records_path("topic", 1)):
        assert "weir_console_enabled" in broker.admin.refusal("GET", path, status=404)


def test_another_site_can_change_nothing_even_on_an_open_broker(broker):
    own = f"http://{broker.address_of('admin')}"
    for name, value, status in (
        ("Origin", own, 200),
        ("Origin", f"http://{HOST}:1", 403),
        ("Origin", "null", 403),
        ("Sec-Fetch-Site", "same-origin", 200),
        ("Sec-Fetch-Site", "same-site", 403),
    ):
        caller = broker.admin.with_header(name, value)
        assert status_of(caller, "PUT", "/v1/cluster_config", {"upsert": {}}) == status
        assert status_of(caller) == 200


def test_a_browser_without_a_login_must_use_a_name_of_the_cluster(new_broker):
    def named(host, server=None):
        return (server or broker.admin).with_header("Host", f"{host}:{broker.admin.port}")

    broker = new_broker(*settings(advertised_pandaproxy_api="proxy.example:8082"))
    with_bootstrap_user(broker).start()
    foreign, session = named("other.example"), f"{API}/session"
    for method, path in (("GET", session), ("DELETE", session), ("POST", f"{API}/kafka/Metadata")):
        assert "weir_console_hosts" in foreign.refusal(method, path, status=403)
    for host in ("LocalHost", "10.1.2.3", "[::1]", "proxy.example"):
        assert status_of(named(host), path=session) == 200
    assert status_of(named("10.1.2.3.example"), path=session) == 403
    assert status_of(named("other.example", sign_in(broker.admin, "admin")), path=session) == 200

    for server, path in ((broker.admin, "/v1/brokers"), (Registry(broker), "/subjects")):
        program = named("other.example", Admin(server.host, server.port))
        assert status_of(program.with_header("Sec-Fetch-Mode", "cors"), path=path) == 200
        for sign in (("Origin", "null"), ("Sec-Fetch-Site", "none"), ("User-Agent", "Mozilla/5.0")):
            browser = program.with_header(*sign)
            assert status_of(browser, path=path) == 403
        assert status_of(browser.as_user("admin", "wrong"), path=path) == 401
        assert status_of(browser.as_user("admin", password_of("admin")), path=path) == 200
    broker.admin.configure(weir_console_hosts=["other.example"])
    assert (status_of(foreign, path=session), status_of(browser, path="/subjects")) == (200, 200)


def test_a_sign_in_needs_both_secrets_and_ends_with_what_it_rests_on(new_broker):
    broker = guarded.start(new_broker)
    admin, stranger = admin_of(broker), broker.admin.with_header(HEADER, "none")
    add_user(admin, "ada")
    refusal = exchange_with_headers(stranger.as_user("ada", "wrong"), "POST", f"{API}/session")
    assert refusal.status == 401
    assert not {"Set-Cookie", "WWW-Authenticate"} & set(refusal.headers)

    visitor = sign_in(broker.admin, "ada")
    assert visitor.attributes >= {"HttpOnly", "SameSite=Strict", "Max-Age=1801"}
    assert "Secure" not in visitor.attributes
    assert (visitor.get(f"{API}/session")["user"], status_of(visitor)) == ("ada", 200)
    assert status_of(visitor, path=USERS) == 403
    for name in ("Cookie", HEADER):
        assert status_of(broker.admin.with_header(name, visitor.headers[name])) == 401
    assert status_of(visitor.with_header(HEADER, "none")) == 401
    assert status_of(visitor, "POST", f"{API}/session") == 401
    visitor.call("DELETE", f"{API}/session")
    assert status_of(visitor) == 401

    oldest, *others = (sign_in(broker.admin, "ada") for _ in range(17))
    assert (status_of(oldest), status_of(others[0])) == (401, 200)
    admin.call("PUT", f"{USERS}/ada", {"password": "another"})
    assert status_of(others[0]) == 401
    admin.configure(weir_console_session_ms=1000)
    brief = sign_in(broker.admin, "admin")
    wait_until(lambda: status_of(brief) == 401, "the sign-in has ended")


def test_the_cookie_is_secure_under_tls(new_broker, tmp_path):
    authority = Authority(tmp_path / "authority")
    broker = new_broker(*settings(admin_api_tls=authority.setting(authority.issue())))
    broker.admin.tls = authority.context()
    assert "Secure" in sign_in(with_bootstrap_user(broker).start().admin, "admin").attributes


@pytest.mark.parametrize(("secret", "audience"), [(None, "redpanda"), ("a:b +%", "console")])
def test_a_code_of_the_provider_signs_in_once(new_broker, tmp_path, secret, audience):
    def visit_provider():
        begun = broker.admin.call("POST", f"{API}/oidc/begin", back)
        url = urlsplit(begun["url"])
        assert dict(parse_qsl(url.query))["scope"] == "openid groups"
        sent = exchange_with_headers(Admin(HOST, url.port), "GET", f"{url.path}?{url.query}")
        given = dict(parse_qsl(urlsplit(sent.getheader("Location")).query))
        assert given["state"] == begun["state"]
        return back | {"code": given["code"], "verifier": begun["verifier"]}

    back, finish = {"redirect_uri": "https://console.example/a b/"}, f"{API}/oidc/finish"
    broker = guarded.start(new_broker)
    assert "client_id" in broker.admin.refusal("POST", f"{API}/oidc/begin", back)
    with Issuer([Key(tmp_path / "key")]) as issuer:
        issuer.client_secret, issuer.lifetime = secret, 600
        admin_of(broker).configure(
            oidc_discovery_url=issuer.discovery_url,
            oidc_token_audience=audience,
            http_authentication=["BASIC", "OIDC"],
            weir_console_oidc_client_id="console",
            weir_console_oidc_scope="groups openid" if secret else "groups",
            **({"weir_console_oidc_client_secret": secret} if secret else {}),
        )
        broker.admin.refusal("POST", finish, visit_provider() | {"verifier": "stolen"}, 502)
        assert "invalid_grant" in broker.log()
        proof = visit_provider()
        answer = exchange_with_headers(broker.admin, "POST", finish, proof)
        visitor = signed_in_by(broker.admin, answer)
        broker.admin.refusal("POST", finish, proof, 502)
    assert visitor.get(f"{API}/session")["user"] == "ada"
    [age] = (each for each in visitor.attributes if each.startswith("Max-Age="))
    assert 500 < int(age.partition("=")[2]) <= 601
    admin_of(broker).configure(http_authentication=["BASIC"])
    assert status_of(visitor) == 401


def test_a_user_has_their_own_rights_also_where_only_kafka_asks_for_a_login(new_broker):
    audited = settings(
        audit_enabled="true", audit_log_num_partitions=1, audit_queue_drain_interval_ms=10
    )
    flags = settings(enable_sasl="true", superusers="[admin]", sasl_mechanisms="[SCRAM, PLAIN]")
    broker = with_bootstrap_user(new_broker(*flags, *audited)).start()
    client = log_in(broker, "admin")
    add_user(broker.admin, "ada")
    registry = Registry(broker).as_user("admin", password_of("admin"))
    schema_id = registry.register("open-value", avro("id"))
    for topic in ("open", "secret"):
        client.create_topic(topic)
        client.produce(topic, framed(schema_id, b"\x0e"))
    grant(client, acl("User:ada", Operation.READ, TOPIC, "open"))
    for method, path in (
        ("GET", records_path("open", 1)),
        ("POST", f"{API}/records/open"),
        ("POST", f"{API}/kafka/Metadata"),
        ("GET", f"{API}/registry/subjects"),
    ):
        assert status_of(broker.admin, method, path) == 401

    ada = sign_in(broker.admin, "ada")
    assert [each["name"] for each in kafka(ada, "Metadata", topics=None)["topics"]] == ["open"]
    for topic in ("secret", "missing"):
        ada.refusal("GET", records_path(topic, 1), status=403)
    ada.refusal("POST", f"{API}/records/open", {"value": as_text("no")}, 403)
    [deletion] = kafka(ada, "DeleteTopics", topic_names=["open"], timeout_ms=1000)["responses"]
    assert deletion["error"] == "TOPIC_AUTHORIZATION_FAILED"
    assert ada.get(f"{API}/registry/subjects") == []
    [value] = (record["value"] for record in search(ada, "open", 1))
    assert value["format"] == "hex" and "may not read" in value["fault"]
    grant(client, acl("User:ada", Operation.READ, SUBJECT, "open-value"))
    assert search(ada, "open", 1)[0]["value"]["text"] == '{"id":7}'

    ada.refusal("PUT", f"{USERS}/admin", {"password": "stolen"}, 403)
    assert status_of(broker.admin.with_header(HEADER, "none"), path=USERS) == 401
    assert status_of(sign_in(broker.admin, "admin"), path=USERS) == 200

    def is_audited(*words):
        events = client.values("_redpanda.audit_log")
        return any(all(word in each for word in (b'"ada"', *words)) for each in events)

    wait_until(lambda: is_audited(b"delete", b"open"), "the audit log names the user")
    wait_until(lambda: is_audited(b"users/admin"), "it does so for the admin API too")


def test_a_search_finds_committed_records_by_any_part(broker, client):
    client.create_topic("topic")
    schema_id = Registry(broker).register("topic-value", avro("quantity"))
    long = b"x" * (64 * KIB - 3) + b"NeEdLe" + "é".encode() * 20_000
    client.produce("topic", Record(None, b"needle"), long, b"\xff\0", framed(schema_id, b"\x54"))
    client.produce("topic", Record(b"", headers=((b"h", b"a NEEDLE"), (b"n", None))), codec="zstd")
    aborted = Producer(client)
    aborted.try_add("topic")
    succeeded(aborted.try_produce("topic", b"needle"))
    aborted.end(commits=False)
    client.produce(
        "topic", *(framed(1000 + number) for number in range(70)), framed(schema_id, b"")
    )
    end = client.end_offset("topic")
    found = search(broker.admin, "topic", end)
    assert [record["offset"] for record in found] == [*range(5), *range(7, end)]
    null, cut, binary, decoded = (record["value"] for record in found[:4])
    assert null is None and (cut["is_cut"], cut["size"]) == (True, len(long))
    assert (binary["format"], binary["text"]) == ("hex", "ff 00")
    assert (decoded["format"], json.loads(decoded["text"])) == ("avro", {"quantity": 42})
    assert "fault" in found[-1]["value"] and "fault" not in found[-2]["value"]
    for text, offsets in (("nEEDLE", [0, 1, 4]), ('y":42', [3]), ("absent", [])):
        assert [each["offset"] for each in search(broker.admin, "topic", end, text=text)] == offsets
    succeeded(client.try_delete_records("topic", 2))
    assert [each["offset"] for each in search(broker.admin, "topic", 4)] == [2, 3]
    broker.admin.refusal("GET", records_path("missing", 1), status=404)


def test_a_record_is_produced_whole_or_refused_with_the_cause(broker, client):
    client.create_topic("topic")
    path = f"{API}/records/topic"
    schema_id = Registry(broker).register("topic-value", avro("id"))
    typed = {"format": "schema", "subject": "topic-value"}
    for record, cause in (
        ({"valeu": as_text("a")}, "valeu"),
        ({"value": "a"}, "format"),
        ({"value": typed | {"text": '{"id": "seven"}'}}, "The value cannot be written"),
        ({"key": {"format": "hex", "text": "abc"}}, "odd number"),
        ({"key": {"format": "hex", "text": "0x"}}, "character 2"),
        ({"headers": [{"value": "a"}]}, "no key"),
        ({"headers": [{"key": "a", "value": 5}]}, "no string"),
        ({"partition": 1}, "from 0 to 0"),
    ):
        assert cause in broker.admin.refusal("POST", path, record)
    whole = {"key": {"format": "hex", "text": "FF 0a\n"}, "value": typed | {"text": '{"id": 7}'}}
    whole["headers"] = [{"key": "é", "value": ""}]
    assert broker.admin.call("POST", path, whole) == {"partition": 0, "offset": 0}
    broker.admin.call("POST", path, {"value": as_text("")})
    assert [(each.key, each.value, each.headers) for each in client.records("topic")] == [
        (b"\xff\n", framed(schema_id, b"\x0e"), (("é".encode(), b""),)),
        (None, b"", ()),
    ]
    broker.admin.refusal("POST", f"{API}/records/missing", {"value": None}, 404)


def test_a_subject_is_that_of_the_topics_context(broker, client):
    def record(subject):
        return {"value": {"format": "schema", "subject": subject, "text": '{"a": 1, "b": 2}'}}

    registry, path = Registry(broker), f"{API}/records/topic"
    registry.register("other", avro("c"))
    registry.register("topic-value", avro("a", "b"))
    schema_id = registry.register(":.team:topic-value", avro("b", "a"))
    client.create_topic("topic", 1, {"redpanda.schema.registry.context": ".team"})
    for subject in ("topic-value", ":.team:topic-value"):
        broker.admin.call("POST", path, record(subject))
    assert client.values("topic") == [framed(schema_id, b"\x04\x02")] * 2
    assert "context, '.team'" in broker.admin.refusal("POST", path, record(":.:topic-value"))
    broker.admin.refusal("POST", path, record("other"), 404)


def test_a_record_that_is_sent_again_is_written_once(broker, client):
    def produce(identifier):
        record = {"id": identifier, "value": as_text("a")}
        return broker.admin.call("POST", f"{API}/records/topic", record)["offset"]

    client.create_topic("topic")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(produce, ["first"] * 8)) == [0] * 8
    assert [produce(each) for each in ("second", "first")] == [1, 0]
    assert client.end_offset("topic") == 2


def test_only_well_formed_requests_of_a_few_apis_are_passed_on(broker):
    for api, body, status, cause in (
        ("Produce", {}, 404, "no API"),
        ("Metadata", {"topix": []}, 400, "unknown"),
        ("Metadata", {"topics": [7]}, 400, "topics"),
        ("DescribeAcls", {"operation": 128}, 400, "operation"),
        ("Metadata", {"topics": [{}] * 20_000}, 413, "values"),
        ("Metadata?node=9", {}, 503, "Node 9"),
    ):
        assert cause in broker.admin.refusal("POST", f"{API}/kafka/{api}", body, status)
