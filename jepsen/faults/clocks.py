"""Wall clocks that jump, each in one process only, through libfaketime."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jepsen import settings
from jepsen.clients import JAVA, Session, Worker
from jepsen.faults.stage import Lasting, Stage
from jepsen.nodes import Node
from jepsen.security import SUPERUSER
from jepsen.system import HarnessError

# libfaketime reads its file again after this long, counted in whole seconds.
CACHE_SECONDS = 1
PROOF_SECONDS = -1000


def find_library() -> Path:
    for library in Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"):
        return library
    raise HarnessError("libfaketime is not installed")


def give_own_clock(node: Node, library: Path) -> None:
    _set_clock(node, 0)
    node.environment = [
        f"LD_PRELOAD={library}",
        f"FAKETIME_TIMESTAMP_FILE={node.clock_file}",
        f"FAKETIME_CACHE_DURATION={CACHE_SECONDS}",
        "FAKETIME_DONT_FAKE_MONOTONIC=1",
        "NO_FAKE_STAT=1",
    ]


def _set_clock(node: Node, seconds: int) -> None:
    draft = node.clock_file.with_suffix(".new")
    draft.write_text(f"{seconds:+d}\n")
    draft.replace(node.clock_file)


@contextmanager
def _shifted(shifts: dict[Node, int]) -> Iterator[None]:
    for node, seconds in shifts.items():
        _set_clock(node, seconds)
    try:
        yield
    finally:
        for node in shifts:
            _set_clock(node, 0)


@contextmanager
def clock(stage: Stage) -> Lasting:
    # Under an hour, beyond which a broker rightly refuses the clients' timestamps.
    shifts = {
        node: stage.chance.choice([-1, 1]) * round(2 ** stage.chance.uniform(0, 11))
        for node in stage.some()
    }
    with _shifted(shifts):
        yield {"seconds": {node.number: seconds for node, seconds in shifts.items()}}


def prove_that_clocks_jump(stage: Stage, java: Worker) -> None:
    """Reads a running daemon's clock from the append time that it gives a record."""
    stamped = {"message.timestamp.type": "LogAppendTime"}
    stage.administrator.call("create_topic", topic="clock", partitions=1, settings=stamped)
    session = Session(java)
    common = settings.common(JAVA, stage.cluster, "clock", SUPERUSER)
    session.call("open_producer", settings=common | settings.idempotent_producer(JAVA, "none"))

    def has_jumped() -> bool:
        (result,) = session.call("send", items=[["clock", 0, "now"]])
        return bool(abs(result.get("timestamp", 0) / 1000 - time.time() - PROOF_SECONDS) < 60)

    with _shifted(dict.fromkeys(stage.cluster.nodes, PROOF_SECONDS)):
        if not stage.cluster.wait(30, has_jumped):
            raise HarnessError("libfaketime does not move the daemons' wall clocks")
    session.close()
