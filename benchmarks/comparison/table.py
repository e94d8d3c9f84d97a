"""The rounds as Markdown: medians, with the least and the most in brackets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

NAMES = {"ours": "lensflow", "peer": "Model API", "plain": "plain script", "limit": "limit"}
_HEADS = "case", "", "fps", "% of limit", "CPU ms a frame", "p50 ms", "p95 ms", "MB"


def spread(values: Sequence[float], digits: int = 0) -> str:
    least, middle, most = (f"{v:.{digits}f}" for v in np.percentile(values, (0, 50, 100)))
    return middle if least == most else f"{middle} ({least}-{most})"


def table(contests: Sequence[dict[str, Any]]) -> str:
    rows = [_HEADS, ("---",) * len(_HEADS)]
    for contest in contests:
        limits = np.array([each["fps"] for each in contest["rounds"]["limit"]])
        for name, rounds in contest["rounds"].items():
            fps = np.array([each["fps"] for each in rounds])
            cells = [spread(fps, int(fps.min() < 50)), spread(100 * fps / limits)]
            cells.append(spread([each["cpu_ms"] for each in rounds], int(limits.min() > 50)))
            if name != "limit":
                for rank in (50, 95):
                    cells.append(spread([np.percentile(r["latencies_ms"], rank) for r in rounds]))
                cells.append(spread([each["megabytes"] for each in rounds]))
            title = contest["title"] if name == "ours" else ""
            rows.append((title, NAMES[name], *cells, "", "", "")[: len(_HEADS)])
    settings = [f"{contest['title']}: {contest['settings']}" for contest in contests]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", *settings])
