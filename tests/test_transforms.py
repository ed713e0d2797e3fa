"""Data transforms, with a guest in C on the real runtime."""

import time

import pytest
from support import MIB, now_ms, wait_until
from support.broker import Broker, settings
from support.client import Error
from support.guarded import add_user, admin_of, start
from support.records import Record
from support.registry import Registry
from support.rights import password_of
from support.transactions import Producer, committed_values
from support.transforms import (
    DEPLOY,
    ENABLED,
    LOGS,
    Bench,
    await_idle,
    await_status,
    compile_c,
    costly_module,
    deploy,
    deployment,
    find,
    guest,
    plain_guest,
    reason_of,
)

LIMITS = settings(
    data_transforms_runtime_limit_ms=200,
    data_transforms_per_function_memory_limit="16M",
    data_transforms_commit_interval_ms=50,
)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("transforms") / "node", *ENABLED, *LIMITS) as broker:
        yield broker.start()


@pytest.fixture
def bench(shared):
    bench = Bench(shared)
    yield bench
    for each in shared.admin.get("/v1/transform/"):
        shared.admin.call("DELETE", f"/v1/transform/{each['name']}")


def test_records_keep_their_keys_and_headers_and_go_to_the_matching_partition(bench):
    bench.source, bench.sink = bench.topic("wide", 3), bench.topic("narrow", 2)
    bench.feed(b"before the deploy")
    bench.deploy()
    sent = [Record(b"", None, headers=((b"a", None), (b"b", b"c"))), Record(None, b"key")]
    bench.feed(*sent, partition=2, codec="lz4")
    bench.feed(b"odd", partition=1, codec="gzip")
    await_idle(bench.admin, bench.name)
    copied = [
        each._replace(timestamp=None, offset=None) for each in bench.client.records(bench.sink)
    ]
    assert (copied, bench.client.values(bench.sink, 1)) == (sent, [b"odd"])

    metrics = bench.admin.metrics()
    assert metrics.value("transform_state", function_name=bench.name, state="running") == 3
    for name in ("transform_read_bytes", "transform_write_bytes", "wasm_engine_memory_usage"):
        assert metrics.value(name, function_name=bench.name) > 0


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("from_start", 1, b"bcd"),
        ("from_end", 1, b"cd"),
        ("from_end", 9, b"abcd"),
        ("timestamp", 2000, b"bcd"),
        ("timestamp", 9000, b"d"),
    ],
)
def test_the_first_deploy_says_where_it_starts(bench, kind, value, expected):
    bench.feed(*(Record(bytes([v]), timestamp=1000 * n) for n, v in enumerate(b"abc", 1)))
    bench.deploy(offset={"format": kind, "value": value})
    bench.feed(b"d")
    assert b"".join(bench.outcome()) == expected


@pytest.mark.parametrize("exactly_once", [False, True])
def test_only_committed_records_are_transformed(bench, exactly_once):
    bench.deploy(exactly_once=exactly_once)
    producer = Producer(bench.client, bench.name, raises_epoch=True)
    producer.produce(bench.source, b"aborted")
    producer.end(False)
    producer.produce(bench.source, b"committed")
    bench.feed(b"plain")
    assert bench.outcome() == []
    producer.end(True)
    wait_until(lambda: bench.outcome() == [b"committed", b"plain"], "both are copied")


def test_outputs_that_change_places_or_grow_lose_nothing(bench):
    bench.source, other = bench.topic("wide", 2), bench.topic("other")
    for outputs in ((bench.sink, other), (other, bench.sink), (bench.sink, other)):
        deploy(bench.admin, bench.name, bench.source, *outputs)
        bench.feed(b"same", partition=1)
        await_idle(bench.admin, bench.name)
    assert (bench.outcome(), bench.client.values(other)) == ([b"same"] * 2, [b"same"])
    growth = {"name": bench.sink, "count": 2, "assignments": None}
    bench.client.call("CreatePartitions", 3, topics=[growth], timeout_ms=9000)
    bench.feed(b"moved", partition=1)
    await_idle(bench.admin, bench.name)
    assert bench.client.values(bench.sink, 1) == [b"moved"]


