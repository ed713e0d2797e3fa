"""The ways of measuring a workload on running brokers."""

import contextlib
import dataclasses
import json
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from comparison import acls, iceberg, registry, shadowing, tiers, transforms
from comparison.brokers import KAFKA_JARS, Broker
from comparison.client import Client
from comparison.host import Failure, output_of, resident_bytes
from comparison.measure import Plan, Sample, create_topic, generator_command, measure_load
from comparison.workloads import Workload

PATIENCE_SECONDS = 60.0
IDLE_SECONDS = 3.0
RECORD_BYTES = 1000
PROBE_FLAGS = "--batch-size 16K --rate 500 --idempotent --warm-up 0 --windows 2 --json"


def drain(plan: Plan, workload: Workload, brokers: Sequence[Broker]) -> Sample:
    """Latency is that of a second generator, since the first one's thread is busy consuming."""
    flags = f"--backlog {plan.max_bytes} --windows 2 --consume-after {plan.seconds / 2}"
    filled = dataclasses.replace(workload, flags=f"{workload.flags} {flags}", data_share=0)
    probe = dataclasses.replace(filled, name=f"{workload.name}-probe", flags=PROBE_FLAGS)
    create_topic(plan, probe, brokers)
    command = generator_command(probe, plan, brokers) + PROBE_FLAGS.split()
    command += ["--seconds", str(plan.seconds)]
    with ThreadPoolExecutor() as pool:
        probes: list[Future[str]] = []
        sample = measure_load(
            plan, filled, brokers, lambda: probes.append(pool.submit(output_of, command))
        )
        first, last = json.loads(probes[0].result())["windows"]
    kept = {name: value for name, value in sample.items() if not name.endswith("_ms")}
    return kept | {"first_p99_ms": first["p99_ms"], "last_p99_ms": last["p99_ms"]}


def producer_performance(plan: Plan, workload: Workload, brokers: Sequence[Broker]) -> Sample:
    create_topic(plan, workload, brokers)
    count = max(int(plan.max_bytes * workload.data_share) // RECORD_BYTES, 10)
    command = ["java", "-cp", str(KAFKA_JARS), "org.apache.kafka.tools.ProducerPerformance"]
    command += ["--bootstrap-server", brokers[0].address, "--topic", workload.name]
    command += ["--num-records", str(count), "--warmup-records", str(count // 4)]
    command += ["--record-size", str(RECORD_BYTES), "--throughput", "-1"]
    output = output_of([*command, "--command-property", "acks=all", *workload.flags.split()])
    # The last line is for the records after the warm-up.
    rates = re.findall(r"([\d.]+) records/sec", output)
    if not rates:
        raise Failure(f"ProducerPerformance gave no rate:\n{output}")
    return {"megabytes_per_second": float(rates[-1]) * RECORD_BYTES / 1e6}


def launch_and_write(broker: Broker, topic: str, partitions: int) -> float:
    """The milliseconds until each partition has taken a record."""
    began = time.monotonic()
    broker.launch()
    waiting = set(range(partitions))
    while waiting:
        if time.monotonic() > began + PATIENCE_SECONDS:
            raise Failure(f"{len(waiting)} partitions took no write")
        time.sleep(0.001)
        with (
            contextlib.suppress(OSError),
            contextlib.closing(Client(broker.address, PATIENCE_SECONDS)) as client,
        ):
            client.metadata([topic], creates=True)
            waiting -= client.write(topic, sorted(waiting)).keys()
    return 1000 * (time.monotonic() - began)


def start(_: Plan, workload: Workload, brokers: Sequence[Broker]) -> Sample:
    [broker] = brokers
    broker.kill()
    shutil.rmtree(broker.node.folder / "data")
    time.sleep(1)
    ready_ms = launch_and_write(broker, workload.name, workload.partitions)
    time.sleep(IDLE_SECONDS)
    return {"ready_ms": ready_ms, "resident_megabytes": resident_bytes(broker.pid) / 1e6}


def restart(plan: Plan, workload: Workload, brokers: Sequence[Broker]) -> Sample:
    [broker] = brokers
    create_topic(plan, workload, brokers)
    command = generator_command(workload, plan, brokers) + workload.flags.split()
    held = int(plan.max_bytes * workload.data_share)
    command += ["--backlog", str(held), "--seconds", "1000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as load:
        assert load.stderr is not None
        if not any("measuring" in line for line in load.stderr):
            raise Failure("the broker was not filled")
        broker.kill()
        load.kill()
    ready_ms = launch_and_write(broker, workload.name, workload.partitions)
    return {"ready_ms": ready_ms, "held_gigabytes": held / 1e9}


def many(plan: Plan, workload: Workload, brokers: Sequence[Broker]) -> Sample:
    [broker] = brokers
    before = resident_bytes(broker.pid)
    began = time.monotonic()
    create_topic(plan, workload, brokers)
    ready_ms = 1000 * (time.monotonic() - began)
    # Long enough for the allocator to give back what the requests took.
    time.sleep(5 * IDLE_SECONDS)
    growth = resident_bytes(broker.pid) - before
    return {"ready_ms": ready_ms, "kib_per_partition": growth / 1024 / workload.partitions}


PROCEDURES: dict[str, Callable[[Plan, Workload, Sequence[Broker]], Sample]] = {
    "load": measure_load,
    "drain": drain,
    "producer-performance": producer_performance,
    "start": start,
    "restart": restart,
    "many": many,
    "authorized-load": acls.authorized_load,
    "registry": registry.measure_registry,
    "transform": transforms.measure_transform,
    "stored-load": tiers.stored_load,
    "cold-read": tiers.cold_read,
    "shadow-lag": shadowing.measure_lag,
    "catch-up": shadowing.catch_up,
    "iceberg": iceberg.measure_tables,
}
