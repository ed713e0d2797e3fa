"""What weir aims for, each as a figure made from the medians of one run."""

from collections.abc import Callable
from dataclasses import dataclass

# Gives a median by workload, system and figure, or raises KeyError.
Lookup = Callable[[str, str, str], float]

MEGABYTES = "megabytes_per_second"
BATCHES = "batches_per_second"
CPU = "cpu_us_per_batch"
CONSUMED = "consumed_megabytes_per_second"
PEER_BYTES = "peer_bytes_per_byte"
P999 = "end_to_end_p999_ms"


@dataclass(frozen=True)
class Target:
    workload: str
    text: str
    figure: Callable[[Lookup], float]
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_alternative(self) -> bool:
        """It matters only when the one before it is missed."""
        return self.text.startswith("or else")

    def is_met_by(self, value: float) -> bool:
        return (self.at_least is None or value >= self.at_least) and (
            self.at_most is None or value <= self.at_most
        )


def own(workload: str, name: str) -> Callable[[Lookup], float]:
    return lambda median: median(workload, "weir", name)


def over(workload: str, name: str, system: str) -> Callable[[Lookup], float]:
    return lambda median: median(workload, "weir", name) / median(workload, system, name)


def between(first: tuple[str, str], second: tuple[str, str]) -> Callable[[Lookup], float]:
    return lambda median: own(*first)(median) / own(*second)(median)


def share_of_disk(workload: str) -> Callable[[Lookup], float]:
    return lambda median: (
        median(workload, "weir", MEGABYTES)
        * median(workload, "weir", "disk_bytes_per_byte")
        / median("large", "disk", MEGABYTES)
    )


def over_bare_acknowledgement(median: Lookup) -> float:
    bare = median("single", "disk", "p50_ms") + median("single", "loopback", "p50_ms")
    return median("single", "weir", "p50_ms") / bare


def over_bare_flush(median: Lookup) -> float:
    return median("half-rate", "weir", P999) / median("half-rate", "disk", "p999_ms")


def per_core_over_kafka(workload: str) -> Callable[[Lookup], float]:
    """The generator shares the cores, so this counts batches for each second of a broker's CPU."""
    return lambda median: median(workload, "kafka", CPU) / median(workload, "weir", CPU)


def rate_targets(workload: str, over_shipped: float) -> list[Target]:
    return [
        Target(workload, "rate over flushing Kafka's", over(workload, BATCHES, "kafka-flush"), 10),
        Target(workload, "rate over Kafka's", over(workload, BATCHES, "kafka"), over_shipped),
        Target(
            workload, "or else bytes written over the disk's rate", share_of_disk(workload), 0.8
        ),
    ]


