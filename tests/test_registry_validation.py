"""Schema ids are checked as records are produced."""

import pytest
from confluent_kafka import Producer
from support import PATIENCE_SECONDS, wait_until
from support.client import TOPIC_RESOURCE, Error, succeeded
from support.records import CODECS, Record, batch
from support.registry import avro, framed

VALUES = {"redpanda.value.schema.id.validation": "true"}
CONFLUENT_PACKAGE = "io.confluent.kafka.serializers.subject."


def refusal(client, *records, **options):
    outcome = client.try_produce("topic", batch(*records, **options))
    assert outcome.error_code == Error.INVALID_RECORD
    return outcome


@pytest.mark.parametrize("side", ["key", "value"])
def test_each_strategy_takes_only_the_schemas_of_its_subject(registry, client, side):
    def record(data):
        return Record(**{"key": b"free", "value": b"free", side: data})

    ids = {
        "TopicNameStrategy": registry.register(f"topic-{side}", avro("a", name="shop.Order")),
        "RecordNameStrategy": registry.register("shop.Order", avro("b", name="shop.Order")),
        "TopicRecordNameStrategy": registry.register("topic-shop.Order", avro(name="shop.Order")),
    }
    client.create_topic("topic", configs={f"redpanda.{side}.schema.id.validation": "true"})
    for strategy, right in ids.items():
        change = {f"redpanda.{side}.subject.name.strategy": strategy}
        succeeded(client.try_configure(TOPIC_RESOURCE, "topic", change))
        client.produce("topic", record(framed(right)), record(None))
        for wrong in {*ids.values(), 99, 2**32 - 1} - {right}:
            assert f"The {side} names" in refusal(client, record(framed(wrong))).error_message
    for unframed in (b"", b"\0\0\0\0", b"plain text"):
        assert "zero byte" in refusal(client, record(unframed)).error_message
    assert client.end_offset("topic") == 6


def test_protobuf_is_named_by_its_indexes_and_json_by_its_title(registry, client):
    text = 'syntax = "proto3"; package shop; message A {} message B { message C {} }'
    protobuf = registry.register("shop.B.C", text, "PROTOBUF")
    titled = registry.register("Order", '{"title": "Order"}', "JSON")
    untitled = registry.register("topic-value", "{}", "JSON")
    configs = {
        "confluent.value.schema.validation": "true",
        "confluent.value.subject.name.strategy": f"{CONFLUENT_PACKAGE}RecordNameStrategy",
    }
    client.create_topic("topic", configs=configs)
    client.produce("topic", framed(protobuf, b"\4\2\0"), framed(titled, b"{}"))
    assert "'shop.A'" in refusal(client, framed(protobuf, b"\0")).error_message
    for value in (framed(protobuf, b"\2\x08"), framed(protobuf, b""), framed(untitled, b"{}")):
        refusal(client, value)


def test_one_bad_record_refuses_its_batch_in_any_codec(registry, client):
    good = framed(registry.register("topic-value", avro()))
    client.create_topic("topic", configs=VALUES)
    for codec in CODECS:
        client.produce("topic", *[good] * 100, codec=codec)
        outcome = refusal(client, *[good] * 70, framed(2), good, codec=codec)
        assert [each.batch_index for each in outcome.record_errors] == [70]
    assert client.end_offset("topic") == 100 * len(CODECS)


def test_requests_that_wait_for_the_registry_keep_their_order(broker, registry, client):
    ids = [registry.register("topic-value", avro(name=f"in{each}.Order")) for each in range(10)]
    client.create_topic("topic", configs=VALUES)
    values = [framed(ids[number // 30], b"%d" % number) for number in range(300)]
    producer = Producer({"bootstrap.servers": broker.address, "batch.num.messages": 3})
    for value in values:
        producer.produce("topic", value)
    producer.flush(PATIENCE_SECONDS)
    assert client.values("topic") == values


def test_a_schema_counts_from_its_registration_until_its_deletion(broker, registry, client):
    client.create_topic("topic", 4, VALUES)
    refusal(client, framed(1))
    registry.register("topic-value", avro())
    for partition in range(4):
        client.produce("topic", framed(1), partition=partition)
    registry.register("topic-value", avro(name="other.Order"))
    registry.delete("/subjects/topic-value/versions/2")
    refusal(client, framed(2))
    broker.admin.configure(enable_schema_id_validation="none")
    wait_until(lambda: not client.try_produce("topic", batch(b"free")).error_code, "all passes")
