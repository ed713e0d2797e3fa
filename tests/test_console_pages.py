"""The console in headless Chromium. With WEIR_SCREENSHOTS, pictures go to that directory."""

import contextlib
import os
import re
import shutil
import threading
import time

import pytest
from confluent_kafka import Consumer, Producer
from playwright.sync_api import expect, sync_playwright
from support import PATIENCE_SECONDS, guarded, wait_until
from support.backups import PROMPT, TIERED, await_published
from support.broker import HOST, settings
from support.guarded import add_user, admin_of
from support.issuer import Issuer, Key
from support.records import Record
from support.registry import Registry, avro, framed
from support.rights import password_of, with_bootstrap_user
from support.shadows import SMALL, Link
from support.shares import ACCEPT, Sharer, configure_group
from support.transforms import ENABLED, await_status, deploy

SCREENSHOTS = os.environ.get("WEIR_SCREENSHOTS")
HOSTILE = '<img src=x onerror="window.broken=1"><script>window.broken=1</script>'
# It may reach nothing but the tests' own servers.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
]
expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: f"//{HOST}:" in sent.url or faults.append(sent.url))
    page.on("requestfailed", lambda sent: print("failed:", sent.method, sent.url, sent.failure))
    page.on("response", lambda reply: reply.status < 400 or print(reply.status, reply.url))
    yield page
    # As all that is printed, pytest shows it only when the test has failed.
    print("alerts:", page.get_by_role("alert").all_inner_texts())
    assert (
        not faults and not page.evaluate("window.broken") and page.locator("main img").count() == 0
    )
    context.close()


def visit(page, broker, place=""):
    page.goto(f"http://{broker.address_of('admin')}/#/{place}")


def shoot(page, name):
    if SCREENSHOTS:
        page.screenshot(path=f"{SCREENSHOTS}/{name}.png")


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def fill(scope, **fields):
    """An underscore stands for a space."""
    for label, value in fields.items():
        control = scope.get_by_label(label.replace("_", " "), exact=True)
        is_choice = control.evaluate("node => node.tagName") == "SELECT"
        (control.select_option if is_choice else control.fill)(value)


def act(page, verb, row=None, **fields):
    """Goes through a dialog."""
    press(row or page, verb)
    dialog = page.get_by_role("dialog")
    fill(dialog, **fields)
    press(dialog, verb)
    return dialog


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def expect_cells(found, *cells):
    expect(found.get_by_role("cell")).to_contain_text([*cells])


def refuse(route):
    route.fulfill(status=400, json={"message": "Not now."})


@contextlib.contextmanager
def under_load(cluster, topic):
    def produce():
        producer = Producer({"bootstrap.servers": cluster.address})
        while not ended.wait(0.005):
            for _ in range(20 + int(time.time()) % 7 * 3):
                producer.produce(topic, b"x" * 1000)
            producer.poll(0)
        producer.flush(PATIENCE_SECONDS)

    def consume(group):
        own = {"bootstrap.servers": cluster.address, "group.id": group}
        with contextlib.closing(Consumer(own)) as consumer:
            consumer.subscribe([topic])
            while not ended.is_set():
                consumer.consume(1000, 0.1)

    ended = threading.Event()
    threads = [threading.Thread(target=consume, args=[group]) for group in ("billing", "search")]
    threads.append(threading.Thread(target=produce))
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        ended.set()
        for thread in threads:
            thread.join()


