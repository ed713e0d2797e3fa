"""weir's Iceberg tables, as PyIceberg reads them."""

import contextlib
import uuid

from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.table import StaticTable

from support import wait_until
from support.broker import HOST, settings
from support.bucket import DirectoryBucket

NAMESPACE = "redpanda"
BASE_LOCATION = "redpanda-iceberg-catalog"


def file_properties(bucket):
    """Those with which PyIceberg reaches a directory or an S3 bucket, also during an outage."""
    if isinstance(bucket, DirectoryBucket):
        return {}
    return {
        "s3.endpoint": f"http://{HOST}:{bucket.server.port}",
        "s3.access-key-id": bucket.server.ACCESS_KEY,
        "s3.secret-access-key": bucket.server.SECRET_KEY,
        "s3.region": bucket.server.REGION,
    }


def uri_of(bucket):
    return f"{'file' if isinstance(bucket, DirectoryBucket) else 's3'}://{bucket.name}"


def record_count(table):
    """By its manifests, and so without regard to delete files."""
    snapshot = table.current_snapshot()
    manifests = snapshot.manifests(table.io) if snapshot else []
    return sum(each.added_rows_count + each.existing_rows_count for each in manifests)


def rows_of(table, **scan):
    """As dictionaries, by partition and offset."""
    rows = table.scan(**scan).to_arrow().to_pylist()
    return sorted(rows, key=lambda row: (row["redpanda"]["partition"], row["redpanda"]["offset"]))


class Tables:
    """A catalog of tables in a bucket. `load` gives a PyIceberg table, or None."""

    def __init__(self, bucket):
        self.bucket = bucket

    @property
    def flags(self):
        """Those with which a broker uses the bucket and the catalog, and soon commits."""
        hurried = settings(iceberg_enabled="true", iceberg_target_lag_ms=200)
        return [*self.bucket.flags, *hurried, *settings(**self.properties)]

    def await_table(self, name, count):
        """Until it has at least so many rows."""

        def check():
            # Its snapshot may expire while it is read.
            with contextlib.suppress(FileNotFoundError):
                table = self.load(name)
                return table is not None and record_count(table) >= count and table

        return wait_until(check, f"the table {name} has {count} rows")

    def await_rows(self, name, count):
        return rows_of(self.await_table(name, count))


class BucketTables(Tables):
    """The catalog in the bucket."""

    def __init__(self, bucket):
        super().__init__(bucket)
        self.properties = {}

    def folder(self, name):
        return f"{BASE_LOCATION}/{NAMESPACE}/{name}/"

    def load(self, name):
        location = f"{uri_of(self.bucket)}/{self.folder(name)}".rstrip("/")
        with contextlib.suppress(FileNotFoundError):
            return StaticTable.from_metadata(location, file_properties(self.bucket))


class CopiedTables(BucketTables):
    """Reads a copy of an Azure container."""

    def __init__(self, bucket, directory):
        super().__init__(bucket)
        self.directory = directory

    def load(self, name):
        bucket, directory = self.bucket, self.directory

        class Files(PyArrowFileIO):
            def new_input(self, location):
                root = f"abfss://{bucket.name}@{bucket.server.ACCOUNT}.dfs.core.windows.net/"
                assert location.startswith(root)
                copy = directory / uuid.uuid4().hex
                copy.write_bytes(bucket.read(location.removeprefix(root)))
                return super().new_input(str(copy))

        hint = f"{self.folder(name)}metadata/version-hint.text"
        if not bucket.keys(hint):
            return None
        copy = directory / f"{uuid.uuid4().hex}.metadata.json"
        version = int(bucket.read(hint))
        copy.write_bytes(bucket.read(f"{self.folder(name)}metadata/v{version}.metadata.json"))
        table = StaticTable.from_metadata(str(copy))
        table.io = Files()
        return table


class RestTables(Tables):
    """A REST catalog on a port of the loopback. Brokers may reach it through another."""

    def __init__(self, bucket, port, warehouse, brokers_port=None):
        super().__init__(bucket)
        self.url, self.warehouse = f"http://{HOST}:{port}", warehouse
        self.catalog = RestCatalog(
            "rest", uri=self.url, warehouse=warehouse, **file_properties(bucket)
        )
        self.properties = {
            "iceberg_catalog_type": "rest",
            "iceberg_rest_catalog_endpoint": f"http://{HOST}:{brokers_port or port}",
            "iceberg_rest_catalog_warehouse": warehouse,
        }

    def load(self, name):
        with contextlib.suppress(NoSuchNamespaceError, NoSuchTableError):
            return self.catalog.load_table((NAMESPACE, name))
