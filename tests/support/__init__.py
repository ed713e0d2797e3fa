"""What the tests share: a broker to start, a raw client, and the outside tools."""

import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir"
KAFKA_LIBRARIES = CACHE / "kafka/lib"
WEIR = Path(os.environ.get("WEIR_BINARY") or ROOT / "out/bin/weir").absolute()
WEIR_NEXT = WEIR.with_name("weir-next")
IO_BACKEND = os.environ.get("WEIR_IO_BACKEND", "auto")
LONG = os.environ.get("WEIR_LONG") == "1"

KIB = 1024
MIB = 1024 * KIB

# Only a failing test waits this long.
PATIENCE_SECONDS = 60


def wait_until(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
    return value


def assert_stays(condition, what, seconds=2):
    """For something that must not happen, which no event announces."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition(), f"it is no longer so that {what}"
        time.sleep(0.05)


def now_ms():
    return int(time.time() * 1000)
