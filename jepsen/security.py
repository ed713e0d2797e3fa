"""What --secure adds: TLS between all, logins by SCRAM, and clients that have only ACLs."""

import base64
import contextlib
import http.client
import json
from dataclasses import dataclass
from pathlib import Path

from jepsen.clients import JAVA
from jepsen.network import Host
from jepsen.system import HarnessError, run

SUPERUSER, CLIENT, STRANGER = "administrator", "client", "stranger"
PASSWORD = "test-password-of-no-value"
MECHANISM = "SCRAM-SHA-256"

# Only `openssl ca` can date a certificate back, as nodes whose clocks jump need it.
AUTHORITY = """
[ca]
default_ca = own
[own]
database = {0}/index
new_certs_dir = {0}
rand_serial = yes
default_md = sha256
copy_extensions = copy
policy = names
[names]
commonName = supplied
"""


@dataclass(frozen=True)
class Security:
    """One certificate is every node's, and its own authority."""

    certificate: Path
    key: Path

    def node_properties(self) -> dict[str, object]:
        files = {"cert_file": self.certificate, "key_file": self.key}
        tls = {"enabled": True, "truststore_file": self.certificate} | files
        return {
            **dict.fromkeys(("kafka_api_tls", "rpc_server_tls"), json.dumps(tls, default=str)),
            "enable_sasl": "true",
            "admin_api_require_auth": "true",
            "superusers": f"[{SUPERUSER}]",
        }

    def client_settings(self, library: str, user: str) -> dict[str, object]:
        shared: dict[str, object] = {"security.protocol": "SASL_SSL", "sasl.mechanism": MECHANISM}
        if library != JAVA:
            login = {"sasl.username": user, "sasl.password": PASSWORD}
            return shared | login | {"ssl.ca.location": str(self.certificate)}
        module = "org.apache.kafka.common.security.scram.ScramLoginModule"
        return shared | {
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(self.certificate),
            "sasl.jaas.config": f'{module} required username="{user}" password="{PASSWORD}";',
        }


def prepare(directory: Path, hosts: list[Host]) -> Security:
    directory.mkdir()
    made = Security(directory / "node.crt", directory / "node.key")
    request, authority = directory / "request", directory / "authority"
    authority.write_text(AUTHORITY.format(directory))
    (directory / "index").touch()
    names = ",".join(sorted({f"IP:{host.address}" for host in hosts}))
    run(
        *("openssl", "req", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
        *("-subj", "/CN=jepsen", "-addext", f"subjectAltName={names}"),
        *("-keyout", made.key, "-out", request),
    )
    run(
        *("openssl", "ca", "-batch", "-notext", "-selfsign", "-config", authority),
        *("-startdate", "20200101000000Z", "-days", 30),
        *("-keyfile", made.key, "-in", request, "-out", made.certificate),
    )
    return made


def create_user(host: Host, user: str) -> None:
    login = base64.b64encode(f"{SUPERUSER}:{PASSWORD}".encode()).decode()
    body = json.dumps({"username": user, "password": PASSWORD, "algorithm": MECHANISM})
    with contextlib.closing(http.client.HTTPConnection(host.address, host.admin_port, 30)) as link:
        link.request("POST", "/v1/security/users", body, {"Authorization": f"Basic {login}"})
        if (response := link.getresponse()).status != 200:
            raise HarnessError(f"cannot create the user {user}: {response.read().decode()}")
