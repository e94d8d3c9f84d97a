"""The `lensflow` command, in a process of its own."""

import os
import signal
import subprocess
import sys

from support.needs import wait_for

_WITH_CONSTANTS = """
import pkgutil, runpy
from lensflow.system.allocator import tune_process
tune_process()  # as the command does, before NumPy is imported
for path, value in {}.items():
    place, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name("lensflow." + place)
    assert name in vars(owner)
    setattr(owner, name, value)
runpy.run_module("lensflow", run_name="__main__")
"""


class Running:
    def __init__(self, folder, arguments, env=None, constants=None, **options):
        """`constants` changes time-outs, as in {"sinks.rtsp._STALLED_SECONDS": 1}."""
        start = ["-c", _WITH_CONSTANTS.format(constants)] if constants else ["-m", "lensflow"]
        number = len(list(folder.glob("stderr-*")))
        self._out, self._err = folder / f"stdout-{number}", folder / f"stderr-{number}"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [sys.executable, *start, *map(str, arguments)],
                cwd=folder,
                env=os.environ | (env or {}),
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