def test_the_overview_follows_a_cluster_and_its_groups(page, new_cluster):
    cluster = new_cluster(*SMALL).start()
    cluster.create_topic("orders", 6)
    cluster.await_in_sync("orders")
    with under_load(cluster, "orders"):
        visit(page, cluster[0])
        expect(page.get_by_label("Brokers up")).to_contain_text("3 of 3")
        expect(page.get_by_label("Health", exact=True)).to_have_text("HealthHealthy")
        expect(page.get_by_label("Throughput", exact=True)).to_contain_text(
            re.compile(r"In [\d.]+ [kM]B/s")
        )
        expect(page.get_by_label("Produce latency", exact=True)).to_contain_text(
            re.compile(r"Median \d")
        )
        expect(page.locator("path.series-1").first).not_to_have_css("stroke-dasharray", "none")
        page.wait_for_timeout(32_000 if SCREENSHOTS else 0)
        shoot(page, "overview")

        def has_member():
            described = cluster.client(cluster.coordinator("billing")).call(
                "DescribeGroups", 5, groups=["billing"]
            )
            return described.groups[0].group_state == "Stable"

        wait_until(has_member, "the consumer has joined")
        follow(page, "Groups")
        follow(page, "billing")
        expect(row(page, "rdkafka")).to_contain_text(re.compile(r"orders: (\d, ){5}\d"))
        shoot(page, "group")
    cluster[2].kill()
    follow(page, "Overview")
    expect(page.get_by_role("alert").first).to_have_text("Brokers are down: 2")
    expect(page.get_by_role("row").last).to_contain_text("down")


def test_records_are_browsed_searched_and_produced_as_text(page, broker, client):
    schema_id = Registry(broker).register("orders-value", avro({"name": "id", "type": "long"}))
    visit(page, broker, "topics")
    expect(act(page, "Create", Name="no good")).to_contain_text("no good")
    press(page, "Cancel")
    act(page, "Create", Name="orders", Partitions="2")
    expect(page.get_by_text("No records.")).to_be_visible()

    client.produce("orders", *(Record(b"old %d" % n, None, 1000 * n) for n in range(300)))
    hostile = HOSTILE.encode()
    client.produce("orders", Record(hostile, hostile, headers=((hostile, hostile),)), partition=1)
    long_id = '{"id": 9007199254740993}'
    typed = {"Value's format": "schema", "Value": long_id, "To partition": "1"}
    # Each request reaches the broker twice, as when the browser has lost its connection.
    page.route("**/api/records/orders", lambda route: route.fetch() and route.continue_())
    act(page, "Produce", Key="zoë", Headers="trace=a=b", **typed)
    first = page.get_by_role("row").nth(1)
    expect_cells(first, "1", "1", "zoë", 'avro {"id":9007199254740993}')
    _, written = client.records("orders", 1)
    assert written.value.startswith(framed(schema_id, b"")) and written.headers == (
        (b"trace", b"a=b"),
    )
    first.locator("summary").click()
    expect(first).to_contain_text('"id": 9007199254740993')
    shoot(page, "records")
    row(page, "<img").locator("summary").click()
    expect(row(page, "<img").locator("pre")).to_have_text([HOSTILE] * 3)

    values = page.locator("summary")
    for fields, expected in (
        ({"Containing": "OLD 7"}, [f"old {n}" for n in (*range(79, 69, -1), 7)]),
        (
            {"Partition": "0", "From": "offset", "Offset": "298", "Containing": ""},
            ["old 298", "old 299"],
        ),
        ({"From": "time", "Time (UTC)": "1970-01-01T00:04:59"}, ["old 299"]),
        ({"From": "oldest"}, [f"old {n}" for n in range(50)]),
    ):
        fill(page, **fields)
        press(page, "Search")
        expect(values).to_have_text(expected)
    press(page, "Read on")
    expect(values).to_have_count(100)

    follow(page, "Properties")
    act(page, "Change", row(page, re.compile("^retention.ms")), Value="123456789")
    expect_cells(row(page, re.compile("^retention.ms")), "123456789", "this topic")
    follow(page, "Schemas")
    follow(page, "orders-value")
    expect(page.locator("pre")).to_contain_text('"type": "long"')

    client.await_coordinator(HOSTILE)
    client.commit(HOSTILE, "orders", 280)
    client.create_topic("jobs")
    configure_group(client, "queue", auto_offset_reset="earliest")
    client.produce("jobs", b"a", b"b", b"c")
    worker = Sharer(client, "jobs")
    worker.fetch()
    assert worker.acknowledge(1, 1, ACCEPT) == 0
    follow(page, "Groups")
    follow(page, "queue")
    expect_cells(row(page, "jobs").first, "jobs", "0", "0", "3", "2")
    expect(row(page, "worker")).to_be_visible()
    follow(page, "Groups")
    follow(page, HOSTILE)
    expect_cells(row(page, "orders"), "280", "300", "20")
    follow(page, "orders")
    expect(act(page, "Delete", Type_its_name="other")).to_contain_text("not its name")
    press(page, "Cancel")
    act(page, "Delete", Type_its_name="orders")
    expect(page.get_by_role("heading", name="Topics")).to_be_visible()
    assert client.metadata("orders").topics[0].error_code != 0


