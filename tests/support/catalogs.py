"""Iceberg's Java library as a REST catalog and an engine, and a login in front of a catalog."""

import contextlib
import datetime as dt
import decimal
import hashlib
import hmac
import http.server
import json
import re
import ssl
import subprocess
import threading
import uuid
from urllib.parse import parse_qs, quote

from pyiceberg.types import ListType, MapType, StructType

from support import CACHE, ROOT, wait_until
from support.admin import Admin
from support.broker import HOST, free_port
from support.iceberg import BASE_LOCATION, RestTables, uri_of
from support.stores import S3
from support.tools import JAVA

PARSERS = {
    "boolean": {"true": True, "false": False}.get,
    **dict.fromkeys(("int", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    **dict.fromkeys(("binary", "fixed"), bytes.fromhex),
    **dict.fromkeys(("string", "uuid"), str),
    **dict.fromkeys(("timestamp", "timestamptz"), dt.datetime.fromisoformat),
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "decimal": decimal.Decimal,
}


def from_java(value, kind):
    if value is None:
        return None
    if isinstance(kind, StructType):
        return {each.name: from_java(value[each.name], each.field_type) for each in kind.fields}
    if isinstance(kind, ListType):
        return [from_java(each, kind.element_type) for each in value]
    if isinstance(kind, MapType):
        return {from_java(k, kind.key_type): from_java(v, kind.value_type) for k, v in value}
    return PARSERS[re.match("[a-z]+", str(kind))[0]](value)


class JavaPeer:
    """Runs tests/java/IcebergPeer.java, which reaches only directory buckets."""

    def __init__(self, directory):
        self.port, self.log = free_port(), directory / "java.log"
        self.http = Admin(HOST, self.port)
        command = [*JAVA[:-1], f"{CACHE}/iceberg/lib/*", "-Dsun.net.httpserver.nodelay=true"]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, ROOT / "tests/java/IcebergPeer.java", str(self.port)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=directory,
            )

    def close(self):
        self.process.kill()
        self.process.communicate()

    def await_ready(self):
        def answers():
            assert self.process.poll() is None, self.log.read_text()[-2000:]
            with contextlib.suppress(ConnectionError):
                return self.http.exchange("GET", "/")

        wait_until(answers, "Iceberg's library listens")

    def catalog(self, bucket, brokers_port=None):
        self.await_ready()
        return RestTables(bucket, self.port, f"{uri_of(bucket)}/warehouse", brokers_port)

    def order(self, tables, name, action, **arguments):
        self.await_ready()
        if isinstance(tables, RestTables):
            arguments |= {"uri": tables.url, "warehouse": tables.warehouse}
        else:
            arguments |= {"warehouse": f"{uri_of(tables.bucket)}/{BASE_LOCATION}"}
        status, reply = self.http.exchange(
            "POST", "/engine", {"table": name, "action": action} | arguments
        )
        assert status < 300, self.log.read_text()[-4000:]
        return json.loads(reply or "null")

    def scan(self, tables, name, condition=True):
        """The rows, each its partition, its offset and its own columns, and the count of files."""
        found = self.order(tables, name, "scan", filter=condition)
        return sorted(map(tuple, found["rows"])), len(found["files"])

    def rows(self, tables, name):
        """As PyIceberg would give them, in the order of their offsets."""
        struct = tables.load(name).schema().as_struct()
        rows = [from_java(row, struct) for row in self.order(tables, name, "dump")]
        return sorted(rows, key=lambda row: row["redpanda"]["offset"])


class DoorHandler(http.server.BaseHTTPRequestHandler):
    def serve(self):
        door = self.server
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.path == "/v1/oauth/tokens":
            status, reply = self.grant()
        elif getattr(self, f"admits_{door.login}")():
            status, reply = door.catalog.exchange(self.command, self.path, self.body or None)
        else:
            door.refusal_count += 1
            # As a careless catalog would.
            error = {"type": "NotAuthorizedException", "message": str(self.headers), "code": 401}
            status, reply = 401, json.dumps({"error": error}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_DELETE = serve

    def grant(self):
        door = self.server
        wanted = {"grant_type": "client_credentials", "scope": "PRINCIPAL_ROLE:ALL"}
        wanted |= {"client_id": door.CLIENT, "client_secret": door.SECRET}
        if parse_qs(self.body.decode()) != {name: [value] for name, value in wanted.items()}:
            door.refusal_count += 1
            error = {"error": "invalid_client", "error_description": self.body.decode()}
            return 401, json.dumps(error).encode()
        token = uuid.uuid4().hex
        door.tokens.add(token)
        return 200, json.dumps({"access_token": token, "expires_in": 3600}).encode()

    def admits_bearer(self):
        return self.headers["Authorization"] == f"Bearer {self.server.SECRET}"

    def admits_oauth2(self):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        return token in self.server.tokens

    def admits_aws_sigv4(self):
        pattern = r"AWS4-HMAC-SHA256 Credential=(.+?)/(.+), SignedHeaders=(.+), Signature=(.+)"
        if not (parts := re.fullmatch(pattern, self.headers.get("Authorization", ""))):
            return False
        access_key, scope, names, signature = parts.groups()
        path, _, query = self.path.partition("?")
        lines = [self.command, quote(path), query]
        lines += [f"{name}:{self.headers[name]}" for name in names.split(";")]
        lines += ["", names, hashlib.sha256(self.body).hexdigest()]
        stamp = self.headers["x-amz-date"]
        text = [
            "AWS4-HMAC-SHA256",
            stamp,
            scope,
            hashlib.sha256("\n".join(lines).encode()).hexdigest(),
        ]
        key = f"AWS4{self.server.SECRET}".encode()
        for part in (stamp[:8], S3.REGION, "glue", "aws4_request", "\n".join(text)):
            key = hmac.digest(key, part.encode(), "sha256")
        return (access_key, signature) == (self.server.CLIENT, key.hex())

    def log_message(self, *_):
        pass


class Door(http.server.ThreadingHTTPServer):
    """For the length of a `with` block, passes requests that have its `login` on to a catalog."""

    CLIENT, SECRET = "test-client", "test+secret/of=no&value"

    def __init__(self, catalog_port, certificate):
        super().__init__((HOST, free_port()), DoorHandler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate.cert, certificate.key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://{HOST}:{self.server_port}"
        self.catalog = Admin(HOST, catalog_port)
        self.login, self.tokens, self.refusal_count = None, set(), 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
