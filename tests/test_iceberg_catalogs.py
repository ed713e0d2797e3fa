"""Iceberg tables in both kinds of catalog, judged by PyIceberg and by Iceberg's Java library."""

import contextlib
import io
import itertools
import time
import uuid

import fastavro
import pyarrow
import pytest
from confluent_kafka import Producer
from pyiceberg.exceptions import CommitFailedException, ValidationException
from pyiceberg.expressions import EqualTo
from support import LONG, PATIENCE_SECONDS, assert_stays, wait_until
from support.backups import delete_topic
from support.broker import Broker, settings
from support.bucket import HURRIED, DirectoryBucket, ServedBucket
from support.catalogs import Door, JavaPeer
from support.certificates import Authority
from support.iceberg import BucketTables, CopiedTables, RestTables, record_count, rows_of
from support.load import IMPATIENT
from support.records import Record
from support.registry import Registry, avro, framed
from support.relay import Relay
from support.stores import WEED

KINDS = ("bucket", "rest")
SNAPSHOTS_MAX = 4
HOUR_MS = 3_600_000
KEY_VALUE = {"redpanda.iceberg.mode": "key_value", "redpanda.iceberg.target.lag.ms": 20}


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    with contextlib.closing(JavaPeer(tmp_path_factory.mktemp("java"))) as peer:
        yield peer


def open_catalog(kind, bucket, java):
    return BucketTables(bucket) if kind == "bucket" else java.catalog(bucket)


class Feed:
    """A new topic of one partition. Each value is its offset, as text."""

    def __init__(self, client, tables, name=None, properties=None):
        self.client, self.tables = client, tables
        self.name, self.count = name or f"t_{uuid.uuid4().hex[:8]}", 0
        client.create_topic(self.name, 1, KEY_VALUE | (properties or {}))

    def produce(self, count=1, timestamp=None):
        numbers = range(self.count, self.count + count)
        self.client.produce(self.name, *(Record(b"%d" % n, None, timestamp) for n in numbers))
        self.count += count

    def has_arrived(self):
        """By the table's mark, which holds whatever others have done to its rows."""
        time.sleep(0.02)
        table = self.tables.load(self.name)
        properties = table.properties if table else {}
        mark = properties.get(f"weir.progress.{properties.get('weir.topic')}", "")
        return f",0:{self.count}:" in mark and table

    def await_table(self):
        return wait_until(self.has_arrived, f"{self.name} has offset {self.count - 1}")

    def commit(self, times=1, count=1, timestamp=None):
        """Makes that many snapshots, and gives the table."""
        for _ in range(times):
            self.produce(count, timestamp)
            table = self.await_table()
        return table

    def values(self):
        return [int(row["value"]) for row in rows_of(self.await_table())]

    def files(self, folder=""):
        return [key for key in self.tables.bucket.sizes() if f"/{self.name}/{folder}" in key]


@pytest.fixture(scope="module")
def lakes(tmp_path_factory, java):
    """One broker for each kind of catalog, started on first use."""
    started = {}
    with contextlib.ExitStack() as stack:

        def get(kind):
            if kind not in started:
                directory = tmp_path_factory.mktemp(kind)
                tables = open_catalog(kind, DirectoryBucket(directory / "bucket"), java)
                flags = settings(weir_iceberg_snapshots_max=SNAPSHOTS_MAX)
                broker = stack.enter_context(Broker(directory / "node", *tables.flags, *flags))
                started[kind] = broker.start().connect(), tables
            return started[kind]

        yield get


@pytest.mark.parametrize("kind", KINDS)
def test_metadata_stays_bounded(lakes, java, kind):
    feed = Feed(*lakes(kind))
    table = feed.commit(150 if LONG else 14)
    assert len(table.snapshots()) == SNAPSHOTS_MAX
    assert len(table.current_snapshot().manifests(table.io)) <= 12
    needed = {snapshot.manifest_list for snapshot in table.snapshots()}
    needed |= {each.manifest_path for one in table.snapshots() for each in one.manifests(table.io)}

    def is_tidy():
        names = [key.rpartition("/")[2] for key in feed.files("metadata/")]
        kept = {name for name in names if name.endswith(".avro")}
        return kept == {uri.rpartition("/")[2] for uri in needed} and len(names) <= len(kept) + 12

    wait_until(is_tidy, "only what the snapshots need is left")
    assert feed.values() == list(range(feed.count))
    assert java.scan(feed.tables, feed.name)[0] == [(0, n, str(n)) for n in range(feed.count)]


