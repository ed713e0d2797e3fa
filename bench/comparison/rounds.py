"""The order in which the systems take their turns."""

import contextlib
import dataclasses
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from comparison import brokers, report, store
from comparison.host import Failure, say
from comparison.loopback import measure_loopback
from comparison.measure import Plan, Sample, measure_disk, measure_load
from comparison.procedures import PROCEDURES
from comparison.scenarios import Cluster, Outcome, Scenario
from comparison.workloads import WARM_UP, Setup, Workload

JVM_WARM_UP_SECONDS = 10.0
CLUSTER_SYSTEMS = ["weir", "kafka"]

Results = dict[Workload, report.Samples]


@dataclass(frozen=True)
class Schedule:
    plan: Plan
    systems: list[str]
    rounds: int
    scratch: Path

    def turns(self, systems: Sequence[str], rounds: int) -> Iterator[tuple[str, Path]]:
        """Each system in each round, with an empty folder that lasts for its turn."""
        chosen = [system for system in self.systems if system in systems]
        for index in range(rounds if chosen else 0):
            # Each round starts with another system, so that none always follows the same one.
            first = index % len(chosen)
            for system in chosen[first:] + chosen[:first]:
                say(f"round {index + 1} of {rounds}: {report.SYSTEMS[system]}")
                with tempfile.TemporaryDirectory(prefix="compare-", dir=self.scratch) as folder:
                    yield system, Path(folder).resolve()


@contextlib.contextmanager
def weir_with_store(program: Path, folder: Path, setup: Setup) -> Iterator[list[brokers.Broker]]:
    with (
        store.new_bucket() as server,
        brokers.weir(
            program, folder, setup.brokers, f"{setup.weir_flags} {server.weir_flags}"
        ) as started,
    ):
        yield started


def start(
    system: str, plan: Plan, folder: Path, setup: Setup
) -> contextlib.AbstractContextManager[list[brokers.Broker]]:
    if system == "weir":
        program = plan.generator.with_name("weir")
        if setup.has_store:
            return weir_with_store(program, folder, setup)
        flags = setup.weir_flags.replace("$FOLDER", str(folder))
        return brokers.weir(program, folder, setup.brokers, flags, setup.has_tls)
    return brokers.kafka(folder, setup.brokers, system == "kafka-flush", setup.has_tls)


def systems_of(workload: Workload) -> list[str]:
    limits = {"disk": workload.disk_test, "loopback": workload.loopback_test}
    return [*workload.systems, *(name for name, test in limits.items() if test)]


def paced(workload: Workload, system: str, results: Results) -> Workload:
    if workload.rate is None:
        return workload
    [top] = (samples for one, samples in results.items() if one.name == "top-rate")
    reference = workload.rate.system or system
    if reference not in top:
        raise Failure(f"{workload.name} takes its rate from {reference}; add that --system")
    rate = workload.rate.part * report.medians(top[reference])["batches_per_second"]
    return dataclasses.replace(workload, flags=f"{workload.flags} --rate {max(round(rate), 1)}")


def take_turn(system: str, workloads: list[Workload], plan: Plan, folder: Path) -> Iterator[Sample]:
    if system in ("disk", "loopback"):
        for workload in workloads:
            if system == "disk" and workload.disk_test:
                seconds = plan.seconds * workload.time_share
                timed = dataclasses.replace(plan, seconds=seconds)
                yield measure_disk(timed, workload.disk_test, folder)
            elif workload.loopback_test:
                yield measure_loopback(workload.loopback_test, plan.seconds)
        return
    with start(system, plan, folder, workloads[0].setup) as started:
        warm_up = dataclasses.replace(plan, seconds=min(JVM_WARM_UP_SECONDS, 2 * plan.seconds))
        if system != "weir":
            measure_load(warm_up, WARM_UP, started)
        for workload in workloads:
            if system != "weir" and workload.needs_warm_up:
                unmeasured = dataclasses.replace(workload, name=f"{workload.name}-warm-up")
                measure_load(warm_up, unmeasured, started)
            yield PROCEDURES[workload.procedure](plan, workload, started)


def record_turn(
    system: str, workloads: list[Workload], plan: Plan, folder: Path, results: Results
) -> str | None:
    """Gives what went wrong, if anything. A turn that fails must not cost an hour of others."""
    left = list(workloads)
    try:
        ready = workloads
        if system in workloads[0].systems:
            ready = [paced(workload, system, results) for workload in workloads]
        for workload, sample in zip(workloads, take_turn(system, ready, plan, folder), strict=True):
            left.remove(workload)
            results[workload].setdefault(system, []).append(sample)
            if figure := report.figure_cell([sample], workload.headline, with_spread=False):
                say(f"  {workload.name}: {figure} {report.COLUMNS[workload.headline]}")
    except (Failure, OSError) as failure:
        say(f"  {failure}")
        names = ", ".join(workload.name for workload in left or workloads)
        cause = str(failure).partition("\n")[0]
        return f"A turn of {report.SYSTEMS[system]} at {names} failed: {cause}"
    return None


def run_rounds(schedule: Schedule, workloads: list[Workload]) -> tuple[Results, list[str]]:
    """Gives the samples, and a sentence for each turn that failed."""
    results: Results = {workload: {} for workload in workloads}
    failures = []
    for _, sharing in itertools.groupby(workloads, key=lambda workload: workload.setup):
        group = list(sharing)
        systems = [system for workload in group for system in systems_of(workload)]
        rounds = 1 if group[0].setup.runs_once else schedule.rounds
        for system, folder in schedule.turns(systems, rounds):
            own = [workload for workload in group if system in systems_of(workload)]
            if failure := record_turn(system, own, schedule.plan, folder, results):
                failures.append(failure)
    return {workload: samples for workload, samples in results.items() if samples}, failures


def take_cluster_turn(
    system: str, scenarios: list[Scenario], plan: Plan, folder: Path
) -> dict[Scenario, Outcome]:
    """A cluster that fails is a result: the scenarios that are left get its cause as a remark."""
    outcomes: dict[Scenario, Outcome] = {}
    try:
        with start(system, plan, folder, Setup("", 3, scenarios[0].weir_flags)) as started:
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
    schedule: Schedule, scenarios: list[Scenario]
) -> dict[Scenario, report.Outcomes]:
    results: dict[Scenario, report.Outcomes] = {}
    apart = [one for one in scenarios if one.runs_once or one.weir_flags]
    groups = [[one for one in scenarios if one not in apart], *([one] for one in apart)]
    for group in filter(None, groups):
        systems = ["weir"] if group[0].weir_flags else CLUSTER_SYSTEMS
        for system, folder in schedule.turns(systems, 1 if group[0].runs_once else schedule.rounds):
            outcomes = take_cluster_turn(system, group, schedule.plan, folder)
            for scenario, outcome in outcomes.items():
                results.setdefault(scenario, {}).setdefault(system, []).append(outcome)
    return results
