"""Clusters that keep their bucket up to date at once, and ways to see that they have."""

import contextlib

from support import wait_until
from support.broker import settings
from support.bucket import HURRIED
from support.client import TOPIC_RESOURCE, succeeded

TIERED = {"redpanda.storage.mode": "tiered"}
CLOUD = {"redpanda.storage.mode": "cloud"}
RECOVERY = {"redpanda.remote.recovery": "true"}
RESTORE = "/v1/cloud_storage/automated_recovery"

PROMPT = HURRIED + settings(
    cloud_storage_readreplica_manifest_sync_timeout_ms=100,
    cloud_storage_cluster_metadata_upload_interval_ms=200,
    group_topic_partitions=2,
    transaction_coordinator_partitions=1,
)


def storage_status(broker, topic, partition=0):
    path = f"/v1/cloud_storage/status/{topic}/{partition}"
    wait_until(lambda: broker.admin.exchange("GET", path)[0] == 200, f"{topic} has a leader")
    return broker.admin.get(path)


def await_published(broker, topic, end, partition=0):
    """Until a head holds the offsets below `end`, and a descriptor names the archive."""

    def is_published():
        status = storage_status(broker, topic, partition)
        return status["cloud_log_last_offset"] == end - 1 and not status["metadata_update_pending"]

    wait_until(is_published, f"{topic}/{partition} is in the bucket up to {end}")


def archive_of(broker, topic):
    return storage_status(broker, topic)["archive"]


def uuid_of(broker):
    return broker.admin.get("/v1/cluster/uuid")["cluster_uuid"]


def await_stored(bucket, prefix, text):
    """Until an object under the prefix has those bytes."""

    def is_stored():
        for key in reversed(bucket.keys(prefix)):
            # It may have been collected since the listing.
            with contextlib.suppress(FileNotFoundError, AssertionError):
                if text.encode() in bucket.read(key):
                    return True
        return False

    wait_until(is_stored, f"{prefix} has {text}")


def await_backup(broker, bucket, text, folder="metadata"):
    await_stored(bucket, f"clusters/{uuid_of(broker)}/{folder}/", text)


def await_restore(broker):
    def ended():
        status = broker.admin.get(RESTORE)
        return status["state"] in ("complete", "failed") and status

    return wait_until(ended, "the restore has ended")


def described_configs(client, name, kind=TOPIC_RESOURCE):
    resources = [{"resource_type": kind, "resource_name": name, "configuration_keys": None}]
    return succeeded(client.call("DescribeConfigs", 4, resources=resources).results[0]).configs


def configs_of(client, name, kind=TOPIC_RESOURCE):
    return {each.name: each.value for each in described_configs(client, name, kind)}


def assert_configs_can_be_passed_back(client, topic):
    before = configs_of(client, topic)
    configs = [{"name": name, "value": value} for name, value in before.items()]
    resource = {"resource_type": TOPIC_RESOURCE, "resource_name": topic, "configs": configs}
    succeeded(client.call("AlterConfigs", 2, resources=[resource]).responses[0])
    assert configs_of(client, topic) == before


def delete_topic(client, name):
    succeeded(client.call("DeleteTopics", 5, topic_names=[name]).responses[0])


def topics_of(client):
    """Their partition counts."""
    topics = client.call("Metadata", 12, topics=None).topics
    return {each.name: len(each.partitions) for each in topics if not each.is_internal}


def numbered(prefix, count):
    return [f"{prefix}-{number}".encode() for number in range(count)]


def filled(broker, topic, values, configs=TIERED):
    client = broker.connect()
    client.create_topic(topic, 1, configs)
    client.produce(topic, *values)
    await_published(broker, topic, len(values))
    return client
