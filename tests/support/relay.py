"""A loopback port that passes connections on to another, until it is told to fail."""

import contextlib
import select
import socket
import threading
import time

from support import MIB
from support.broker import HOST, free_port


class Relay:
    def __init__(self, target_port, tls=None, delay=0):
        """With an SSLContext, it speaks TLS to those who connect. Each waits `delay` seconds."""
        self.tls = tls
        self.delay = delay
        self.target = (HOST, target_port)
        self.port = free_port()
        self.listener = socket.create_server((HOST, self.port), backlog=256)
        self.failure = None
        # The target of each GET without TLS.
        self.gets = []
        self.sockets = set()
        self.lock = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def switch(self, failure):
        """To "reset" or to "hang" each connection, or with None to work. Open ones end."""
        with self.lock:
            self.failure = failure
            for each in self.sockets:
                _hang_up(each)

    def close(self):
        _hang_up(self.listener)
        self.listener.close()
        self.switch("reset")

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near):
        with near, contextlib.suppress(OSError):
            with self.lock:
                failure = self.failure
                self.sockets.add(near)
            try:
                time.sleep(self.delay)
                if failure is None and self.tls is not None:
                    self._join_by_tls(near)
                elif failure is None:
                    self._join(near)
                while failure == "hang" and near.recv(MIB):
                    pass
            finally:
                with self.lock:
                    self.sockets.remove(near)

    def _join(self, near):
        with socket.create_connection(self.target) as far:
            back = threading.Thread(target=_copy, args=(far, near, []), daemon=True)
            back.start()
            _copy(near, far, self.gets)
            back.join()

    def _join_by_tls(self, near):
        """In one thread, since two must not share a TLS connection."""
        with (
            self.tls.wrap_socket(near.dup(), server_side=True) as secured,
            socket.create_connection(self.target) as far,
        ):
            while True:
                source = select.select([secured, far], [], [])[0][0]
                if not (data := source.recv(MIB)):
                    return
                (far if source is secured else secured).sendall(data)


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _copy(source, target, gets):
    room = memoryview(bytearray(MIB))
    with contextlib.suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while size := source.recv_into(room):
            if room[:5] == b"GET /":
                gets.append(bytes(room[:size]).split()[1].decode())
            target.sendall(room[:size])
    _hang_up(source)
    _hang_up(target)
