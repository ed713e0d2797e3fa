"""Iceberg tables: what a backfill costs beside pyarrow, and how far a table lags."""

import json
from collections.abc import Sequence

from comparison.brokers import CACHE, Broker
from comparison.host import ROOT, output_of
from comparison.measure import Plan, Sample
from comparison.workloads import Workload


def measure_tables(plan: Plan, workload: Workload, brokers: Sequence[Broker]) -> Sample:
    """The work needs packages that only the tests' Python has."""
    [broker] = brokers
    task = {
        "address": broker.address,
        "registry": broker.node.registry_address,
        "pid": broker.pid,
        "bucket": str(broker.node.folder.parent / "bucket"),
        "partitions": workload.partitions,
        "backlog_bytes": int(plan.max_bytes * workload.data_share),
        "seconds": plan.seconds * workload.time_share,
    }
    command = ["env", f"PYTHONPATH={ROOT / 'bench'}", str(CACHE / "weir/venv/bin/python"), "-B"]
    return dict(json.loads(output_of([*command, "-m", "comparison.tables", json.dumps(task)])))
