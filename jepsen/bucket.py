"""The S3 server of a run with --storage, which no fault strikes but those of the network."""

import contextlib
import http.client
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

from jepsen import network
from jepsen.network import Host
from jepsen.system import ROOT, HarnessError, end, run, spawn

MODES = ("local", "tiered", "cloud")
MIXED = "mixed"
NAME = "jepsen"
START_SECONDS = 60

# So that records soon leave the disk, and objects are rewritten and collected within a short run.
PROPERTIES: dict[str, object] = {
    "cloud_storage_enabled": "true",
    "cloud_storage_bucket": NAME,
    "cloud_storage_access_key": "test-access",
    "cloud_storage_secret_key": "test-secret-of-no-value",
    "cloud_storage_disable_tls": "true",
    "cloud_storage_segment_max_upload_interval_sec": 5,
    "cloud_storage_manifest_max_upload_interval_sec": 2,
    "cloud_storage_housekeeping_interval_ms": 2000,
    "cloud_storage_full_scrub_interval_ms": 20000,
    "cloud_storage_cache_size": "2M",
    "weir_cloud_storage_deletion_grace_ms": 5000,
    "cloud_topics_produce_upload_interval": 25,
    "cloud_topics_reconciliation_max_interval": 5000,
}


def topic_settings(storage: str, number: int) -> dict[str, str]:
    if storage == "local":
        return {}
    mode = MODES[-1 - number % len(MODES)] if storage == MIXED else storage
    small = {"segment.bytes": "16384", "retention.local.target.bytes": "16384"}
    return small | {"redpanda.storage.mode": mode}


def _put(address: str, port: int, path: str) -> bool:
    with contextlib.closing(http.client.HTTPConnection(address, port, 30)) as connection:
        try:
            connection.request("PUT", path, b"ready" if path.count("/") > 1 else b"")
            return connection.getresponse().status in (200, 409)
        except OSError:
            return False


def install() -> None:
    """Call it before the run enters its network, which has no way out."""
    run(ROOT / "tools/setup", "s3")


@contextlib.contextmanager
def running(beside: Host, directory: Path, out: Path) -> Iterator[dict[str, object]]:
    """Gives the properties with which nodes use it."""
    address = network.HUB_ADDRESS if beside.namespace else beside.address
    ports = list(itertools.islice(network.free_ports(range(20000, 30000)), 8))
    directory.mkdir()
    command = ["env", f"--chdir={directory}", str(ROOT / "tools/s3_server"), "--also-unsigned"]
    server = spawn(*command, address, *ports, log=out / "s3.log")
    try:
        deadline = time.monotonic() + START_SECONDS
        # After its first object, SeaweedFS takes no other until it has run for 15 s.
        paths = (f"/{NAME}", f"/{NAME}/first", f"/{NAME}/second")
        while not all(_put(address, ports[0], path) for path in paths):
            if server.poll() is not None or time.monotonic() > deadline:
                raise HarnessError(f"the S3 server does not start; see {out / 's3.log'}")
            time.sleep(0.1)
        endpoint = {"cloud_storage_api_endpoint": address}
        yield PROPERTIES | endpoint | {"cloud_storage_api_endpoint_port": ports[0]}
    finally:
        end(server)