def test_a_guest_has_its_variables_a_clock_and_a_log_but_no_files(bench):
    bench.deploy(mode="describe", variables={"WORD": "größe=1"})
    bench.feed(Record(b"", timestamp=77_000))
    expected = f"offset 0, time 77, größe=1 from {bench.source}, file -1, random 1"
    assert bench.outcome() == [expected.encode()]
    info, warning = wait_until(lambda: len(bench.lines()) == 2 and bench.lines(), "it has logged")
    assert abs(info.pop("timeUnixNano") / 1e6 - now_ms()) < 60_000
    assert info == {
        "body": {"stringValue": "saw offset 0"},
        "severityNumber": 9,
        "attributes": [
            {"key": "transform_name", "value": {"stringValue": bench.name}},
            {"key": "node", "value": {"intValue": 0}},
        ],
    }
    assert (warning["severityNumber"], warning["body"]["stringValue"]) == (13, " " * 1024)


def test_each_line_is_logged_at_once_and_cut_as_the_property_says_by_then(bench):
    bench.deploy(module=plain_guest('printf("offset %lld\\n", record->offset);'))
    bench.feed(b"a", b"b")
    await_idle(bench.admin, bench.name)
    with bench.configured(data_transforms_logging_line_max_bytes=3):
        bench.feed(b"c")
        wait_until(lambda: bench.texts() == ["offset 0", "offset 1", "off"], "it has logged")


def test_a_module_of_the_first_abi_runs(bench):
    assert b"check_abi_version_2" in plain_guest()
    bench.deploy(module=plain_guest().replace(b"check_abi_version_2", b"check_abi_version_1"))
    bench.feed(b"old")
    assert bench.outcome() == [b"old"]


def test_records_that_are_deleted_before_it_has_seen_any_are_reported(shared, bench):
    bench.deploy()
    bench.change(is_paused=True)
    await_status(bench.admin, bench.name, "inactive")
    bench.feed(b"a", b"b", b"c")
    bench.client.try_delete_records(bench.source, 2)
    bench.change(is_paused=False)
    assert bench.outcome() == [b"c"]
    warning = f"never saw offsets 0 to 1 of {bench.source}/0, which are deleted"
    assert wait_until(bench.texts, "it has warned") == [warning]
    assert warning in shared.log()


def test_a_guest_reads_and_registers_schemas(shared, bench):
    registry = Registry(shared)
    known = registry.register("known", '"int"')
    bench.deploy(mode="schemas")
    bench.feed(Record(b"", b"known"), Record(b"nonsense", b"bad"), Record(b'"long"', b"new"))
    by_subject, by_id, missing, *created = bench.outcome()
    assert (by_id, missing) == (b'\0\x0a"int"\0', b"none")
    assert by_subject == bytes([2 * known, 2]) + by_id
    assert created[1] == b'\0\x0c"long"\0'
    assert registry.get("/subjects/new/versions/1")["id"] == created[0][0] // 2


POISONS = {
    "loop": "data_transforms_runtime_limit_ms",
    "fill": "data_transforms_runtime_limit_ms",
    "print": "data_transforms_runtime_limit_ms",
    "memory": "data_transforms_per_function_memory_limit",
    "trap": "unreachable",
    "wild": "out of bounds memory access",
    "pointer": "gave write_record_with_options a pointer outside its memory",
    "stack": "call stack exhausted",
    "exit": "exited with status 3",
    "astray": "unreachable",
    "harmless": None,
}


