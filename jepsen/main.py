"""The command line of jepsen/run."""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from jepsen import bucket, plot, report
from jepsen.checker.findings import ERRORS
from jepsen.checker.verdict import check
from jepsen.clients import ClientError
from jepsen.experiment import conduct
from jepsen.history import read_history
from jepsen.link import ENDINGS
from jepsen.nemesis import FAULTS, LINK_FAULTS
from jepsen.plan import Plan
from jepsen.system import ROOT, HarnessError
from jepsen.workloads import WORKLOADS

FAULT_NAMES = [*FAULTS, *LINK_FAULTS]
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def faults_named(text: str) -> list[str] | None:
    """None for all that the workload has."""
    if text in ("mixed", "none"):
        return None if text == "mixed" else []
    names = list(dict.fromkeys(text.split(",")))
    for name in names:
        if name not in FAULT_NAMES:
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(FAULT_NAMES)}")
    return names


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def mutant_named(text: str) -> str:
    if not (ROOT / f"sim/mutants/{text}.patch").is_file():
        raise argparse.ArgumentTypeError(f"there is no sim/mutants/{text}.patch")
    return text


def settle_by_workload(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    has_standby = arguments.workload == "shadow"
    is_mixed = arguments.storage == bucket.MIXED
    if has_standby and (arguments.storage != "local" or arguments.secure):
        parser.error("--workload shadow takes no --secure, and no other --storage than local")
    if not is_mixed and "mode" in (arguments.nemesis or ()):
        parser.error("the fault mode needs --storage mixed")
    if not has_standby and (arguments.ending or LINK_FAULTS.keys() & (arguments.nemesis or ())):
        parser.error("--ending and the link's faults need --workload shadow")
    if arguments.nemesis is None:
        names = FAULT_NAMES if has_standby else list(FAULTS)
        arguments.nemesis = [name for name in names if is_mixed or name != "mode"]
    arguments.nodes = arguments.nodes or (3 if has_standby else 5)
    if has_standby and arguments.ending is None:
        arguments.ending = list(ENDINGS)[arguments.seed % len(ENDINGS)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="jepsen/run",
        description="Runs real daemons and clients under faults, and checks what the clients saw.",
        epilog="The status is 0 for a valid history, 1 for an invalid one, and 2 with no verdict.",
    )
    add = parser.add_argument
    add("--workload", choices=WORKLOADS, default="all", help="default: all")
    faults = f"mixed (default), none, or a list with commas of: {', '.join(FAULT_NAMES)}"
    add("--nemesis", type=faults_named, default="mixed", metavar="FAULTS", help=faults)
    add("--time", type=positive, default=120, metavar="SECONDS", help="of faults; default: 120")
    add("--nodes", type=int, choices=(3, 4, 5), help="default: 5, or 3 in each cluster of shadow")
    add("--ending", choices=ENDINGS, help="of the workload shadow; default: by the seed")
    storages = (*bucket.MODES, bucket.MIXED)
    add("--storage", choices=storages, default="local", help="of topics; default: local")
    add("--secure", action="store_true", help="with TLS, logins and ACLs")
    add("--rate", type=positive, default=40, help="operations a second in all; default: 40")
    add("--seed", type=int, default=random.randrange(10**6), help="picks faults and operations")
    add("--out", type=Path, metavar="DIRECTORY", help="a new one; default: under out/jepsen")
    add("--expect", choices=ERRORS, metavar="CLASS", help="succeed only if this error is found")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--binary", type=Path, metavar="FILE", help="the weir to test; default: build it")
    add("--mutant", type=mutant_named, metavar="NAME", help="plant a bug of sim/mutants first")
    add("--check", type=Path, metavar="DIRECTORY", help="only judge that run's history again")
    arguments = parser.parse_args()
    settle_by_workload(parser, arguments)
    return arguments


def find_binary(arguments: argparse.Namespace, out: Path) -> Path:
    if arguments.binary:
        if not arguments.binary.is_file() or not os.access(arguments.binary, os.X_OK):
            raise HarnessError(f"{arguments.binary} is not a program")
        return Path(arguments.binary)
    if arguments.mutant:
        binary = out / "weir"
        subprocess.run([ROOT / "jepsen/build_mutant", arguments.mutant, binary], check=True)
        return binary
    subprocess.run([ROOT / "tools/build", "weir"], check=True)
    return ROOT / "out/bin/weir"


def set_signals(handler: signal.Handlers | None) -> None:
    for number in SIGNALS:
        signal.signal(number, signal.default_int_handler if handler is None else handler)


def run_experiment(arguments: argparse.Namespace) -> Path:
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{arguments.seed}"
    out = Path(arguments.out or ROOT / "out/jepsen" / name).absolute()
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        raise HarnessError(f"{out} is not empty")
    plan = Plan(
        arguments.workload,
        arguments.nemesis,
        arguments.time,
        arguments.nodes,
        arguments.rate,
        arguments.seed,
        find_binary(arguments, out),
        out,
        arguments.storage,
        arguments.secure,
        arguments.ending,
    )
    set_signals(None)
    with ExitStack() as stack:
        try:
            conduct(plan, stack)
        finally:
            set_signals(signal.SIG_IGN)
    set_signals(None)
    return out


def main() -> int:
    arguments = parse_arguments()
    # Debian keeps nft and mkfs where an ordinary PATH does not look.
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    out = arguments.check or run_experiment(arguments)
    history = read_history(out / "history.edn")
    verdict = check(history)
    (out / "plot.svg").write_text(plot.draw(history))
    (out / "verdict.txt").write_text(text := report.describe(history, verdict))
    print(f"{text}The history, the verdict, a plot and the logs are in {out}")
    if verdict.is_valid() and not arguments.check:
        shutil.rmtree(out / "data")
    if arguments.expect:
        is_found = arguments.expect in verdict.errors()
        print(f"{arguments.expect} was expected, and was {'found' if is_found else 'NOT found'}")
        return 0 if is_found else 1
    return 0 if verdict.is_valid() else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (HarnessError, ClientError, OSError, subprocess.CalledProcessError) as error:
        print(f"jepsen/run: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