@pytest.mark.parametrize("kind", KINDS)
def test_java_skips_files_by_partition_and_by_bounds(lakes, java, kind):
    feed = Feed(*lakes(kind))
    for hour in range(3):
        feed.commit(count=5, timestamp=hour * HOUR_MS)
    early = {"type": "lt", "term": "redpanda.timestamp", "value": "1970-01-01T01:00:00+00:00"}
    one = {"type": "eq", "term": "redpanda.offset", "value": 7}
    assert java.scan(feed.tables, feed.name)[1] == 3
    assert java.scan(feed.tables, feed.name, early) == ([(0, n, str(n)) for n in range(5)], 1)
    assert java.scan(feed.tables, feed.name, one) == ([(0, 7, "7")], 1)


@pytest.mark.parametrize(
    ("kind", "codec"),
    list(itertools.product(KINDS, ["gzip", "zstd", "snappy", "uncompressed"]))
    if LONG
    else [("bucket", "zstd")],
)
def test_javas_manifests_are_merged_and_its_delete_files_stay(lakes, java, kind, codec):
    feed = Feed(*lakes(kind))
    feed.commit(8, count=2)
    ours = set(feed.files())
    java.order(feed.tables, feed.name, "rewrite", codec=codec)
    java.order(feed.tables, feed.name, "delete", offset=2)
    javas = {key for key in set(feed.files()) - ours if key.endswith(".avro")}
    assert len(javas) == 8 + 1 + 2
    table = feed.commit(SNAPSHOTS_MAX + 1)
    (deletes,) = (each for each in table.current_snapshot().manifests(table.io) if each.content)
    wait_until(
        lambda: (
            [deletes.manifest_path.endswith(key) for key in javas & set(feed.files())] == [True]
        ),
        "Java's other manifests and its lists are deleted",
    )
    expected = [number for number in range(feed.count) if number != 2]
    assert feed.values() == expected
    assert [row[1] for row in java.scan(feed.tables, feed.name)[0]] == expected


def test_pyiceberg_appends_deletes_and_tags_meanwhile(lakes, java):
    feed = Feed(*lakes("rest"), properties={"redpanda.iceberg.partition.spec": "()"})
    first = feed.commit(count=10)
    first.manage_snapshots().create_tag(first.current_snapshot().snapshot_id, "first").commit()
    row = rows_of(first)[0]
    own = range(-10 if LONG else -3, 0)

    def insist(change, *arguments):
        feed.produce(3)

        def try_once():
            with contextlib.suppress(CommitFailedException, ValidationException):
                change(feed.tables.load(feed.name), *arguments)
                return True

        wait_until(try_once, "PyIceberg commits")

    def append(table, number):
        added = {"redpanda": row["redpanda"] | {"offset": number}, "value": b"%d" % number}
        table.append(pyarrow.Table.from_pylist([added], table.schema().as_arrow()))

    # Each of its commits races with one of the broker's.
    for number in own:
        insist(append, number)
    insist(lambda table: table.delete(EqualTo("value", b"4")))
    table = feed.commit(9)
    expected = [number for number in range(own[0], feed.count) if number != 4]
    assert feed.values() == expected
    assert [row[1] for row in java.scan(feed.tables, feed.name)[0]] == expected
    assert len(rows_of(table, snapshot_id=table.snapshot_by_name("first").snapshot_id)) == 10


def check_deletion(client, tables):
    kept, dropped = (
        Feed(client, tables, properties={"redpanda.iceberg.delete": deletes})
        for deletes in ("false", "true")
    )
    for feed in (kept, dropped):
        feed.commit(2)
    tables.bucket.write(
        dropped.files("data/")[0].partition("/data/")[0] + "/data/a=b%2F c/d.orc", b"other's"
    )
    for feed in (kept, dropped):
        delete_topic(client, feed.name)
    wait_until(
        lambda: all(key.endswith(".dropped") for key in dropped.files()),
        "the table's files are gone",
    )
    assert tables.load(dropped.name) is None
    again = Feed(client, tables, dropped.name)
    again.commit()
    assert (again.values(), kept.values()) == ([0], [0, 1])


@pytest.mark.parametrize("kind", KINDS)
def test_deleting_a_topic_drops_its_table_unless_told_not_to(lakes, kind):
    check_deletion(*lakes(kind))


