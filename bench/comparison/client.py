"""As much of a Kafka client as it takes to watch a cluster: it retries nothing, hides no error."""

import socket
import struct
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# Each with the version that is used. None is flexible, and Metadata 7 has leader epochs.
PRODUCE = (0, 7)
METADATA = (3, 7)
ELECT_LEADERS = (43, 1)


@dataclass(frozen=True)
class Partition:
    topic: str
    index: int
    leader: int
    epoch: int
    replicas: tuple[int, ...]
    in_sync: tuple[int, ...]


@dataclass(frozen=True)
class Metadata:
    # Node ids by address.
    brokers: dict[str, int]
    partitions: list[Partition]


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def take(self, layout: str) -> tuple[int, ...]:
        values = struct.unpack_from(layout, self.data, self.position)
        self.position += struct.calcsize(layout)
        return values

    def count(self) -> int:
        return self.take(">i")[0]

    def numbers(self) -> tuple[int, ...]:
        return self.take(f">{self.count()}i")

    def text(self) -> str:
        size = max(self.take(">h")[0], 0)
        self.position += size
        return self.data[self.position - size : self.position].decode()


def text(value: str) -> bytes:
    return struct.pack(">h", len(value)) + value.encode()


def array(items: Sequence[bytes]) -> bytes:
    return struct.pack(">i", len(items)) + b"".join(items)


def crc32c(data: bytes) -> int:
    checksum = 0xFFFFFFFF
    for byte in data:
        checksum ^= byte
        for _ in range(8):
            checksum = (checksum >> 1) ^ (0x82F63B78 if checksum & 1 else 0)
    return checksum ^ 0xFFFFFFFF


def batch_of_one_record() -> bytes:
    now_ms = int(1000 * time.time())
    record = b"\x0e\0\0\0\x01\x02v\0"
    checked = struct.pack(">hiqqqhii", 0, 0, now_ms, now_ms, -1, -1, -1, 1) + record
    return struct.pack(">qiibI", 0, 9 + len(checked), -1, 2, crc32c(checked)) + checked


class Client:
    """One connection to one broker. Every failure is an OSError."""

    def __init__(self, address: str, timeout: float) -> None:
        host, _, port = address.rpartition(":")
        self.timeout = timeout
        self.socket = socket.create_connection((host, int(port)), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        self.socket.close()

    def receive(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (piece := self.socket.recv(size - len(data))):
                raise ConnectionError("the broker closed the connection")
            data += piece
        return bytes(data)

    def call(self, api: tuple[int, int], body: bytes) -> Reader:
        request = struct.pack(">hhi", *api, 0) + text("compare") + body
        self.socket.sendall(struct.pack(">i", len(request)) + request)
        return Reader(self.receive(int.from_bytes(self.receive(4), "big"))[4:])

    def broker_timeout_ms(self) -> int:
        """Short enough for the broker's own answer to a timeout to arrive."""
        return int(500 * self.timeout)

    def metadata(self, topics: Iterable[str]) -> Metadata:
        reply = self.call(METADATA, array([text(topic) for topic in topics]) + b"\0")
        reply.take(">i")
        brokers = {}
        for _ in range(reply.count()):
            node, host, port, _rack = reply.count(), reply.text(), reply.count(), reply.text()
            brokers[f"{host}:{port}"] = node
        _cluster, _controller = reply.text(), reply.count()
        partitions = []
        for _ in range(reply.count()):
            _error, topic, _internal = reply.take(">h"), reply.text(), reply.take(">b")
            for _ in range(reply.count()):
                _, index, leader, epoch = reply.take(">hiii")
                replicas, in_sync, _offline = reply.numbers(), reply.numbers(), reply.numbers()
                partitions.append(Partition(topic, index, leader, epoch, replicas, in_sync))
        return Metadata(brokers, partitions)

    def write(self, topic: str, indexes: Iterable[int]) -> set[int]:
        """Sends each partition one record with acks=all, and gives those that took it."""
        batch = batch_of_one_record()
        batches = [struct.pack(">ii", index, len(batch)) + batch for index in indexes]
        head = struct.pack(">hhi", -1, -1, self.broker_timeout_ms())
        reply = self.call(PRODUCE, head + array([text(topic) + array(batches)]))
        _topics, _name = reply.count(), reply.text()
        results = [reply.take(">ihqqq") for _ in range(reply.count())]
        return {index for index, error, *_ in results if error == 0}

    def elect_preferred_leaders(self) -> None:
        self.call(ELECT_LEADERS, struct.pack(">bii", 0, -1, self.broker_timeout_ms()))
