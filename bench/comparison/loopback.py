"""What one TCP connection between two processes of this machine can do."""

import multiprocessing
import socket
import statistics
import time

from comparison.measure import Sample

BLOCK_BYTES = 1 << 20


def echo(connection: socket.socket) -> None:
    while data := connection.recv(BLOCK_BYTES):
        connection.send(data)


def swallow(connection: socket.socket) -> None:
    block = bytearray(BLOCK_BYTES)
    while connection.recv_into(block):
        pass


def time_round_trips(connection: socket.socket, deadline: float) -> Sample:
    times = []
    while (began := time.monotonic()) < deadline:
        connection.send(b"x")
        connection.recv(1)
        times.append(time.monotonic() - began)
    return {"p50_ms": 1000 * statistics.median(times)}


def time_stream(connection: socket.socket, deadline: float) -> Sample:
    block, sent, began = bytes(BLOCK_BYTES), 0, time.monotonic()
    while time.monotonic() < deadline:
        sent += connection.send(block)
    return {"consumed_megabytes_per_second": sent / 1e6 / (time.monotonic() - began)}


TESTS = {"round trip": (echo, time_round_trips), "stream": (swallow, time_stream)}


def measure_loopback(test: str, seconds: float) -> Sample:
    serve, drive = TESTS[test]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        near = socket.create_connection(listener.getsockname())
        far, _ = listener.accept()
    with near, far:
        for end in near, far:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = multiprocessing.get_context("fork").Process(target=serve, args=(far,))
        server.start()
        try:
            return drive(near, time.monotonic() + seconds)
        finally:
            server.kill()
            server.join()
