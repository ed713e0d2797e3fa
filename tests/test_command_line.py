"""The commands of `weir` that talk to a cluster."""

import re
import subprocess

import pytest
from confluent_kafka import Consumer, Producer
from support import PATIENCE_SECONDS, wait_until
from support.broker import BALANCED


@pytest.fixture
def weir(shell, broker):
    return shell.aim_at(broker)


def test_a_topic_is_created_changed_trimmed_and_deleted(weir, client):
    assert weir("topic create orders x -p2 -c retention.ms=1000000") == (
        "TOPIC   STATUS\norders  OK\nx       OK\n"
    )
    assert "TOPIC_ALREADY_EXISTS" in weir.failure("topic create orders")
    weir("topic create orders --if-not-exists")
    weir("topic add-partitions orders -n 1")
    weir("topic alter-config orders --set cleanup.policy=compact,delete --delete retention.ms")
    assert "segment.bytes" in weir.failure("topic alter-config orders --set segment.bytes=many")
    weir("topic produce orders -p 2 -k key", input=b"a\nb\nc\n")
    weir("topic trim-prefix orders -o 2 -p 2")

    described = weir.json("topic describe orders")
    own = {each["key"]: each["value"] for each in described["configs"] if each["source"] == "topic"}
    assert own == {"cleanup.policy": "compact,delete"}
    last = described["partition_details"][2]
    assert (last["log_start_offset"], last["high_watermark"]) == (2, 3)
    assert client.values("orders", 2)[-1] == b"c"

    weir("topic delete x")
    assert weir.json("topic list") == [{"name": "orders", "partitions": 3, "replicas": 1}]
    assert "did you mean 'orders'?" in weir.failure("topic describe ordres")


def test_lines_become_records_and_come_back(weir, client):
    weir("topic create topic")
    lines = "\ufefffirst\r\n\n\N{SNOWMAN}\n".encode() + b"\xff\x00\nlast"
    weir("topic produce topic -z zstd -H trace:7 -Z", input=lines)
    assert client.end_offset("topic") == 5
    records = weir.records("topic", "-o", ":end")
    assert [each.get("value", each.get("value_hex")) for each in records] == [
        *("first", None, "\N{SNOWMAN}", "ff00", "last")
    ]
    assert records[0]["headers"] == [{"key": "trace", "value": "7"}]
    assert weir("topic consume topic -o -1 -n 1 -f", r"%t/%p@%o %v\n") == "topic/0@4 last\n"
    assert weir("topic consume topic -o 2:3 -f %v") == "\N{SNOWMAN}"

    many = [str(number).encode() * 20 for number in range(20000)]
    weir("topic produce topic", input=b"\n".join(many))
    assert weir("topic consume topic -o 5:end -f", r"%v\n").encode().split() == many


def test_a_key_goes_to_the_partition_that_other_clients_choose(weir, broker):
    weir("topic create topic -p 7")
    producer = Producer({"bootstrap.servers": broker.address, "partitioner": "murmur2"})
    keys = ["k", "ke", "key", "keys", "customer-\N{SNOWMAN}"]
    for key in keys:
        producer.produce("topic", b"theirs", key)
        weir("topic produce topic -k", key, input=b"ours")
    assert producer.flush(PATIENCE_SECONDS) == 0
    records = weir.records("topic", "-o", ":end")
    assert len(records) == 2 * len(keys)
    assert len({(each["key"], each["partition"]) for each in records}) == len(keys)


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_group_shows_its_lag_and_is_moved_only_without_members(weir, broker, protocol):
    name = "bill\ting\x1b"
    weir("topic create topic")
    weir("topic produce topic", input=b"a\nb\nc\n")
    weir("group seek --to start --topics topic", name)
    consumer = Consumer(
        {"bootstrap.servers": broker.address, "group.id": name, "group.protocol": protocol}
        | {"client.id": "reader", "enable.auto.commit": False}
    )
    consumer.subscribe(["topic"])
    consumer.commit(wait_until(lambda: consumer.poll(0.1), "it reads"), asynchronous=False)
    described = weir.json("group describe", name)
    assert (described["members"], described["total_lag"]) == (1, 2)
    assert described["partitions"][0]["client_id"] == "reader"
    assert "stop them first" in weir.failure("group seek --to end", name)
    consumer.close()

    assert weir.json("group seek --to end", name)[0]["prior_offset"] == 1
    assert weir.json("group describe", name)["total_lag"] == 0
    assert r"bill\x09ing\x1b" in weir("group list")
    records = weir.records("__consumer_offsets", "-o", ":end")
    key = {"group": name, "topic": "topic", "partition": 0}
    assert [each["value"]["offset"] for each in records if each.get("key") == key] == [0, 1, 3]
    weir("group delete", name)
    assert "no group" in weir.failure("group describe", name)


def test_many_lines_go_in_batches_that_the_topic_takes(weir):
    lines = "".join(f"{number}\n" for number in range(2000))
    weir("topic create topic -c max.message.bytes=2000")
    weir("topic produce topic -k key -H name:value", input=lines.encode())
    assert weir("topic consume topic -o :end -f", "%v\\n") == lines