def test_a_scan_merges_by_time_and_outlasts_failures(page, broker, client):
    def expect_values(numbers):
        expect(page.locator("summary")).to_have_text([str(number) for number in numbers])

    client.create_topic("topic", 3)
    for partition, numbers in enumerate((range(0, 40, 2), range(1, 40, 2), range(40, 160))):
        records = (Record(b"%d" % number, None, 1000 * number) for number in numbers)
        client.produce("topic", *records, partition=partition)
    reads, lists = "**/api/records/**", "**/ListOffsets*"
    page.route(lists, lambda route: route.fulfill(status=503), times=2)
    page.route(reads, lambda route: route.fulfill(body='{"records": ['), times=1)
    visit(page, broker, "topics/topic")
    expect_values(range(159, 109, -1))
    expect(page.get_by_role("alert")).to_have_count(0)

    page.route(reads, refuse)
    press(page, "Read on")
    expect(page.get_by_role("alert")).to_have_text("Partition 2 cannot be read: Not now.")
    page.unroute(reads)
    press(page, "Read on")
    expect_values(range(159, 59, -1))
    expect(page.get_by_role("alert")).to_have_count(0)

    fill(page, From="oldest")
    press(page, "Search")
    expect_values(range(50))
    held = []
    page.route(reads, lambda route: held.append(route))
    press(page, "Read on")
    expect(page.locator("summary").nth(50)).to_be_visible()
    page.get_by_role("button", name="Stop").dblclick()
    [route] = held
    route.continue_()
    expect(page.get_by_role("button", name="Read on")).to_be_visible()
    assert len(held) == 1

    page.route(lists, refuse)
    press(page, "Search")
    expect(page.get_by_role("alert")).to_contain_text("topic/2 are missing: Not now.")


def test_one_group_does_not_hide_the_others(page, broker, client):
    def refuse_one(route):
        return refuse(route) if "refused" in route.request.post_data else route.continue_()

    client.create_topic("topic")
    client.produce("topic", b"a", b"b", b"c")
    for group in ("plain", "odd\0", "refused"):
        client.await_coordinator(group)
        client.commit(group, "topic", 1)
    page.route("**/OffsetFetch*", refuse_one)
    loading = {"error": "COORDINATOR_LOAD_IN_PROGRESS", "is_retriable": True}
    page.route("**/ListGroups*", lambda route: route.fulfill(json=loading), times=1)
    visit(page, broker, "groups")
    expect(page.locator("td:last-child")).to_have_text(["2", "2", "–"])
    expect(page.get_by_role("alert")).to_have_text("The offsets of refused are missing: Not now.")


