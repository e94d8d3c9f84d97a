"""Stands between a client and Mosquitto, so that a test can break the link or age the broker."""

import socket
import threading
import time
from contextlib import suppress


class Relay:
    """When one side of a link ends, the other is not told, unless it `passes_on_ends`."""

    def __init__(self, port):
        self.links, self.requests = [], []
        self.answer_to_5 = None  # what a broker that lacks MQTT 5 says before it hangs up
        self.delay = 0  # seconds, each way
        self.passes_on_ends = False
        self._port, self._server = port, socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for each in (self._server, *(side for link in self.links for side in link)):
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._server.accept()[0]
                self.requests.append(request := client.recv(4096))
                if self.answer_to_5 is not None and b"MQTT\x05" in request:
                    with client:
                        client.sendall(self.answer_to_5)
                    continue
                broker = socket.create_connection(("127.0.0.1", self._port))
                broker.sendall(request)
                self.links.append((client, broker))
                for ends in ((client, broker), (broker, client)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target):
        with suppress(OSError):
            while chunk := source.recv(65536):
                time.sleep(self.delay)
                target.sendall(chunk)
        with suppress(OSError):
            if self.passes_on_ends:
                target.shutdown(socket.SHUT_RDWR)
