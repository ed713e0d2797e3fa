"""The command line."""

import argparse
import dataclasses
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from comparison import brokers, host, report
from comparison.host import ROOT, Failure, say
from comparison.measure import Plan
from comparison.rounds import CLUSTER_SYSTEMS, Schedule, run_cluster_rounds, run_rounds, systems_of
from comparison.scenarios import SCENARIOS, Scenario
from comparison.workloads import WORKLOADS, Workload

NAMES = [one.name for one in WORKLOADS] + [one.name for one in SCENARIOS]


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and a million")
    return float(text)


def parse_arguments() -> argparse.Namespace:
    rows = ["workloads:", *(f"  {one.name:14}{one.summary}" for one in WORKLOADS)]
    rows += ["trials of three brokers:", *(f"  {one.name:14}{one.summary}" for one in SCENARIOS)]
    parser = argparse.ArgumentParser(
        prog="bench/compare",
        description="Runs weir, Apache Kafka and the bare disk in turns, and prints a table.",
        epilog="\n".join(rows),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--only", action="append", choices=NAMES, metavar="NAME", help="a workload; may repeat")
    add("--system", action="append", choices=list(report.SYSTEMS), help="a system; may repeat")
    add("--rounds", type=int, default=3, metavar="N", help="turns of each system [3]")
    add("--seconds", type=positive, default=5.0, metavar="S", help="of each measurement [5]")
    add("--max-gib", type=positive, default=8.0, metavar="N", help="ends one early, by data [8]")
    add("--json", type=Path, metavar="FILE", help="also write every sample to this file")
    add("--plot", type=Path, metavar="FILE", help="draw the curve workloads there, as SVG")
    add("--scratch", type=Path, default=ROOT / "out", metavar="DIR", help="holds the data [out]")
    add("--bin", type=Path, metavar="DIR", help="take weir and weir-bench from here, unbuilt")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    for path in filter(None, [arguments.json, arguments.plot]):
        if not path.resolve().parent.is_dir():
            parser.error(f"the folder of {path} does not exist")
    if arguments.plot and not any(name.startswith("curve") for name in arguments.only or NAMES):
        parser.error("--plot needs a curve workload")
    return arguments


def run_tool(name: str, *arguments: str) -> None:
    if subprocess.run([ROOT / name, *arguments], stdout=sys.stderr, check=False).returncode != 0:
        raise Failure(f"{name} failed")


def install(systems: list[str], programs: Path | None) -> Path:
    """Returns the folder of the programs."""
    if "disk" in systems:
        run_tool("tools/setup", "bench")
    if any(system.startswith("kafka") for system in systems):
        run_tool("tools/setup", "kafka")
    if programs is None:
        run_tool("tools/build")
    return (programs or ROOT / "out/bin").resolve()


def check_scratch(folder: Path, needed_bytes: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if host.file_system(folder) == "tmpfs":
        raise Failure(f"{folder} is in memory; name a folder on a disk with --scratch")
    if shutil.disk_usage(folder).free < needed_bytes:
        raise Failure(
            f"{folder} needs {needed_bytes / 2**30:.0f} GiB free; lower --max-gib or set --scratch"
        )


def write_json(
    path: Path,
    setting: str,
    results: dict[Workload, report.Samples],
    cluster_results: dict[Scenario, report.Outcomes],
) -> None:
    workloads = {
        workload.name: {
            "summary": workload.summary,
            "headline": workload.headline,
            "medians": {system: report.medians(rounds) for system, rounds in samples.items()},
            "weir_ratios": report.ratios(workload, samples),
            "samples": samples,
        }
        for workload, samples in results.items()
    }
    scenarios = {
        scenario.name: {
            "summary": scenario.summary,
            "headline": scenario.headline,
            "weir_target": scenario.target,
            "samples": {
                system: [dataclasses.asdict(outcome) for outcome in rounds]
                for system, rounds in outcomes.items()
            },
        }
        for scenario, outcomes in cluster_results.items()
    }
    everything = {"setting": setting, "workloads": workloads, "cluster": scenarios}
    path.write_text(json.dumps(everything, indent=2) + "\n")


def choose(only: list[str] | None, systems: list[str]) -> tuple[list[Workload], list[Scenario]]:
    names = set(only or NAMES)
    if any(one.rate for one in WORKLOADS if one.name in names):
        names.add("top-rate")
    workloads = [one for one in WORKLOADS if one.name in names and {*systems} & {*systems_of(one)}]
    scenarios = [one for one in SCENARIOS if one.name in names and {*systems} & {*CLUSTER_SYSTEMS}]
    if not workloads and not scenarios:
        raise Failure("none of these workloads is measured on these systems")
    return workloads, scenarios


def compare(arguments: argparse.Namespace) -> None:
    systems = [name for name in report.SYSTEMS if name in (arguments.system or report.SYSTEMS)]
    workloads, scenarios = choose(arguments.only, systems)
    max_bytes = int(arguments.max_gib * 2**30)
    # A turn keeps the data of all its workloads, and only two of them write much.
    check_scratch(arguments.scratch, 3 * max_bytes)
    if any(workload.setup.has_store for workload in workloads):
        run_tool("tools/setup", "bench", "s3")
    if any(workload.procedure == "registry" for workload in workloads):
        run_tool("tools/setup", "bench")
    if any(workload.procedure == "transform" for workload in workloads):
        run_tool("tools/setup", "wasm", "guests")
    if "kafka-flush" in systems and any(one.procedure == "catch-up" for one in workloads):
        run_tool("tools/setup", "mirror")
    if any(workload.procedure == "iceberg" for workload in workloads):
        run_tool("tools/setup", "python")
    plan = Plan(install(systems, arguments.bin) / "weir-bench", arguments.seconds, max_bytes)
    schedule = Schedule(plan, systems, arguments.rounds, arguments.scratch)
    results, failures = run_rounds(schedule, workloads)
    cluster_results = run_cluster_rounds(schedule, scenarios)

    setting = f"{host.describe(arguments.scratch)}. "
    if any(system.startswith("kafka") for system in systems):
        setting += f"Apache Kafka {brokers.kafka_version()}. "
    setting += f"On loopback. Rounds: {arguments.rounds}, of {arguments.seconds:g} s each."
    setting = "\n\n".join([setting, *failures])
    print(report.markdown(setting, results, cluster_results))
    if arguments.json:
        write_json(arguments.json, setting, results, cluster_results)
    if arguments.plot and any(workload.name.startswith("curve") for workload in results):
        arguments.plot.write_text(report.plot(results))
    if failures:
        raise Failure(f"the table lacks the turns that failed, {len(failures)} in all")


def main() -> int:
    arguments = parse_arguments()
    # So that brokers are stopped and their data removed, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        compare(arguments)
    except (Failure, OSError) as failure:
        say(str(failure))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