def test_a_bad_guest_stops_only_where_it_fails_and_loses_nothing(bench):
    bench.source, bench.sink, other = (bench.topic(name, len(POISONS)) for name in "abc")
    deploy(bench.admin, "bystander", bench.source, other)
    bench.deploy(mode="misbehave")
    bench.change(is_paused=True)
    sent = [[b"first", poison.encode(), b"last"] for poison in POISONS]
    for partition, values in enumerate(sent):
        for value in values:
            bench.feed(value, partition=partition)
    bench.change(is_paused=False)

    def held_by(topic):
        return [bench.client.values(topic, partition) for partition in range(len(POISONS))]

    def settled_statuses():
        found = find(bench.admin, bench.name)["status"]
        return all(each["status"] == "errored" or each["lag"] == 0 for each in found) and found

    statuses = wait_until(settled_statuses, "each partition has failed or finished")
    for status, reason in zip(statuses[:-1], POISONS.values(), strict=False):
        assert reason in status["reason"] and "offset 1" in status["reason"]
    assert held_by(bench.sink) == [[b"first"]] * (len(POISONS) - 1) + sent[-1:]
    wait_until(lambda: held_by(other) == sent, "the other transform has all")
    assert bench.reading("transform_execution_errors") >= 10
    assert bench.reading("transform_dropped_log_lines") > 0

    bench.deploy(mode="copy")
    await_idle(bench.admin, bench.name)
    assert held_by(bench.sink) == sent


