"""What passes between the driver and a worker. No frame is among it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from lensflow.cluster.bundles import CameraBundle
from lensflow.config.spec import SiteSpec
from lensflow.core.control import Controls
from lensflow.core.events import Event
from lensflow.core.info import CameraInfo
from lensflow.core.known import Known
from lensflow.core.parked import CarryOver
from lensflow.core.records import Record
from lensflow.recording.library import Tenancy
from lensflow.system.metrics import Totals
from lensflow.system.monitor import Status, StorageState

# The driver gives up on a worker that is silent for this long, and the worker then stops too.
LEASE_SECONDS = 10.0


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkerConfig:
    """For a worker's whole session."""

    spec: SiteSpec = field(repr=False)  # without cameras, and what only the driver uses
    results: bool
    events: bool
    snapshots: bool
    previews: bool
    log_level: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Assignment:
    """One camera, and where its counts and its clock had got to."""

    bundle: CameraBundle = field(repr=False)
    totals: Totals
    media_time: float | None
    controls: Controls
    carry_over: CarryOver
    tenancy: Tenancy | None  # the whole site's, if it has any files


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """A call to the driver's CertificateMemory."""

    id: str
    method: str
    arguments: tuple[object, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """What that call returned, or the text of its CertificateError."""

    entry: dict[str, str] | None = None
    refusal: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Poll:
    """The driver's request for the next Report."""

    session: str
    received: int  # the number of the last Report whose events are stored
    answers: Mapping[str, Answer]  # to that Report's questions, by their ids
    controls: Mapping[str, Controls]
    known: Known | None = field(repr=False)  # if this session has not been sent it
    stop: bool
    hurry: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class CameraReport:
    """A camera's monitor on its worker, for the driver's to follow."""

    totals: Totals
    status: Status
    cause: str | None
    clip_source_fault: str | None
    is_recording: bool
    info: CameraInfo | None
    decoder: str | None
    expected: int | None
    media_time: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """A worker's news. It is sent again until a Poll says that it has been received."""

    number: int
    events: Sequence[Event]
    results: Sequence[Record]
    questions: Sequence[Question]
    logs: Sequence[tuple[int, str]]
    cameras: Mapping[str, CameraReport]
    outputs: Mapping[str, tuple[int, int]]  # failed and dropped, since the last Report
    storage: StorageState | None
    faults: Mapping[str, tuple[str | None, bool]]  # why a camera ended early, and whether it failed
    refused: Collection[str] | None  # whose settings it cannot run; None while it is finding out
    ended: bool  # no camera is running, and nothing is left to tell
