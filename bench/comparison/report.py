"""Turns the samples of all rounds into medians, ratios and Markdown."""

import contextlib
import statistics

from comparison import curves
from comparison.measure import Sample
from comparison.scenarios import Outcome, Scenario
from comparison.targets import TARGETS
from comparison.workloads import Workload

# By system, one sample for each round.
Samples = dict[str, list[Sample]]
Outcomes = dict[str, list[Outcome]]

SYSTEMS = {
    "weir": "weir",
    "kafka-flush": "Kafka, flushing",
    "kafka": "Kafka, as shipped",
    "disk": "disk limit",
    "loopback": "loopback limit",
}

COLUMNS = {
    "megabytes_per_second": "MB/s",
    "consumed_megabytes_per_second": "MB/s read",
    "plain_get_megabytes_per_second": "MB/s of 8 plain GETs at a time",
    "batches_per_second": "batches/s",
    "unchecked_batches_per_second": "batches/s without authorization",
    "requests_per_second": "commits/s",
    "lookups_per_second": "look-ups/s",
    "bytes_megabytes_per_core": "key_value MB/s per core",
    "bytes_pyarrow_megabytes_per_core": "pyarrow's, of key_value",
    "bytes_size_ratio": "key_value files over pyarrow's",
    "avro_megabytes_per_core": "Avro MB/s per core",
    "avro_pyarrow_megabytes_per_core": "pyarrow's, of Avro",
    "avro_size_ratio": "Avro files over pyarrow's",
    "table_lag_ratio": "longest lag over the target",
    "records_per_second": "records/s",
    "p50_ms": "p50 ms",
    "p99_ms": "p99 ms",
    "end_to_end_p50_ms": "end to end p50 ms",
    "end_to_end_p99_ms": "end to end p99 ms",
    "end_to_end_p999_ms": "end to end p99.9 ms",
    "lag_p50_ms": "lag p50 ms",
    "lag_p99_ms": "lag p99 ms",
    "lag_p999_ms": "lag p99.9 ms",
    "p999_ms": "p99.9 ms",
    "first_p99_ms": "p99 ms at first",
    "last_p99_ms": "p99 ms at last",
    "worst_p99_ms": "p99 ms at worst",
    "first_lag_megabytes": "MB unread at first",
    "last_lag_megabytes": "MB unread at last",
    "puts_per_second": "PUTs/s",
    "put_ms": "ms for a plain PUT",
    "peer_bytes_per_byte": "bytes between brokers/byte",
    "ready_ms": "ms",
    "resident_megabytes": "resident MB",
    "kib_per_partition": "KiB/partition",
    "held_gigabytes": "GB held",
    "cpu_us_per_batch": "broker CPU µs/batch",
    "unchecked_cpu_us_per_batch": "the same without authorization",
    "cpu_us_per_request": "broker CPU µs/commit",
    "cpu_us_per_lookup": "broker CPU µs/look-up",
    "cpu_us_per_record": "broker CPU µs/record",
    "cpu_ms_per_megabyte": "broker CPU ms/MB",
    "disk_bytes_per_byte": "disk bytes/byte",
    "stolen_percent": "% of CPU taken by the host",
}

CLUSTER_COLUMNS = {
    "budget_percent": "peak resident, % of --memory",
    "elections": "elections",
    "good_p50_ms": "a good client's write and read, p50 ms",
    "good_max_ms": "its longest, ms",
    "thrown_out": "connections closed",
    "resume_ms": "ms until all take writes",
    "first_write_ms": "ms until the first does",
    "partitions_led": "partitions it led",
    "megabytes_per_second": "MB/s",
    "p99_ms": "p99 ms",
    "busiest_cpu_percent": "% of a core, busiest broker",
    "mean_cpu_percent": "% of a core, mean",
    "resident_mib": "resident MiB, largest",
    "partitions": "partitions in sync",
}

CLUSTER_NOTES = """\
Three brokers share this machine's cores, and every partition has three replicas. Each system keeps
its default timeouts; Kafka has three combined KRaft nodes and min.insync.replicas=2. After a fault,
the client asks each other broker for metadata every 10 ms, and writes with acks=all to the
partitions that it has taken over. Elections are the rise of the leader epochs in Metadata."""

NOTES = """\
Timed producers are idempotent, with acks=all; docs/performance.md says which rows are read back.
Figures are medians over the rounds, with the lowest and highest beside the one that ratios compare.
Kafka as shipped acknowledges from the page cache, without a flush. The disk limit is fio's direct
writes (4 KiB or 1 MiB), each flushed; its latency is the write's percentile plus the flush's. Disk
bytes are all that the device wrote. The generator shares the cores with the broker."""


def medians(rounds: list[Sample]) -> Sample:
    names = [name for name in rounds[0] if all(name in sample for sample in rounds)]
    return {name: statistics.median(sample[name] for sample in rounds) for name in names}


def ratios(workload: Workload, samples: Samples) -> dict[str, float]:
    """weir's headline figure over that of each other system."""
    figures = {system: medians(rounds).get(workload.headline) for system, rounds in samples.items()}
    ours = figures.pop("weir", None)
    return {system: ours / theirs for system, theirs in figures.items() if ours and theirs}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == 0 else f"{value:#.3g}".rstrip(".")


