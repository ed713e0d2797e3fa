"""Connecting a bucket: each kind of store, TLS, credentials and their secrecy."""

import contextlib
import ssl
import tarfile
from pathlib import Path

import pytest
from support import KIB, wait_until
from support.backups import CLOUD, TIERED
from support.broker import HOST, settings
from support.bucket import HURRIED, KINDS
from support.client import BROKER_RESOURCE, succeeded
from support.relay import Relay
from support.stores import WEED
from support.tools import run

SECRET = "a-secret-of-no-value"


def health(broker):
    return str(broker.admin.get("/v1/cluster/health_overview"))


@pytest.mark.parametrize("kind", KINDS)
def test_objects_are_written_read_listed_and_deleted(new_broker, new_bucket, kind):
    bucket = new_bucket(kind)
    broker = new_broker(*bucket.flags, *HURRIED).start()
    client = broker.connect()
    client.create_topic("topic", configs=CLOUD)
    values = [bytes([number]) * 100 * KIB for number in range(5)]
    for value in values:
        client.produce("topic", value)
    wait_until(
        lambda: any("/heads/" in key for key in bucket.keys("partitions/")),
        "a manifest is published",
    )
    wait_until(lambda: not bucket.keys("batches/"), "the shared objects are collected")
    assert broker.restart().connect().values("topic") == values


@pytest.mark.parametrize(
    ("kind", "name", "wrong", "cause"),
    [
        pytest.param(
            "s3",
            "cloud_storage_secret_key",
            "wrong",
            "SignatureDoesNotMatch",
            marks=pytest.mark.skipif(not WEED.exists(), reason="moto checks no signature"),
        ),
        ("azure", "cloud_storage_azure_shared_key", "d3Jvbmc=", "HTTP 403"),
    ],
)
def test_health_names_a_wrong_property_until_it_is_put_right(
    new_broker, new_bucket, kind, name, wrong, cause
):
    bucket = new_bucket(kind)
    broker = new_broker(*bucket.flags, *HURRIED, *settings(**{name: wrong})).start()
    client = broker.connect()
    client.create_topic("topic", configs=TIERED)
    client.produce("topic", b"value")
    wait_until(lambda: cause in health(broker), "health gives the cause")
    broker.admin.configure(**{name: bucket.properties[name]})
    wait_until(lambda: bucket.keys("partitions/"), "it is uploaded")
    wait_until(lambda: cause not in health(broker), "health is restored")


def test_tls_needs_a_trusted_certificate_and_keys_may_be_in_the_environment(
    new_broker, new_bucket, tmp_path
):
    bucket = new_bucket("s3")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    run(
        *("openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=store"),
        *("-addext", f"subjectAltName=IP:{HOST}", "-keyout", key, "-out", certificate),
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with contextlib.closing(Relay(bucket.server.port, context)) as relay:
        bucket.properties |= {
            "cloud_storage_disable_tls": "false",
            "cloud_storage_api_endpoint_port": relay.port,
        }
        access_key = bucket.properties.pop("cloud_storage_access_key")
        secret_key = bucket.properties.pop("cloud_storage_secret_key")
        broker = new_broker(*bucket.flags, *HURRIED)
        broker.wrapper = ["env", "-i", f"AWS_ACCESS_KEY_ID={access_key}"]
        broker.wrapper.append(f"AWS_SECRET_ACCESS_KEY={secret_key}")
        client = broker.start().connect()
        client.create_topic("topic", configs=TIERED)
        client.produce("topic", bytes(900 * KIB))
        wait_until(lambda: "certificate" in health(broker), "health gives the cause")
        assert bucket.keys() == []
        broker.admin.configure(cloud_storage_trust_file=str(certificate))
        wait_until(lambda: sum(bucket.sizes().values()) > 900 * KIB, "it is uploaded")


def test_a_secret_is_never_shown(new_broker, shell, tmp_path):
    keys = settings(cloud_storage_access_key="access", cloud_storage_secret_key=f"{SECRET}-first")
    broker = new_broker(*keys).start()
    broker.flags += settings(cloud_storage_secret_key=f"{SECRET}-late")
    client = broker.restart().connect()
    asked = {"resource_type": BROKER_RESOURCE, "resource_name": "", "configuration_keys": None}
    described = client.call("DescribeConfigs", 4, resources=[asked], include_synonyms=True)
    (entry,) = (each for each in succeeded(described.results[0]).configs if each.is_sensitive)
    assert (entry.name, entry.value) == ("cloud_storage_secret_key", None)

    shown = broker.admin.get("/v1/cluster_config?include_defaults=false")
    assert shown["cloud_storage_secret_key"] == "[secret]"
    too_long = {"upsert": {"cloud_storage_secret_key": SECRET * 20}}
    refusal = broker.admin.refusal("PUT", "/v1/cluster_config", too_long)
    shell.aim_at(broker)("debug bundle", tmp_path / "bundle.tgz", "--log", broker.log_path)
    with tarfile.open(tmp_path / "bundle.tgz") as bundle:
        bundled = [bundle.extractfile(member).read() for member in bundle]
    assert "cloud_storage_secret_key stays" in broker.log()
    assert SECRET not in str([described, shown, refusal, bundled])

    broker.admin.configure(**shown)
    broker.flags = keys
    broker.stop()
    broker.log_path.unlink()
    assert "cloud_storage_secret_key stays" not in broker.start().log()


def test_a_broker_without_a_bucket_does_not_load_libcurl(broker):
    assert "libcurl" not in Path(f"/proc/{broker.process.pid}/maps").read_text()
