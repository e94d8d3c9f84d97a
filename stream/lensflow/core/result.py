"""What the steps found in one frame."""

from __future__ import annotations

import pkgutil
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lensflow.core.class_groups import classes_and_groups, unknown_class
from lensflow.core.detection import (
    Classifications,
    Detection,
    Point,
    TopLabels,
    Track,
    classifier_fields,
    rounded_shares,
)
from lensflow.core.errors import ConfigError
from lensflow.core.events import Event
from lensflow.core.frame import Frame, Pixels, as_jpeg
from lensflow.core.info import OverlayStyle
from lensflow.core.masks import Mask, Matte
from lensflow.core.records import SCHEMA, Record, data_field, source_time_field, timestamp
from lensflow.core.shapes import polygons_of


@dataclass(frozen=True, slots=True)
class Annotation:
    """A zone or a line to draw. Its points are fractions of the frame."""

    caption: str
    points: tuple[Point, ...]
    lit: bool = False


class Display:
    """How a finished Result is to be shown, and the renderings that its outputs share."""

    def __init__(self, paints: bool = True, fps: float | None = None, live: bool = False) -> None:
        self.paints = paints  # the findings are drawn on the frame
        self.fps = fps  # the camera's rate, for the readout
        self.live = live  # a file has no rate or latency that its viewer cares about
        self.renderings: dict[object, Frame] = {}
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Display, (self.paints, self.fps, self.live)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False, repr=False)
class Result:
    """A frame, and all that was found in it.

    Every sink gets the same one, so it is read-only: a step returns `dataclasses.replace(result)`.
    A notebook shows it as a picture.

        picture = result.frame.bgr
        hair = result.alpha("hair")
        cv2.imwrite("hair.png", np.dstack([picture, hair]))
    """

    frame: Frame
    objects: tuple[Detection, ...] = ()
    tracks: tuple[Track, ...] = ()
    masks: tuple[Mask, ...] = ()  # one for each step that segments, in their order
    mattes: Mapping[str, Matte] = field(default_factory=dict)
    # Of the last mask: each class's share of the frame, and the name of each number.
    segments: Mapping[str, float] = field(default_factory=dict)
    classes: tuple[str, ...] = ()
    top_labels: TopLabels = ()  # the last classifier's
    classifications: Classifications = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)  # a step's own
    latency_ms: float = 0.0
    mask_file: Path | None = None

    gated: bool = False  # nothing has moved, so detectors skip this frame
    moving: bool = False  # a step has seen motion in this frame
    cut: bool = False  # another shot begins with this frame, as `track` has found
    faces_hidden: bool = False  # a step has covered them, so their points are not drawn
    weak: tuple[Detection, ...] = ()  # too unsure to start a track, but enough to keep one
    ignored: tuple[Detection, ...] = ()  # left out by their area, label or place
    events: tuple[Event, ...] = ()  # raised by the latest step; a camera then takes them away
    geometry: Record | None = None  # for its record

    annotations: tuple[Annotation, ...] = ()
    overlay: OverlayStyle = field(default_factory=OverlayStyle)
    display: Display | None = None  # once it is finished

    @property
    def mask(self) -> Pixels | None:
        """The last mask's (height, width) uint8 class numbers. None if no step segments."""
        return self.masks[-1].labels if self.masks else None

    def alpha(self, name: str) -> Pixels:
        """(height, width) uint8 opacity of a class, a group such as `lips`, or `person`.

        It is worked out when it is first asked for, and its edges follow the picture's own.
        """
        holder = self._holder_of(name)
        return holder.alpha if isinstance(holder, Matte) else holder.alpha(name)

    def polygons(self, name: str) -> list[Pixels]:
        """The outlines of what `alpha` takes, as (n, 2) int32 points, the largest first.

        A ring inside another is a hole, as `cv2.fillPoly(picture, rings, colour)` takes it.
        """
        holder = self._holder_of(name)
        return (
            polygons_of(holder.alpha > 127) if isinstance(holder, Matte) else holder.polygons(name)
        )

    def showing(self, bgr: Pixels) -> Result:
        """A copy with another picture of the same size, on which outputs draw nothing more.

        Return it from a step, to send your own drawing to a file, a window or a video call.
        """
        wanted = self.frame.height, self.frame.width, 3
        found = getattr(bgr, "dtype", type(bgr).__name__), getattr(bgr, "shape", ())
        if found != ("uint8", wanted):
            raise ConfigError(f"Expected a uint8 array of {wanted}, and got {found[0]} {found[1]}.")
        frame = self.frame.showing(bgr.copy(), self.frame.metadata.in_colour())
        return replace(self, frame=frame, display=Display(paints=False))

    def to_dict(self) -> Record:
        """The record that `--results` writes and MQTT carries."""
        frame = self.frame
        paths = {"file": frame.file, "mask_file": self.mask_file}
        return {
            "schema": SCHEMA,
            "camera": frame.camera,
            "frame": frame.index,
            "time": timestamp(frame.time),
            "media_time": round(frame.media_time, 6),
            **source_time_field(frame.source_time),
            "width": frame.width,
            "height": frame.height,
            "latency_ms": round(self.latency_ms, 2),
            **{key: str(path) for key, path in paths.items() if path is not None},
            "objects": [found.to_dict() for found in self.objects],
            "segments": rounded_shares(self.segments),
            **classifier_fields(self.top_labels, self.classifications),
            **(self.geometry or {}),
            **data_field(self.data),
        }

    def __repr__(self) -> str:
        counts = Counter(each.label for each in self.objects)
        found = [f"{count} {label}" for label, count in counts.items()] or ["no objects"]
        if self.masks:
            found.append(f"{len(self.segments)} classes")
        found += [*self.mattes, *(label for label, _ in self.top_labels[:1])]
        frame = self.frame
        where = f"{frame.camera} frame {frame.index}, {frame.width}x{frame.height}"
        return f"<Result: {', '.join([where, *found])}>"

    def _repr_jpeg_(self) -> bytes:
        render = pkgutil.resolve_name("lensflow.vision.annotate:render")  # which imports this
        return as_jpeg(render(self).bgr)

    def _holder_of(self, name: str) -> Matte | Mask:
        """A matte of that name, or else the latest mask that has it."""
        wanted = str(name).lower()
        known: dict[str, Matte | Mask] = {key.lower(): each for key, each in self.mattes.items()}
        if wanted not in known:
            known |= {key: mask for mask in self.masks for key in classes_and_groups(mask.classes)}
        if wanted not in known:
            raise unknown_class(name, known)
        return known[wanted]