TARGETS = [
    Target("large", "rate over the disk's", over("large", MEGABYTES, "disk"), 0.9),
    Target("large", "bytes written per byte", own("large", "disk_bytes_per_byte"), at_most=1.15),
    Target("large", "CPU over Kafka's", over("large", CPU, "kafka"), at_most=0.5),
    *rate_targets("small", over_shipped=2),
    Target("small", "CPU over Kafka's", over("small", CPU, "kafka"), at_most=0.25),
    Target("wide", "rate over that of small", between(("wide", BATCHES), ("small", BATCHES)), 0.7),
    *rate_targets("replicated", over_shipped=1.5),
    Target("single", "p50 over a flush and a round trip", over_bare_acknowledgement, at_most=1.5),
    Target(
        "half-rate",
        "p99.9 over flushing Kafka's",
        over("half-rate", P999, "kafka-flush"),
        at_most=0.2,
    ),
    Target("half-rate", "or else over that of a flush", over_bare_flush, at_most=2),
    Target("tail", "rate over loopback's", over("tail", CONSUMED, "loopback"), 0.6),
    Target("tail", "rate over Kafka's", over("tail", CONSUMED, "kafka"), 1),
    Target(
        "drain",
        "backlog after over before",
        between(("drain", "last_lag_megabytes"), ("drain", "first_lag_megabytes")),
        at_most=1,
    ),
    Target(
        "drain",
        "p99 during over before",
        between(("drain", "last_p99_ms"), ("drain", "first_p99_ms")),
        at_most=2,
    ),
    Target(
        "retention",
        "worst tenth's p99 over the first's",
        between(("retention", "worst_p99_ms"), ("retention", "first_p99_ms")),
        at_most=1.5,
    ),
    Target(
        "one-shard",
        "CPU of small over this",
        between(("small", CPU), ("one-shard", CPU)),
        at_most=1.25,
    ),
    Target("tls", "rate for each core over Kafka's", per_core_over_kafka("tls"), 1.5),
    Target("tls-tail", "rate for each core over Kafka's", per_core_over_kafka("tls-tail"), 1.5),
    Target(
        "acls",
        "rate over that without authorization",
        between(("acls", BATCHES), ("acls", f"unchecked_{BATCHES}")),
        0.95,
    ),
    Target(
        "acls",
        "CPU over that without authorization",
        between(("acls", CPU), ("acls", f"unchecked_{CPU}")),
        at_most=1.05,
    ),
    Target("start", "ms until acknowledged", own("start", "ready_ms"), at_most=150),
    Target("start", "idle resident MB", own("start", "resident_megabytes"), at_most=40),
    Target("many", "ms until created", own("many", "ready_ms"), at_most=10_000),
    Target("many", "KiB for each", own("many", "kib_per_partition"), at_most=16),
    Target(
        "cold-read",
        "rate over that of plain GETs",
        between(("cold-read", CONSUMED), ("cold-read", "plain_get_megabytes_per_second")),
        0.7,
    ),
    Target(
        "uploads",
        "p99 over that without",
        between(("uploads", "p99_ms"), ("no-uploads", "p99_ms")),
        at_most=1.5,
    ),
    Target(
        "cloud",
        "bytes between brokers over a local topic's",
        between(("cloud", PEER_BYTES), ("not-cloud", PEER_BYTES)),
        at_most=0.03,
    ),
    Target(
        "cloud",
        "p50 over half the interval, a PUT and 10 ms",
        between(("cloud", "p50_ms"), ("cloud", "allowed_p50_ms")),
        at_most=1,
    ),
    Target(
        "cloud-wide",
        "PUTs over those of 1/25 as many partitions",
        between(("cloud-wide", "puts_per_second"), ("cloud", "puts_per_second")),
        at_most=1.25,
    ),
    Target("registry", "look-ups each second", own("registry", "lookups_per_second"), 100_000),
    Target("registry", "ms until all are served", own("registry", "ready_ms"), at_most=2000),
    Target("transform", "records each second", own("transform", "records_per_second"), 500_000),
    Target("transform", "p99 ms that it adds", own("transform", "lag_p99_ms"), at_most=5),
    Target("shadow-lag", "p99 ms", own("shadow-lag", "lag_p99_ms"), at_most=200),
    Target("catch-up", "rate over MirrorMaker's", over("catch-up", MEGABYTES, "kafka-flush"), 2),
    Target("iceberg", "key_value MB/s per core", own("iceberg", "bytes_megabytes_per_core"), 100),
    Target("iceberg", "Avro MB/s per core", own("iceberg", "avro_megabytes_per_core"), 40),
    *(
        Target("iceberg", text, own("iceberg", figure), at_most=most)
        for text, figure, most in [
            ("key_value files over pyarrow's", "bytes_size_ratio", 1.2),
            ("Avro files over pyarrow's", "avro_size_ratio", 1.2),
            ("longest lag over the target", "table_lag_ratio", 2),
        ]
    ),
    Target("restart", "ms until serving", own("restart", "ready_ms"), at_most=2000),
    *(
        Target(name, "rate over flushing Kafka's", over(name, figure, "kafka-flush"), 1)
        for name, figure in [
            ("offsets", "requests_per_second"),
            ("transactions", "requests_per_second"),
            ("compaction", MEGABYTES),
        ]
    ),
]
