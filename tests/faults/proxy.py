"""A TCP proxy in front of one Redis, which a test tells what to do with each chunk."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.servers import HOST

PASS, CUT, SILENCE = "pass", "cut", "silence"
"""Forward it; close the connection instead; or keep the connection, and forward nothing more."""


class Proxy(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, redis):
        super().__init__((HOST, 0), _Relay)
        self.target = (HOST, redis.port)
        self.port = self.server_address[1]
        self.url = f"redis://{HOST}:{self.port}"
        self.behave()

    def behave(self):
        """`on_request` and `on_reply` get a chunk and the client's port; they give its fate or new bytes."""
        self.on_request = self.on_reply = lambda chunk, port: PASS

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as redis:
            for end in (self.request, redis):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._relay(self.request, redis) == SILENCE:
                while self.request.recv(2**16):
                    pass

    def _relay(self, client, redis):
        while True:
            for source in select.select([client, redis], [], [])[0]:
                if not (chunk := source.recv(2**20)):
                    return CUT
                judge = self.server.on_request if source is client else self.server.on_reply
                if (fate := judge(chunk, self.client_address[1])) in (CUT, SILENCE):
                    return fate
                (redis if source is client else client).sendall(chunk if fate is PASS else fate)