def test_an_open_transaction_is_found_and_aborted(weir, broker):
    weir("topic create topic")
    producer = Producer({"bootstrap.servers": broker.address, "transactional.id": "stuck"})
    producer.init_transactions()
    for value, commits in [(b"kept", True), (b"open", False)]:
        producer.begin_transaction()
        producer.produce("topic", value)
        producer.commit_transaction() if commits else producer.flush()
    weir("topic produce topic", input=b"after")
    assert [(each["transactional_id"], each["state"]) for each in weir.json("txn list")] == [
        ("stuck", "Ongoing")
    ]
    starts = {each["open_since_offset"] for each in weir.json("txn describe-producers topic")}
    assert starts == {2, None}
    assert "no open transaction" in weir.failure("txn abort topic 0 1")
    assert weir("topic consume topic -o :end --read-committed -f %v,") == "kept,"
    weir("txn abort topic 0 2")
    assert weir("topic consume topic -o :end --read-committed -f %v,") == "kept,after,"


def test_properties_and_quotas_are_set_and_read(weir):
    weir("cluster config set log_retention_ms -1")
    weir("cluster config set default_topic_partitions=2 enable_rack_awareness=yes")
    assert weir("cluster config get log_retention_ms") == "-1\n"
    assert weir.json("cluster config get enable_rack_awareness") is True
    weir("cluster config reset log_retention_ms")
    changed = {each["key"] for each in weir.json("cluster config list --changed")}
    assert changed & {"log_retention_ms", "default_topic_partitions"} == {
        "default_topic_partitions"
    }
    assert "log_retention_ms" in weir.failure("cluster config set log_retension_ms=1")
    weir("cluster config set superusers", '[admin, "a,b"]')
    assert weir.json("cluster config get superusers") == ["admin", "a,b"]

    weir("cluster quotas alter --name client-id=importer --add producer_byte_rate=1M")
    assert weir.json("cluster quotas describe") == [
        {"entity": "client-id=importer", "key": "producer_byte_rate", "value": 2**20}
    ]
    weir("cluster quotas alter --name client-id=importer --delete producer_byte_rate")
    assert weir.json("cluster quotas describe") == []


def test_an_operator_drains_moves_and_decommissions(shell, new_cluster):
    cluster = new_cluster(*BALANCED, founders=4).start()
    weir = shell.aim_at(*cluster)
    weir("topic create topic -p 2 -r 2")
    weir("cluster partitions move topic -p 0:0,1 -p 1:0,2 --wait")
    weir("cluster maintenance enable 0 --wait")
    assert 0 not in [each["leader_id"] for each in weir.json("cluster partitions list topic")]
    assert [each["draining"] for each in weir.json("cluster maintenance status")][:2] == [
        True,
        False,
    ]
    weir("cluster maintenance disable 0")
    assert weir.json("cluster partitions balancer-status")["unavailable_nodes"] == []

    cluster[3].kill()
    wait_until(lambda: weir.attempt("cluster health").returncode == 1, "it is missed")
    weir("cluster decommission 3 --wait")
    assert weir.json("cluster decommission-status 3")["finished"]
    assert weir.json("cluster health --exit-when-healthy")["all_nodes"] == [0, 1, 2]

    # The first of the hosts is gone, and with it perhaps a leader.
    weir("cluster partitions move topic -p 0:0,1,2 --wait")
    cluster.await_in_sync("topic")
    weir("cluster partitions transfer-leadership topic -p 0:0")
    cluster[0].kill()
    weir("topic produce topic -p 0", input=b"record")
    assert weir("topic consume topic -p 0 -n 1 -f %v") == "record"
    assert [each["id"] for each in weir.json("cluster info")["brokers"]] == [1, 2]


def test_a_profile_says_where_the_cluster_is(shell, broker, tmp_path):
    assert "-X brokers=" in shell.failure("topic list")
    assert "-X admin.hosts=" in shell.failure("cluster health")
    assert "no plaintext Kafka" in shell.failure(
        "topic list -X", f"brokers={broker.address_of('admin')}"
    )
    shell("profile create here --set", f"brokers={broker.address}")
    shell("topic create topic --profile here")
    assert "has no admin.hosts" in shell.failure("cluster health --profile here")
    shell("profile set", f"admin.hosts=http://{broker.address_of('admin')}")

    path = tmp_path / ".config/weir/profiles.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    shell.environment |= {"WEIR_BROKERS": "", "WEIR_ADMIN_HOSTS": ""}
    assert shell.json("cluster health")["is_healthy"]
    assert "did you mean 'here'?" in shell.failure("profile use her")
    shell("profile delete here")
    assert shell.json("profile list") == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("topik list", "did you mean 'topic'?"),
        ("cluster maintenance enabel 1", "did you mean 'enable'?"),
        ("topic create t --partitons 3", "did you mean 'partitions'?"),
        ("topic create t -p many", "--partitions is a whole number"),
        ("topic create", "needs TOPIC"),
        ("topic describe a b", "'b' is one argument too many"),
        ("topic list --format yaml", "text or json"),
        ("topic list -X broker=x", "did you mean 'brokers'?"),
    ],
)
def test_a_slip_is_named(shell, words, cause):
    assert cause in shell.failure(words, status=2)


def test_every_command_has_help_and_is_completed(shell):
    for family in ("topic", "group", "cluster", "txn", "security", "shadow", "profile"):
        for words in re.findall(r"weir (.+?)  +", shell(family, "--help")):
            assert f"example: weir {words}" in shell(words, "--help")
    script = (
        shell("completion bash")
        + 'COMP_WORDS=(weir topic de); COMP_CWORD=2; _weir; echo "${COMPREPLY[@]}"'
    )
    completed = subprocess.check_output(["bash", "-c", script], env=shell.environment, text=True)
    assert completed == "delete describe describe-storage describe-table\n"
