import json
import subprocess

import pytest
from support import LONG, ROOT, WEIR
from support.broker import settings
from support.shadows import Link
from support.tools import run


def bench(broker, flags):
    flags += " --partitions 2 --producers 2 --warm-up 0.1 --seconds 0.3 --json"
    return json.loads(run(WEIR.with_name("weir-bench"), "--broker", broker.address, *flags.split()))


@pytest.mark.parametrize("workload", ["produce", "transactions"])
def test_weir_bench_reads_back_what_was_acknowledged(broker, workload):
    report = bench(broker, f"--workload {workload} --idempotent --consumers 1")
    assert report["verified_batches"] == report["acknowledged_batches"] > 0


def test_weir_bench_drains_a_backlog_with_each_consumer(broker):
    flags = "--backlog 20M --rate 100 --consumers 2 --fan-out --consume-after 0.2 --windows 2"
    report = bench(broker, flags)
    assert report["windows"][0]["lag_megabytes"] > 20
    assert report["verified_batches"] == report["acknowledged_batches"]


def test_weir_bench_commits_offsets(broker):
    assert bench(broker, "--workload offsets --batches 2")["requests_per_second"] > 0


def test_weir_bench_times_a_compaction(new_broker):
    broker = new_broker(*settings(log_compaction_interval_ms=50)).start()
    flags = "--workload compaction --batch-size 500K --records 500 --max-bytes 8M"
    assert bench(broker, flags)["verified_records"] > 0


def test_weir_bench_reads_from_a_standby_and_times_its_lag(new_broker, shell):
    source = new_broker().start()
    standby = new_broker(*settings(enable_shadow_linking="true")).start()
    Link(shell, [standby]).create(source)
    report = bench(source, f"--standby {standby.address} --consumers 1 --rate 200")
    assert report["verified_batches"] == report["acknowledged_batches"] > 0
    assert report["standby_lag_ms"]["max"] <= report["end_to_end_latency_ms"]["max"]


def test_compare_keeps_its_other_figures_when_a_turn_fails(tmp_path):
    (tmp_path / "weir").symlink_to(WEIR)
    generator = tmp_path / "weir-bench"
    generator.write_text(
        '#!/bin/sh\ncase "$*" in *"--topic single"*) echo "no luck" >&2; exit 1;; esac\n'
        f'exec "{WEIR.with_name("weir-bench")}" "$@"\n'
    )
    generator.chmod(0o755)
    flags = "--only single --only start --system weir --rounds 1 --seconds 0.3 --max-gib 0.05"
    path = tmp_path / "samples.json"
    command = [ROOT / "bench/compare", "--bin", tmp_path, "--json", path, *flags.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "A turn of weir at single failed: " in done.stdout, done.stderr
    assert "no luck" in done.stderr
    assert list(json.loads(path.read_text())["workloads"]) == ["start"]


@pytest.mark.skipif(not LONG, reason="it starts a Kafka and a MirrorMaker of its own")
@pytest.mark.timeout(900)
def test_compare_measures_a_standby(tmp_path):
    rows = "--only shadow-lag --only catch-up --only failover --system weir --system kafka-flush"
    flags = f"{rows} --rounds 1 --seconds 0.5 --max-gib 0.25".split()
    path = tmp_path / "samples.json"
    run(ROOT / "bench/compare", "--bin", WEIR.parent, "--json", path, *flags, timeout=800)
    results = json.loads(path.read_text())
    assert "lag_p99_ms" in results["workloads"]["shadow-lag"]["medians"]["weir"]
    assert results["workloads"]["catch-up"]["weir_ratios"]["kafka-flush"] > 0
    [failover] = results["cluster"]["failover"]["samples"]["weir"]
    assert failover["figures"]["resume_ms"] > 0


@pytest.mark.skipif(not LONG, reason="it starts a broker of its own, and measures for seconds")
def test_compare_measures_tables(tmp_path):
    flags = "--only iceberg --system weir --rounds 1 --seconds 1 --max-gib 0.25"
    path = tmp_path / "samples.json"
    run(ROOT / "bench/compare", "--bin", WEIR.parent, "--json", path, *flags.split())
    figures = json.loads(path.read_text())["workloads"]["iceberg"]["medians"]["weir"]
    assert figures["bytes_size_ratio"] <= 1.2 and figures["avro_size_ratio"] <= 1.2
