"""Starts each broker on loopback, in a folder of its own."""

import contextlib
import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from comparison.host import Failure, output_of

START_SECONDS = 120
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
KAFKA_JARS = CACHE / "weir/kafka/lib/*"

# Those of Kafka's own start script.
KAFKA_JVM_FLAGS = [
    "-Xms1G",
    "-Xmx1G",
    "-XX:+UseG1GC",
    "-XX:MaxGCPauseMillis=20",
    "-XX:InitiatingHeapOccupancyPercent=35",
    "-XX:+ExplicitGCInvokesConcurrent",
    "-XX:MaxInlineLevel=15",
]

# A request thread waits out each flush, so more of them let more flushes overlap.
KAFKA_FLUSH_PROPERTIES = {"log.flush.interval.messages": "1", "num.io.threads": "32"}


@dataclass(frozen=True)
class Broker:
    address: str
    pid: int


def free_ports() -> tuple[int, int]:
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


@contextlib.contextmanager
def running(
    command: Sequence[str | Path], folder: Path, port: int, is_ready: Callable[[], bool]
) -> Iterator[Broker]:
    log = folder / "broker.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"{Path(command[0]).name} did not start")
            time.sleep(0.1)
        yield Broker(f"127.0.0.1:{port}", process.pid)
    except Failure as failure:
        last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-15:])
        raise Failure(f"{failure}\nThe broker's log ends:\n{last_lines}") from failure
    finally:
        # Its data is about to be removed, so a clean stop would only cost time.
        process.kill()
        process.wait()


def answers_http(url: str) -> bool:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with without_proxy.open(url, timeout=5) as response:
            return bool(response.status == 200)
    except OSError:
        return False


def weir(program: Path, folder: Path) -> contextlib.AbstractContextManager[Broker]:
    port, admin_port = free_ports()
    command: list[str | Path] = [program, "start", "--data-dir", folder / "data", "--memory", "2G"]
    command += ["--kafka-addr", f"127.0.0.1:{port}", "--admin-addr", f"127.0.0.1:{admin_port}"]
    ready_url = f"http://127.0.0.1:{admin_port}/v1/status/ready"
    return running(command, folder, port, lambda: answers_http(ready_url))


def kafka_properties(folder: Path, port: int, controller_port: int) -> dict[str, str]:
    return {
        "process.roles": "broker,controller",
        "node.id": "1",
        "log.dirs": str(folder / "data"),
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
        "offsets.topic.replication.factor": "1",
        # The default of 100 KiB is too small for large batches; this lets the kernel size them.
        "socket.receive.buffer.bytes": "-1",
        "socket.send.buffer.bytes": "-1",
    }


def accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def kafka(folder: Path, flushes: bool) -> contextlib.AbstractContextManager[Broker]:
    port, controller_port = free_ports()
    properties = kafka_properties(folder, port, controller_port)
    if flushes:
        properties |= KAFKA_FLUSH_PROPERTIES
    config = folder / "server.properties"
    config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    java = ["java", "-cp", str(KAFKA_JARS)]
    cluster = ["--cluster-id", "YmVuY2htYXJrLWNsdXN0ZQ", "--config", str(config)]
    output_of([*java, "-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", "format", *cluster])
    command = [*java, *KAFKA_JVM_FLAGS, "kafka.Kafka", str(config)]
    return running(command, folder, port, lambda: accepts_connections(port))


def kafka_version() -> str:
    jar = next(KAFKA_JARS.parent.glob("kafka-clients-*.jar"))
    return jar.stem.removeprefix("kafka-clients-")
