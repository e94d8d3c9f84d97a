"""The `lensflow` command, in a process of its own."""

import os
import signal
import subprocess
import sys

from support.needs import wait_for
from support.tunables import environment_for


class Running:
    def __init__(self, folder, arguments, env=None, tunables=None, **options):
        """`tunables` changes time-outs, as in {"rtsp_stall": 1}."""
        number = len(list(folder.glob("stderr-*")))
        self._out, self._err = folder / f"stdout-{number}", folder / f"stderr-{number}"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "lensflow", *map(str, arguments)],
                cwd=folder,
                env=os.environ | environment_for(tunables or {}) | (env or {}),
                **{"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, **options},
            )

    @property
    def out(self):
        return self._out.read_text()

    @property
    def log(self):
        return self._err.read_text()

    def until(self, condition):
        def holds():
            value = condition()
            assert value or self.process.poll() is None, self.log
            return value

        return wait_for(holds)

    def finish(self, status=0):
        assert self.process.wait(120) == status, self.log
        return self

    def stop(self, number=signal.SIGTERM, status=0):
        self.process.send_signal(number)
        return self.finish(status)
