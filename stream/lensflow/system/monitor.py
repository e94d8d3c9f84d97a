"""What is known of a running site: its cameras, their states, and all the metrics."""

from __future__ import annotations

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from lensflow.core.control import Controls, Switch
from lensflow.core.info import CameraInfo
from lensflow.core.known import Known
from lensflow.system.metrics import CameraMetrics, Destination, OutputMetrics

Status: TypeAlias = Literal["online", "offline"]

_RECORDING_SECONDS = 3  # without a write, after which it has stopped


class CameraState:
    """Whether a camera is switched on, and whether it gives video. Any thread may call."""

    def __init__(self, on_change: Callable[[], None] = lambda: None) -> None:
        self.status: Status = "offline"
        self.cause: str | None = "starting"
        self.since = time.time()  # when the status last changed
        self.read_to_end = False  # every frame of its file has been taken
        self.clip_source_fault: str | None = None  # why its second stream gives no video
        self.controls = Controls()
        self._recorded_at = -math.inf
        self._source_status: tuple[Status, str | None] = self.status, self.cause
        self._failing: str | None = None
        self._on_change = on_change
        self._lock = threading.Lock()

    @property
    def enabled(self) -> bool:
        return self.controls.enabled

    def set_controls(self, controls: Controls) -> None:
        """The camera's parts obey this. Commands go through SiteControl, which also stores them."""
        if controls != self.controls:
            self.controls = controls
            self._on_change()

    @property
    def is_recording(self) -> bool:
        return time.monotonic() - self._recorded_at < _RECORDING_SECONDS

    def note_recording(self) -> None:
        """Video has just been written to its recording."""
        self._recorded_at = time.monotonic()

    def set_status(self, status: Status, cause: str | None = None) -> None:
        """Set the source's own status. While that is online, `set_failing` may overrule it."""
        self._source_status = status, cause
        self._update()

    def set_failing(self, cause: str | None) -> None:
        """Say why no frame gets through the steps; or None, once one does."""
        self._failing = cause
        self._update()

    def _update(self) -> None:
        with self._lock:
            before, (status, cause) = self.status, self._source_status
            if status == "online" and self._failing:
                status, cause = "offline", self._failing
            self.status, self.cause = status, cause
            if status != before:
                self.since = time.time()
        if status != before:
            self._on_change()


@dataclass(slots=True)
class CameraMonitor:
    """All that is known of one camera."""

    state: CameraState = field(default_factory=CameraState)
    metrics: CameraMetrics = field(default_factory=CameraMetrics)
    info: CameraInfo | None = None  # on a cluster, None until its worker has loaded its steps
    node: str | None = None  # on a cluster

    @property
    def switches(self) -> dict[Switch, bool]:
        """As they are shown. A camera that saves no video is never said to record."""
        controls, saves_video = self.state.controls, self.info is None or self.info.saves_video
        record = controls.record and saves_video
        return {"enabled": controls.enabled, "alerts": controls.alerts, "record": record}


@dataclass(frozen=True, slots=True, kw_only=True)
class StorageState:
    """What one machine's disks can keep of a site's recordings, clips and snapshots."""

    faults: tuple[str, ...]  # why some are not being saved
    outlooks: tuple[str, ...]  # for each disk, how many days it holds


class SiteMonitor:
    """The cameras and outputs of a site. Any thread may call."""

    def __init__(self, modes: Sequence[str] = ()) -> None:
        self.modes, self.mode = modes, next(iter(modes), "")
        self._time_zone: str | None = None
        self.outputs: dict[str, OutputMetrics] = {}
        self.storage: dict[str, StorageState] = {}  # by node, this machine being ""
        self.known = Known()  # with their features
        self._cameras: dict[str, CameraMonitor] = {}
        self._removed: dict[str, CameraMonitor] = {}  # if one returns, its frame count goes on
        self._switches: Mapping[str, Mapping[Switch, bool]] = {}
        self._subscribers: list[Callable[[], None]] = []

    @property
    def cameras(self) -> dict[str, CameraMonitor]:
        """A copy, which a reload does not change."""
        return self._cameras.copy()

    def camera(self, name: str) -> CameraMonitor:
        """That camera, which is added if it is new."""
        if name not in self._cameras:
            camera = self._removed.pop(name, None)
            if camera is None:
                camera = CameraMonitor(CameraState(self._announce))
            camera.state.controls = self.controls_of(name)
            self._cameras[name] = camera
            self._announce()
        return self._cameras[name]

    def output(self, name: str) -> OutputMetrics:
        return self.outputs.setdefault(name, OutputMetrics(name))

    @property
    def destinations(self) -> dict[str, Destination]:
        """The outputs to which events are delivered over the network."""
        outputs = self.outputs.copy().items()
        return {name: output.destination for name, output in outputs if output.destination}

    def set_info(self, camera: str, info: CameraInfo) -> None:
        if info != self.camera(camera).info:
            self.camera(camera).info = info
            self._announce()

    def controls_of(self, camera: str) -> Controls:
        """A camera's, or those that it will have when a reload adds it."""
        if known := self._cameras.get(camera):
            return known.state.controls
        return self._commanded(camera)

    def set_switches(self, switches: Mapping[str, Mapping[Switch, bool]]) -> None:
        """Set some switches of some cameras, which need not be there yet."""
        merged = {name: {**self._switches.get(name, {}), **own} for name, own in switches.items()}
        self._switches = {**self._switches, **merged}
        self._command_all()

    def set_mode(self, mode: str) -> None:
        self.mode = mode
        self._command_all()
        self._announce()

    def set_time_zone(self, name: str | None) -> None:
        self._time_zone = name
        self._command_all()

    def _commanded(self, camera: str) -> Controls:
        on = defaultdict(lambda: True, self._switches.get(camera, {}))
        return Controls(
            enabled=on["enabled"],
            alerts=on["alerts"],
            record=on["record"],
            mode=self.mode,
            time_zone=self._time_zone,
        )

    def _command_all(self) -> None:
        for name, camera in self.cameras.items():
            camera.state.set_controls(self._commanded(name))

    def forget(self, camera: str) -> None:
        self._removed[camera] = self._cameras.pop(camera)
        self._announce()

    def subscribe(self, callback: Callable[[], None]) -> Callable[[], None]:
        """Call back, from any thread, when a camera comes, goes, or changes its state or info.

        Returns the function that ends the subscription.
        """
        self._subscribers.append(callback)
        return lambda: self._subscribers.remove(callback)

    def _announce(self) -> None:
        for subscriber in self._subscribers.copy():
            subscriber()
