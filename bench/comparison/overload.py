"""One broker of three meets far more than it can take, from clients that do not behave."""

import contextlib
import errno
import os
import resource
import select
import selectors
import socket
import struct
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from comparison import client as wire
from comparison.brokers import Broker
from comparison.host import Failure, peak_resident_bytes
from comparison.measure import Sample

MEMORY_MIB = 512
PRODUCERS, DEAF_CONSUMERS, IDLERS = 2000, 1000, 2000
SOCKET_BUFFER_BYTES = 32 * 1024
GOOD_CLIENT_SECONDS = 30.0


@dataclass(frozen=True)
class Target:
    broker: Broker
    # What it leads: of the topic that is flooded, and of one that holds a backlog.
    flooded: tuple[str, list[int]]
    backlog: tuple[str, list[int]]


@dataclass
class Abuser:
    """Sends one request over and over, and comes back at once when it is thrown out."""

    request: bytes
    reads: bool
    position: int = 0


def abusers(target: Target) -> Iterator[Abuser]:
    batches = [wire.batch_of(os.urandom(size)) for size in (1000, 16_000, 250_000, 900_000)]
    topic, indexes = target.flooded
    requests = [
        wire.frame(wire.PRODUCE, wire.produce_body(topic, [index], batch, acks, 60_000))
        for index in indexes[:8]
        for batch in batches
        for acks in (-1, 1, 0)
    ]
    for number in range(PRODUCERS):
        yield Abuser(requests[number % len(requests)], reads=True)
    topic, indexes = target.backlog
    for number in range(DEAF_CONSUMERS):
        body = wire.fetch_body(topic, indexes[number % len(indexes)], 0, 50 << 20)
        yield Abuser(wire.frame(wire.FETCH, body), reads=False)


class Flood:
    def __init__(self, target: Target) -> None:
        host, _, port = target.broker.address.rpartition(":")
        self.address = (host, int(port))
        self.selector = selectors.DefaultSelector()
        self.sent_bytes = self.thrown_out = 0
        self.idlers = [socket.create_connection(self.address) for _ in range(IDLERS)]
        for abuser in abusers(target):
            self.connect(abuser)

    def connect(self, abuser: Abuser) -> None:
        connection = socket.socket()
        for option in socket.SO_SNDBUF, socket.SO_RCVBUF:
            connection.setsockopt(socket.SOL_SOCKET, option, SOCKET_BUFFER_BYTES)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.setblocking(False)
        if (code := connection.connect_ex(self.address)) not in (0, errno.EINPROGRESS):
            raise Failure(f"cannot connect: {os.strerror(code)}")
        abuser.position = 0
        events = selectors.EVENT_WRITE | (selectors.EVENT_READ if abuser.reads else 0)
        self.selector.register(connection, events, abuser)

    def serve(self, connection: socket.socket, abuser: Abuser, events: int) -> None:
        if events & selectors.EVENT_READ and not connection.recv(1 << 16):
            raise ConnectionResetError
        if events & selectors.EVENT_WRITE:
            sent = connection.send(memoryview(abuser.request)[abuser.position :])
            abuser.position = (abuser.position + sent) % len(abuser.request)
            self.sent_bytes += sent

    def run(self, deadline: float) -> None:
        while time.monotonic() < deadline:
            for key, events in self.selector.select(0.1):
                assert isinstance(key.fileobj, socket.socket)
                try:
                    self.serve(key.fileobj, key.data, events)
                except BlockingIOError:
                    pass
                except ConnectionError:
                    self.thrown_out += 1
                    self.selector.unregister(key.fileobj)
                    key.fileobj.close()
                    self.connect(key.data)

    def check_idlers(self) -> None:
        """Nothing is ever sent to one, so one that can be read has been closed."""
        watcher = select.poll()
        for idler in self.idlers:
            watcher.register(idler, select.POLLIN)
        if closed := watcher.poll(0):
            raise Failure(f"{len(closed)} idle connections were closed")

    def close(self) -> None:
        for key in list(self.selector.get_map().values()):
            assert isinstance(key.fileobj, socket.socket)
            key.fileobj.close()
        for idler in self.idlers:
            idler.close()
        self.selector.close()


def behave(target: Target, deadline: float) -> list[float]:
    """How long each record took to be written with acks=all and read back."""
    topic, indexes = target.flooded
    index, times = indexes[-1], []
    with contextlib.closing(wire.Client(target.broker.address, GOOD_CLIENT_SECONDS)) as client:
        while (start := time.monotonic()) < deadline:
            offsets = client.write(topic, [index])
            if not offsets:
                raise Failure("a well-behaved client's write was refused")
            if not client.read(topic, index, offsets[index]):
                raise Failure("a well-behaved client did not get its record back")
            times.append(time.monotonic() - start)
            time.sleep(0.02)
    return times


def overload(target: Target, brokers: list[Broker], seconds: float) -> Sample:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.closing(Flood(target)) as flood, ThreadPoolExecutor() as pool:
        deadline = time.monotonic() + seconds
        good = pool.submit(behave, target, deadline)
        flood.run(deadline)
        times = sorted(good.result())
        flood.check_idlers()
    topic, indexes = target.flooded
    with contextlib.closing(wire.Client(target.broker.address, GOOD_CLIENT_SECONDS)) as client:
        stored = sum(client.write(topic, indexes[:8]).values())
    if stored < PRODUCERS:
        raise Failure(f"only {stored} batches of the flood were stored")
    peak = max(peak_resident_bytes(broker.pid) for broker in brokers)
    return {
        "budget_percent": 100 * peak / (MEMORY_MIB << 20),
        "megabytes_per_second": flood.sent_bytes / 1e6 / seconds,
        "thrown_out": flood.thrown_out,
        "good_p50_ms": 1000 * times[len(times) // 2],
        "good_max_ms": 1000 * times[-1],
    }
