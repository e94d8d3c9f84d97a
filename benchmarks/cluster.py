"""One node's throughput on Ray, beside a plain run's. Needs no root where user namespaces are on.

    python benchmarks/cluster.py CLIP

It runs in a network namespace that has only loopback, so the models must be here already.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from process import start

from support import namespace  # isort: skip

SECONDS, ROUNDS = 12, 3


def rate(folder: Path, *arguments: object) -> float:
    """Of all cameras together, from the records of the run's second half."""
    outputs = "--results", folder / "r.jsonl", "--duration", SECONDS
    start("run", *arguments, "--loop", *outputs, stderr=subprocess.DEVNULL).wait()
    lines = (folder / "r.jsonl").read_text().splitlines()
    times = sorted(datetime.fromisoformat(json.loads(line)["time"]).timestamp() for line in lines)
    half = times[len(times) // 2 :]
    return (len(half) - 1) / (half[-1] - half[0])


def compare(clip: str, folder: Path) -> None:
    from support.cluster import Machines

    machines = Machines()
    machines.add("only", os.cpu_count())
    for cameras, pipeline in ((1, "face-parsing"), (4, "objects")):
        run = *[clip] * cameras, "--pipeline", pipeline
        pairs = [
            (rate(folder, *run), rate(folder, *run, "--cluster", machines.address))
            for _ in range(ROUNDS)
        ]
        shown = ", ".join(f"{spread:.0f}/{plain:.0f}" for plain, spread in pairs)
        share = statistics.median(spread / plain for plain, spread in pairs)
        print(f"{cameras} x {pipeline}: {share:.0%} of a plain run ({shown} fps)", flush=True)
    machines.close()


if __name__ == "__main__":
    if "RAY_TMPDIR" in os.environ:
        compare(sys.argv[1], Path(os.environ["RAY_TMPDIR"]))
    else:
        sys.exit(namespace.run_python(*sys.argv).returncode)