def test_a_drop_spares_a_renamed_table_in_the_same_folder(lakes):
    client, tables = lakes("rest")
    feed = Feed(client, tables)
    feed.commit(2)
    tables.catalog.rename_table(("redpanda", feed.name), ("redpanda", "renamed"))
    before = set(feed.files())
    feed.commit()
    delete_topic(client, feed.name)
    wait_until(lambda: tables.load(feed.name) is None, "the new table is dropped")
    assert [row["value"] for row in rows_of(tables.load("renamed"))] == [b"0", b"1"]
    assert not [key for key in set(feed.files()) - before if key.endswith(".avro")]


def test_a_table_with_rows_of_others_is_never_dropped(lakes):
    client, tables = lakes("rest")
    first = Feed(client, tables, properties={"redpanda.iceberg.delete": "false"})
    first.commit()
    delete_topic(client, first.name)
    rows = pyarrow.table({"own": [7]})
    tables.catalog.create_table(("redpanda", "sales"), rows.schema).append(rows)
    feeds = [Feed(client, tables, name) for name in (first.name, "sales", None)]
    for feed in feeds:
        feed.commit()
    for feed in feeds:
        delete_topic(client, feed.name)
    wait_until(lambda: tables.load(feeds[-1].name) is None, "the last, which is its own, is gone")
    assert [record_count(tables.load(feed.name)) for feed in feeds[:2]] == [2, 2]


def test_the_longest_topic_name_fits(lakes):
    feed = Feed(*lakes("bucket"), name="n" * 249)
    feed.commit(2)
    assert feed.values() == [0, 1]


@pytest.mark.parametrize("failure", ["reset", "hang"] if LONG else ["reset"])
def test_an_outage_of_the_catalog_only_pauses(new_broker, bucket, java, failure):
    with contextlib.closing(Relay(java.port)) as relay:
        tables = java.catalog(bucket, relay.port)
        feed = Feed(new_broker(*tables.flags).start().connect(), tables)
        feed.commit()
        relay.switch(failure)
        feed.produce(5)
        assert_stays(lambda: not feed.has_arrived(), "the table lags", 25 if LONG else 0.5)
        feed.produce(5)
        relay.switch(None)
        assert feed.values() == list(range(11))


def test_each_login_over_tls(new_broker, bucket, java, tmp_path):
    authority = Authority(tmp_path / "authority")
    tables = java.catalog(bucket)
    wrong = "wrong-and-secret"
    secrets = {
        "bearer": "iceberg_rest_catalog_token",
        "oauth2": "iceberg_rest_catalog_client_secret",
        "aws_sigv4": "cloud_storage_secret_key",
    }
    with Door(java.port, authority.issue()) as door:
        door.login = "bearer"
        flags = settings(
            iceberg_rest_catalog_endpoint=door.url,
            iceberg_rest_catalog_trust_file=authority.cert,
            iceberg_rest_catalog_client_id=door.CLIENT,
            cloud_storage_access_key=door.CLIENT,
            cloud_storage_region="us-east-1",
            **dict.fromkeys(secrets.values(), wrong),
        )
        broker = new_broker(*tables.flags, *flags).start()
        feed = Feed(broker.connect(), tables)
        for login, secret in secrets.items():
            door.login, before = login, door.refusal_count
            broker.admin.configure(iceberg_rest_catalog_authentication_mode=login)
            feed.produce()
            wait_until(lambda before=before: door.refusal_count > before, "it is refused")
            status = f"/v1/iceberg/status/{feed.name}"
            shown = wait_until(
                lambda status=status: (
                    "HTTP 401" in (text := str(broker.admin.get(status))) and text
                ),
                "the status says why",
            )
            assert wrong not in shown
            assert not feed.has_arrived()
            broker.admin.configure(**{secret: door.SECRET})
            feed.await_table()
        door.login = "oauth2"
        broker.admin.configure(iceberg_rest_catalog_authentication_mode="oauth2")
        feed.commit()
        door.tokens.clear()
        feed.commit()
        assert door.tokens
        assert feed.values() == list(range(feed.count))
    assert not any(secret in broker.log() for secret in (wrong, door.SECRET, *door.tokens))


def test_the_catalog_in_an_s3_bucket(new_broker, new_bucket):
    tables = BucketTables(new_bucket("s3"))
    client = new_broker(*tables.flags).start().connect()
    check_deletion(client, tables)


