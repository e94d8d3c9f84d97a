"""Starts lensflow, and reads what it uses from /proc. Linux only."""

import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))  # for its real servers


def start(*arguments: object, **options: object) -> subprocess.Popen[bytes]:
    return subprocess.Popen([sys.executable, "-m", "lensflow", *map(str, arguments)], **options)


def usage(pid: int) -> dict[str, float]:
    folder = Path("/proc", str(pid))
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    times = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
    return {
        "megabytes": int(status["VmRSS"].split()[0]) * 1024 / 1e6,
        "threads": int(status["Threads"]),
        "descriptors": len(list((folder / "fd").iterdir())),
        "cpu_seconds": sum(map(int, times)) / os.sysconf("SC_CLK_TCK"),
    }


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """Waits for the process to end."""
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("lensflow failed")
    return used.ru_maxrss * 1024 / 1e6
