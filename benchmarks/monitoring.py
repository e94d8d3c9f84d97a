"""Memory for each further camera, and the CPU that the motion gate saves.

    python benchmarks/monitoring.py BUSY_CLIP EMPTY_CLIP

The clips are played as cameras, through the `objects` pipeline.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from process import start, usage

WARM_UP, SECONDS = 8, 15


def measure(clip: str, cameras: int) -> tuple[float, float]:
    """Megabytes, and the share of one core."""
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder, "site.yaml")
        site.write_text("state_dir: .\nevents: events.jsonl\ndefaults: {pipeline: objects}\n")
        arguments = *[clip] * cameras, "--config", site, "--labels", "person", "--live", "--loop"
        with start("run", *arguments, stderr=subprocess.DEVNULL) as process:
            time.sleep(WARM_UP)
            before = usage(process.pid)
            time.sleep(SECONDS)
            after = usage(process.pid)
            process.terminate()
    return after["megabytes"], (after["cpu_seconds"] - before["cpu_seconds"]) / SECONDS


def main(busy: str, empty: str) -> None:
    (one, busy_cpu), (many, _), (_, idle_cpu) = (
        measure(busy, 1),
        measure(busy, 7),
        measure(empty, 1),
    )
    print(f"one camera {one:.0f} MB, each further one {(many - one) / 6:.1f} MB")
    print(
        f"CPU: busy {busy_cpu:.1%} of a core, empty {idle_cpu:.1%}, ratio {idle_cpu / busy_cpu:.2f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
