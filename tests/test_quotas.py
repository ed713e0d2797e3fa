"""Client quotas and connection limits."""

import time

import pytest
from support import KIB, wait_until
from support.broker import settings
from support.client import Error, fetch_request, produce_request, succeeded
from support.records import batch
from support.tools import kafka_tool

EXACT, DEFAULT, SPECIFIED = range(3)


def try_set(client, entity, **rates):
    """None is the default entity as a name, and removes as a rate."""
    parts = [{"entity_type": kind, "entity_name": name} for kind, name in entity.items()]
    ops = [{"key": key, "value": rate or 0, "remove": rate is None} for key, rate in rates.items()]
    return client.call("AlterClientQuotas", 1, entries=[{"entity": parts, "ops": ops}]).entries[0]


def described(client, *filters, strict=False):
    components = [
        dict(zip(("entity_type", "match_type", "match"), f, strict=True)) for f in filters
    ]
    response = client.call("DescribeClientQuotas", 1, components=components, strict=strict)
    return {
        tuple(part.entity_name for part in entry.entity): {v.key: v.value for v in entry.values}
        for entry in succeeded(response).entries
    }


def throttle_of_produce(client, size):
    request = produce_request("topic", batch(bytes(size)))
    return client.call("Produce", 9, **request).throttle_time_ms


def test_quotas_are_stored_filtered_and_removed(broker, client):
    succeeded(try_set(client, {"client-id": None}, producer_byte_rate=1e9, consumer_byte_rate=2e9))
    succeeded(try_set(client, {"user": "ann", "client-id": "app"}, controller_mutation_rate=0.5))
    succeeded(try_set(client, {"client-id": None}, consumer_byte_rate=None))
    default = {(None,): {"producer_byte_rate": 1e9}}
    pair = {("ann", "app"): {"controller_mutation_rate": 0.5}}
    client = broker.restart().connect()
    assert described(client) == described(client, ("client-id", SPECIFIED, None)) == default | pair
    assert described(client, ("client-id", DEFAULT, None)) == default
    assert described(client, ("user", EXACT, "ann")) == pair
    assert described(client, ("user", EXACT, "ann"), strict=True) == {}
    assert "producer_byte_rate" in kafka_tool(broker, "configs", "--describe", "--client-defaults")


@pytest.mark.parametrize(
    ("entity", "rates"),
    [
        ({}, {"producer_byte_rate": 1}),
        ({"ip": "127.0.0.1"}, {"connection_creation_rate": 1}),
        ({"client-id": "app"}, {"request_percentage": 1}),
        ({"client-id": "app"}, {"producer_byte_rate": -1}),
        ({"client-id": "app"}, {"producer_byte_rate": 1.5}),
        ({"client-id": "app"}, {"controller_mutation_rate": float("nan")}),
    ],
)
def test_a_quota_that_cannot_be_kept_is_refused(client, entity, rates):
    assert try_set(client, entity, **rates).error_code == Error.INVALID_REQUEST
    assert described(client) == {}


def test_a_producer_over_its_quota_is_told_and_made_to_wait_on_every_shard(broker, client):
    client.create_topic("topic")
    succeeded(try_set(client, {"user": "ANONYMOUS"}, producer_byte_rate=100 * KIB))
    began = time.monotonic()
    throttle_ms = throttle_of_produce(client, 300 * KIB)
    assert 1500 < throttle_ms < 2100
    told = broker.admin.metrics().values("kafka_quotas_client_quota_throttle_time_sum")
    assert sum(told) == pytest.approx(throttle_ms / 1000, abs=0.01)
    wait_until(lambda: throttle_of_produce(broker.connect(), 1), "a connection is throttled")
    assert throttle_of_produce(broker.connect(), 100 * KIB) > 0
    client.metadata()
    assert time.monotonic() - began >= throttle_ms / 1000


def test_the_most_specific_quota_counts(client):
    client.create_topic("topic")
    succeeded(try_set(client, {"client-id": None}, producer_byte_rate=1, consumer_byte_rate=KIB))
    succeeded(try_set(client, {"user": None}, producer_byte_rate=1e9))
    assert throttle_of_produce(client, 10 * KIB) == 0
    assert client.call("Fetch", 12, **fetch_request("topic", {0: 0})).throttle_time_ms > 8000


def test_mutations_over_the_quota_are_refused(broker, client):
    succeeded(try_set(client, {"client-id": None}, controller_mutation_rate=1))
    succeeded(client.try_create_topic("first", 20))
    other = broker.connect()
    other.metadata()
    time.sleep(0.1)
    assert other.try_create_topic("second").error_code == Error.THROTTLING_QUOTA_EXCEEDED


@pytest.mark.parametrize("limit", ["kafka_connections_max", "kafka_connections_max_per_ip"])
def test_connections_beyond_the_limit_are_closed_until_one_leaves(new_broker, limit):
    def is_served():
        try:
            return broker.connect().metadata()
        except (ConnectionError, EOFError):
            return False

    broker = new_broker(*settings(**{limit: 2})).start()
    assert [bool(is_served()) for _ in range(3)] == [True, True, False]
    assert limit in broker.log()
    broker.clients[0].close()
    wait_until(is_served, "there is room again")


def test_connections_beyond_the_rate_wait(new_broker):
    broker = new_broker(*settings(kafka_connection_rate_limit=10)).start()
    began = time.monotonic()
    for _ in range(20):
        broker.connect().metadata()
    assert time.monotonic() - began >= 0.9
