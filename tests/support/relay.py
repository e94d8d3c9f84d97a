"""Stands between a client and a server, so that a test can break the link or age a broker."""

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
        self.holds = None  # what begins like this waits, until this is changed
        self.loses_answers_to = None  # the link is cut when the answer to such a request comes
        self.lost_answers, self._doomed = 0, set()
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
                self.links.append((client, broker))
                for ends in ((client, broker, request), (broker, client)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target, first=b""):
        with suppress(OSError):
            self._pass_on(first, target)
            while chunk := source.recv(65536):
                if source in self._doomed:
                    self.lost_answers += 1
                    target.sendall(chunk[:-1])  # or a browser would send the request again
                    target.shutdown(socket.SHUT_RDWR)
                time.sleep(self.delay)
                self._pass_on(chunk, target)
        with suppress(OSError):
            if self.passes_on_ends:
                target.shutdown(socket.SHUT_RDWR)

    def _pass_on(self, chunk, target):
        while self.holds and chunk.startswith(self.holds):
            time.sleep(0.02)
        if self.loses_answers_to and chunk.startswith(self.loses_answers_to):
            self._doomed.add(target)
        target.sendall(chunk)
