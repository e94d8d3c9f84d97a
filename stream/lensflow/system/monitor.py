"""What is known of a running site: its cameras, their states, and all the metrics."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from lensflow.core.info import CameraInfo
from lensflow.system.metrics import CameraMetrics, Destination, OutputMetrics

Status: TypeAlias = Literal["online", "offline"]


class CameraState:
    """Whether a camera is switched on, and whether it gives video. Any thread may call."""

    def __init__(self, on_change: Callable[[], None] = lambda: None) -> None:
        self.status: Status = "offline"
        self.cause: str | None = "starting"
        self.since = time.time()  # when the status last changed
        self.read_to_end = False  # every frame of its file has been taken
        self._enabled = True
        self._source_status: tuple[Status, str | None] = self.status, self.cause
        self._failing: str | None = None
        self._on_change = on_change
        self._lock = threading.Lock()

    @property
    def enabled(self) -> bool:
        return self._enabled

    def set_enabled(self, enabled: bool) -> None:
        """The camera's thread obeys this. Commands go through SiteControl, which also stores it."""
        if enabled != self._enabled:
            self._enabled = enabled
            self._on_change()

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


@dataclass(frozen=True, slots=True, kw_only=True)
class StorageState:
    """What one machine's disks can keep of a site's recordings, clips and snapshots."""

    faults: tuple[str, ...]  # why some are not being saved
    outlooks: tuple[str, ...]  # for each disk, how many days it holds


class SiteMonitor:
    """The cameras and outputs of a site. Any thread may call."""

    def __init__(self) -> None:
        self.outputs: dict[str, OutputMetrics] = {}
        self.storage: dict[str, StorageState] = {}  # by node, this machine being ""
        self._cameras: dict[str, CameraMonitor] = {}
        self._removed: dict[str, CameraMonitor] = {}  # if one returns, its frame count goes on
        self._switched_off: Collection[str] = ()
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
                camera.state.set_enabled(name not in self._switched_off)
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

    def start_switched_off(self, cameras: Collection[str]) -> None:
        """Switch these off: now, or else when a reload first adds them."""
        self._switched_off = cameras
        for name, camera in self.cameras.items():
            camera.state.set_enabled(name not in cameras)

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
