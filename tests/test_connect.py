"""Kafka Connect in distributed mode, which keeps all its state in topics."""

import contextlib
import http.client
import json

from support import PATIENCE_SECONDS, ROOT, wait_until
from support.applications import Application
from support.broker import HOST, free_port

CONVERTER = "org.apache.kafka.connect.storage.StringConverter"


class Worker(Application):
    def __init__(self, directory, cluster, overrides=None):
        self.port = free_port()
        properties = {
            "bootstrap.servers": cluster.address,
            "group.id": "connect",
            "listeners": f"http://{HOST}:{self.port}",
            "key.converter": CONVERTER,
            "value.converter": CONVERTER,
            "config.storage.topic": "connect-configs",
            "offset.storage.topic": "connect-offsets",
            "status.storage.topic": "connect-status",
            "offset.flush.interval.ms": 200,
            "consumer.isolation.level": "read_committed",
            # Scanning every jar for plugins takes seconds.
            "plugin.discovery": "service_load",
        } | (overrides or {})
        path = directory / "worker.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        super().__init__(directory, ROOT / "tests/java/ConnectWorker.java", path)

    def request(self, method, path, body=None):
        connection = http.client.HTTPConnection(HOST, self.port, PATIENCE_SECONDS)
        with contextlib.closing(connection):
            headers = {"Content-Type": "application/json"}
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read()

    def is_ready(self):
        self.assert_running()
        try:
            return self.request("GET", "/health")[0] == 200
        except ConnectionError:
            return False

    def create(self, name, config):
        """Connect answers 409 while its workers rebalance."""

        def attempt():
            status, body = self.request("POST", "/connectors", {"name": name, "config": config})
            assert status in (201, 409), body
            return status == 201

        wait_until(attempt, f"{name} is created")

    def get(self, path):
        status, body = self.request("GET", path)
        assert status == 200, body
        return json.loads(body)

    def offsets(self, name):
        return [each["offset"] for each in self.get(f"/connectors/{name}/offsets")["offsets"]]

    def stop(self):
        self.process.communicate(timeout=PATIENCE_SECONDS)
        assert self.process.returncode == 0


def test_a_file_moves_through_and_a_new_worker_carries_on(cluster, tmp_path):
    source, sink = tmp_path / "source.txt", tmp_path / "sink.txt"
    source.touch()
    sink.touch()

    def move(worker, numbers):
        with source.open("a") as file:
            file.writelines(f"line {number}\n" for number in numbers)
        size = source.stat().st_size
        wait_until(lambda: sink.stat().st_size >= size, "the sink has every line")
        wait_until(lambda: worker.offsets("source") == [{"position": size}], "the source commits")
        for name in ("source", "sink"):
            tasks = worker.get(f"/connectors/{name}/status")["tasks"]
            assert [task["state"] for task in tasks] == ["RUNNING"]
        worker.stop()
        assert sink.read_text() == source.read_text()

    cluster.create_topic("lines")
    with Worker(tmp_path, cluster) as worker:
        wait_until(worker.is_ready, "the worker is ready")
        reading = {"connector.class": "FileStreamSource", "topic": "lines", "file": str(source)}
        writing = {"connector.class": "FileStreamSink", "topics": "lines", "file": str(sink)}
        worker.create("source", reading)
        worker.create("sink", writing)
        move(worker, range(5000))
    coordinator = cluster.client(cluster.coordinator("connect-sink"))
    assert coordinator.committed("connect-sink", "lines") == [5000]

    # It finds the connectors and their offsets in the topics, and writes in transactions.
    with Worker(tmp_path, cluster, {"exactly.once.source.support": "enabled"}) as worker:
        wait_until(worker.is_ready, "the worker is ready")
        move(worker, range(5000, 10000))
