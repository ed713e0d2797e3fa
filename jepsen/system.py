"""Where things are, and how other programs are run."""

import ctypes
import os
import subprocess
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir"

Word = str | int | Path


class HarnessError(Exception):
    """The test itself cannot go on, which says nothing about weir."""


def run(*command: Word, stdin: str = "") -> None:
    words = [str(word) for word in command]
    try:
        # In a session of its own, so that a second Ctrl-C does not break the cleaning up.
        finished = subprocess.run(
            words, input=stdin, capture_output=True, text=True, start_new_session=True
        )
    except OSError as error:
        raise HarnessError(f"cannot run {words[0]}: {error.strerror}") from error
    if finished.returncode != 0:
        raise HarnessError(f"{' '.join(words)}: {finished.stderr.strip()}")


def spawn(*command: Word, log: Path, converses: bool = False) -> subprocess.Popen[bytes]:
    """The child dies with the calling thread, so call this from the main one."""
    words = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
    with log.open("ab") as file:
        output: int | IO[bytes] = subprocess.PIPE if converses else file
        return subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=output, stderr=file, start_new_session=True
        )


def end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def call_libc(name: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise HarnessError(f"{name}: {os.strerror(ctypes.get_errno())}")
