"""clang-tidy over C files, skipping each that passed before with the same text and headers."""

import hashlib
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks.context import BAZEL, CACHE, ROOT, output_of

PASSED = CACHE / "clang-tidy"
QUIET = ["--noshow_progress", "--ui_event_filters=-info"]
# At its default of 225,000 steps a function, the analyser would take a quarter of the whole run.
ANALYSER_FLAGS = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=30000"]
# Even so it costs ten times what the other checks do, so a short run gives it the newest files.
ANALYSED_IN_SHORT_RUN = 60


def compiler_flags() -> list[str]:
    """Builds the generated headers, which the flags then point at."""
    generators = output_of(*BAZEL, "query", *QUIET, "kind(genrule, //src/...)").split()
    output_of(*BAZEL, "build", *QUIET, "--config=release", "--show_result=0", *generators)
    generated = output_of(*BAZEL, "info", *QUIET, "--config=release", "bazel-bin").strip()
    return [
        *("-std=gnu17", "-D_GNU_SOURCE", "-iquote", ".", "-iquote", generated),
        *("-isystem", "/usr/share/include/llhttp", "-isystem", "/usr/include/android"),
    ]


def newest_first(paths: list[Path]) -> list[Path]:
    """By their last change, with what is not committed in front."""
    listings = [
        ["diff", "--name-only", "HEAD"],
        ["ls-files", "--others", "--exclude-standard"],
        ["log", "--name-only", "--format="],
    ]
    ranks: dict[Path, int] = {}
    for listing in listings:
        listed = subprocess.run(["git", *listing], cwd=ROOT, capture_output=True, text=True)
        for name in listed.stdout.split():
            ranks.setdefault(Path(name), len(ranks))
    return sorted(paths, key=lambda path: ranks.get(path, 0))


def is_guest(path: Path) -> bool:
    """It is built for Wasm."""
    return path.is_relative_to("tests/guests") or path.is_relative_to("src/cli/templates")


class Tidier:
    """One that is ahead takes only idle time, and prints nothing."""

    def __init__(self, is_ahead: bool = False) -> None:
        self.is_ahead = is_ahead
        self.flags = compiler_flags()
        version = output_of("clang-tidy-19", "--version")
        self.settings = (ROOT / ".clang-tidy").read_bytes() + f"{version}{ANALYSER_FLAGS}".encode()

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[bytes]:
        launcher = ["chrt", "--idle", "0"] if self.is_ahead else []
        return subprocess.run([*launcher, *command], cwd=ROOT, capture_output=True)

    def check_one(self, path: Path, analyses: bool) -> bool:
        expanded = self.run("clang-19", "-E", "-P", "-frewrite-includes", *self.flags, path)
        stamp = PASSED / hashlib.sha256(self.settings + expanded.stdout).hexdigest()
        light_stamp = stamp.with_suffix(".light")
        if expanded.returncode == 0 and (stamp.exists() or (light_stamp.exists() and not analyses)):
            return True
        checks = [] if analyses else ["--checks=-clang-analyzer-*"]
        flags = [*self.flags, *ANALYSER_FLAGS]
        result = self.run("clang-tidy-19", "--quiet", path, *checks, "--", *flags)
        if result.returncode == 0:
            (stamp if analyses else light_stamp).touch()
        elif not self.is_ahead:
            print((result.stdout or result.stderr).decode(errors="replace"), end="")
        return result.returncode == 0

    def check(self, paths: list[Path], analyses_all: bool) -> bool:
        analysed = set(paths if analyses_all else newest_first(paths)[:ANALYSED_IN_SHORT_RUN])
        PASSED.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = list(pool.map(lambda path: self.check_one(path, path in analysed), paths))
        return all(results)
