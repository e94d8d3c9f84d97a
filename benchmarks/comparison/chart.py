"""Draws the rounds that come as JSON on standard input: python chart.py PICTURE"""

from __future__ import annotations

import json
import sys

import numpy as np
from matplotlib.figure import Figure

from table import NAMES

COLOURS = {"ours": "#0b6fc2", "peer": "#e08a1e", "plain": "#8a8a8a", "limit": "#d9d9d9"}


def main(path: str) -> None:
    contests = json.load(sys.stdin)
    figure = Figure((9, 1.9 * -(-len(contests) // 2) + 0.3), layout="constrained")
    for place, contest in enumerate(contests, 1):
        axes = figure.add_subplot(-(-len(contests) // 2), 2, place)
        for name, rounds in contest["rounds"].items():
            least, middle, most = np.percentile([each["fps"] for each in rounds], (0, 50, 100))
            whiskers = [[middle - least], [most - middle]]
            bars = axes.barh(NAMES[name], middle, xerr=whiskers, color=COLOURS[name], capsize=2)
            axes.bar_label(bars, fmt="%.3g", padding=4)
        axes.set_title(contest["title"], loc="left", fontsize=11)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("frames a second: the median, the least and the most", fontsize=10)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1])
