"""Tries numbers of streams, threads and requests on a device, to find the quickest."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import Any

from lensflow.core.errors import ConfigError, InferenceError, describe
from lensflow.core.frame import Frame
from lensflow.inference.selection import is_openvino
from lensflow.system.cores import usable_cores
from lensflow.system.terminal import print_table
from lensflow.tools.bench.trial import Trial, measure_throughput

log = logging.getLogger("lensflow")

_WORTH_IT = 1.05  # a smaller gain is noise, and more requests add latency


async def sweep(plain: Trial, example: Frame, seconds: float) -> dict[str, Any]:
    """Time variations of the trial's settings, print them, and return the best changes."""
    best: tuple[float, dict[str, Any]] = plain.fps, {}
    rows = [("settings", "fps", "p95_ms"), ("as above", f"{plain.fps:.1f}", f"{plain.p95_ms:.0f}")]
    for changes in _variations(plain.camera.settings.device):
        try:
            fps, p95_ms = await measure_throughput(
                plain.camera.with_settings(**changes), example, seconds
            )
        except (ConfigError, InferenceError) as error:
            log.debug("%s: %s", changes, describe(error))
            continue
        rows.append(
            (", ".join(f"{k} {v}" for k, v in changes.items() if v), f"{fps:.1f}", f"{p95_ms:.0f}")
        )
        if fps > best[0] * _WORTH_IT:
            best = fps, changes
    print()
    print_table(rows)
    return best[1]


def _variations(device: str) -> Iterator[dict[str, Any]]:
    cores = usable_cores()
    yield from ({"num_requests": count} for count in (1, 2, 4))
    if device in ("CPU", "ORT") and cores > 1:
        one = {"streams": 1} if device == "CPU" else {}
        yield from ({"threads": count, **one} for count in sorted({cores // 2, cores - 1, cores}))
    if is_openvino(device):
        for streams in (count for count in (1, 2, 4, 8) if count <= max(cores, 2)):
            yield {"streams": streams, "num_requests": 2 * streams}
        yield {"performance": "THROUGHPUT", "streams": None, "num_requests": min(2 * cores + 2, 32)}