@pytest.mark.skipif(not WEED.exists(), reason="moto has no such catalog")
def test_the_rest_catalog_of_the_s3_server(new_broker, new_bucket, store_server):
    """Its tables lie in another bucket than the cluster's."""
    server, name = store_server("s3"), "warehouse"
    with contextlib.closing(ServedBucket(server, name, is_for_tables=True)) as warehouse:
        tables = RestTables(warehouse, server.catalog_port, f"s3://{name}/")
        own = settings(weir_iceberg_snapshots_max=2, iceberg_dlq_table_suffix="_dlq")
        flags = [*tables.flags, *new_bucket("s3").flags, *own]
        client = new_broker(*flags).start().connect()
        feed = Feed(client, tables)
        assert len(feed.commit(10).snapshots()) == 2
        assert feed.values() == list(range(10))
        unframed = Feed(
            client, tables, properties={"redpanda.iceberg.mode": "value_schema_id_prefix"}
        )
        unframed.produce(2)
        assert [row["value"] for row in tables.await_rows(f"{unframed.name}_dlq", 2)] == [
            b"0",
            b"1",
        ]
        check_deletion(client, tables)


@pytest.mark.skipif(not LONG, reason="Azurite is slow to start")
def test_the_catalog_in_an_azure_container(new_broker, new_bucket, tmp_path):
    tables = CopiedTables(new_bucket("azure"), tmp_path)
    client = new_broker(*tables.flags).start().connect()
    feed = Feed(client, tables)
    feed.commit(14)
    assert feed.values() == list(range(14))
    check_deletion(client, tables)


class Orders:
    """Avro records for topics of each storage mode, some in transactions, and their rows."""

    MODES = ("local", "tiered", "cloud")
    VERSIONS = (
        avro("id"),
        avro({"name": "id", "type": "long"}, {"name": "note", "type": "string", "default": ""}),
    )

    def __init__(self, cluster):
        registry = Registry(cluster[0])
        self.ids = [registry.register("orders", schema) for schema in self.VERSIONS]
        for mode in self.MODES:
            properties = {"redpanda.iceberg.mode": "value_schema_id_prefix"}
            cluster.create_topic(mode, 2, properties | {"redpanda.storage.mode": mode})
        options = IMPATIENT | {"bootstrap.servers": cluster.address, "enable.idempotence": True}
        self.producer = Producer(options)
        self.transactor = Producer(options | {"transactional.id": "orders"})
        self.transactor.init_transactions(PATIENCE_SECONDS)
        self.numbers, self.version = itertools.count(), 0
        self.rows = {mode: [] for mode in self.MODES}

    def send(self, producer, is_kept=True):
        for mode, partition, _ in itertools.product(self.MODES, range(2), range(20)):
            number = next(self.numbers)
            note = f"note {number}" if self.version else None
            payload = io.BytesIO()
            fastavro.schemaless_writer(payload, "long", number)
            if note:
                fastavro.schemaless_writer(payload, "string", note)

            def on_delivery(error, message, own=(number, note)):
                assert error is None
                if is_kept:
                    self.rows[message.topic()].append((message.partition(), message.offset(), *own))

            value = framed(self.ids[self.version], payload.getvalue())
            producer.produce(mode, value, None, partition, on_delivery)
        assert producer.flush(PATIENCE_SECONDS) == 0

    def send_round(self):
        for commits in (False, True):
            self.transactor.begin_transaction()
            self.send(self.transactor, commits)
            self.send(self.producer)
            end = (
                self.transactor.commit_transaction if commits else self.transactor.abort_transaction
            )
            end(PATIENCE_SECONDS)


@pytest.mark.parametrize("kind", KINDS)
def test_each_record_appears_once_through_kills_and_a_schema_change(
    new_cluster, bucket, java, kind
):
    tables = open_catalog(kind, bucket, java)
    cluster = new_cluster(*tables.flags, *HURRIED).start()
    orders = Orders(cluster)
    rounds = 12 if LONG else 2
    for number in range(rounds):
        orders.version = 2 * number // rounds
        orders.send_round()
        mode = orders.MODES[number % 3]
        before = record_count(tables.await_table(mode, 1))
        # It dies with some rows just committed, and others on their way.
        orders.send(orders.producer)
        tables.await_table(mode, before + 1)
        orders.send(orders.producer)
        victim = cluster.leader(mode)
        cluster[victim].kill()
        orders.send(orders.producer)
        cluster.start_one(victim)
    for mode, rows in orders.rows.items():
        found = tables.await_rows(mode, len(rows))
        places = [(row["redpanda"]["partition"], row["redpanda"]["offset"]) for row in found]
        assert [
            (*at, row["id"], row["note"]) for at, row in zip(places, found, strict=True)
        ] == sorted(rows)
        assert java.scan(tables, mode)[0] == sorted(rows)
