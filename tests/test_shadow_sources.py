"""Shadowing from weir and from Apache Kafka. All cases share one Kafka, and the last kills it."""

import contextlib
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event

import pytest
from differential.kafka import java_login, running_kafka
from differential.pair import prepare
from support import KIB, PATIENCE_SECONDS, ROOT, now_ms, wait_until
from support.broker import HOST, settings
from support.client import Client, succeeded
from support.guarded import acls_of, add_user
from support.records import CODECS, Record, batch
from support.rights import (
    PREFIXED,
    TOPIC,
    Operation,
    acl,
    grant,
    logged_in,
    password_of,
    revoke_all,
)
from support.shadows import SMALL, Link, await_copy, commit, committed, leader_of, raw_log
from support.tools import JAVA

COMPACTING = settings(log_compaction_interval_ms=20, log_segment_size_min=16 * KIB)


class Kafka:
    """With those methods of a Cluster that these tests use."""

    login = ("--source-user", "admin", "--source-password", password_of("admin"))
    login += ("--source-mechanism", "PLAIN")
    java = java_login("admin")

    def __init__(self, stack, directory):
        cleaner = {"log.cleaner.backoff.ms": 100}
        port = stack.enter_context(running_kafka(directory, 1, is_secured=True, more=cleaner))
        self.address, self.kill = f"{HOST}:{port}", stack.close
        self._client = logged_in(
            stack.enter_context(contextlib.closing(Client(HOST, port))), "admin"
        )
        prepare(self._client)

    def client(self, _=None):
        return self._client

    def leader(self, *_):
        return 1

    coordinator = leader

    def create_topic(self, name, partitions=1, configs=None):
        succeeded(self._client.try_create_topic(name, partitions, configs))
        wait_until(lambda: self._client.metadata(name).topics[0].partitions, f"Kafka has {name}")
        self._client.end_offsets(name, partitions)

    def produce(self, *arguments, **options):
        return self._client.produce(*arguments, **options)


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Kafka(stack, tmp_path_factory.mktemp("kafka"))


@pytest.fixture(params=["weir", "kafka"])
def source(request, new_cluster):
    if request.param == "kafka":
        return request.getfixturevalue("kafka")
    cluster = new_cluster(*SMALL, *COMPACTING, founders=1).start()
    cluster.login, cluster.java, cluster.kill = (), (), cluster[0].kill
    return cluster


def test_the_start_follows_an_idle_source_and_leaps_over_what_was_missed(source, standby, link):
    def trim(offset):
        succeeded(source.client().try_delete_records("trimmed", offset))

    def fill(count):
        for _ in range(count):
            source.produce("trimmed", b"first", b"second")

    source.create_topic("trimmed")
    fill(3)
    link.create(source, *source.login, "--topic", "trimmed")
    await_copy(source, standby, "trimmed")
    trim(3)
    await_copy(source, standby, "trimmed")
    for end, start in ((12, 9), (18, 18)):
        standby[0].admin.configure(enable_shadow_linking=False)
        link.await_states(trimmed="PAUSED")
        fill(3)
        trim(start)
        assert standby.client().end_offset("trimmed") == end - 6
        standby[0].admin.configure(enable_shadow_linking=True)
        await_copy(source, standby, "trimmed")
        assert standby.client().start_offset("trimmed") == start
    fill(1)
    await_copy(source, standby, "trimmed")


def test_a_copy_starts_at_the_end_or_at_a_time(source, standby, shell):
    def moment(time_ms):
        return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat()

    begun = now_ms() - 10_000
    starts = {"latest": ("latest", 3), "timed": (moment(begun + 500), 1)}
    starts["future"] = (moment(begun + 3_600_000), 3)
    for name, (start, first) in starts.items():
        source.create_topic(name)
        for step in range(3):
            source.produce(name, Record(b"old", timestamp=begun + 1000 * step))
        link = Link(shell, standby, name)
        link.create(source, *source.login, "--topic", name, "--start", start)
        link.await_states(**{name: "ACTIVE"})
        source.produce(name, b"new")
        wait_until(lambda name=name: standby.client().end_offset(name) == 4, "it has arrived")
        assert standby.client().start_offset(name) == first
        assert list(standby.client().batches(name)) == list(source.client().batches(name))[first:]


