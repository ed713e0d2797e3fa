"""Calls into the two client libraries, each of which runs in one worker process.

A request is a line of JSON with `session`, `call` and the call's arguments. A session has its own
thread, producer and consumer, and takes one call at a time. The reply has `session`, and `result`
or `error`. A partition is [topic, number], and a value is text.
"""

import contextlib
import itertools
import json
import queue
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jepsen.system import CACHE, ROOT, HarnessError, Word, end, run, spawn

JAVA = "java"
LIBRDKAFKA = "librdkafka"

# Longer than any timeout that the clients are given.
CALL_SECONDS = 30


class ClientError(Exception):
    pass


class Worker:
    def __init__(self, name: str, command: list[Word], out: Path) -> None:
        self.name = name
        self.log = out / f"{name}.log"
        self.process = spawn(*command, log=self.log, converses=True)
        self.replies: dict[int, queue.SimpleQueue[dict[str, Any]]] = {}
        self.numbers = itertools.count()
        self._lock = threading.Lock()
        threading.Thread(target=self._deal_replies, daemon=True).start()

    def _deal_replies(self) -> None:
        assert self.process.stdout is not None
        for reply in map(json.loads, self.process.stdout):
            if (waiting := self.replies.get(reply["session"])) is not None:
                waiting.put(reply)

    def write(self, request: dict[str, object]) -> None:
        assert self.process.stdin is not None
        try:
            with self._lock:
                self.process.stdin.write(json.dumps(request).encode() + b"\n")
                self.process.stdin.flush()
        except BrokenPipeError:
            raise HarnessError(f"the {self.name} worker has ended; see {self.log}") from None


class Session:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._number = next(worker.numbers)
        self._replies = worker.replies[self._number] = queue.SimpleQueue()
        self.is_stuck = False

    def call(self, name: str, **arguments: object) -> Any:
        if self.is_stuck:
            raise ClientError("Stuck: an earlier call has not returned")
        self._worker.write({"session": self._number, "call": name, **arguments})
        try:
            reply = self._replies.get(timeout=CALL_SECONDS)
        except queue.Empty:
            self.is_stuck = True
            raise ClientError(f"Stuck: {name} has not returned") from None
        if "error" in reply:
            raise ClientError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        """Does not wait, so the old connections may overlap with their successors."""
        del self._worker.replies[self._number]
        self._worker.write({"session": self._number, "call": "close"})


def _java_command(scratch: Path) -> list[Word]:
    libraries = f"{CACHE}/kafka/lib/*"
    sources = (ROOT / "jepsen/workers").glob("*.java")
    run(
        "javac",
        "-J-XX:TieredStopAtLevel=1",
        "-proc:none",
        "-d",
        scratch,
        "-cp",
        libraries,
        *sources,
    )
    flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx512m"]
    logging = f"-Dlog4j2.configurationFile={ROOT}/jepsen/workers/log4j2.properties"
    return ["java", *flags, logging, "-cp", f"{scratch}:{libraries}", "Worker"]


@contextlib.contextmanager
def running_workers(scratch: Path, out: Path) -> Iterator[dict[str, Worker]]:
    commands: dict[str, list[Word]] = {
        JAVA: _java_command(scratch),
        LIBRDKAFKA: [sys.executable, "-B", "-m", "jepsen.workers.librdkafka"],
    }
    with contextlib.ExitStack() as stack:
        workers = {}
        for name, command in commands.items():
            workers[name] = Worker(name, command, out)
            stack.callback(end, workers[name].process)
        yield workers
