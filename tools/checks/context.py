"""What every part needs: where things are, a way to run commands, and the tally."""

import os
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir"
VENV = CACHE / "venv/bin"
GO = CACHE / "go/bin"
NODE_TOOLS = CACHE / "eslint/node_modules/.bin"
BAZEL = shlex.split(os.environ.get("WEIR_BAZEL") or "bazel")

Word = str | Path


@dataclass
class Context:
    long: bool
    # Relative to the root. Empty for the whole tree.
    paths: list[Path]
    passed: int = 0
    failures: list[str] = field(default_factory=list)

    def record(self, name: str, passed: bool) -> None:
        if passed:
            self.passed += 1
        else:
            self.failures.append(name)

    def check(self, name: str, *command: Word, directory: Path = ROOT) -> None:
        """Counts a command as one test."""
        self.record(name, run(*command, directory=directory))

    def covers(self, path: Path) -> bool:
        return not self.paths or any(path.is_relative_to(chosen) for chosen in self.paths)

    def files(self, *suffixes: str) -> list[Path]:
        """Source files, where a script without a suffix gets that of its interpreter."""
        return [path for path in source_files() if self.covers(path) and kind_of(path) in suffixes]


def run(*command: Word, directory: Path = ROOT, environment: dict[str, str] | None = None) -> bool:
    try:
        finished = subprocess.run(command, cwd=directory, env=os.environ | (environment or {}))
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}")
        return False
    return finished.returncode == 0


def output_of(*command: Word) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def setup(*parts: str) -> None:
    subprocess.run([ROOT / "tools/setup", *parts], check=True)


def source_files() -> list[Path]:
    """Walks the tree, so that an unpacked archive is checked as a clone is."""
    found = []
    for directory, children, names in os.walk(ROOT):
        ignored = {".git", "__pycache__", ".pytest_cache", "out", "weir-data"}
        children[:] = [child for child in children if child not in ignored]
        found += [Path(directory, name).relative_to(ROOT) for name in names]
    return sorted(found)


def kind_of(path: Path) -> str:
    if path.suffix or not os.access(ROOT / path, os.X_OK):
        return path.suffix
    with open(ROOT / path, "rb") as script:
        first_line = script.readline(100)
    if not first_line.startswith(b"#!"):
        return ""
    return ".py" if b"python" in first_line else ".sh"
