"""Puts cameras into groups, each for one worker. Ray chooses the nodes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lensflow.cluster.connection import Node
from lensflow.config.spec import CameraSpec

_DECODING = 0.03  # cores, for a small stream
_USUAL_FPS = 25
_MOST_ESTIMATED = 1.0  # a guess must never keep a camera from running
_LARGEST_GROUP = 4.0  # cores


@dataclass(frozen=True, slots=True)
class Resources:
    """What a camera or a worker needs of a node."""

    cores: float
    labels: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, spec: CameraSpec) -> Resources:
        camera, fps = spec.settings, spec.fps or _USUAL_FPS
        seconds = sum(
            step.step_type.seconds_per_frame
            for step in spec.pipeline.steps
            if not step.step_type.least_frame_side
        )
        if camera.device not in ("CPU", "AUTO", "ORT"):
            seconds /= 5
        estimate = min(_DECODING + fps * seconds, _MOST_ESTIMATED)
        return cls(camera.cost or round(estimate, 3), tuple(sorted(camera.node.items())))

    def __str__(self) -> str:
        labels = ", ".join(f"{key}={value}" for key, value in self.labels)
        return f"{self.cores:g} cores free" + (f", and the labels {labels}" if labels else "")


def group(
    needs: Mapping[str, Resources], nodes: Sequence[Node]
) -> list[tuple[list[str], Resources]]:
    """Cameras in a group share a process and its models, and move together. There are enough
    groups to use every node, and each is small enough to find room beside others."""
    alike: defaultdict[tuple[tuple[str, str], ...], list[str]] = defaultdict(list)
    for name in sorted(needs, key=lambda name: -needs[name].cores):
        alike[needs[name].labels].append(name)
    groups = []
    for labels, names in alike.items():
        sizes = [node.cores for node in nodes if node.cores and node.has(dict(labels))] or [1]
        limit = min(max(min(sizes) / 2, min(*sizes, 1)), _LARGEST_GROUP)
        small = [name for name in names if needs[name].cores <= limit]
        bins: list[list[str]] = [[] for _ in sizes]

        def load(members: Sequence[str]) -> float:
            return math.fsum(needs[name].cores for name in members)

        for name in small:
            if load(lightest := min(bins, key=load)) + needs[name].cores > limit + 1e-9:
                bins.append(lightest := [])
            lightest.append(name)
        bins += [[name] for name in names if name not in small]
        groups += [
            (members, Resources(round(load(members), 3), labels)) for members in bins if members
        ]
    return sorted(groups, key=lambda each: -each[1].cores)
