"""How each library's producers and consumers are configured."""

from jepsen.clients import JAVA
from jepsen.nodes import Cluster
from jepsen.security import CLIENT

Settings = dict[str, object]

# Shorter than some faults, so that operations are both retried and given up.
TIMEOUT_MS = 8000
REQUEST_TIMEOUT_MS = 2500


def common(library: str, cluster: Cluster, name: str, user: str = CLIENT) -> Settings:
    shared: Settings = {
        "bootstrap.servers": cluster.bootstrap,
        "client.id": name,
        "reconnect.backoff.max.ms": 1000,
        "socket.connection.setup.timeout.ms": 2000,
        "enable.metrics.push": False,
    }
    if cluster.security:
        shared |= cluster.security.client_settings(library, user)
    if library == JAVA:
        return shared | {
            "socket.connection.setup.timeout.max.ms": 2000,
            "metadata.max.age.ms": 5000,
            "metric.reporters": "",
        }
    return shared | {"topic.metadata.refresh.interval.ms": 5000, "log_level": 4}


def idempotent_producer(library: str, compression: str) -> Settings:
    shared: Settings = {
        "enable.idempotence": True,
        "acks": "all",
        "linger.ms": 0,
        "compression.type": compression,
        "request.timeout.ms": REQUEST_TIMEOUT_MS,
        "delivery.timeout.ms": TIMEOUT_MS,
    }
    if library == JAVA:
        return shared | {"max.block.ms": TIMEOUT_MS}
    return shared | {"socket.timeout.ms": REQUEST_TIMEOUT_MS}


def single_try_producer() -> Settings:
    """For Java. Without retries, the broker's error is the last word on a record."""
    return idempotent_producer(JAVA, "none") | {"enable.idempotence": False, "retries": 0}


def transactional_producer(library: str, name: str, timeout_ms: int) -> Settings:
    settings = idempotent_producer(library, "none")
    settings |= {"transactional.id": name, "transaction.timeout.ms": timeout_ms}
    if library == JAVA:
        return settings
    # In the older flow, an EndTxn that was given up and sent again could end the next
    # transaction (KAFKA-17754). So a request may take as long as the library allows.
    return settings | {"delivery.timeout.ms": timeout_ms, "socket.timeout.ms": timeout_ms}


def consumer(library: str, group: str) -> Settings:
    """A request outlasts its call, so a commit that was sent twice never counts as acknowledged."""
    shared: Settings = {
        "group.id": group,
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
    }
    if library == JAVA:
        return shared | {
            "auto.offset.reset": "none",
            "default.api.timeout.ms": TIMEOUT_MS,
            "request.timeout.ms": TIMEOUT_MS + 2000,
        }
    return shared | {"auto.offset.reset": "error", "check.crcs": True}


def member(library: str, group: str, protocol: str) -> Settings:
    settings = consumer(library, group)
    settings |= {"group.protocol": protocol, "auto.offset.reset": "earliest"}
    settings |= {"max.poll.interval.ms": 15000}
    if protocol == "classic":
        settings |= {"session.timeout.ms": 6000, "heartbeat.interval.ms": 1000}
    return settings
