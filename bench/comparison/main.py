"""The command line, and the order in which the systems take their turns."""

import argparse
import contextlib
import dataclasses
import json
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from comparison import brokers, host, report
from comparison.host import ROOT, Failure
from comparison.measure import Plan, Sample, measure_broker, measure_disk
from comparison.scenarios import SCENARIOS, Cluster, Outcome, Scenario
from comparison.workloads import WARM_UP, WORKLOADS, Workload

JVM_WARM_UP_SECONDS = 10.0
CLUSTER_SYSTEMS = ["weir", "kafka"]


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and a million")
    return float(text)


def parse_arguments() -> argparse.Namespace:
    rows = ["workloads on one broker:", *(f"  {one.name:14}{one.summary}" for one in WORKLOADS)]
    rows += ["on three brokers:", *(f"  {one.name:14}{one.summary}" for one in SCENARIOS)]
    parser = argparse.ArgumentParser(
        prog="bench/compare",
        description="Runs weir, Apache Kafka and the bare disk in turns, and prints a table.",
        epilog="\n".join(rows),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    names = [one.name for one in WORKLOADS] + [one.name for one in SCENARIOS]
    add("--only", action="append", choices=names, metavar="NAME", help="a workload; may repeat")
    add("--system", action="append", choices=list(report.SYSTEMS), help="a system; may repeat")
    add("--rounds", type=int, default=3, metavar="N", help="turns of each system [3]")
    add("--seconds", type=positive, default=5.0, metavar="S", help="of each measurement [5]")
    add("--max-gib", type=positive, default=8.0, metavar="N", help="ends one early, by data [8]")
    add("--json", type=Path, metavar="FILE", help="also write every sample to this file")
    add("--scratch", type=Path, default=ROOT / "out", metavar="DIR", help="holds the data [out]")
    add("--bin", type=Path, metavar="DIR", help="take weir and weir-bench from here, unbuilt")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if arguments.json and not arguments.json.resolve().parent.is_dir():
        parser.error(f"the folder of {arguments.json} does not exist")
    return arguments


def say(text: str) -> None:
    print(f"bench/compare: {text}", file=sys.stderr, flush=True)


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


def start(
    system: str, plan: Plan, folder: Path, count: int, weir_flags: str = ""
) -> contextlib.AbstractContextManager[list[brokers.Broker]]:
    if system == "weir":
        return brokers.weir(plan.generator.with_name("weir"), folder, count, weir_flags)
    return brokers.kafka(folder, count, flushes=system == "kafka-flush")


def turns(systems: list[str], rounds: int, scratch: Path) -> Iterator[tuple[str, Path]]:
    """Each system in each round, with an empty folder that lasts for its turn."""
    for index in range(rounds):
        # Each round starts with another system, so that none always follows the same one.
        first = index % len(systems)
        for system in systems[first:] + systems[:first]:
            say(f"round {index + 1} of {rounds}: {report.SYSTEMS[system]}")
            with tempfile.TemporaryDirectory(prefix="compare-", dir=scratch) as folder:
                yield system, Path(folder).resolve()


def take_turn(
    system: str, workloads: list[Workload], plan: Plan, folder: Path
) -> Iterator[tuple[Workload, Sample]]:
    if system == "disk":
        for workload in workloads:
            if workload.disk_test is not None:
                yield workload, measure_disk(plan, workload.disk_test, folder)
        return
    with start(system, plan, folder, count=1) as [broker]:
        warm_up = dataclasses.replace(plan, seconds=min(JVM_WARM_UP_SECONDS, 2 * plan.seconds))
        if system != "weir":
            measure_broker(warm_up, WARM_UP, broker, folder)
        for workload in workloads:
            if system != "weir" and workload.needs_warm_up:
                unmeasured = dataclasses.replace(workload, name=f"{workload.name}-warm-up")
                measure_broker(warm_up, unmeasured, broker, folder)
            yield workload, measure_broker(plan, workload, broker, folder)


def run_rounds(
    arguments: argparse.Namespace, systems: list[str], workloads: list[Workload], plan: Plan
) -> dict[Workload, report.Samples]:
    results: dict[Workload, report.Samples] = {}
    for system, folder in turns(systems, arguments.rounds if workloads else 0, arguments.scratch):
        for workload, sample in take_turn(system, workloads, plan, folder):
            results.setdefault(workload, {}).setdefault(system, []).append(sample)
            figure = report.number(sample[workload.headline])
            say(f"  {workload.name}: {figure} {report.COLUMNS[workload.headline]}")
    return {workload: results[workload] for workload in workloads if workload in results}


def take_cluster_turn(
    system: str, scenarios: list[Scenario], plan: Plan, folder: Path
) -> dict[Scenario, Outcome]:
    """A cluster that fails is a result: the scenarios that are left get its cause as a remark."""
    outcomes: dict[Scenario, Outcome] = {}
    try:
        with start(system, plan, folder, 3, scenarios[0].weir_flags) as started:
            cluster = Cluster(started, folder, plan)
            for scenario in scenarios:
                outcomes[scenario] = scenario.run(cluster)
                say(f"  {scenario.name}: {report.describe(scenario, outcomes[scenario])}")
    except (Failure, OSError) as failure:
        say(f"  {failure}")
        cause = str(failure).partition("\n")[0]
        return {one: outcomes.get(one, Outcome(remark=f"not run: {cause}")) for one in scenarios}
    return outcomes


def run_cluster_rounds(
    arguments: argparse.Namespace, systems: list[str], scenarios: list[Scenario], plan: Plan
) -> dict[Scenario, report.Outcomes]:
    results: dict[Scenario, report.Outcomes] = {}
    apart = [one for one in scenarios if one.runs_once or one.weir_flags]
    groups = [[one for one in scenarios if one not in apart], *([one] for one in apart)]
    for group in filter(None, groups):
        chosen = [system for system in systems if system == "weir" or not group[0].weir_flags]
        rounds = 1 if group[0].runs_once else arguments.rounds
        for system, folder in turns(chosen, rounds if chosen else 0, arguments.scratch):
            for scenario, outcome in take_cluster_turn(system, group, plan, folder).items():
                results.setdefault(scenario, {}).setdefault(system, []).append(outcome)
    return results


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


def compare(arguments: argparse.Namespace) -> None:
    systems = [name for name in report.SYSTEMS if name in (arguments.system or report.SYSTEMS)]
    workloads = [one for one in WORKLOADS if not arguments.only or one.name in arguments.only]
    scenarios = [one for one in SCENARIOS if not arguments.only or one.name in arguments.only]
    cluster_systems = [name for name in systems if name in CLUSTER_SYSTEMS]
    if not cluster_systems:
        scenarios = []
    if systems == ["disk"] and not any(workload.disk_test for workload in workloads):
        raise Failure("none of these workloads has a disk limit")
    if not workloads and not scenarios:
        raise Failure(f"three brokers are compared only for {' and '.join(CLUSTER_SYSTEMS)}")
    if not workloads:
        systems = cluster_systems
    max_bytes = int(arguments.max_gib * 2**30)
    # A turn keeps the data of all its workloads, and only two of them write much.
    check_scratch(arguments.scratch, 3 * max_bytes)
    plan = Plan(install(systems, arguments.bin) / "weir-bench", arguments.seconds, max_bytes)
    results = run_rounds(arguments, systems, workloads, plan)
    cluster_results = run_cluster_rounds(arguments, cluster_systems, scenarios, plan)

    setting = f"{host.describe(arguments.scratch)}. "
    if any(system.startswith("kafka") for system in systems):
        setting += f"Apache Kafka {brokers.kafka_version()}. "
    setting += f"On loopback. Rounds: {arguments.rounds}, of {arguments.seconds:g} s each."
    print(report.markdown(setting, results, cluster_results))
    if arguments.json:
        write_json(arguments.json, setting, results, cluster_results)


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
