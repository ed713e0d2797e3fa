"""One weir process, which keeps its ports and its directory over restarts."""

import contextlib
import itertools
import os
import random
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from support import IO_BACKEND, KIB, PATIENCE_SECONDS, WEIR, wait_until
from support.admin import Admin
from support.client import Client

HOST = "127.0.0.1"
LISTENERS = ("kafka", "admin", "rpc", "schema-registry", "pandaproxy")
# Most tests put replicas and leaders where they want them.
UNBALANCED = {
    "enable_leader_balancer": "false",
    "partition_autobalancing_mode": "off",
    "core_balancing_continuous": "false",
}

# Below the ephemeral range, where an outgoing connection could take a stopped broker's port.
# Tests that run side by side have a part of it each.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_range = range(20000 + _worker, 32000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
_ports = itertools.cycle(random.sample(_range, len(_range)))


def free_port():
    for port in _ports:
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
            return port


def settings(**properties):
    """The flags that set these properties."""
    return [word for name, value in properties.items() for word in ("--set", f"{name}={value}")]


BALANCED = settings(
    enable_leader_balancer="true",
    leader_balancer_idle_timeout=500,
    partition_autobalancing_mode="continuous",
    core_balancing_continuous="true",
)


class Broker:
    """`flags` may change between starts. They come last, so they override the usual ones."""

    def __init__(self, directory, *flags):
        directory.mkdir(parents=True, exist_ok=True)
        self.data = directory / "data"
        self.log_path = directory / "weir.log"
        self.ports = {name: free_port() for name in LISTENERS}
        self.address = self.address_of("kafka")
        self.admin = Admin(HOST, self.ports["admin"])
        self.registry_url = f"http://{self.address_of('schema-registry')}"
        self.proxy_url = f"http://{self.address_of('pandaproxy')}"
        self.flags = list(flags)
        self.usual_flags = [
            *("--data-dir", self.data, "--smp", "2", "--overprovisioned", "--memory", "512M"),
            *(word for name in LISTENERS for word in (f"--{name}-addr", self.address_of(name))),
            *settings(group_initial_rebalance_delay=0, weir_io_backend=IO_BACKEND, **UNBALANCED),
        ]
        # A command that runs weir in its own process, by exec.
        self.wrapper = []
        self.program = WEIR
        self.process = None
        self.is_frozen = False
        self.clients = []

    def address_of(self, listener):
        return f"{HOST}:{self.ports[listener]}"

    def command(self):
        return [
            str(word)
            for word in (*self.wrapper, self.program, "start", *self.usual_flags, *self.flags)
        ]

    def launch(self):
        """Does not wait, because a node of a cluster is not ready without the others."""
        assert self.process is None
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log)

    def start(self):
        self.launch()
        wait_until(self.is_ready, "the broker is ready")
        return self

    def assert_running(self):
        status = self.process.poll()
        assert status is None, f"the broker ended by itself, with status {status}"

    def is_ready(self):
        self.assert_running()
        try:
            return self.admin.exchange("GET", "/v1/status/ready")[0] == 200
        except ConnectionError:
            return False

    def stop(self):
        """SIGTERM, which must end in exit status 0."""
        try:
            self.assert_running()
            self.thaw()
            self.process.terminate()
            status = self.process.wait(PATIENCE_SECONDS)
            assert status == 0, f"the broker stopped with status {status}"
        finally:
            self._reap()

    def kill(self):
        """SIGKILL."""
        try:
            self.assert_running()
        finally:
            self._reap()

    def restart(self):
        self.stop()
        return self.start()

    def freeze(self):
        """SIGSTOP: its connections stay open, and nothing answers."""
        self.process.send_signal(signal.SIGSTOP)
        # Its shards run on until the thread that takes the signal gets a processor.
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self.is_frozen = True

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
        self.is_frozen = False

    def wipe(self):
        assert self.process is None
        shutil.rmtree(self.data)

    def _reap(self):
        self.process.kill()
        self.process.wait()
        self.process = None
        self.is_frozen = False

    def assert_refuses_to_start(self, cause, cure):
        """With one line, beside what it merely reports."""
        finished = subprocess.run(
            self.command(), capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
        assert finished.returncode > 0
        lines = (finished.stdout + finished.stderr).splitlines()
        (line,) = (line for line in lines if " INFO " not in line and " WARN " not in line)
        assert cause in line
        assert cure in line

    def connect(self, port=None, **options):
        client = Client(HOST, port or self.ports["kafka"], **options)
        self.clients.append(client)
        return client

    def log(self):
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def stored_bytes(self, pattern="segments/**/*.log"):
        total = 0
        for path in self.data.glob(pattern):
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_size if path.is_file() else 0
        return total

    def peak_resident_bytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KIB

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            if self.process is not None:
                self.stop()
        finally:
            for client in self.clients:
                client.close()
            # pytest shows this when a test fails.
            print(f"--- {self.log_path}", *self.log().splitlines()[-60:], sep="\n")