def figure_cell(rounds: list[Sample], name: str, with_spread: bool) -> str:
    values = [sample[name] for sample in rounds if name in sample]
    if not values:
        return ""
    spread = f" ({number(min(values))} to {number(max(values))})"
    return number(statistics.median(values)) + (spread if with_spread and len(values) > 1 else "")


def generator_cell(rounds: list[Sample]) -> str:
    share = medians(rounds).get("generator_cpu_share")
    if share is None:
        return ""
    remarks = {"generator_saturated": "the bottleneck", "unsent_batches": "rate not reached"}
    raised = [text for name, text in remarks.items() if any(sample[name] for sample in rounds)]
    return ", ".join([f"{share:.0%} of a core", *raised])


def row(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def table(workload: Workload, samples: Samples) -> list[str]:
    present = {name for rounds in samples.values() for sample in rounds for name in sample}
    columns = [name for name in COLUMNS if name in present]
    header = ["system", *(COLUMNS[name] for name in columns), "generator"]
    lines = [row(header), row(["---", *["---:"] * len(columns), "---"])]
    for system, title in SYSTEMS.items():
        if rounds := samples.get(system):
            cells = [figure_cell(rounds, name, name == workload.headline) for name in columns]
            lines.append(row([title, *cells, generator_cell(rounds)]))
    return lines


def describe(scenario: Scenario, outcome: Outcome) -> str:
    figure = outcome.figures.get(scenario.headline)
    parts = [] if figure is None else [f"{number(figure)} {CLUSTER_COLUMNS[scenario.headline]}"]
    return "; ".join(filter(None, [*parts, outcome.remark]))


def cluster_table(scenario: Scenario, outcomes: Outcomes) -> list[str]:
    present = {name for rounds in outcomes.values() for one in rounds for name in one.figures}
    columns = [name for name in CLUSTER_COLUMNS if name in present]
    header = ["system", *(CLUSTER_COLUMNS[name] for name in columns), "remarks"]
    lines = [row(header), row(["---", *["---:"] * len(columns), "---"])]
    for system, rounds in outcomes.items():
        figures = [outcome.figures for outcome in rounds]
        cells = [figure_cell(figures, name, name == scenario.headline) for name in columns]
        remarks = [f"round {at}: {one.remark}" for at, one in enumerate(rounds, 1) if one.remark]
        lines.append(row([SYSTEMS[system], *cells, "; ".join(remarks)]))
    return lines


def verdict(scenario: Scenario, rounds: list[Outcome]) -> str:
    """A round with a remark did not go as planned, so it meets no target."""
    met = sum(
        not one.remark and one.figures[scenario.headline] <= scenario.target for one in rounds
    )
    return f"weir met its target of at most {scenario.target:g} in {met} of {len(rounds)} rounds."


def cluster_markdown(results: dict[Scenario, Outcomes]) -> list[str]:
    lines = []
    for scenario, outcomes in results.items():
        lines += [f"**{scenario.name}**: {scenario.summary}", ""]
        lines += [*cluster_table(scenario, outcomes), ""]
        if "weir" in outcomes:
            lines += [verdict(scenario, outcomes["weir"]), ""]
    return [*lines, CLUSTER_NOTES]


def target_table(results: dict[Workload, Samples]) -> list[str]:
    """Those whose figures were all measured."""
    by_name = {workload.name: samples for workload, samples in results.items()}

    def median(workload: str, system: str, name: str) -> float:
        return medians(by_name[workload][system])[name]

    lines = [row(["workload", "weir's", "measured", "target", ""]), row(["---"] * 5)]
    is_met = False
    for target in TARGETS:
        if target.is_alternative and is_met:
            continue
        with contextlib.suppress(KeyError, ZeroDivisionError):
            value = target.figure(median)
            bound = f"≥ {target.at_least:g}" if target.at_least else f"≤ {target.at_most:g}"
            is_met = target.is_met_by(value)
            outcome = "met" if is_met else "missed"
            lines.append(row([target.workload, target.text, number(value), bound, outcome]))
    return lines


def plot(results: dict[Workload, Samples]) -> str:
    lines: dict[str, list[curves.Point]] = {}
    for workload, samples in results.items():
        for system, rounds in samples.items() if workload.name.startswith("curve") else ():
            middle = medians(rounds)
            point = middle["batches_per_second"], middle[workload.headline]
            lines.setdefault(SYSTEMS[system], []).append(point)
    return curves.draw(lines, "batches of 1 KiB a second", "end to end p99, ms")


def single_markdown(results: dict[Workload, Samples]) -> list[str]:
    lines = []
    for workload, samples in results.items():
        lines += [f"**{workload.name}**: {workload.summary}", "", *table(workload, samples), ""]
        if compared := ratios(workload, samples):
            better = "higher" if workload.headline.endswith("_per_second") else "lower"
            parts = [f"{ratio:.2f} × {SYSTEMS[system]}" for system, ratio in compared.items()]
            figure = COLUMNS[workload.headline]
            lines += [f"weir's {figure} ({better} is better): {'; '.join(parts)}.", ""]
    return [*lines, *target_table(results), "", NOTES]


def markdown(
    heading: str, results: dict[Workload, Samples], cluster_results: dict[Scenario, Outcomes]
) -> str:
    lines = [heading]
    if results:
        lines += ["", *single_markdown(results)]
    if cluster_results:
        lines += ["", *cluster_markdown(cluster_results)]
    return "\n".join(lines)
