"""Kafka's topic properties."""

import re

import pytest
from support import KIB
from support.client import TOPIC_RESOURCE, Error, succeeded
from support.records import CODECS, Record, batch
from support.tools import JAVA, run


def described(client, topic):
    resources = [
        {"resource_type": TOPIC_RESOURCE, "resource_name": topic, "configuration_keys": None}
    ]
    (result,) = client.call("DescribeConfigs", 4, resources=resources).results
    return {config.name: config.value for config in succeeded(result).configs}


def test_every_one_of_kafkas_exists_and_can_be_written_back(client):
    manual = run(*JAVA, "org.apache.kafka.storage.internals.log.LogConfig")
    names = set(re.findall(r'href="#topicconfigs_([^"]+)"', manual))
    client.create_topic("original")
    values = described(client, "original")
    assert len(names) > 30
    assert names <= values.keys()
    client.create_topic("copy", configs=values)
    assert described(client, "copy") == values


@pytest.mark.parametrize("codec", CODECS)
def test_compression_type_sets_the_stored_codec(broker, client, codec):
    client.create_topic(
        "topic", configs={"compression.type": codec.replace("none", "uncompressed")}
    )
    for sent in CODECS:
        client.produce("topic", Record(b"value", b"key", 1234, ((b"a", b"b"),)), codec=sent)
    assert [each.codec for each in client.batches("topic")] == [codec] * len(CODECS)
    read = run("kcat", "-b", broker.address, "-Ceq", "-t", "topic", "-f", "%k %s %T %h;")
    assert read == "key value 1234 a=b;" * len(CODECS)


def test_sizes_count_after_decompression(client):
    configs = {"max.message.bytes": 10 * KIB, "compression.type": "uncompressed"}
    client.create_topic("plain", configs=configs)
    client.create_topic("small", configs={"max.decompressed.message.bytes": 10 * KIB})
    data = batch(bytes(20 * KIB), codec="zstd")
    assert client.try_produce("plain", data).error_code == Error.MESSAGE_TOO_LARGE
    assert client.try_produce("small", data).error_code == Error.INVALID_RECORD
    assert client.produce("small", bytes(20 * KIB)) == 0
