"""Apache Kafka's administration tools."""

import json
import re

from support import wait_until
from support.client import Error
from support.tools import kafka_tool
from support.transactions import Producer, committed_values


def test_topics_tool_creates_grows_describes_and_deletes(broker, client):
    def topics(*arguments):
        return kafka_tool(broker, "topics", "--topic", "orders", *arguments)

    topics("--create", "--partitions", 2, "--config", "retention.ms=123456")
    topics("--alter", "--partitions", 3)
    description = topics("--describe")
    assert "PartitionCount: 3" in description
    assert "retention.ms=123456" in description
    assert len(re.findall(r"Leader: 0\s+Replicas: 0\s+Isr: 0", description)) == 3
    topics("--delete")
    assert client.metadata("orders").topics[0].error_code == Error.UNKNOWN_TOPIC_OR_PARTITION


def test_configs_tool_alters_and_describes(broker, client):
    client.create_topic("orders", configs={"retention.bytes": 5000000})
    change = ["--alter", "--add-config", "retention.ms=777", "--delete-config", "retention.bytes"]
    kafka_tool(broker, "configs", "--topic", "orders", *change)
    description = kafka_tool(broker, "configs", "--topic", "orders", "--describe")
    assert "retention.ms=777" in description
    assert "retention.bytes" not in description


def test_consumer_groups_tool_lists_describes_resets_and_deletes(broker, client):
    def groups(*arguments):
        return kafka_tool(broker, "consumer-groups", *arguments)

    client.create_topic("orders")
    client.produce("orders", *[b"order"] * 10)
    client.commit("billing", "orders", 7)
    assert groups("--list").split() == ["billing"]
    assert re.search(r"billing\s+orders\s+0\s+7\s+10\s+3", groups("--describe", "--group=billing"))
    groups("--reset-offsets", "--group=billing", "--topic=orders", "--to-offset=2", "--execute")
    assert client.committed("billing", "orders") == [2]
    assert "was successful" in groups("--delete", "--group=billing")
    assert client.committed("billing", "orders") == [-1]


def test_delete_records_tool_moves_the_start(broker, client, tmp_path):
    client.create_topic("orders")
    client.produce("orders", *[b"order"] * 10)
    plan = tmp_path / "plan.json"
    partitions = [{"topic": "orders", "partition": 0, "offset": 4}]
    plan.write_text(json.dumps({"version": 1, "partitions": partitions}))
    assert "low_watermark: 4" in kafka_tool(broker, "delete-records", "--offset-json-file", plan)
    assert client.start_offset("orders") == 4


def test_kafkas_formatters_read_consumer_offsets(broker, client):
    client.create_topic("orders")
    client.produce("orders", b"a", b"b", b"c")
    consume = ["console-consumer", "--from-beginning", "--max-messages"]
    kafka_tool(broker, *consume, 3, "--topic=orders", "--group=billing")
    partitions = len(client.metadata("__consumer_offsets").topics[0].partitions)
    ends = client.end_offsets("__consumer_offsets", partitions)

    def formatted(name):
        flags = ["--topic=__consumer_offsets", f"--partition={ends.index(max(ends))}"]
        flags.append(f"--formatter=org.apache.kafka.tools.consumer.{name}")
        text = kafka_tool(broker, *consume, max(ends), *flags).strip()
        entries = json.loads("[" + re.sub(r"}\s*{\"key\"", '},{"key"', text) + "]")
        return [(entry["key"]["data"], entry["value"]["data"]) for entry in entries]

    key, value = formatted("OffsetsMessageFormatter")[-1]
    assert (key, value["offset"]) == ({"group": "billing", "topic": "orders", "partition": 0}, 3)
    (key, joined), *_, (_, left) = formatted("GroupMetadataMessageFormatter")
    assert (key, joined["protocolType"]) == ({"group": "billing"}, "consumer")
    assert [member["clientId"] for member in joined["members"]] == ["console-consumer"]
    assert left["members"] == []


def test_transactions_tool_finds_nothing_hanging_and_terminates(broker, client):
    def transactions(*arguments):
        return kafka_tool(broker, "transactions", *arguments)

    client.create_topic("orders")
    producer = Producer(client)
    producer.produce("orders", b"open")
    client.produce("orders", b"behind")
    # Any open transaction is then a suspect, which only its coordinator's word clears.
    report = transactions("find-hanging", "--broker-id=0", "--max-transaction-timeout=0")
    assert [line.split()[0] for line in report.splitlines()] == ["Topic"]
    transactions("forceTerminateTransaction", "--transactionalId", producer.name)
    wait_until(lambda: committed_values(client, "orders") == [b"behind"], "it is aborted")
    assert producer.try_end(True).error_code == Error.PRODUCER_FENCED