def test_endless_output_is_cut_off_and_not_soon_repeated(bench):
    with bench.configured(data_transforms_runtime_limit_ms=60_000):
        bench.deploy(mode="misbehave")
        bench.feed(b"flood")
        assert "wrote over 32 MiB for one record" in reason_of(bench.admin, bench.name)
    written = bench.reading("transform_write_bytes")
    assert 24 * MIB < written <= 32 * MIB
    assert bench.rests_ms(1)[0] >= 1000 * (written // MIB)


def test_looping_partitions_rest_by_the_time_that_they_took(bench):
    bench.source = bench.topic("wide", 3)
    bench.deploy(mode="misbehave")
    for partition in range(3):
        bench.feed(b"loop", partition=partition)
    # Two of them share one of the two shards.
    shortest, *_, longest = sorted(bench.rests_ms(3))
    assert shortest > 1500 and longest > 3000


@pytest.mark.parametrize(
    ("number", "limit", "cause"),
    [(5000, 1000, "allow 4000"), (3 * MIB, 9 * MIB, "allow 2097152"), (-70_000, MIB, "headers")],
)
def test_a_record_is_bounded_by_its_outputs_by_memory_and_in_headers(bench, number, limit, cause):
    bench.sink = bench.topic("limited", configs={"max.message.bytes": str(limit)})
    bench.deploy(mode="inflate")
    bench.feed(b"%d" % number)
    assert cause in reason_of(bench.admin, bench.name)


def test_an_error_is_tried_again_ever_more_slowly(bench):
    bench.deploy(mode="return")
    assert "cannot start: it returned from _start" in reason_of(bench.admin, bench.name)

    began = time.monotonic()
    wait_until(lambda: bench.reading("transform_failures") >= 4, "it has restarted")
    assert time.monotonic() - began > 0.3
    (line,) = wait_until(bench.lines, "its error is in its log")
    assert "returned from _start" in line["body"]["stringValue"]
    bench.change(env=[])
    bench.feed(b"cured")
    assert bench.outcome() == [b"cured"]


@pytest.mark.parametrize("exactly_once", [False, True])
def test_one_record_may_become_more_than_a_round_holds(bench, exactly_once):
    bench.deploy(mode="multiply", exactly_once=exactly_once)
    bench.feed(b"seed")
    values = wait_until(bench.outcome, "its marker is in")
    assert [int(value) for value in values] == list(range(3000))


def test_a_record_that_its_output_refuses_holds_the_transform_until_that_changes(bench):
    bench.sink = bench.topic("small", configs={"max.message.bytes": "1000"})
    bench.deploy(exactly_once=True)
    bench.change(is_paused=True)
    values = [b"fits", b"x" * 2000]
    for value in values:
        bench.feed(value)
    bench.change(is_paused=False)
    assert "MESSAGE_TOO_LARGE" in reason_of(bench.admin, bench.name)
    wait_until(lambda: committed_values(bench.client, bench.sink) == values[:1], "one is through")
    bench.change(compression="zstd")
    await_idle(bench.admin, bench.name)
    assert [b.codec for b in bench.client.batches(bench.sink)].count("zstd") == 1


def test_clients_see_its_progress_but_cannot_change_it_or_its_topics(bench):
    bench.deploy()
    bench.feed(b"a", b"b")
    client, group = bench.client, find(bench.admin, bench.name)["group"]
    client.await_coordinator(group)
    wait_until(lambda: client.committed(group, bench.source) == [2], "its progress is saved")
    assert client.try_commit(group, bench.source, 0).error_code == Error.GROUP_AUTHORIZATION_FAILED
    (deletion,) = client.call("DeleteGroups", 2, groups_names=[group]).results
    assert deletion.error_code == Error.GROUP_AUTHORIZATION_FAILED
    taken = client.call("InitProducerId", 4, transactional_id=f"{group}.0")
    assert taken.error_code == Error.TRANSACTIONAL_ID_AUTHORIZATION_FAILED
    for topic in (bench.source, bench.sink):
        (answer,) = client.call("DeleteTopics", 5, topic_names=[topic], timeout_ms=9000).responses
        assert f"Transform '{bench.name}' uses" in answer.error_message


def test_a_bad_deploy_is_told_why(bench):
    name, source, sink = bench.name, bench.source, bench.sink
    third = bench.topic("third")
    bench.deploy()
    deploy(bench.admin, "second", sink, third)
    imports = '__attribute__((import_module("{}"), import_name("{}"))) void f({});'
    marked = '#include "src/cli/templates/c/transform.h"\nint main() { host_check_version(); %s }'

    def importing(module, function, parameters="void"):
        declared = imports.format(module, function, parameters)
        return compile_c(f"{declared}\n{marked % 'f();'}")

    large = compile_c("volatile char large[20 << 20];\n" + marked % "large[0] = 1;")
    for body, cause in [
        (b"nonsense", "JSON"),
        (deployment("new", source, sink, module=b""), "has 0 bytes"),
        (deployment("new", source, sink, module=b"nonsense"), "no Wasm module"),
        (deployment("new", source, sink, module=guest()[:999]), "cut short"),
        (deployment("new", source, sink, module=compile_c("int main() {}")), "check_abi_version"),
        (deployment("new", source, sink, module=importing("env", "x")), "imports env.x"),
        (
            deployment("new", source, sink, module=importing("redpanda_transform", "write_record")),
            "types incompatible",
        ),
        (deployment("new", source, sink, module=large), "per_function_memory_limit"),
        (deployment("new", source, sink, module=bytes(33 * MIB)), "binary_max_size"),
        (deployment("", source, sink), "name has 1 to 128"),
        (deployment("new", source), "from 1 to 8"),
        (deployment("new", source, sink, sink), "twice"),
        (deployment("new", "none", sink), "'none' does not exist"),
        (deployment("new", LOGS, sink), "cluster's own"),
        (deployment("new", source, source), "cycle"),
        (deployment("new", third, source), "cycle"),
        (deployment("new", source, sink, variables={"REDPANDA_X": ""}), "broker's to set"),
        (deployment("new", source, sink, variables={"A": "\n"}), "control characters"),
        (deployment("new", source, sink, compression="zip"), "zstd"),
        (deployment("new", source, sink, offset={"format": "from_end", "value": -1}), "from 0 on"),
        (deployment("new", source, sink, extra=1), '"extra" is unknown'),
        (deployment(name, source, sink, exactly_once=True), "Delete it to change"),
    ]:
        assert cause in bench.admin.refusal("POST", DEPLOY, body)
    assert [each["name"] for each in bench.admin.get("/v1/transform/")] == ["second", name]
    assert "no transform 'new'" in bench.admin.refusal("DELETE", "/v1/transform/new", status=404)
    bench.admin.refusal("PUT", "/v1/transform/new/meta", {"is_paused": True}, status=404)


def test_transforms_past_the_reservation_are_refused(bench):
    with bench.configured(data_transforms_per_core_memory_reservation=24 * MIB):
        bench.deploy()
        body = deployment("second", bench.source, bench.sink)
        assert "per_core_memory_reservation" in bench.admin.refusal("POST", DEPLOY, body)


def test_a_module_that_costs_too_much_to_compile_is_refused(shared, bench):
    before = shared.peak_resident_bytes()
    body = deployment("new", bench.source, bench.sink, module=costly_module(4000))
    for name, size in (("memory_limit", 32 * MIB), ("time_limit_sec", 8192 * MIB)):
        with bench.configured(
            weir_wasm_compile_memory_limit=size, weir_wasm_compile_time_limit_sec=1
        ):
            assert f"weir_wasm_compile_{name}" in bench.admin.refusal("POST", DEPLOY, body)
    assert shared.peak_resident_bytes() - before < 16 * MIB


def test_the_commands(shared, bench, shell, tmp_path, monkeypatch):
    shell.aim_at(shared)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tell.wasm").write_bytes(guest())
    project = f"name: tell\ninput-topic: {bench.source}\nenv: {{MODE: describe, WORD: <required>}}"
    (tmp_path / "transform.yaml").write_text(project)
    bench.feed(b"a", b"b", b"c")
    assert "--var WORD=" in shell.failure("transform deploy -o", bench.sink, status=2)
    shell("transform deploy --var WORD=hello --from-offset +1 -o", bench.sink)
    await_idle(bench.admin, "tell")
    assert [b"hello" in value for value in bench.client.values(bench.sink)] == [True, True]
    assert shell.json("transform list")[0]["running"] == "1 / 1"
    wait_until(lambda: len(shell("transform logs tell").splitlines()) == 4, "it has logged")
    assert shell("transform logs tell --head 1").endswith("Z INFO saw offset 1\n")
    assert shell.json("transform logs tell --tail 1")["severityNumber"] == 13
    shell("transform pause tell")
    bench.feed(b"d")
    await_status(bench.admin, "tell", "inactive", lag=1)
    assert "inactive" in shell("transform list --detailed")
    shell("transform resume tell")
    await_idle(bench.admin, "tell")
    shell("transform delete tell --no-confirm")
    assert shell.json("transform list") == []
    assert "no transform 'tell'" in shell.failure("transform pause tell")
    wait_until(lambda: len(shell("transform logs tell").splitlines()) == 6, "its log is whole")
    bench.deploy()
    assert shell("transform logs", bench.name) == ""
    assert "no transform 'tall'" in shell.failure("transform logs tall --follow")


def test_deploying_needs_a_right_of_its_own_and_those_to_the_topics(new_broker, shell):
    broker = start(new_broker, *ENABLED)
    root, user = admin_of(broker), admin_of(broker, "ada")
    add_user(root, "ada")
    shell.aim_at(broker).environment |= {"WEIR_USER": "admin", "WEIR_PASS": password_of("admin")}
    shell("topic create in out")
    assert "no transform 'ada-copy'" in shell.failure("transform logs ada-copy")
    body = deployment("ada-copy", "in", "out", module=plain_guest())
    for grant, missing in [
        ("--operation write --transform ada- --resource-pattern-type prefixed", "superuser"),
        ("--operation read --topic in", "may not read the topic 'in'"),
        ("--operation write --topic out", "may not write the topic 'out'"),
    ]:
        assert missing in user.refusal("POST", DEPLOY, body, 403)
        shell(f"security acl create --allow-principal ada {grant}")
    user.call("POST", DEPLOY, body)
    looks_up = (
        'HOST_FUNCTION("redpanda_schema_registry", "get_schema_definition_len") int f(int, int);'
    )
    for operation, module in (("read", plain_guest("f(1, 0);", looks_up)), ("write", guest())):
        body = deployment("ada-copy", "in", "out", module=module)
        assert f"may not {operation} the registry" in user.refusal("POST", DEPLOY, body, 403)
        shell(
            f"security acl create --allow-principal ada --operation {operation} --registry-global"
        )
        user.call("POST", DEPLOY, body)
    deploy(root, "other", "in", "out")
    user.refusal("POST", DEPLOY, deployment("other", "in", "out"), 403)
    user.refusal("PUT", "/v1/transform/other/meta", {"is_paused": True}, 403)
    user.refusal("DELETE", "/v1/transform/ada-copy", status=403)
    assert [each["name"] for each in user.get("/v1/transform/")] == ["ada-copy"]
