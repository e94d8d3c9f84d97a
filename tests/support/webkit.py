"""Safari's engine: WebKitGTK's MiniBrowser on a virtual screen, driven through WebDriver."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from urllib.request import Request, urlopen

import pytest

from support.needs import wait_for
from support.servers import free_port


class WebKit:
    def __init__(self, port):
        self._url = f"http://127.0.0.1:{port}"
        wait_for(self._is_ready)
        session = self.send("session", {"capabilities": {}})["sessionId"]
        self._url += f"/session/{session}"

    def goto(self, url):
        self.send("url", {"url": url})

    def evaluate(self, expression):
        return self.send("execute/sync", {"script": f"return {expression}", "args": []})

    def send(self, path, body=None):
        content = None if body is None else json.dumps(body).encode()
        with urlopen(Request(f"{self._url}/{path}", content), timeout=90) as reply:
            return json.load(reply)["value"]

    def _is_ready(self):
        with suppress(OSError):
            return self.send("status")["ready"]


@contextmanager
def webkit(folder):
    """It is large, so CI does without it too."""
    if not all(map(shutil.which, ("WebKitWebDriver", "xvfb-run"))):
        pytest.skip("WebKit is not installed; see docs/development.md")
    port = free_port()
    homes = {f"XDG_{kind}_HOME": str(folder / "webkit") for kind in ("CACHE", "CONFIG", "DATA")}
    with (folder / "webkit.log").open("wb") as log:
        driver = subprocess.Popen(
            ["xvfb-run", "--auto-servernum", "WebKitWebDriver", f"--port={port}"],
            env=os.environ | homes,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield WebKit(port)
    finally:
        os.killpg(driver.pid, signal.SIGTERM)
        driver.wait()
