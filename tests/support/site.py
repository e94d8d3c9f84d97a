"""A running site with a web page, and a plain client for it."""

import http.client
import json
from contextlib import suppress

import yaml

from support.servers import free_port


class Site:
    def __init__(self, command, folder):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.tunables = None
        self._command, self.path = command, folder / "site.yaml"

    def start(self, cameras, *, env=None, **settings):
        defaults = {"source": "yard.mp4", "pipeline": "motion", "live": True, "loop": True}
        whole = {"state_dir": "state", "defaults": defaults, "cameras": cameras, **settings}
        self.path.write_text(yaml.safe_dump(whole, sort_keys=False))
        return self.start_as_written(env=env)

    def start_as_written(self, *flags, env=None):
        self.run = self._command(
            "run",
            "--config",
            self.path,
            "--web",
            self.port,
            *flags,
            env=env,
            tunables=self.tunables,
        )
        self.run.until(self._answers)
        return self

    @property
    def written(self):
        return yaml.safe_load(self.path.read_text())["cameras"]

    def send(self, method, path, body=None, **headers):
        """The status, and the answer as JSON or as text."""
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        headers = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, content, headers)
        with connection.getresponse() as response:
            text, is_json = (
                response.read().decode(),
                "json" in response.getheader("Content-Type", ""),
            )
            return response.status, json.loads(text) if is_json else text

    def open(self, path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request("GET", path, headers=headers)
        return connection.getresponse()

    def status(self, path, **headers):
        with self.open(path, **headers) as response:
            return response.status

    def json(self, path, **headers):
        with self.open(path, **headers) as response:
            return json.load(response)

    def _answers(self):
        with suppress(OSError):
            return self.status("/healthz") == 200
