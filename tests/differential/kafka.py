"""One Apache Kafka process, set up to start fast and to answer without delays of its own."""

import contextlib
import subprocess

from support import wait_until
from support.broker import HOST, free_port
from support.client import Client
from support.rights import logged_in, password_of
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
    "group.share.assignment.interval.ms": 0,
    "group.share.assignor.offload.enable": "false",
    "share.coordinator.state.topic.num.partitions": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "share.coordinator.append.linger.ms": 0,
    # Retention and compaction would change the logs at times of their own.
    "log.initial.task.delay.ms": 86_400_000,
    "log.cleaner.backoff.ms": 86_400_000,
    "log.cleaner.dedupe.buffer.size": 2_000_000,
}
USERS = " ".join(f'user_{user}="{password_of(user)}"' for user in ("admin", "user"))
# The controller's listener has no login, so the broker reaches it as ANONYMOUS.
SECURED = {
    "listener.security.protocol.map": "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
    "inter.broker.listener.name": "PLAINTEXT",
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:admin;User:ANONYMOUS",
    "sasl.enabled.mechanisms": "PLAIN",
    "sasl.mechanism.inter.broker.protocol": "PLAIN",
    "listener.name.plaintext.plain.sasl.jaas.config": (
        "org.apache.kafka.common.security.plain.PlainLoginModule required "
        f'username="admin" password="{password_of("admin")}" {USERS};'
    ),
}


def java_login(user):
    """The properties of a Java client."""
    return (
        "security.protocol=SASL_PLAINTEXT",
        "sasl.mechanism=PLAIN",
        "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
        f'username="{user}" password="{password_of(user)}";',
    )


def is_ready(process, port, is_secured):
    assert process.poll() is None, "Kafka ended by itself"
    try:
        with contextlib.closing(Client(HOST, port)) as client:
            return (logged_in(client, "admin") if is_secured else client).metadata().brokers
    except ConnectionError:
        return False


@contextlib.contextmanager
def running_kafka(directory, node_id, is_secured=False, more=None):
    """Gives the port. `more` has further properties."""
    port, controller = free_port(), f"{HOST}:{free_port()}"
    properties = PROPERTIES | (SECURED if is_secured else {}) | (more or {})
    properties |= {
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
        wait_until(lambda: is_ready(process, port, is_secured), "Kafka is ready")
        yield port
    finally:
        process.kill()
        process.wait()
