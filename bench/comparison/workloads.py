"""What is compared. A new workload is one more row."""

from dataclasses import dataclass

BROKERS = ("weir", "kafka-flush", "kafka")


@dataclass(frozen=True)
class DiskTest:
    """Direct writes to a preallocated file, each followed by fdatasync."""

    block_bytes: int
    files: int


@dataclass(frozen=True)
class Setup:
    """Workloads with the same one share their brokers, in the order of the table."""

    name: str
    brokers: int = 1
    # $FOLDER stands for that of the turn.
    weir_flags: str = ""
    # Its one long round is compared with itself, part by part.
    runs_once: bool = False
    # An S3 server runs beside weir, which has a bucket there.
    has_store: bool = False
    # The generator meets a listener with TLS 1.3 and AES-128-GCM.
    has_tls: bool = False


@dataclass(frozen=True)
class Rate:
    """A part of what a system reached in the workload top-rate: the given one, or else each."""

    part: float
    system: str | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    summary: str
    partitions: int
    flags: str
    # The figure that ratios compare, and the machine's limits for it.
    headline: str
    disk_test: DiskTest | None = None
    loopback_test: str | None = None
    setup: Setup = Setup("plain")
    systems: tuple[str, ...] = BROKERS
    # A key of procedures.PROCEDURES.
    procedure: str = "load"
    rate: Rate | None = None
    # An unmeasured run takes a JVM through code that the first warm-up does not reach.
    needs_warm_up: bool = False
    # weir goes on until its journals have turned over five times, so that write-behind counts.
    turns_journal: bool = False
    warm_up_seconds: float = 2.0
    # Multiples of --seconds and --max-gib.
    time_share: float = 1.0
    data_share: float = 1.0
    # NAME=VALUE words, for the procedures of tiers.py.
    topic_properties: str = ""


SMALL_FLAGS = "--batch-size 1K --batches 10 --producers 100"
LATENCY_FLAGS = "--batch-size 1K --producers 4 --consumers 2"
CURVE_PERCENTS = (10, 30, 50, 70, 90)
RETENTION_FLAGS = (
    "--set retention_bytes=256M --set log_segment_size=64M --set log_compaction_interval_ms=10000"
)
STANDBY_FLAGS = "--set enable_shadow_linking=true"
TIERED_FLAGS = (
    "--set log_segment_size=64M --set log_compaction_interval_ms=500 "
    "--set cloud_storage_manifest_max_upload_interval_sec=1"
)
TABLE_LAG_MS = 2000
ICEBERG_FLAGS = (
    "--set cloud_storage_enabled=true --set cloud_storage_backend=filesystem "
    "--set cloud_storage_bucket=$FOLDER/bucket --set iceberg_enabled=true "
    f"--set iceberg_target_lag_ms={TABLE_LAG_MS}"
)