def test_kafkas_acls_follow_and_principals_without_a_login_are_listed(kafka, standby, link):
    add_user(standby[0].admin, "known")
    rights = [acl(user, Operation.READ, TOPIC, "sales-", PREFIXED) for user in ("known", "new")]
    grant(kafka.client(), *rights)
    wait_until(lambda: len(acls_of(kafka.client())) == 2, "Kafka has them")
    link.create(kafka, *kafka.login, "--topic", "none")
    wait_until(lambda: link.status()["principals_without_login"] == ["User:new"], "it is listed")
    assert acls_of(standby.client()) == acls_of(kafka.client())
    assert "only a weir" in link.await_task("security", "ACTIVE")
    revoke_all(kafka.client())
    wait_until(lambda: not acls_of(standby.client()), "they are revoked")


def test_kafka_is_promoted_only_once_nobody_writes_to_it(kafka, standby, link):
    def write():
        while not stop.wait(0.05):
            kafka.produce("moved", b"record")

    kafka.create_topic("moved")
    link.create(kafka, *kafka.login, "--topic", "moved").await_states(moved="ACTIVE")
    stop = Event()
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            assert "'moved' is still written to" in link.failure("promote")
        finally:
            stop.set()
        writer.result()
    link.await_states(moved="ACTIVE")
    end = kafka.produce("moved", b"last") + 1
    commit(kafka, "movers", "moved", end)
    assert "PROMOTED" in link("promote")
    assert raw_log(standby.client(), "moved") == raw_log(kafka.client(), "moved")
    assert committed(standby, "movers", "moved") == [end]
    assert standby.produce("moved", b"here") == end


def fill_compacted(source):
    """Compaction takes a whole batch, and the middle of another."""
    configs = {"cleanup.policy": "compact", "segment.ms": 1000, "max.compaction.lag.ms": 50}
    source.create_topic("table", 1, configs)
    begun = now_ms() - 10_000
    batches = [["a", "x=old", "b"], ["y=old"], ["x=c", "y=d"], ["z=last"]]
    for step, entries in enumerate(batches):
        parts = [entry.encode().split(b"=") for entry in entries]
        source.produce("table", *(Record(p[-1], p[0], begun + 2000 * step) for p in parts))

    def offsets():
        return [record.offset for record in leader_of(source, "table").records("table")]

    wait_until(lambda: offsets() == [0, 2, 4, 5, 6], "the source has compacted")
    return ["a", "b", "c", "d", "last"]


def fill_compressed(source, identity):
    source.create_topic("packed")
    for sequence, codec in enumerate(CODECS):
        source.produce("packed", codec.encode(), codec=codec, base_sequence=sequence, **identity)
    return list(CODECS)


class Application:
    def __init__(self, *topics):
        command = [*JAVA, ROOT / "tests/java/ChangeAddress.java", *topics]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)
        self.read = defaultdict(list)

    def work_with(self, cluster, *properties):
        line = "\t".join((f"bootstrap.servers={cluster.address}", *properties))
        print(line, file=self.process.stdin, flush=True)
        while (line := self.process.stdout.readline()) != "done\n":
            assert line, "the application ended by itself"
            if line.startswith("read "):
                self.read[line.split()[1]].append(line.split()[2])

    def close(self):
        self.process.kill()
        self.process.communicate(timeout=PATIENCE_SECONDS)


def test_a_java_application_goes_on_after_its_cluster_is_killed(source, new_cluster, shell):
    with contextlib.closing(Application("ledger", "table", "packed")) as application:
        standby = new_cluster(*SMALL).start()
        identity = source.client().new_producer()
        written = {"table": fill_compacted(source), "packed": fill_compressed(source, identity)}
        written["ledger"] = ["a", "b", "c", "d"]
        source.create_topic("ledger")
        shell.aim_at(*standby)(f"shadow create --name dr --source {source.address}", *source.login)
        application.work_with(source, *source.java)
        for topic in written:
            await_copy(source, standby, topic)
            offsets = committed(source, "readers", topic)
            wait_until(lambda t=topic, o=offsets: committed(standby, "readers", t) == o, "offsets")
        (_, stable, end), aborted, before = raw_log(leader_of(standby, "ledger"), "ledger")
        assert (stable, len(aborted)) == (end - 1, 1)

        source.kill()
        shell("shadow failover dr --all --no-confirm")
        # An idempotent producer retries its last batch, and goes on.
        for sequence, value in ((len(CODECS) - 1, b"zstd"), (len(CODECS), b"e")):
            data = batch(value, base_sequence=sequence, **identity)
            answer = leader_of(standby, "packed").try_produce("packed", data)
            assert succeeded(answer).base_offset == sequence
        standby.produce("table", Record(b"e", b"e"))
        application.work_with(standby)

    assert application.read == {topic: [*values, "e"] for topic, values in written.items()}
    last = list(leader_of(standby, "ledger").batches("ledger"))[-1]
    assert last.leader_epoch > before[-1].leader_epoch
    assert last.producer_id != before[-1].producer_id
