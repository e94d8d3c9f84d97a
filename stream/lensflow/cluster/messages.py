"""What passes between the driver and a worker. No frame is among it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lensflow.cluster.bundles import CameraBundle
from lensflow.config.settings import ConfigFile
from lensflow.core.events import Event, Record
from lensflow.core.metrics import CameraState, Totals

# The driver gives up on a worker that is silent for this long, and the worker then stops too.
LEASE_SECONDS = 10.0


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkerConfig:
    """For a worker's whole session."""

    settings: ConfigFile = field(repr=False)  # without what only the driver uses
    sinks: Mapping[str, Callable[[], Any]] = field(repr=False)  # other packages'
    results: bool
    events: bool
    snapshots: bool
    log_level: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Assignment:
    """One camera, and where its counts and its clock had got to."""

    bundle: CameraBundle = field(repr=False)
    totals: Totals
    media_time: float | None
    enabled: bool
    alone: bool  # its outputs need not carry its name


@dataclass(frozen=True, slots=True, kw_only=True)
class Poll:
    session: str
    received: int  # the number of the last Report whose events are stored
    switched_off: Sequence[str]
    stop: bool
    hurry: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """It is sent again until a Poll says that it has been received."""

    number: int
    events: Sequence[Event]
    results: Sequence[Record]
    logs: Sequence[tuple[int, str]]
    cameras: Mapping[str, CameraState]
    media_times: Mapping[str, float]
    outputs: Mapping[str, tuple[int, int]]  # failed and dropped, since the last Report
    faults: Mapping[str, tuple[str | None, bool]]  # why a camera ended early, and whether it failed
    refused: Collection[str] | None  # whose settings it cannot run; None while it is finding out
    ended: bool  # no camera is running, and nothing is left to tell
