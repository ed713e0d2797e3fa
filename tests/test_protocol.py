"""Versions, framing and metadata."""

import re
import struct

from support import MIB, ROOT, wait_until
from support.client import Error, fetch_request, fetched, produce_outcome, produce_request
from support.records import batch, values_in
from support.wire import framed, request_frame

# Each API's key, and its newest version in Kafka 0.11 or its first since.
APIS = {
    "Produce": (0, 3),
    "Fetch": (1, 5),
    "ListOffsets": (2, 2),
    "Metadata": (3, 4),
    "OffsetCommit": (8, 3),
    "OffsetFetch": (9, 3),
    "FindCoordinator": (10, 1),
    "JoinGroup": (11, 2),
    "Heartbeat": (12, 1),
    "LeaveGroup": (13, 1),
    "SyncGroup": (14, 1),
    "DescribeGroups": (15, 1),
    "ListGroups": (16, 1),
    "ApiVersions": (18, 1),
    "CreateTopics": (19, 2),
    "DeleteTopics": (20, 1),
    "DeleteRecords": (21, 0),
    "InitProducerId": (22, 0),
    "OffsetForLeaderEpoch": (23, 0),
    "AddPartitionsToTxn": (24, 0),
    "AddOffsetsToTxn": (25, 0),
    "EndTxn": (26, 0),
    "WriteTxnMarkers": (27, 0),
    "TxnOffsetCommit": (28, 0),
    "DescribeConfigs": (32, 0),
    "AlterConfigs": (33, 0),
    "AlterReplicaLogDirs": (34, 0),
    "DescribeLogDirs": (35, 0),
    "CreatePartitions": (37, 0),
    "DeleteGroups": (42, 0),
    "ElectLeaders": (43, 0),
    "IncrementalAlterConfigs": (44, 0),
    "AlterPartitionReassignments": (45, 0),
    "ListPartitionReassignments": (46, 0),
    "OffsetDelete": (47, 0),
    "DescribeClientQuotas": (48, 0),
    "AlterClientQuotas": (49, 0),
    "DescribeCluster": (60, 0),
    "DescribeProducers": (61, 0),
    "DescribeTransactions": (65, 0),
    "ListTransactions": (66, 0),
    "ConsumerGroupHeartbeat": (68, 0),
    "ConsumerGroupDescribe": (69, 0),
    "DescribeTopicPartitions": (75, 0),
    "ShareGroupHeartbeat": (76, 1),
    "ShareGroupDescribe": (77, 1),
    "ShareFetch": (78, 1),
    "ShareAcknowledge": (79, 1),
    "DescribeShareGroupOffsets": (90, 0),
    "AlterShareGroupOffsets": (91, 0),
    "DeleteShareGroupOffsets": (92, 0),
}


def offered(client):
    entries = client.call("ApiVersions", 0).api_keys
    ranges = {each.api_key: range(each.min_version, each.max_version + 1) for each in entries}
    return {name: ranges[key] for name, (key, _) in APIS.items()}


def test_too_new_api_versions_gets_the_supported_range_in_the_oldest_layout(client):
    client.socket.sendall(framed(struct.pack(">hhihb", 18, 99, 0, -1, 0) + b"from the future"))
    response = client.receive("ApiVersions", 0)
    assert response.error_code == Error.UNSUPPORTED_VERSION
    (own,) = (each for each in response.api_keys if each.api_key == 18)
    software = {"client_software_name": "test", "client_software_version": "1"}
    assert client.call("ApiVersions", own.max_version, **software).error_code == Error.NONE


def test_versions_reach_back_to_kafka_0_11(client):
    versions = offered(client)
    assert [name for name, (_, oldest) in APIS.items() if oldest not in versions[name]] == []
    # Otherwise librdkafka sends gzip, snappy and lz4 uncompressed.
    assert 0 in versions["Produce"]


def test_the_manual_lists_exactly_the_offered_versions(client):
    manual = (ROOT / "docs/compatibility.md").read_text()
    rows = re.findall(r"(?m)^\| (\w+) \| (\d+) \| (\d+)-(\d+) \|", manual)
    assert all(APIS[name][0] == int(key) for name, key, *_ in rows if name in APIS)
    listed = [tuple(map(int, numbers)) for _, *numbers in rows]
    entries = client.call("ApiVersions", 0).api_keys
    assert listed == [(e.api_key, e.min_version, e.max_version) for e in entries]