WORKLOADS = [
    Workload(
        "single",
        "one record of about 100 bytes at a time",
        partitions=1,
        flags="--batch-size 170 --window 1",
        headline="p50_ms",
        disk_test=DiskTest(4096, files=1),
        loopback_test="round trip",
    ),
    Workload(
        "fixed-rate",
        "1,000 batches of 1 KiB a second, 100 partitions, 4 producers, 2 consumers",
        partitions=100,
        flags=f"{LATENCY_FLAGS} --rate 1000",
        headline="end_to_end_p99_ms",
    ),
    Workload(
        "top-rate",
        "1 KiB batches, one to a request, 100 partitions, 4 producers, 2 consumers",
        partitions=100,
        flags=LATENCY_FLAGS,
        headline="batches_per_second",
    ),
    Workload(
        "offsets",
        "100 groups that each commit the offsets of 4 partitions, and wait for the answer",
        partitions=4,
        flags="--workload offsets --batches 4 --producers 100",
        headline="requests_per_second",
        needs_warm_up=True,
    ),
    Workload(
        "transactions",
        "100 producers that each commit 1 KiB to 2 of 16 partitions, and wait for the answer",
        partitions=16,
        flags="--workload transactions --batch-size 1K --batches 2 --producers 100",
        headline="requests_per_second",
        needs_warm_up=True,
    ),
    Workload(
        "compaction",
        "200-byte values in 4 partitions, with random keys that come four times on average",
        partitions=4,
        flags="--workload compaction --batch-size 100000 --records 500 --timeout 120",
        headline="megabytes_per_second",
        needs_warm_up=True,
        data_share=1 / 8,
    ),
    Workload(
        "small",
        "1 KiB batches, 10 to a request, 1,000 partitions, 100 producers",
        partitions=1000,
        flags=SMALL_FLAGS,
        headline="batches_per_second",
        turns_journal=True,
        warm_up_seconds=4,
    ),
    Workload(
        "large",
        "1 MiB batches of 1,000 records, 16 partitions, 8 producers",
        partitions=16,
        flags="--batch-size 1048000 --records 1000 --producers 8",
        headline="megabytes_per_second",
        disk_test=DiskTest(1 << 20, files=16),
        setup=Setup("large"),
        turns_journal=True,
        warm_up_seconds=4,
    ),
    Workload(
        "tls",
        "as large, over TLS",
        partitions=16,
        flags="--batch-size 1048000 --records 1000 --producers 8",
        headline="cpu_us_per_batch",
        setup=Setup("tls", has_tls=True),
        systems=("weir", "kafka"),
        needs_warm_up=True,
        turns_journal=True,
        warm_up_seconds=4,
    ),
    Workload(
        "tls-tail",
        "100 MB/s of 64 KiB batches over TLS, 16 partitions, 4 producers, 2 consumers of them all",
        partitions=16,
        flags="--batch-size 64K --records 64 --producers 4 --rate 1500 --consumers 2 --fan-out",
        headline="cpu_us_per_batch",
        setup=Setup("tls", has_tls=True),
        systems=("weir", "kafka"),
        needs_warm_up=True,
    ),
    Workload(
        "acls",
        "as small, with 10,000 ACLs and authorization off, on, on and off",
        partitions=1000,
        flags=SMALL_FLAGS,
        headline="batches_per_second",
        setup=Setup("acls"),
        systems=("weir",),
        procedure="authorized-load",
        data_share=1 / 2,
    ),
    Workload(
        "wide",
        "as small, over 10,000 partitions",
        partitions=10_000,
        flags=SMALL_FLAGS,
        headline="batches_per_second",
        setup=Setup("wide"),
        systems=("weir",),
        turns_journal=True,
        warm_up_seconds=4,
    ),
    Workload(
        "one-shard",
        "as small, with --smp 1",
        partitions=1000,
        flags=SMALL_FLAGS,
        headline="cpu_us_per_batch",
        setup=Setup("one-shard", weir_flags="--smp 1"),
        systems=("weir",),
        turns_journal=True,
        warm_up_seconds=4,
    ),
    Workload(
        "replicated",
        "as small, on three brokers with three replicas",
        partitions=1000,
        flags=f"{SMALL_FLAGS} --timeout 120",
        headline="batches_per_second",
        setup=Setup("replicated", brokers=3),
        turns_journal=True,
        warm_up_seconds=4,
        data_share=1 / 2,
    ),
    Workload(
        "half-rate",
        "as top-rate, at half of what flushing Kafka reached there",
        partitions=100,
        flags=LATENCY_FLAGS,
        headline="end_to_end_p999_ms",
        disk_test=DiskTest(4096, files=1),
        setup=Setup("paced"),
        rate=Rate(0.5, "kafka-flush"),
        time_share=4,
    ),
    *(
        Workload(
            f"curve-{percent}",
            f"as top-rate, at {percent}% of what each system reached there",
            partitions=100,
            flags=LATENCY_FLAGS,
            headline="end_to_end_p99_ms",
            setup=Setup("paced"),
            rate=Rate(percent / 100),
            warm_up_seconds=1,
            time_share=0.6,
        )
        for percent in CURVE_PERCENTS
    ),
    Workload(
        "tail",
        "256 KiB batches, 16 partitions, 4 producers, and 4 consumers that each read all",
        partitions=16,
        flags="--batch-size 256K --records 250 --producers 4 --consumers 4 --fan-out",
        headline="consumed_megabytes_per_second",
        loopback_test="stream",
        setup=Setup("tail"),
        warm_up_seconds=4,
    ),
    Workload(
        "drain",
        "a backlog, then 50 MB/s of 16 KiB batches; halfway through, a consumer starts from 0",
        partitions=16,
        flags="--batch-size 16K --producers 4 --rate 3000 --consumers 1",
        headline="last_p99_ms",
        setup=Setup("drain"),
        systems=("weir",),
        procedure="drain",
    ),
    Workload(
        "retention",
        "50 MB/s of 16 KiB batches for 120 times --seconds, while retention keeps 4 GiB",
        partitions=16,
        flags="--batch-size 16K --producers 4 --rate 3000 --consumers 1 --windows 10",
        headline="worst_p99_ms",
        setup=Setup("retention", weir_flags=RETENTION_FLAGS, runs_once=True),
        systems=("weir",),
        time_share=120,
        data_share=0,
    ),
    *(
        Workload(
            f"java-{name}",
            f"Kafka's own ProducerPerformance, with {summary}",
            partitions=partitions,
            flags=flags,
            headline="megabytes_per_second",
            setup=Setup("java"),
            procedure="producer-performance",
            data_share=share,
        )
        for name, summary, partitions, flags, share in [
            ("large", "1 MiB batches", 16, "batch.size=1000000 linger.ms=5", 1 / 4),
            ("small", "1 KiB batches over 1,000 partitions", 1000, "batch.size=1100", 1 / 64),
        ]
    ),
    Workload(
        "start",
        "from the start on an empty directory until a record is acknowledged",
        partitions=1,
        flags="",
        headline="ready_ms",
        setup=Setup("life"),
        systems=("weir",),
        procedure="start",
    ),
    Workload(
        "restart",
        "kill -9 under load while holding 5/4 of --max-gib, until 1,000 partitions take writes",
        partitions=1000,
        flags="--batch-size 64K --batches 4 --producers 8",
        headline="ready_ms",
        setup=Setup("life"),
        systems=("weir",),
        procedure="restart",
        data_share=5 / 4,
    ),
    Workload(
        "many",
        "50,000 partitions, created and left idle",
        partitions=50_000,
        flags="",
        headline="ready_ms",
        setup=Setup("many"),
        systems=("weir",),
        procedure="many",
    ),
    Workload(
        "registry",
        "a start of one shard with 100,000 schemas, then look-ups by id on 64 connections",
        partitions=1,
        flags="",
        headline="lookups_per_second",
        setup=Setup("registry", weir_flags="--smp 1"),
        systems=("weir",),
        procedure="registry",
    ),
    Workload(
        "transform",
        "one shard copies 1/8 of --max-gib in records of 100 bytes, and then single records",
        partitions=4,
        flags="--batch-size 16K --records 150 --producers 4",
        headline="records_per_second",
        setup=Setup("transform", weir_flags="--smp 1 --set data_transforms_enabled=true"),
        systems=("weir",),
        procedure="transform",
        data_share=1 / 8,
    ),
    Workload(
        "cold-read",
        "one consumer reads 1/8 of --max-gib of one partition from S3 on tmpfs, 8 MiB at a time",
        partitions=1,
        flags="--batch-size 256K --records 250 --rate 10 --warm-up 0",
        headline="consumed_megabytes_per_second",
        setup=Setup("tiered", weir_flags=TIERED_FLAGS, has_store=True),
        systems=("weir",),
        procedure="cold-read",
        data_share=1 / 8,
        topic_properties="redpanda.storage.mode=tiered retention.local.target.bytes=0",
    ),
    *(
        Workload(
            name,
            f"50 MB/s of 16 KiB batches to 4 {mode} partitions, with segments of 16 MiB",
            partitions=4,
            flags="--batch-size 16K --producers 40 --rate 3000",
            headline="p99_ms",
            setup=Setup("tiered", weir_flags=TIERED_FLAGS, has_store=True),
            systems=("weir",),
            procedure="stored-load",
            topic_properties=f"redpanda.storage.mode={mode} segment.bytes=16M",
        )
        for name, mode in [("no-uploads", "local"), ("uploads", "tiered")]
    ),
    *(
        Workload(
            name,
            f"8 MB/s of 16 KiB batches from 50 producers to {partitions} {mode} partitions, "
            "with three replicas",
            partitions=partitions,
            flags="--batch-size 16K --producers 50 --rate 500",
            headline="p50_ms",
            setup=Setup("cloud", brokers=3, has_store=True),
            systems=("weir",),
            procedure="stored-load",
            topic_properties=f"redpanda.storage.mode={mode}",
        )
        for name, mode, partitions in [
            ("not-cloud", "local", 24),
            ("cloud", "cloud", 24),
            ("cloud-wide", "cloud", 600),
        ]
    ),
    Workload(
        "shadow-lag",
        "as top-rate, at half of what weir reached there, with the consumers on a standby",
        partitions=100,
        flags=LATENCY_FLAGS,
        headline="lag_p99_ms",
        setup=Setup("shadow-lag", weir_flags=STANDBY_FLAGS),
        systems=("weir",),
        procedure="shadow-lag",
        rate=Rate(0.5),
    ),
    Workload(
        "catch-up",
        "a standby, or MirrorMaker 2, copies 1/8 of --max-gib from weir: 16 partitions, "
        "64 KiB batches of 64 records",
        partitions=16,
        flags="--batch-size 64K --records 64 --producers 4",
        headline="megabytes_per_second",
        setup=Setup("catch-up", weir_flags=STANDBY_FLAGS),
        systems=("weir", "kafka-flush"),
        procedure="catch-up",
        data_share=1 / 8,
    ),
    Workload(
        "iceberg",
        "tables backfill 1/32 of --max-gib as bytes and as Avro of 20 fields, beside pyarrow; "
        "then one follows 5,000 records a second",
        partitions=8,
        flags="",
        headline="avro_megabytes_per_core",
        setup=Setup("iceberg", weir_flags=ICEBERG_FLAGS),
        systems=("weir",),
        procedure="iceberg",
        time_share=2,
        data_share=1 / 32,
    ),
]

# Takes a JVM through produce and fetch, so that its compiler is done before anything is measured.
WARM_UP = Workload(
    "warm-up",
    "unmeasured",
    partitions=8,
    flags="--batch-size 1K --records 4 --batches 2 --producers 8 --consumers 2",
    headline="batches_per_second",
)
