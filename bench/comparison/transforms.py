"""An identity transform in C: how fast it works a backlog off, and what it adds at light load."""

import contextlib
import dataclasses
import json
import statistics
import time
import urllib.request
from collections.abc import Sequence
from pathlib import Path

from comparison import shadowing
from comparison.brokers import Broker
from comparison.client import Client
from comparison.host import Failure, cpu_seconds, flushed_bytes, output_of
from comparison.measure import Plan, Sample, create_topic
from comparison.workloads import Workload

SOURCE = Path(__file__).parents[2] / "src/cli/templates/c/transform.c"
PATIENCE_SECONDS = 60.0
PAUSE_SECONDS = 0.005


def call(
    broker: Broker, method: str, path: str, body: dict[str, object], tail: bytes = b""
) -> None:
    url = f"http://{broker.node.admin_address}/v1/transform/{path}"
    request = urllib.request.Request(url, json.dumps(body).encode() + tail, method=method)
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    without_proxy.open(request, timeout=PATIENCE_SECONDS).close()


def deploy(broker: Broker, source: str, sink: str) -> None:
    module = broker.node.folder / "copy.wasm"
    output_of(["clang-19", "--target=wasm32-wasi", "-O2", "-mbulk-memory", SOURCE, "-o", module])
    described: dict[str, object] = {"name": "copy", "input_topic": source, "output_topics": [sink]}
    call(broker, "POST", "deploy", described, module.read_bytes())


def time_backlog(plan: Plan, workload: Workload, broker: Broker, sink: str) -> Sample:
    call(broker, "PUT", "copy/meta", {"is_paused": True})
    records, _ = shadowing.fill(plan, workload, broker)
    flushed_bytes(broker.node.folder)
    cpu, began = cpu_seconds(broker.pid), time.monotonic()
    call(broker, "PUT", "copy/meta", {"is_paused": False})
    shadowing.await_records([broker], sink, workload.partitions, records)
    seconds, cpu = time.monotonic() - began, cpu_seconds(broker.pid) - cpu
    return {"records_per_second": records / seconds, "cpu_us_per_record": 1e6 * cpu / records}


def time_records(client: Client, source: str, sink: str, seconds: float) -> Sample:
    """From each record's acknowledgement, when a consumer could have it, until its copy shows."""
    delays: list[float] = []
    count = client.count_records(sink, [0])
    end = time.monotonic() + seconds
    while time.monotonic() < end or len(delays) < 2:
        if not client.write(source, [0]):
            raise Failure(f"{source} took no write")
        began = time.monotonic()
        count += 1
        while client.count_records(sink, [0]) < count:
            if time.monotonic() > began + PATIENCE_SECONDS:
                raise Failure("a record was not transformed")
        delays.append(1000 * (time.monotonic() - began))
        time.sleep(PAUSE_SECONDS)
    cuts = statistics.quantiles(delays, n=100, method="inclusive")
    return {"lag_p50_ms": cuts[49], "lag_p99_ms": cuts[98]}


def measure_transform(plan: Plan, workload: Workload, brokers: Sequence[Broker]) -> Sample:
    [broker] = brokers
    sink = dataclasses.replace(workload, name=f"{workload.name}-output")
    create_topic(plan, workload, brokers)
    create_topic(plan, sink, brokers)
    deploy(broker, workload.name, sink.name)
    sample = time_backlog(plan, workload, broker, sink.name)
    flushed_bytes(broker.node.folder)
    time.sleep(min(plan.seconds, 1))
    with contextlib.closing(Client(broker.address, PATIENCE_SECONDS)) as client:
        return sample | time_records(client, workload.name, sink.name, plan.seconds)