def test_every_offered_version_is_answered(client):
    for api, versions in offered(client).items():
        fields = {"acks": 1} if api == "Produce" else {}
        for version in versions:
            assert client.call(api, version, **fields) is not None


def test_every_version_of_produce_and_fetch_carries_records(client):
    topic_id = client.create_topic("topic").topic_id
    versions = offered(client)
    values = [b"%d" % version for version in versions["Produce"] if version >= 3]
    for offset, value in enumerate(values):
        request = produce_request("topic", batch(value))
        request["topic_data"][0]["topic_id"] = topic_id
        assert produce_outcome(client.call("Produce", int(value), **request)).base_offset == offset
    for version in versions["Fetch"]:
        answer = client.fetch(topic_id if version >= 13 else "topic", version=version)
        assert values_in(answer.records) == values


def test_an_empty_topic_list_means_all_only_in_metadata_v0(client):
    client.create_topic("topic")
    for version, topics, expected in [(0, [], ["topic"]), (1, [], []), (1, None, ["topic"])]:
        response = client.call("Metadata", version, topics=topics)
        assert [topic.name for topic in response.topics] == expected


def test_metadata_creates_a_topic_only_when_the_client_allows_it(client):
    assert client.metadata("topic").topics[0].error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert client.call("Metadata", 12, topics=None).topics == []
    client.metadata("topic", create=True)
    wait_until(lambda: client.metadata("topic").topics[0].partitions, "the topic exists")


def test_pipelined_requests_take_effect_and_are_answered_in_order(client):
    client.create_topic("topic", 2)
    sent = [client.send("Fetch", 12, **fetch_request("topic", {0: 0}, min_bytes=1, max_wait_ms=50))]
    values = [b"%d" % number * (MIB // 8 if number % 7 == 0 else 1) for number in range(60)]
    for number, value in enumerate(values):
        request = produce_request("topic", batch(value), number % 2, acks=(-1, 1, 1)[number % 3])
        sent.append(client.send("Produce", 9, **request))
        if number % 25 == 0:
            sent.append(client.send("ApiVersions", 0))
    replies = [client.receive(*each) for each in sent]
    assert fetched(replies[0])[0].records == b""
    produced = (reply for reply, each in zip(replies, sent, strict=True) if each[0] == "Produce")
    offsets = [produce_outcome(reply).base_offset for reply in produced]
    assert offsets == [number // 2 for number in range(60)]


def test_a_request_may_arrive_a_byte_at_a_time(client):
    for byte in request_frame("Metadata", 12, {}):
        client.socket.sendall(bytes([byte]))
    assert len(client.receive("Metadata", 12).brokers) == 1


def test_unknown_tagged_fields_are_skipped(client):
    client.create_topic("topic")
    tags = {"tags": {900: b"unknown", 901: b""}}
    request = produce_request("topic", batch(b"value")) | tags
    request["topic_data"][0]["partition_data"][0] |= tags
    client.socket.sendall(request_frame("Produce", 9, request, header_tags=b"\x01\x07\x02ab"))
    assert produce_outcome(client.receive("Produce", 9)).error_code == Error.NONE
    assert client.values("topic") == [b"value"]


def test_a_topic_id_names_one_life_of_a_topic(client):
    first = client.create_topic("topic").topic_id
    by_id = [{"name": None, "topic_id": first}]
    assert client.call("Metadata", 12, topics=by_id).topics[0].name == "topic"
    client.produce("topic", b"old")
    (deleted,) = client.call("DeleteTopics", 6, topics=by_id, timeout_ms=60000).responses
    assert (deleted.name, deleted.error_code) == ("topic", Error.NONE)
    second = client.create_topic("topic").topic_id
    client.produce("topic", b"new")
    assert client.fetch(first, version=13).error_code == Error.UNKNOWN_TOPIC_ID
    assert client.call("Metadata", 12, topics=by_id).topics[0].error_code == Error.UNKNOWN_TOPIC_ID
    assert values_in(client.fetch(second, version=13).records) == [b"new"]


def test_describe_cluster_agrees_with_metadata_across_a_restart(broker, client):
    metadata = client.metadata()
    cluster = broker.restart().connect().call("DescribeCluster", 1)
    assert cluster.cluster_id == metadata.cluster_id
    (node,) = cluster.brokers
    assert f"{node.host}:{node.port}" == broker.address
    assert cluster.controller_id == metadata.controller_id == node.broker_id
