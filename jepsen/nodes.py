"""The daemons. Faults hold them down or freeze them, and whatever else ends one is a crash."""

import contextlib
import http.client
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from jepsen.history import Recorder
from jepsen.network import Host
from jepsen.security import PASSWORD, SUPERUSER, Security
from jepsen.system import Word, end, spawn

SHARDS = 2

# Small sizes and short intervals, so that a modest load rolls, recycles and compacts files.
PROPERTIES: dict[str, object] = {
    "weir_journal_size": "2M",
    "weir_direct_write_min_bytes": "8K",
    "weir_checkpoint_interval_ms": 5000,
    "weir_controller_snapshot_entries": 50,
    "log_segment_size": "128K",
    "log_segment_size_min": "16K",
    "storage_min_free_bytes": "16M",
    "auto_create_topics_enabled": "false",
    "group_topic_partitions": 4,
    "transaction_coordinator_partitions": 4,
    "group_initial_rebalance_delay": 0,
    "group_consumer_session_timeout_ms": 6000,
    "group_consumer_heartbeat_interval_ms": 1000,
}


class Node:
    def __init__(self, number: int, host: Host, directory: Path, out: Path) -> None:
        self.number = number
        self.host = host
        self.disk = directory / f"disk{number}"
        self.data = self.disk / "data"
        self.clock_file = directory / f"clock{number}"
        self.log = out / f"node{number}.log"
        self.environment: list[str] = []
        self.variables: list[str] = []
        self.properties = PROPERTIES
        self.process: subprocess.Popen[bytes] | None = None
        self.holds = 0
        self.is_stopping = False
        self.is_disk_full = False
        # At any time in the life of its process, whose end may be noticed later.
        self.has_met_full_disk = False
        self.awaits_room = False
        self.has_crashed = False
        self._log_start = 0

    def launch(self, binary: Path, seeds: str) -> None:
        host = self.host
        flags: list[Word] = [
            *("--data-dir", self.data, "--node-id", self.number, "--seeds", seeds),
            *("--smp", SHARDS, "--overprovisioned", "--memory", "256M"),
            *("--kafka-addr", f"{host.address}:{host.kafka_port}"),
            *("--rpc-addr", f"{host.address}:{host.rpc_port}"),
            *("--admin-addr", f"{host.address}:{host.admin_port}"),
            *(
                word
                for name, value in self.properties.items()
                for word in ("--set", f"{name}={value}")
            ),
        ]
        command = [
            *host.entering(),
            "env",
            *self.environment,
            *self.variables,
            binary,
            "start",
            *flags,
        ]
        self._log_start = self.log.stat().st_size if self.log.exists() else 0
        self.process = spawn(*command, log=self.log)
        self.is_stopping = self.awaits_room = False
        self.has_met_full_disk = self.is_disk_full

    def signal(self, number: signal.Signals) -> None:
        if self.process is not None:
            self.process.send_signal(number)

    def stop(self) -> None:
        self.is_stopping = True
        self.signal(signal.SIGTERM)

    def kill(self) -> None:
        """Leaves a process that has ended already, so that its end is still judged."""
        if self.process is not None and self.process.poll() is None:
            end(self.process)
            if self.process.returncode == -signal.SIGKILL:
                self.forget_process()

    def forget_process(self) -> None:
        """libfaketime leaves these files behind unless the process exits in good order."""
        if self.process is not None and self.environment:
            for name in ("faketime_shm", "sem.faketime_sem"):
                Path(f"/dev/shm/{name}_{self.process.pid}").unlink(missing_ok=True)
        self.process = None

    @contextlib.contextmanager
    def held_down(self) -> Iterator[None]:
        self.holds += 1
        try:
            yield
        finally:
            self.holds -= 1

    def is_ready(self) -> bool:
        if self.process is None or self.is_stopping:
            return False
        connection = http.client.HTTPConnection(self.host.address, self.host.admin_port, 2)
        try:
            connection.request("GET", "/v1/status/ready")
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()

    def has_served(self) -> bool:
        """Whether its latest process got as far as being ready."""
        return b" is ready, with " in self.log.read_bytes()[self._log_start :]

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines()
        return lines[-1] if lines else ""


class Cluster:
    """For the main thread only. While one waits, the others of the run are supervised too."""

    def __init__(self, nodes: list[Node], binary: Path, recorder: Recorder) -> None:
        self.nodes = nodes
        self.is_standby = False
        self.security: Security | None = None
        self._others: list[Cluster] = []
        self._binary = binary
        self._recorder = recorder
        self._seeds = ",".join(f"{node.host.address}:{node.host.rpc_port}" for node in nodes)
        self.bootstrap = ",".join(f"{node.host.address}:{node.host.kafka_port}" for node in nodes)

    def stand_by_for(self, source: "Cluster") -> None:
        self.is_standby = True
        self._others, source._others = [source], [self]
        for node in self.nodes:
            node.properties = node.properties | {"enable_shadow_linking": "true"}

    def secure(self, security: Security) -> None:
        self.security = security
        for node in self.nodes:
            node.properties = node.properties | security.node_properties()
            node.variables = [f"RP_BOOTSTRAP_USER={SUPERUSER}:{PASSWORD}"]

    def with_others(self) -> list["Cluster"]:
        return [self, *self._others]

    def _judge_end(self, node: Node, status: int) -> None:
        # A signal that comes before the daemon has its handlers simply ends it.
        if node.is_stopping and status in (0, -signal.SIGTERM):
            return
        words = node.last_words()
        may_lack_room = node.has_met_full_disk and (node.is_stopping or not node.has_served())
        if status == 1 and may_lack_room and "make room, then start weir again" in words:
            node.awaits_room = True
            return
        node.has_crashed = True
        self._recorder.note("crash", {"node": node.number, "status": status, "log": words})

    def supervise(self) -> None:
        for node in self.nodes:
            if node.process is not None and (status := node.process.poll()) is not None:
                node.forget_process()
                self._judge_end(node, status)
            is_barred = node.holds or node.has_crashed or (node.awaits_room and node.is_disk_full)
            if node.process is None and not is_barred:
                node.launch(self._binary, self._seeds)

    def note_hung_stop(self, node: Node) -> None:
        self._recorder.note("stuck", f"node {node.number} does not stop on SIGTERM")

    def revive(self) -> None:
        """Gives the nodes that crashed another start, so that the run may find more."""
        for cluster in self.with_others():
            for node in cluster.nodes:
                node.has_crashed = False

    def wait(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        """Whether the condition came true in that time."""
        deadline = time.monotonic() + seconds
        while True:
            for cluster in self.with_others():
                cluster.supervise()
            if until():
                return True
            if (left := deadline - time.monotonic()) <= 0:
                return False
            time.sleep(min(left, 0.2))

    def is_ready(self) -> bool:
        return all(node.is_ready() for node in self.nodes)

    def kill(self) -> None:
        for node in self.nodes:
            node.kill()
            node.forget_process()
