"""What a site asks of the place where its cameras run: this process, or a cluster."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from lensflow.config.spec import CameraSpec, SiteSpec
from lensflow.core.events import Details
from lensflow.core.parked import CarryOver
from lensflow.core.sink import EventSink, Sink
from lensflow.media.live_video import LiveSource
from lensflow.recording.library import MediaLibrary
from lensflow.runtime.camera import Outcome
from lensflow.sinks.previews import MediaSource
from lensflow.system.monitor import SiteMonitor


@dataclass(frozen=True, slots=True)
class Changes:
    """Cameras' names. One that starts takes the place of any that has its name."""

    start: Sequence[str]
    remove: Sequence[str]
    steps_only: bool = False  # nothing else differs, so a host may keep their sources open


def diff(
    running: Mapping[str, CameraSpec],
    wanted: Mapping[str, CameraSpec],
    restart: Collection[str] = (),
) -> Changes:
    """What it takes to get from one set of cameras to another. The others have no gap."""
    return Changes(
        start=[
            name
            for name, spec in wanted.items()
            if name in restart or name not in running or not running[name].runs_as(spec)
        ],
        remove=[name for name in running if name not in wanted],
    )


@dataclass(frozen=True, slots=True)
class PendingChange:
    """A change that can no longer be refused. Call one of the two."""

    apply: Callable[[], Awaitable[None]]  # on the event loop
    discard: Callable[[], None] = lambda: None  # which blocks


@dataclass(frozen=True, slots=True, kw_only=True)
class HostContext:
    """What a site gives its host."""

    monitor: SiteMonitor
    library: MediaLibrary
    sinks: Sequence[Sink]  # for every camera's results; the site opens and closes them
    events: EventSink | None  # None where nobody wants them
    end_lost: Callable[[Collection[str]], Awaitable[object]]  # the objects of these cameras
    snapshots: bool
    previews: bool  # someone may ask for the cameras' latest pictures
    carry_over: Callable[[CameraSpec], CarryOver]
    on_reader_gone: Callable[[], None]


class CameraHost(Protocol):
    """Runs a site's cameras. `prepare` and `discard` block; the rest is for the event loop."""

    name: str
    media: MediaSource
    live: LiveSource

    @property
    def cameras(self) -> Mapping[str, CameraSpec]:
        """The cameras that it has been given. Any thread may read this."""

    def prepare(self, spec: SiteSpec, changes: Changes) -> PendingChange:
        """Do all that can fail, and change nothing that is running."""

    def discard(self) -> None:
        """Release what it holds, in place of `open` and `close`."""

    async def open(self) -> None: ...

    async def trigger(self, camera: str, details: Details) -> bool:
        """Have a camera raise a trigger. False if it has no video now."""

    async def wait(self) -> None:
        """Wait until every camera has ended."""

    def stop(self, *, hurry: bool = False) -> None:
        """Take no more frames. With `hurry`, what is not written within a moment is given up."""

    async def close(self) -> None: ...

    def outcomes(self) -> Mapping[str, Outcome]:
        """Any thread may call."""
