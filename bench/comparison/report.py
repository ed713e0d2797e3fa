"""Turns the samples of all rounds into medians, ratios and Markdown."""

import statistics

from comparison.measure import Sample
from comparison.workloads import Workload

# By system, one sample for each round.
Samples = dict[str, list[Sample]]

SYSTEMS = {
    "weir": "weir",
    "kafka-flush": "Kafka, flushing",
    "kafka": "Kafka, as shipped",
    "disk": "disk limit",
}

COLUMNS = {
    "megabytes_per_second": "MB/s",
    "batches_per_second": "batches/s",
    "p50_ms": "p50 ms",
    "p99_ms": "p99 ms",
    "end_to_end_p50_ms": "end to end p50 ms",
    "end_to_end_p99_ms": "end to end p99 ms",
    "cpu_us_per_batch": "broker CPU µs/batch",
    "disk_bytes_per_byte": "disk bytes/byte",
}

NOTES = """\
Every producer is idempotent, with acks=all, and every batch was read back and checked. Figures are
medians over the rounds, with the lowest and highest beside the one that ratios compare. Kafka as
shipped acknowledges from the page cache, without a flush. The disk limit is fio's direct writes
(4 KiB or 1 MiB), each flushed; its latency is the write's percentile plus the flush's. Disk bytes
are all that the device wrote. The generator shares the cores with the broker."""


def medians(rounds: list[Sample]) -> Sample:
    names = [name for name in rounds[0] if all(name in sample for sample in rounds)]
    return {name: statistics.median(sample[name] for sample in rounds) for name in names}


def ratios(workload: Workload, samples: Samples) -> dict[str, float]:
    """weir's headline figure over that of each other system."""
    figures = {system: medians(rounds).get(workload.headline) for system, rounds in samples.items()}
    ours = figures.pop("weir", None)
    return {system: ours / theirs for system, theirs in figures.items() if ours and theirs}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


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


def markdown(heading: str, results: dict[Workload, Samples]) -> str:
    lines = [heading, ""]
    for workload, samples in results.items():
        lines += [f"**{workload.name}**: {workload.summary}", "", *table(workload, samples), ""]
        if compared := ratios(workload, samples):
            better = "lower" if workload.headline.endswith("_ms") else "higher"
            parts = [f"{ratio:.2f} × {SYSTEMS[system]}" for system, ratio in compared.items()]
            figure = COLUMNS[workload.headline]
            lines += [f"weir's {figure} ({better} is better): {'; '.join(parts)}.", ""]
    return "\n".join([*lines, NOTES])
