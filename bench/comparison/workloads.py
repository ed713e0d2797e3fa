"""What is compared. A new workload is one more row."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DiskTest:
    """Direct writes to a preallocated file, each followed by fdatasync."""

    block_bytes: int
    files: int


@dataclass(frozen=True)
class Workload:
    name: str
    summary: str
    partitions: int
    flags: str
    # The figure that ratios compare, and the machine's limit for it.
    headline: str
    disk_test: DiskTest | None = None
    # An unmeasured run takes a JVM through code that the first warm-up does not reach.
    needs_warm_up: bool = False
    # The part of --max-gib that it may write.
    data_share: float = 1.0


# They run in this order on one broker, so those that leave the most behind come last.
WORKLOADS = [
    Workload(
        "single",
        "one record of about 100 bytes at a time",
        partitions=1,
        flags="--batch-size 170 --window 1",
        headline="p50_ms",
        disk_test=DiskTest(4096, files=1),
    ),
    Workload(
        "fixed-rate",
        "1,000 batches of 1 KiB a second, 100 partitions, 4 producers, 2 consumers",
        partitions=100,
        flags="--batch-size 1K --producers 4 --consumers 2 --rate 1000",
        headline="end_to_end_p99_ms",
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
        flags="--batch-size 1K --batches 10 --producers 100",
        headline="batches_per_second",
    ),
    Workload(
        "large",
        "1 MiB batches of 1,000 records, 16 partitions, 8 producers",
        partitions=16,
        flags="--batch-size 1048000 --records 1000 --producers 8",
        headline="megabytes_per_second",
        disk_test=DiskTest(1 << 20, files=16),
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
