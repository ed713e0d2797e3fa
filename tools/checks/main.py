"""The command line of tools/test."""

import argparse
import io
import subprocess
import sys
import time
from pathlib import Path

from checks.ahead import Ahead
from checks.context import ROOT, Context
from checks.parts import DIVISIBLE, PARTS


def parse_arguments() -> tuple[list[str], Context]:
    listing = "\n".join(f"  {name:9}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="tools/test",
        usage="tools/test [--long] [PART...] [PATH...]",
        description=f"Installs what is missing, and runs these parts or all of them:\n{listing}",
        epilog="WEIR_BAZEL replaces the bazel command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--long", action="store_true", help="add the long campaigns")
    parser.add_argument("words", nargs="*", metavar="PATH", help=f"limits {', '.join(DIVISIBLE)}")
    arguments = parser.parse_intermixed_args()

    names: list[str] = []
    paths: list[Path] = []
    for word in arguments.words:
        path = Path(word).resolve()
        if word in PARTS:
            names.append(word)
        elif path.exists() and path.is_relative_to(ROOT):
            paths.append(path.relative_to(ROOT))
        else:
            parser.error(f"'{word}' is neither a path in the tree nor one of {', '.join(PARTS)}")
    if paths and not (names and set(names) <= set(DIVISIBLE)):
        parser.error(f"paths go with one or more of {', '.join(DIVISIBLE)}")
    return names or list(PARTS), Context(arguments.long, paths)


def run_part(name: str, context: Context, ahead: Ahead | None) -> str:
    """Returns its line of the summary."""
    print(f"==== {name}: {PARTS[name].__doc__}")
    started = time.monotonic()
    failures_before = len(context.failures)
    if ahead:
        ahead.before(name)
    try:
        PARTS[name](context)
    except subprocess.CalledProcessError as error:
        print(error)
        context.record(f"preparing {name}", False)
    verdict = "ok" if len(context.failures) == failures_before else "FAILED"
    return f"{name:9}{verdict:7}{time.monotonic() - started:5.0f} s"


def main() -> int:
    # Keeps our lines in order with those of the commands, also in a pipe.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    names, context = parse_arguments()
    ahead = Ahead() if names == list(PARTS) else None
    summary = [run_part(name, context, ahead) for name in names]
    print("====", *summary, *(f"failed: {name}" for name in context.failures), sep="\n")
    print(f"{context.passed} passed, {len(context.failures)} failed")
    return 1 if context.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
