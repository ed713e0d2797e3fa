"""Real object stores on loopback, each with a small client that shares no code with weir's."""

import base64
import contextlib
import email.utils
import hashlib
import hmac
import http.client
import os
import subprocess
import time
import warnings
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from support import CACHE, PATIENCE_SECONDS, ROOT, wait_until
from support.broker import HOST, free_port
from support.tools import run

WEED = CACHE / "seaweedfs/bin/weed"
AZURITE = CACHE / "azurite/node_modules/.bin/azurite-blob"


class Server:
    def __init__(self, directory):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.port = free_port()
        with (directory / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()],
                stdout=log,
                stderr=log,
                cwd=directory,
                env={"PATH": os.environ["PATH"], "HOME": str(directory)} | self.environment(),
            )

    def environment(self):
        return {}

    def await_ready(self):
        def takes_objects():
            assert self.process.poll() is None, (self.directory / "log").read_text()[-2000:]
            with contextlib.suppress(ConnectionError, AssertionError):
                with contextlib.suppress(AssertionError):
                    self.create("probe")
                # After its first object, SeaweedFS takes no other until it has run for 15 s.
                for key in ("first", "second"):
                    self.write("probe", key, b"probe")
                return True

        wait_until(takes_objects, "the store is ready")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def request(self, method, path, query=None, body=b"", headers=None):
        """The body of a reply that must be a success."""
        query = sorted((query or {}).items())
        path, headers = self.sign(method, path, query, body, headers or {})
        connection = http.client.HTTPConnection(HOST, self.port, PATIENCE_SECONDS)
        with contextlib.closing(connection):
            connection.request(method, f"{path}?{_encode(query)}".rstrip("?"), body, headers)
            response = connection.getresponse()
            reply = response.read()
        assert response.status < 300, (method, path, response.status, reply)
        return reply

    def read(self, bucket, key):
        return self.request("GET", f"/{bucket}/{quote(key)}")

    def delete(self, bucket, key):
        self.request("DELETE", f"/{bucket}/{quote(key)}")


def _encode(query):
    return "&".join(f"{name}={quote(value, safe='')}" for name, value in query)


class S3(Server):
    """SeaweedFS, or else moto, which checks no signature."""

    ACCESS_KEY, SECRET_KEY, REGION = "test-access", "test-secret-of-no-value", "us-east-1"

    def command(self):
        if not WEED.exists():
            warnings.warn("SeaweedFS is not installed, so moto stands in for S3", stacklevel=1)
        self.ports = [self.port, *(free_port() for _ in range(7))]
        self.catalog_port = free_port()
        return [ROOT / "tools/s3_server", HOST, *self.ports, self.catalog_port]

    def stop(self):
        super().stop()
        for port in self.ports:
            for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                path.unlink()

    def environment(self):
        return {"XDG_CACHE_HOME": str(CACHE.parent)}

    def properties(self, bucket):
        return {
            "cloud_storage_bucket": bucket,
            "cloud_storage_region": self.REGION,
            "cloud_storage_access_key": self.ACCESS_KEY,
            "cloud_storage_secret_key": self.SECRET_KEY,
        }

    def sign(self, method, path, query, body, headers):
        stamp, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body)
        signed = {
            "host": f"{HOST}:{self.port}",
            "x-amz-content-sha256": digest.hexdigest(),
            "x-amz-date": stamp,
        }
        lines = [method, path, _encode(query), *(f"{n}:{v}" for n, v in signed.items()), ""]
        canonical = "\n".join([*lines, ";".join(signed), digest.hexdigest()])
        scope = [stamp[:8], self.REGION, "s3", "aws4_request"]
        text = ["AWS4-HMAC-SHA256", stamp, "/".join(scope)]
        text.append(hashlib.sha256(canonical.encode()).hexdigest())
        key = f"AWS4{self.SECRET_KEY}".encode()
        for part in (*scope, "\n".join(text)):
            key = hmac.digest(key, part.encode(), "sha256")
        signed["authorization"] = (
            f"{text[0]} Credential={self.ACCESS_KEY}/{text[2]}, "
            f"SignedHeaders={';'.join(signed)}, Signature={key.hex()}"
        )
        return path, headers | signed

    def create(self, bucket):
        self.request("PUT", f"/{bucket}")

    def create_for_tables(self, bucket):
        """Makes a warehouse of SeaweedFS's Iceberg catalog."""
        master, filer = (f"{HOST}:{self.ports[at]}.{self.ports[at + 1]}" for at in (2, 6))
        command = f"s3tables.bucket -create -name {bucket} -account admin\n"
        run(
            WEED, "shell", f"-master={master}", f"-filer={filer}", input=command, cwd=self.directory
        )

    def write(self, bucket, key, contents):
        self.request("PUT", f"/{bucket}/{quote(key)}", body=contents)

    def sizes(self, bucket, prefix):
        found, query = {}, {"list-type": "2", "prefix": prefix}
        while True:
            page = ElementTree.fromstring(self.request("GET", f"/{bucket}", query))
            for each in page.iterfind("{*}Contents"):
                found[each.findtext("{*}Key")] = int(each.findtext("{*}Size"))
            if page.findtext("{*}IsTruncated") != "true":
                return found
            query["continuation-token"] = page.findtext("{*}NextContinuationToken")


class Azure(Server):
    """Azurite."""

    ACCOUNT, KEY = "weirtests", base64.b64encode(b"test-secret-of-no-value").decode()

    def command(self):
        return [
            *(AZURITE, "--blobHost", HOST, "--blobPort", self.port, "--silent"),
            *("--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck"),
        ]

    def environment(self):
        return {"AZURITE_ACCOUNTS": f"{self.ACCOUNT}:{self.KEY}"}

    def properties(self, bucket):
        return {
            "cloud_storage_azure_storage_account": self.ACCOUNT,
            "cloud_storage_azure_container": bucket,
            "cloud_storage_azure_shared_key": self.KEY,
        }

    def sign(self, method, path, query, body, headers):
        path = f"/{self.ACCOUNT}{path}"
        headers |= {"x-ms-date": email.utils.formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
        lines = [method, "", "", str(len(body) or ""), *[""] * 8]
        lines += [f"{name}:{value}" for name, value in sorted(headers.items())]
        lines += [f"/{self.ACCOUNT}{path}", *(f"{name}:{value}" for name, value in query)]
        signature = hmac.digest(base64.b64decode(self.KEY), "\n".join(lines).encode(), "sha256")
        authorization = f"SharedKey {self.ACCOUNT}:{base64.b64encode(signature).decode()}"
        return path, headers | {"authorization": authorization}

    def create(self, bucket):
        self.request("PUT", f"/{bucket}", {"restype": "container"})

    def write(self, bucket, key, contents):
        self.request(
            "PUT", f"/{bucket}/{quote(key)}", None, contents, {"x-ms-blob-type": "BlockBlob"}
        )

    def sizes(self, bucket, prefix):
        found, query = {}, {"restype": "container", "comp": "list"}
        query |= {"prefix": prefix} if prefix else {}
        while True:
            page = ElementTree.fromstring(self.request("GET", f"/{bucket}", query))
            for each in page.iterfind("Blobs/Blob"):
                found[each.findtext("Name")] = int(each.findtext("Properties/Content-Length"))
            query["marker"] = page.findtext("NextMarker")
            if not query["marker"]:
                return found
