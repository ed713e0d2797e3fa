"""One Apache Kafka process, set up to start fast and to answer without delays of its own."""

import contextlib
import subprocess

from support import wait_until
from support.broker import HOST, free_port
from support.client import Client
from support.tools import JAVA, run

PROPERTIES = {
    "process.roles": "broker,controller",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "controller.listener.names": "CONTROLLER",
    "controller.quorum.append.linger.ms": 0,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.coordinator.append.linger.ms": 0,
    "group.consumer.assignment.interval.ms": 0,
    "group.consumer.assignor.offload.enable": "false",
    # Retention and compaction would change the logs at times of their own.
    "log.initial.task.delay.ms": 86_400_000,
    "log.cleaner.backoff.ms": 86_400_000,
    "log.cleaner.dedupe.buffer.size": 2_000_000,
}


def is_ready(process, port):
    assert process.poll() is None, "Kafka ended by itself"
    try:
        with contextlib.closing(Client(HOST, port)) as client:
            return client.metadata().brokers
    except ConnectionError:
        return False


@contextlib.contextmanager
def running_kafka(directory, node_id):
    """Gives the port."""
    port, controller = free_port(), f"{HOST}:{free_port()}"
    properties = PROPERTIES | {
        "node.id": node_id,
        "log.dirs": directory / "data",
        "listeners": f"PLAINTEXT://{HOST}:{port},CONTROLLER://{controller}",
        "controller.quorum.voters": f"{node_id}@{controller}",
    }
    config = directory / "server.properties"
    config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    cluster = ("--cluster-id", "ZGlmZmVyZW50aWFsLXRlcw", "--config", config)
    run(*JAVA, "kafka.tools.StorageTool", "format", *cluster)
    with (directory / "kafka.log").open("wb") as log:
        command = [*JAVA, "-Xmx1G", "kafka.Kafka", config]
        process = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)
    try:
        wait_until(lambda: is_ready(process, port), "Kafka is ready")
        yield port
    finally:
        process.kill()
        process.wait()
