"""Turns tracks into events: arriving, leaving, zones and lines."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from lensflow.core.events import Event, EventType, Snapshot, unique_id
from lensflow.core.frame import Frame, Size
from lensflow.core.lazy import Lazy
from lensflow.core.machine import compute
from lensflow.core.result import Detection, Marking, Presence, Result
from lensflow.core.stages import Step
from lensflow.steps.crossings import LinePassage, ZoneVisit, margin_for
from lensflow.steps.options import Lines, Zones
from lensflow.vision.regions import Polygon, Segment, foot
from lensflow.vision.snapshots import appeal, encode_snapshot, shrink

_BETTER = 1.15  # a picture has to be this much better to replace the snapshot
_UPDATE_SECONDS = 5.0


@dataclass(slots=True)
class _Story:
    """All that is known of one object."""

    last: Detection
    began_at: float
    seen_at: float
    zones: dict[str, ZoneVisit]
    lines: dict[str, LinePassage]
    object_id: str = field(default_factory=unique_id)
    announced: bool = False
    # What it did before it was confirmed, which is told after its `new`.
    held: list[tuple[EventType, dict[str, str | float]]] = field(default_factory=list)
    appeal: float = 0.0
    snapshot: Snapshot | None = None
    told: tuple[Snapshot | None, float] = (None, 0.0)  # the snapshot last sent, and when


class Report(Step):
    name = "events"
    stateful = True

    def __init__(self, *, zones: Zones | None = None, lines: Lines | None = None) -> None:
        self.zones, self.lines = zones or {}, lines or {}
        self.takes_snapshots = False  # until someone is there to want them
        self._stories: dict[int | None, _Story] = {}
        self._crossings: Counter[tuple[str, object]] = Counter()
        self._size: Size | None = None
        self._camera, self._time, self._media_time = "", 0.0, 0.0

    async def process(self, result: Result) -> Result:
        frame = result.frame
        self._camera, self._time, self._media_time = frame.camera, frame.time, frame.media_time
        if frame.size != self._size:
            self._size = frame.size
            self._polygons = {n: Polygon(zone.points, frame.size) for n, zone in self.zones.items()}
            self._segments = {n: Segment.on(points, frame.size) for n, points in self.lines.items()}
        for each in result._present:
            if each.last.track not in self._stories:
                self._stories[each.last.track] = self._begin(each.last)
        if self.takes_snapshots and (better := list(self._better_pictures(result))):
            await compute(self._photograph, frame, better)
        # Nothing is awaited from here on, so no event is made and then lost to a cancellation.
        gone = self._stories.keys() - {each.last.track for each in result._present}
        events = [
            event for track in gone for event in self._close(self._stories.pop(track), "gone")
        ]
        for each in result._present:
            events += self._follow(self._stories[each.last.track], each, result)
        return replace(
            result, _events=(*result._events, *events), _markings=tuple(self._markings())
        )

    def interrupt(self) -> Sequence[Event]:
        self._time = time.time()
        stories, self._stories = self._stories.values(), {}
        return [event for story in stories for event in self._close(story, "stream_ended")]

    def _begin(self, found: Detection) -> _Story:
        zones = {name: ZoneVisit(zone.dwell) for name, zone in self.zones.items()}
        lines = {name: LinePassage() for name in self.lines}
        return _Story(found, self._media_time, self._media_time, zones, lines)

    def _better_pictures(self, result: Result) -> Iterator[tuple[_Story, Detection]]:
        for each in result._present:
            story, worth = self._stories[each.last.track], appeal(each.last, result.frame.size)
            if each.seen and worth > _BETTER * story.appeal:
                story.appeal = worth
                yield story, each.last

    def _photograph(self, frame: Frame, subjects: Sequence[tuple[_Story, Detection]]) -> None:
        picture = shrink(frame.bgr)
        for story, found in subjects:
            story.snapshot = Snapshot(
                jpeg=Lazy(partial(encode_snapshot, picture, found, frame.size))
            )

    def _follow(self, story: _Story, presence: Presence, result: Result) -> Iterator[Event]:
        story.last = presence.last
        if presence.seen or presence.last in result.objects:  # or held there by a still scene
            story.seen_at = self._media_time
            story.held += self._moves(story, result.frame.size)
        if not presence.confirmed:
            return
        if not story.announced:
            story.announced = True
            yield self._event(story, "new")
        while story.held:
            kind, details = story.held.pop(0)
            if kind == "line_cross":
                self._crossings[str(details["line"]), details["direction"]] += 1
            yield self._event(story, kind, **details)
        snapshot, told_at = story.told
        if story.snapshot is not snapshot and self._media_time - told_at >= _UPDATE_SECONDS:
            yield self._event(story, "update")

    def _moves(
        self, story: _Story, size: Size
    ) -> Iterator[tuple[EventType, dict[str, str | float]]]:
        point, margin = foot(story.last.box), margin_for(story.last.box, size)
        for name, visit in story.zones.items():
            if visit.update(self._polygons[name], point, margin, self._media_time):
                kind: EventType = "zone_enter" if visit.inside else "zone_leave"
                yield kind, {"zone": name, "dwell": round(visit.seconds, 2)}
        for name, passage in story.lines.items():
            line = self._segments[name]
            # At the frame's bottom it can get no further past a line that runs along there.
            level = abs(line.end[0] - line.start[0]) > 4 * abs(line.end[1] - line.start[1])
            needed = 0 if level and point[1] >= size[1] - 1 else margin
            if direction := passage.update(line, point, needed):
                yield "line_cross", {"line": name, "direction": direction}

    def _close(self, story: _Story, reason: str) -> Iterator[Event]:
        if story.announced:
            for name, visit in story.zones.items():
                if visit.inside:
                    yield self._event(story, "zone_leave", zone=name, dwell=round(visit.seconds, 2))
            duration = round(story.seen_at - story.began_at, 2)
            yield self._event(story, "end", duration=duration, reason=reason)

    def _event(self, story: _Story, kind: EventType, **details: str | float) -> Event:
        story.told = story.snapshot, self._media_time
        return Event(
            type=kind,
            camera=self._camera,
            time=self._time,
            media_time=self._media_time,
            object_id=story.object_id,
            subject=story.last,
            details=details,
            snapshot=story.snapshot,
        )

    def _markings(self) -> Iterator[Marking]:
        for name, zone in self.zones.items():
            inside = sum(s.announced and s.zones[name].inside for s in self._stories.values())
            yield Marking(f"{name}: {inside}", zone.points, lit=inside > 0)
        for name, points in self.lines.items():
            counts = ", ".join(f"{way} {self._crossings[name, way]}" for way in ("in", "out"))
            yield Marking(f"{name}: {counts}", points)
