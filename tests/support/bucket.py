"""An empty bucket for one test. What the test does to it works also during an outage."""

import contextlib
import os
from pathlib import Path

from support.broker import HOST, settings
from support.relay import Relay

KINDS = ("directory", "s3", "azure")

# With these, all background work comes within a moment.
HURRIED = settings(
    log_compaction_interval_ms=20,
    cloud_storage_segment_max_upload_interval_sec=1,
    cloud_storage_manifest_max_upload_interval_sec=0,
    cloud_storage_housekeeping_interval_ms=100,
    weir_cloud_storage_deletion_grace_ms=500,
    cloud_topics_produce_upload_interval=5,
    cloud_topics_reconciliation_max_interval=300,
)


class Bucket:
    """`name` is what redpanda.remote.readreplica takes. `sizes` maps keys to bytes."""

    @property
    def flags(self):
        """Those with which a broker uses it."""
        return settings(cloud_storage_enabled="true", **self.properties)

    def keys(self, prefix=""):
        return sorted(self.sizes(prefix))

    @contextlib.contextmanager
    def outage(self, failure="reset"):
        """A server's connections are "reset", or they "hang". A directory just fails."""
        self.switch(failure)
        try:
            yield
        finally:
            self.switch(None)


class DirectoryBucket(Bucket):
    """Brokers reach it through a link, which an outage turns to something that is no directory."""

    def __init__(self, directory):
        self.path = directory / "objects"
        self.path.mkdir(parents=True)
        self.name = str(directory / "link")
        self.properties = {"cloud_storage_backend": "filesystem", "cloud_storage_bucket": self.name}
        self.switch(None)

    def switch(self, failure):
        os.symlink(os.devnull if failure else self.path, f"{self.name}.new")
        os.replace(f"{self.name}.new", self.name)

    def sizes(self, prefix=""):
        found = {}
        for folder, _, names in os.walk(self.path):
            for path in (Path(folder, name) for name in names):
                key = str(path.relative_to(self.path))
                if key.startswith(prefix) and not key.startswith("."):
                    with contextlib.suppress(FileNotFoundError):
                        found[key] = path.stat().st_size
        return found

    def read(self, key):
        return (self.path / key).read_bytes()

    def write(self, key, contents):
        (self.path / key).parent.mkdir(parents=True, exist_ok=True)
        (self.path / key).write_bytes(contents)

    def delete(self, key):
        (self.path / key).unlink()


class ServedBucket(Bucket):
    """Brokers reach it through a relay of its own."""

    def __init__(self, server, name, is_for_tables=False):
        (server.create_for_tables if is_for_tables else server.create)(name)
        self.server, self.name = server, name
        self.relay = Relay(server.port)
        self.properties = server.properties(name) | {
            "cloud_storage_api_endpoint": HOST,
            "cloud_storage_api_endpoint_port": self.relay.port,
            "cloud_storage_disable_tls": "true",
        }

    def switch(self, failure):
        self.relay.switch(failure)

    def sizes(self, prefix=""):
        return self.server.sizes(self.name, prefix)

    def read(self, key):
        return self.server.read(self.name, key)

    def write(self, key, contents):
        self.server.write(self.name, key, contents)

    def delete(self, key):
        self.server.delete(self.name, key)

    def close(self):
        self.relay.close()
