"""One topic in the bucket: recovering, mounting and deleting it."""

import pytest
from support import wait_until
from support.backups import (
    PROMPT,
    RECOVERY,
    TIERED,
    archive_of,
    assert_configs_can_be_passed_back,
    await_published,
    configs_of,
    delete_topic,
    filled,
    uuid_of,
)
from support.broker import settings
from support.client import TOPIC_RESOURCE, Error, succeeded
from support.transactions import Producer, committed_values


@pytest.fixture
def start(new_broker):
    return lambda bucket, *flags: new_broker(*bucket.flags, *PROMPT, *flags).start()


def test_one_topic_is_recovered_with_its_properties_and_its_transactions(bucket, start, shell):
    lost = start(bucket, *settings(default_redpanda_storage_mode="tiered", log_retention_ms=-1))
    client = lost.connect()
    client.create_topic("orders", 2, {"segment.ms": 1234567, "max.message.bytes": 5000})
    producer = Producer(client)
    for value, commits in ((b"aborted", False), (b"committed", True)):
        producer.produce("orders", value)
        producer.end(commits)
    filled(lost, "other", [b"other"], {})
    await_published(lost, "orders", 4)
    archive = archive_of(lost, "other")
    lost.kill()

    broker = start(bucket)
    client = broker.connect()
    for arguments, error, cause in (
        (("unknown", 1, RECOVERY), Error.INVALID_CONFIG, "no topic 'unknown'"),
        (("orders", 3, RECOVERY), Error.INVALID_PARTITIONS, "has 2 partitions, not 3"),
        (("orders", 1, RECOVERY | {"weir.remote.archive": "x"}), Error.INVALID_CONFIG, "UUID"),
        (("orders", 1, {"weir.remote.archive": archive}), Error.INVALID_CONFIG, "goes with"),
    ):
        refusal = client.try_create_topic(*arguments)
        assert (refusal.error_code, cause in refusal.error_message) == (error, True), refusal
    created = succeeded(
        client.try_create_topic("orders", 1, RECOVERY | {"max.message.bytes": 9000})
    )
    assert created.num_partitions == 2
    assert committed_values(client, "orders") == [b"committed"]
    wanted = {"segment.ms": "1234567", "max.message.bytes": "9000", "retention.ms": "-1"}
    assert (wanted | TIERED).items() <= configs_of(client, "orders").items()
    assert_configs_can_be_passed_back(client, "orders")
    refusal = client.try_configure(TOPIC_RESOURCE, "orders", {"weir.remote.archive": archive})
    assert refusal.error_code == Error.INVALID_CONFIG

    (mountable,) = shell.aim_at(broker).json("cluster storage list-mountable")
    assert mountable["topic_location"] == f"other/{archive}"
    shell("cluster storage mount", mountable["topic_location"], "--to", "renamed")
    assert client.values("renamed") == [b"other"]
    # Its origin might still be running.
    assert configs_of(client, "renamed")["redpanda.remote.delete"] == "false"
    assert "already has" in shell.failure("cluster storage mount --to again", f"other/{archive}")
    assert "source_topic_reference" in broker.admin.refusal(
        "POST", "/v1/topics/mount", {"topics": ["other"]}
    )
    assert shell.json("cluster storage list-mountable") == []


def test_deleting_a_topic_deletes_its_objects_and_those_that_land_late(bucket, start, shell):
    broker = start(bucket)
    client = broker.connect()
    client.create_topic("doomed", 1, TIERED)
    client.produce("doomed", b"doomed")
    filled(broker, "kept", [b"kept"], TIERED | {"redpanda.remote.delete": "false"})
    await_published(broker, "doomed", 1)
    doomed, kept = archive_of(broker, "doomed"), archive_of(broker, "kept")
    late = {key: bucket.read(key) for key in bucket.sizes() if doomed in key}
    delete_topic(client, "kept")
    with bucket.outage():
        delete_topic(client, "doomed")
        broker.kill()
    client = broker.start().connect()

    def leftovers():
        return [key for key in bucket.sizes() if doomed in key and not key.startswith("deleted/")]

    wait_until(lambda: "finished with the deleted topic doomed" in broker.log(), "it is purged")
    assert not leftovers()
    for key, contents in late.items():
        bucket.write(key, contents)
    assert "deleted" in client.try_create_topic("doomed", 1, RECOVERY).error_message
    broker.admin.configure(cloud_storage_full_scrub_interval_ms=100)
    wait_until(lambda: not leftovers(), "the late ones are gone")
    wait_until(lambda: not bucket.keys("deleted/"), "the marker has expired")

    assert bucket.keys(f"partitions/{kept}/")
    shell.aim_at(broker)("cluster storage mount kept")
    assert client.values("kept") == [b"kept"]


def test_a_former_owner_does_not_delete_an_archive_that_was_taken_over(bucket, start):
    former = start(bucket)
    filled(former, "topic", [b"record"])
    archive = archive_of(former, "topic")
    heir = start(bucket)
    client = heir.connect()
    succeeded(client.try_create_topic("topic", 1, RECOVERY | {"redpanda.remote.delete": True}))
    wait_until(lambda: any(uuid_of(heir) in key for key in bucket.keys("topics/")), "it says so")

    delete_topic(former.connect(), "topic")
    wait_until(lambda: "finished with the deleted topic" in former.log(), "the purge has ended")
    assert not bucket.keys("deleted/")
    assert client.values("topic") == [b"record"]

    delete_topic(client, "topic")
    wait_until(
        lambda: not bucket.keys("topics/") and not bucket.keys(f"partitions/{archive}/"),
        "its owner has deleted it",
    )
