"""franz-go's own broker tests, run from Go's module cache against a cluster."""

import json
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from support import CACHE, LONG, ROOT
from support.broker import settings
from support.tools import run

GO = CACHE / "go/bin/go"
MODULE = ROOT / "tests/franz"
PACKAGE = "github.com/twmb/franz-go/pkg/kgo"
SUITE_SECONDS = 3000 if LONG else 150

# The suite skips these by itself, after a look at ApiVersions. Any other skip is a failure.
SKIPPED = {
    # It needs a broker that does not advertise Produce version 2.
    "TestIssueProduceBrokerTooOldFailsRecords",
}


def broker_tests():
    """The tests that reach KGO_SEEDS, which they all do through the same helpers.

    The others test the client alone, or need a listener with SASL.
    """
    directory = run(GO, "list", "-f", "{{.Dir}}", PACKAGE, cwd=MODULE, timeout=None).strip()
    source = "".join(path.read_text() for path in Path(directory).glob("*_test.go"))
    functions = re.findall(r"^func (Test\w+)\((.*?)^}", source, re.MULTILINE | re.DOTALL)
    return {name for name, body in functions if re.search(r"newTestClient|tmpTopic|adm\(", body)}


def run_suite(cluster, names):
    """Each test's and subtest's outcome, and what it printed. The whole package's name is ""."""
    environment = {name: value for name, value in os.environ.items() if name[:4] != "KGO_"}
    environment |= {"CGO_ENABLED": "0", "KGO_SEEDS": cluster.address, "KGO_TEST_RF": "3"}
    environment["KGO_LOG_LEVEL"] = "none"
    if not LONG:
        # The suite's own count is 500,000.
        environment["KGO_TEST_RECORDS"] = "5000"
    # The tests mostly wait, so more of them can run at once than there are cores.
    command = [GO, "test", "-json", "-count=1", "-vet=off", "-parallel=8"]
    command += [f"-timeout={SUITE_SECONDS}s", f"-run=^({'|'.join(sorted(names))})$", PACKAGE]
    finished = subprocess.run(command, cwd=MODULE, env=environment, stdout=subprocess.PIPE)
    outcomes, output = {}, defaultdict(str)
    for event in map(json.loads, finished.stdout.splitlines()):
        name = event.get("Test", "")
        output[name] += event.get("Output", "")
        if event["Action"] in ("run", "pass", "fail", "skip"):
            outcomes[name] = event["Action"]
    return outcomes, output


def has_stopped_polling_early(output):
    """Test848RegexBrokerResolves polls until it has seen two topics, and wants two certain ones. It
    also subscribes to __consumer_offsets, whose records may come first. All else it must pass."""
    complaints = [
        line for line in re.findall(r"_test.go:\d+: (.*)", output) if "NOT DEL" not in line
    ]
    seconds = re.search(r"--- FAIL: \w+ \(([\d.]+)s\)", output)
    is_early = seconds and float(seconds[1]) < 25
    return is_early and len(complaints) == 1 and complaints[0].startswith("did not consume from")


# The first run downloads and compiles the suite.
@pytest.mark.timeout(SUITE_SECONDS + 900)
def test_franz_gos_broker_tests_pass(new_cluster):
    names = broker_tests()
    assert {"TestGroupETL", "TestTxnEtl"} <= names
    # Members of the consumer protocol learn of each step of a rebalance by a heartbeat.
    beats = settings(
        group_consumer_heartbeat_interval_ms=500, group_share_heartbeat_interval_ms=500
    )
    # TestShareGroupETL waits for every record, though its members can release one five times.
    deliveries = settings(
        group_share_max_delivery_count_limit=25, group_share_delivery_count_limit=25
    )
    cluster = new_cluster(*beats, *deliveries).start()
    outcomes, output = run_suite(cluster, names)

    expected = {name: "skip" if name in SKIPPED else "pass" for name in {"", *names, *outcomes}}
    if has_stopped_polling_early(output["Test848RegexBrokerResolves"]):
        expected |= {"": "fail", "Test848RegexBrokerResolves": "fail"}
    wrong = sorted(name for name in expected if outcomes.get(name) != expected[name])
    assert not wrong, "\n".join(f"--- {name}\n{output[name][-3000:]}" for name in wrong)
    # After a refused commit, an ETL test passes without a look at its records.
    assert not [name for name in output if "skipping validation" in output[name]]
