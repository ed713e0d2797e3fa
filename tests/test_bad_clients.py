"""A bad client harms only its own connection, within the memory budget."""

import contextlib
import random
import select
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import KIB, MIB, wait_until
from support.client import Error, fetch_request, produce_outcome, produce_request
from support.records import Record, batch, values_in
from support.wire import framed, request_frame, varint

MEMORY = 128 * MIB
MANY = [0] * 300_000
METADATA_V1 = struct.pack(">hhih", 3, 1, 0, -1)
METADATA_V12 = struct.pack(">hhihb", 3, 12, 0, -1, 0)


def write_and_read(partition, client, finished):
    while True:
        was_finished = finished.is_set()
        offset = client.produce("good", b"served", partition=partition)
        assert values_in(client.fetch("good", offset, partition).records) == [b"served"]
        if was_finished:
            return
        finished.wait(0.005)


@pytest.fixture
def broker(new_broker):
    """Has a small budget, and on each shard a good client that is served throughout."""
    broker = new_broker("--memory", MEMORY).start()
    bystanders = [broker.connect(), broker.connect()]
    bystanders[0].create_topic("good", 2)
    bystanders[0].create_topic("target", configs={"max.message.bytes": 16 * MIB})
    finished = threading.Event()
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(write_and_read, *each, finished) for each in enumerate(bystanders)]
        yield broker
        finished.set()
    for run in runs:
        run.result()
    assert broker.peak_resident_bytes() < MEMORY


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(b"GET / HTTP/1.1\r\n\r\n", id="http"),
        pytest.param(b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc", id="tls"),
        pytest.param(framed(random.Random(1).randbytes(5000)), id="noise"),
        pytest.param(framed(b""), id="empty frame"),
        pytest.param(struct.pack(">i", -1), id="negative frame"),
        pytest.param(struct.pack(">i", 2**31 - 1), id="huge frame"),
        pytest.param(framed(struct.pack(">hhih", 999, 0, 0, -1)), id="unknown api"),
        pytest.param(framed(struct.pack(">hhih", 3, 999, 0, -1)), id="unknown version"),
        pytest.param(framed(struct.pack(">hhih", 3, 1, 0, 30000)), id="lying client id"),
        pytest.param(framed(METADATA_V1 + struct.pack(">i", 2**31 - 1)), id="lying count"),
        pytest.param(framed(METADATA_V1 + struct.pack(">ih", 1, 30000)), id="lying string"),
        pytest.param(framed(METADATA_V12 + varint(2**31 - 1)), id="lying compact count"),
        pytest.param(framed(METADATA_V12 + b"\xff" * 20), id="endless varint"),
    ],
)
def test_garbage_closes_its_connection(client, data):
    client.socket.sendall(data)
    assert client.is_closed_without_reply()


def test_frames_that_never_arrive_cost_nothing(broker):
    for _ in range(200):
        broker.connect().socket.sendall(struct.pack(">i", 7 * MIB) + METADATA_V1)
    assert broker.connect().produce("target", bytes(4 * MIB)) == 0


def test_frames_that_stop_halfway_do_not_starve_others(broker):
    for _ in range(4):
        liar = broker.connect().socket
        with contextlib.suppress(ConnectionError):
            liar.sendall(struct.pack(">i", 7 * MIB) + bytes(100 * KIB))
    assert broker.connect().produce("target", bytes(4 * MIB)) == 0