def test_tiers_transforms_and_shadow_links_are_shown(page, new_broker, new_cluster, bucket, shell):
    tables = settings(iceberg_enabled="true", iceberg_target_lag_ms=200)
    broker = new_broker(*bucket.flags, *PROMPT, *ENABLED, *SMALL, *tables).start()
    client = broker.connect()
    client.create_topic("clicks", 1, TIERED | {"redpanda.iceberg.mode": "key_value"})
    client.create_topic("copies")
    deploy(broker.admin, "copy", "clicks", "copies")
    client.produce("clicks", b"a", b"b", b"c")
    await_published(broker, "clicks", 3)
    visit(page, broker, "topics")
    expect_cells(row(page, "clicks"), "tiered", "1", "1", "3")
    shoot(page, "topics")
    follow(page, "clicks")
    follow(page, "Partitions")
    expect_cells(row(page, "tiered"), "0 to 2", "0 to 2")
    expect(page.get_by_label("Iceberg table")).to_contain_text("clicks")
    shoot(page, "partitions")

    await_status(broker.admin, "copy", "running")
    follow(page, "Transforms")
    expect_cells(row(page, "copies"), "copy", "clicks", "copies", "1 running")
    act(page, "Pause")
    await_status(broker.admin, "copy", "inactive")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    shoot(page, "transforms")

    standby = new_cluster(*SMALL, founders=1).start()
    link = Link(shell, standby).create(broker)
    wait_until(lambda: link.topics().get("copies", {}).get("state") == "ACTIVE", "it is copied")
    visit(page, standby[0], "shadows")
    expect(page.get_by_label("link", exact=True)).to_contain_text(broker.address)
    expect_cells(row(page, "copies"), "active", "1")
    shoot(page, "shadows")


def test_users_sign_in_and_have_their_own_rights(page, new_broker, tmp_path):
    with Issuer([Key(tmp_path / "key")]) as issuer:
        flags = settings(
            oidc_discovery_url=issuer.discovery_url,
            http_authentication="[BASIC, OIDC]",
            weir_console_oidc_client_id="console",
        )
        broker = guarded.start(new_broker, *flags)
        client = broker.connect()
        for topic in ("open", "secret"):
            client.create_topic(topic)
        visit(page, broker, "security")
        fill(page, User="admin", Password="wrong")
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("not accepted")
        shoot(page, "sign-in")
        fill(page, Password=password_of("admin"))
        press(page, "Sign in")
        act(page, "Create user", Name="zoë", Password="pässword")
        expect(row(page, "zoë")).to_be_visible()
        act(page, "Create ACL", Principal="Group:team", Operation="read", Name="open")
        expect_cells(row(page, "Group:team"), "allow", "read", "topic", "open", "literal")
        act(page, "Create ACL", Principal="User:zoë", Resource="registry")
        shoot(page, "security")
        act(page, "Delete", row(page, "User:zoë"))
        expect(row(page, "User:zoë")).to_have_count(0)
        assert page.evaluate("document.cookie") == ""

        follow(page, "Topics")
        press(page, "Sign out")
        press(page, "Use single sign-on")
        expect(page.get_by_role("navigation")).to_contain_text("ada")
        expect(page.get_by_role("row")).to_have_text([re.compile("Topic"), re.compile("open")])
        assert "code=" not in page.url
        follow(page, "Users and ACLs")
        expect(page.get_by_label("Users", exact=True)).to_contain_text("needs a superuser")
        press(page, "Sign out")
        fill(page, User="zoë", Password="pässword")
        press(page, "Sign in")
        expect(page.get_by_role("navigation")).to_contain_text("zoë")

    admin_of(broker).call("DELETE", "/v1/security/users/zo%C3%AB")
    follow(page, "Topics")
    expect(page.get_by_role("alert")).to_have_text("Your sign-in has ended.")
    page.goto(f"http://{broker.address_of('admin')}/console/?code=forged&state=forged")
    expect(page.get_by_role("alert")).to_contain_text("was not begun here")


def test_tabs_follow_the_sign_in_and_warn_of_an_open_admin_api(page, new_broker):
    flags = settings(enable_sasl="true", superusers="[admin]")
    broker = with_bootstrap_user(new_broker(*flags)).start()
    add_user(broker.admin, "ada")
    other = page.context.new_page()
    for tab in (page, other):
        visit(tab, broker, "security")
    for user in ("admin", "ada"):
        fill(other, User=user, Password=password_of(user))
        press(other, "Sign in")
        expect(page.locator("nav footer")).to_contain_text(user)
        expect(page.get_by_role("note")).to_contain_text("admin_api_require_auth")
        shoot(page, f"banner-{user}")
        press(other, "Sign out")
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
