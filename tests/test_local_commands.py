"""weir debug and weir iotune, and what the commands tell of a broker's clients."""

import json
import re
import tarfile
import threading

from support import KIB
from support.broker import settings
from support.damage import VALUES, filled, flip_bit


def contents_of(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_a_killed_brokers_directory_is_read_whole_and_left_as_it_is(new_broker, shell):
    broker = new_broker(*settings(weir_journal_size="4M")).start()
    client = broker.connect()
    client.create_topic("topic", 2)
    values = [b"small", b"large" * 100 * KIB, b"last"]
    for value in values:
        client.produce("topic", value, partition=1)
    client.produce("topic", values[1])
    assert "locked" in shell.failure("debug verify", broker.data)
    broker.kill()
    before = contents_of(broker.data)

    rows = shell.json("debug verify", broker.data)
    ends = {(row["topic"], row["partition"]): row["end_offset"] for row in rows}
    assert ends == {("(controller)", 0): 0, ("topic", 0): 1, ("topic", 1): 3}
    assert "END-OFFSET" in shell("debug list", broker.data).replace("_", "-")
    dumped = shell("debug dump", broker.data, "topic", "-p", "1").splitlines()
    assert [json.loads(line)["value"].encode() for line in dumped] == values
    assert shell("debug dump", broker.data, "topic", "-p", "0", "-f", "%v").encode() == values[1]
    assert "no such replica" in shell.failure("debug dump", broker.data, "other")
    assert "identity" in shell.failure("debug list", broker.data / "none")
    assert contents_of(broker.data) == before


def test_damage_is_named_and_the_rest_is_dumped(new_cluster, shell):
    cluster = filled(new_cluster(founders=1))
    cluster.stop()
    flip_bit(cluster[0], VALUES[7])
    assert re.search(
        r"topic/0: .* offsets 7 up to 8", shell.failure("debug verify", cluster[0].data)
    )
    dumped = shell.attempt("debug dump", cluster[0].data, "topic", "-f", "%o ")
    assert dumped.returncode == 1
    assert list(map(int, dumped.stdout.split())) == [*range(7), *range(8, len(VALUES))]


def test_a_bundle_has_what_support_needs_and_no_secret(new_broker, shell, tmp_path):
    config = tmp_path / "redpanda.yaml"
    config.write_text("rpk:\n  kafka_api: {sasl: {password: hunter2}}\n")
    broker = new_broker("--config", config).start()
    client = broker.connect()
    client.create_topic("topic")
    client.produce("topic", b"hunter2")
    path = tmp_path / "bundle.tar.gz"
    weir = shell.aim_at(broker)
    weir("debug bundle", path, "--data-dir", broker.data, "--log", broker.log_path)
    with tarfile.open(path) as archive:
        files = {each.name.split("/")[-1]: archive.extractfile(each).read() for each in archive}
    assert json.loads(files["health.json"])["is_healthy"]
    assert b"is ready" in files["weir.log"] and b"MemTotal" in files["meminfo"]
    assert {"identity", "metrics.txt", "cluster_config.json"} <= set(files)
    assert not any(b"hunter2" in contents for contents in files.values())
    assert "File exists" in weir.failure("debug bundle", path)


def test_a_broker_goes_by_what_iotune_has_measured(new_broker, shell):
    broker = new_broker()
    measured = shell.json("iotune", broker.data, "--duration", "1")
    assert [path.name for path in broker.data.iterdir()] == ["io-config.yaml"]
    config = broker.start().admin.get("/v1/node_config")
    assert config["weir_disk_write_bytes_per_second"] == measured["write_bytes_per_second"]
    assert config["weir_disk_concurrent_reads"] == measured["concurrent_reads"]
    broker.flags += settings(weir_disk_concurrent_reads=3)
    assert broker.restart().admin.get("/v1/node_config")["weir_disk_concurrent_reads"] == 3


def test_the_busiest_client_comes_first(broker, client, shell):
    client.create_topic("topic")
    busy = broker.connect()
    is_done = threading.Event()

    def produce():
        while not is_done.is_set():
            busy.produce("topic", bytes(KIB))

    thread = threading.Thread(target=produce)
    thread.start()
    try:
        first, second = shell.aim_at(broker).json("cluster connections list")
    finally:
        is_done.set()
        thread.join()
    assert first["source"] == "{}:{}".format(*busy.socket.getsockname())
    assert first["client_id"] == "test" and first["received_bytes_per_second"] > 0
    assert second["requests"] > 0 and second["requests_per_second"] == 0