@pytest.mark.parametrize(
    ("api", "version", "fields"),
    [
        ("ElectLeaders", 2, {"topic_partitions": [{"topic": "target", "partitions": MANY}]}),
        ("DescribeLogDirs", 4, {"topics": [{"topic": "target", "partitions": MANY}]}),
        ("DescribeTopicPartitions", 0, {"topics": [{"name": ""}] * len(MANY)}),
        ("AlterPartitionReassignments", 1, {"topics": [{"partitions": [{}] * (len(MANY) // 8)}]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_admin_request_whose_reply_would_not_fit_is_refused(
    broker, client, api, version, fields
):
    client.send(api, version, **fields)
    assert client.is_closed_without_reply()
    assert f"a {api} request needs" in broker.log()


def test_a_request_of_countless_tiny_entries_stays_in_budget(client):
    count = 3_000_000
    client.socket.sendall(framed(METADATA_V1 + struct.pack(">i", count) + b"\0\0" * count))
    assert client.is_closed_without_reply()


@pytest.mark.parametrize(
    ("overrides", "error"),
    [
        ({"checksum": 1}, Error.CORRUPT_MESSAGE),
        ({"length": 5}, Error.CORRUPT_MESSAGE),
        ({"length": 2**30}, Error.INVALID_RECORD),
        ({"record_count": 2**30, "last_offset_delta": 2**30 - 1}, Error.INVALID_RECORD),
        ({"last_offset_delta": 7}, Error.INVALID_RECORD),
        ({"body": varint(2**31 - 2)}, Error.INVALID_RECORD),
    ],
    ids=["crc", "short length", "long length", "count", "last offset", "record length"],
)
def test_a_lying_batch_is_refused_and_not_stored(client, overrides, error):
    assert client.try_produce("target", batch(b"bad", **overrides)).error_code == error
    assert client.produce("target", b"good") == 0


@pytest.mark.parametrize("codec", ["gzip", "snappy", "xerial", "lz4", "zstd"])
def test_a_decompression_bomb_is_refused(broker, codec):
    request = produce_request("target", batch(Record(bytes(MEMORY + MIB)), codec=codec))
    bombers = [broker.connect() for _ in range(4)]
    for bomber, sent in [(bomber, bomber.send("Produce", 9, **request)) for bomber in bombers]:
        assert produce_outcome(bomber.receive(*sent)).error_code == Error.MESSAGE_TOO_LARGE
    assert bombers[0].produce("target", b"good", codec=codec) == 0


def test_a_snappy_block_that_would_fill_the_memory_is_refused(broker):
    request = produce_request("target", batch(Record(bytes(60 * MIB)), codec="snappy"))
    bombers = [broker.connect() for _ in range(4)]
    for bomber, sent in [(bomber, bomber.send("Produce", 9, **request)) for bomber in bombers]:
        assert produce_outcome(bomber.receive(*sent)).error_code == Error.MESSAGE_TOO_LARGE


def test_many_time_lookups_in_a_dense_batch_stay_in_budget(broker, client):
    records = [Record(bytes(7 * MIB), timestamp=1), Record(b"last", timestamp=2)]
    client.produce("target", *records, codec="snappy")
    topics = [{"name": "target", "partitions": [{"partition_index": 0, "timestamp": 2}]}]
    askers = [broker.connect() for _ in range(100)]
    for asker, sent in [(each, each.send("ListOffsets", 7, topics=topics)) for each in askers]:
        assert asker.receive(*sent).topics[0].partitions[0].offset == 1


def test_fetch_sessions_that_were_once_large_stay_in_budget(client):
    indexes = list(range(7000))
    opening = request_frame(
        "Fetch", 12, fetch_request("missing", dict.fromkeys(indexes, 0), session_epoch=0)
    )
    forgotten = [{"topic": "missing", "partitions": indexes[1:]}]
    for _ in range(600):
        client.socket.sendall(opening)
        # Only its start is decoded, since the rest is long.
        reply = client.read_frame()
        (session,) = struct.unpack_from(">i", reply, 11)
        shrinking = {"session_id": session, "session_epoch": 1, "forgotten_topics_data": forgotten}
        assert client.call("Fetch", 12, **shrinking).session_id == session != 0


@pytest.mark.parametrize("hoard", ["records", "padding", "queue"])
def test_fetches_that_wait_for_good_starve_nobody(broker, client, hoard):
    client.create_topic("quiet")
    client.produce("quiet", bytes(900 * KIB))
    offsets = {0: 0 if hoard == "records" else 1}
    request = fetch_request("quiet", offsets, 50 * MIB, min_bytes=50 * MIB, max_wait_ms=2**31 - 1)
    if hoard == "padding":
        request["tags"] = {99: bytes(900 * KIB)}
    data = request_frame("Fetch", 12, request)
    if hoard == "queue":
        data += request_frame("Metadata", 12, {"tags": {99: bytes(900 * KIB)}})
    for _ in range(32):
        broker.connect().socket.sendall(data)
        client.end_offset("quiet")
    assert client.produce("target", bytes(4 * MIB)) == 0


def test_clients_that_never_read_their_fetches_starve_nobody(broker, client):
    value = random.Random(1).randbytes(512 * KIB)
    for _ in range(64):
        client.produce("target", value)
    request = fetch_request("target", {0: 0}, 50 * MIB, min_bytes=1, max_wait_ms=500)
    frame = request_frame("Fetch", 12, request)
    deaf = [broker.connect(receive_buffer=4 * KIB).socket for _ in range(40)]
    for each in deaf:
        each.sendall(frame * 20)
    wait_until(lambda: len(select.select(deaf, [], [], 0)[0]) == len(deaf), "each has a reply")
    # Batches this large wait for memory, until the broker drops those who sit on it.
    assert client.values("target") == [value] * 64


def test_a_client_that_only_sends_is_held_back(broker):
    flood = request_frame("ApiVersions", 0, {}) * 10_000
    deaf = broker.connect(receive_buffer=4 * KIB).socket
    deaf.settimeout(1)
    with pytest.raises((TimeoutError, ConnectionError)):
        for _ in range(MEMORY // len(flood)):
            deaf.sendall(flood)
