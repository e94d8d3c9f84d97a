"""The step `events`."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from lensflow.core.detection import Detection, Track
from lensflow.core.events import OBJECT_EVENTS, Details, Event
from lensflow.core.frame import Frame, Size
from lensflow.core.info import PipelineInfo, ZoneInfo
from lensflow.core.parked import ParkedObject
from lensflow.core.result import Annotation, Result
from lensflow.core.step import Step
from lensflow.events.alerts.checks import check_labels
from lensflow.events.alerts.counts import CountAlerts
from lensflow.events.alerts.objects import ObjectAlerts
from lensflow.events.alerts.rules import AlertRules
from lensflow.events.crossings import LinePassage, ZoneVisit, margin_for
from lensflow.events.ground import Ground, GroundPlane
from lensflow.events.headcount import is_at_the_edge, is_behind
from lensflow.events.object_state import ObjectState
from lensflow.schema.options import Option
from lensflow.steps.custom_events import add_event
from lensflow.steps.options import Lines, Zones
from lensflow.steps.tracking.stationary import (
    SAME_PLACE,
    outlasts_an_outage,
    overlap,
)
from lensflow.system.compute import compute
from lensflow.system.tunables import tunables
from lensflow.vision.regions import LineSegment, Polygon, bottom_centre
from lensflow.vision.snapshots import shrink, snapshot_of, snapshot_quality

_BETTER = 1.15  # a picture has to be this much better to replace the snapshot
_UPDATE_SECONDS = 5.0
_LOST_SECONDS = 0.5  # for which an object is missed before it is no longer counted


class EventStep(Step):
    """Turns tracks into events: arriving, leaving, entering zones and crossing lines."""

    requires = ("tracks",)
    provides = ("events",)
    changes_picture = False
    event_types: tuple[str, ...] = OBJECT_EVENTS
    stateful = True

    def __init__(
        self,
        *,
        zones: Annotated[Zones | None, Option("Polygons by name.", "every", editable=True)] = None,
        lines: Annotated[
            Lines | None, Option("Pairs of points by name.", "every", editable=True)
        ] = None,
        alerts: Annotated[
            AlertRules | None, Option("Rules by name.", "every", editable=True)
        ] = None,
        ground: Annotated[
            Ground | None, Option("A rectangle of known size, for speeds.", "every", editable=True)
        ] = None,
    ) -> None:
        self._rules = {n: r for n, r in (alerts or {}).items() if not (r.types or r.faults)}
        self._on_own_events = {
            n: r for n, r in (alerts or {}).items() if r.types and {*r.types} <= {*OBJECT_EVENTS}
        }
        self._take_rules(PipelineInfo())
        self._ground = GroundPlane(ground) if ground else None
        if alerts:
            self.event_types = (*OBJECT_EVENTS, "alert")
        self.zones, self.lines = zones or {}, lines or {}
        self._objects: dict[int | None, ObjectState] = {}
        self._size: Size | None = None
        self._frame: Frame | None = None  # the latest, while there are rules
        self._camera, self._time, self._media_time = "", time.time(), 0.0
        self._frame_at = time.monotonic()
        self._index: int | None = None
        self._source_time: float | None = None
        self._sighted_at: dict[str, float] = {}  # for each parked object that is looked for

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        check_labels(self._rules | self._on_own_events, upstream)
        self._take_rules(upstream)
        zones = {name: ZoneInfo(zone.points, zone.dwell) for name, zone in self.zones.items()}
        return replace(
            super().connect(upstream),
            zones={**upstream.zones, **zones},
            lines={**upstream.lines, **self.lines},
        )

    def _take_rules(self, upstream: PipelineInfo) -> None:
        own = {n: rule for n, rule in self._rules.items() if not rule.is_about_the_frame(upstream)}
        on_objects = {n: rule for n, rule in own.items() if not rule.is_a_count}
        self._alerts = ObjectAlerts(on_objects, upstream.named_labels)
        self._counts = CountAlerts({n: rule for n, rule in own.items() if rule.is_a_count})

    async def process(self, result: Result) -> Result:
        frame = result.frame
        self._camera, self._time, self._media_time = frame.camera, frame.time, frame.media_time
        self._frame_at = time.monotonic()
        self._index, self._source_time = frame.index, frame.source_time
        self._frame = frame if self._rules else None
        if frame.size != self._size:
            self._size = frame.size
            self._polygons = {n: Polygon(zone.points, frame.size) for n, zone in self.zones.items()}
            self._segments = {
                n: LineSegment.on(points, frame.size) for n, points in self.lines.items()
            }
        for each in result.tracks:
            if each.detection.track not in self._objects:
                self._objects[each.detection.track] = self._begin(each.detection)
        if self.context.snapshots and (better := list(self._better_pictures(result))):
            await compute(self._photograph, frame, better)
        # Nothing is awaited from here on, so no event is made and then lost to a cancellation.
        gone = self._objects.keys() - {each.detection.track for each in result.tracks}
        events = [
            event for track in gone for event in self._close(self._objects.pop(track), "gone")
        ]
        for each in result.tracks:
            events += self._follow(self._objects[each.detection.track], each, result)
        self._note_who_is_present(result.frame.size)
        if self.context.parked:
            events += self._end_unclaimed("gone", self._not_found_in(result))
        result = replace(
            result,
            tracks=tuple(map(self._identified, result.tracks)),
            events=(*result.events, *events),
            annotations=(*result.annotations, *self._annotations()),
        )
        for kind, details in self._counts.due(self._objects.values(), result, self.context):
            result = add_event(result, kind, None, details)
        return result

    def interrupt(self) -> Sequence[Event]:
        unclaimed = list(self.context.parked.values())
        return [*self._end(list(self._objects)), *self._end_unclaimed("stream_ended", unclaimed)]

    def hand_over(self) -> Sequence[Event]:
        for track, state in list(self._objects.items()):
            if state.announced and state.parked:
                self.context.parked[state.object_id] = self._as_parked(self._objects.pop(track))
        return self._end(list(self._objects))

    def pause(self) -> Sequence[Event]:
        self._sighted_at.clear()
        states = self._objects.items()
        return self._end([track for track, state in states if not outlasts_an_outage(state.last)])

    def _end(self, tracks: Sequence[int | None]) -> Sequence[Event]:
        self._counts.interrupt()
        now = time.monotonic()  # a file's time may be any other day's
        self._time, self._frame_at = self._time + now - self._frame_at, now
        states = [self._objects.pop(track) for track in tracks]
        return [event for state in states for event in self._close(state, "stream_ended")]

    def _as_parked(self, state: ObjectState) -> ParkedObject:
        stays = {name: visit.seconds for name, visit in state.zones.items() if visit.inside}
        return ParkedObject(
            camera=self._camera,
            object_id=state.object_id,
            detection=state.last,
            since=self._time - (self._media_time - state.began_at),
            zones={name: self._time - seconds for name, seconds in stays.items()},
        )

    def _take_over(self, state: ObjectState, parked: ParkedObject) -> Iterator[Event]:
        """Make it the object that an earlier run announced."""
        del self.context.parked[parked.object_id]
        state.object_id, state.announced, state.held = parked.object_id, True, []
        state.began_at = self._media_time - (self._time - parked.since)
        state.left_at = parked.detection.box, self._media_time + 2 * tunables().stationary
        state.last = replace(state.last, stationary=True)
        state.told, state.moving_at = (state.snapshot, self._media_time), state.began_at
        state.zones = {name: ZoneVisit(zone.dwell) for name, zone in self.zones.items()}
        for name, came_at in parked.zones.items():
            if name in state.zones:
                state.zones[name].resume(self._time - came_at, self._media_time)
            else:  # the zone has been removed
                dwell = round(self._time - came_at, 2)
                yield self._event(state, "zone_leave", zone=name, dwell=dwell)

    def _parked_at(self, found: Detection) -> ParkedObject | None:
        waiting = self.context.parked.values()
        return next((p for p in waiting if overlap(p.detection.box, found.box) > SAME_PLACE), None)

    def _not_found_in(self, result: Result) -> list[ParkedObject]:
        """The parked objects that have been looked for long enough. Weak sightings count."""
        now = self._media_time
        for found in (*result.objects, *result.weak):
            if parked := self._parked_at(found):
                self._sighted_at[parked.object_id] = now
        return [
            parked
            for subject, parked in self.context.parked.items()
            if now - self._sighted_at.setdefault(subject, now) > tunables().parked_search
        ]

    def _end_unclaimed(self, reason: str, unclaimed: Sequence[ParkedObject]) -> Iterator[Event]:
        for parked in unclaimed:
            self._camera = parked.camera
            state = self._begin(parked.detection)
            yield from self._take_over(state, parked)
            yield from self._close(state, reason)

    def _note_who_is_present(self, size: Size) -> None:
        """An object's successor hides nobody, so only those count that were there beside it."""
        now, tracks = self._media_time, frozenset(self._objects)
        seen = [s.last for s in self._objects.values() if s.announced and s.seen_at == now]
        for state in self._objects.values():
            if state.seen_at == now:
                state.present_at, state.beside = now, tracks
            elif is_behind(state.last, [each for each in seen if each.track in state.beside], size):
                state.present_at = now
                for visit in state.zones.values():
                    visit.prolong(now)

    def _is_lost(self, state: ObjectState) -> bool:
        return self._media_time - state.present_at > _LOST_SECONDS and not state.last.stationary

    def _identified(self, track: Track) -> Track:
        state = self._objects[track.detection.track]
        if not state.announced:
            return track
        return replace(track, object_id=state.object_id, lost=self._is_lost(state))

    def _begin(self, found: Detection) -> ObjectState:
        zones = {name: ZoneVisit(zone.dwell) for name, zone in self.zones.items()}
        lines = {name: LinePassage() for name in self.lines}
        return ObjectState(found, self._media_time, self._media_time, zones, lines, found.box)

    def _better_pictures(self, result: Result) -> Iterator[tuple[ObjectState, Detection]]:
        for found in (each.detection for each in result.tracks if each.seen):
            state, quality = self._objects[found.track], snapshot_quality(found, result.frame.size)
            if quality > _BETTER * state.snapshot_quality:
                state.snapshot_quality = quality
                yield state, found

    def _photograph(self, frame: Frame, subjects: Sequence[tuple[ObjectState, Detection]]) -> None:
        small = frame.showing(shrink(frame.picture))
        for state, found in subjects:
            state.snapshot = snapshot_of(small, found, frame.size)

    def _follow(self, state: ObjectState, track: Track, result: Result) -> Iterator[Event]:
        before = (_identity(state.last), state.parked) if state.announced else None
        score = track.detection.score if track.mean_score is None else track.mean_score
        state.last = replace(track.detection, score=score)
        if state.left_at and self._media_time < state.left_at[1]:
            unmoved = overlap(state.left_at[0], state.last.box) > SAME_PLACE
            state.last = replace(state.last, stationary=unmoved or state.last.stationary)
        if track.seen or track.detection in result.objects:  # or held there by a still scene
            state.seen_at = self._media_time
            state.held += self._moves(state, result.frame.size)
        if not track.confirmed:
            return
        if not state.announced and (parked := self._parked_at(state.last)):
            before = _identity(replace(state.last, label=parked.detection.label)), True
            yield from self._take_over(state, parked)
        if not state.announced:
            state.announced = True
            yield self._event(state, "new")
        while state.held:
            kind, details = state.held.pop(0)
            if kind == "line_cross":
                way = details["line"], details["direction"]
                self.context.line_totals[way] += 1
                state.crossed_at[way] = self._media_time
            yield self._event(state, kind, **details, **self._speed(state))
        if self._rules and state.seen_at == self._media_time:
            for details in self._alerts.due(state, track.detection, result, self.context):
                yield self._event(state, "alert", **details, **self._speed(state))
        else:
            yield from self._overdue(state, ended=False)
        snapshot, told_at = state.told
        is_due = self._media_time - told_at >= _UPDATE_SECONDS
        changed = before is not None and before != (_identity(state.last), state.parked)
        if changed or (is_due and state.snapshot is not snapshot):
            rest_changed = before is not None and before[1] != state.parked
            yield replace(self._event(state, "update"), rest_changed=rest_changed)

    def _overdue(self, state: ObjectState, *, ended: bool) -> Iterator[Event]:
        if self._rules:
            for details in self._alerts.overdue(state, self._frame, self.context, ended=ended):
                yield self._event(state, "alert", **details, **self._speed(state))

    def _moves(self, state: ObjectState, size: Size) -> Iterator[tuple[str, Details]]:
        point, margin = bottom_centre(state.last.box), margin_for(state.last.box, size)
        state.trail.add((point[0] / size[0], point[1] / size[1]))
        if self._ground and (place := self._ground.place_of(state.last.box, size)):
            state.speedometer.add(place, self._media_time)
        for name, visit in state.zones.items():
            if visit.update(self._polygons[name], point, margin, self._media_time):
                kind = "zone_enter" if visit.inside else "zone_leave"
                yield kind, {"zone": name, "dwell": round(visit.seconds, 2)}
        for name, passage in state.lines.items():
            line = self._segments[name]
            # At the frame's bottom it can get no further past a line that runs along there.
            level = abs(line.end[0] - line.start[0]) > 4 * abs(line.end[1] - line.start[1])
            needed = 0 if level and point[1] >= size[1] - 1 else margin
            if direction := passage.update(line, point, needed):
                yield "line_cross", {"line": name, "direction": direction}

    def _close(self, state: ObjectState, reason: str) -> Iterator[Event]:
        if state.announced:
            yield from self._overdue(state, ended=True)
            for name, visit in state.zones.items():
                if visit.inside:
                    yield self._event(state, "zone_leave", zone=name, dwell=round(visit.seconds, 2))
            duration = round(state.seen_at - state.began_at, 2)
            course = {"path": state.trail.path(), "speed": state.speedometer.median()}
            known = {key: value for key, value in course.items() if value not in (None, [])}
            yield self._event(state, "end", duration=duration, reason=reason, **known)

    def _speed(self, state: ObjectState) -> Details:
        speed = state.speedometer.current(self._media_time)
        return {} if speed is None else {"speed": speed}

    def _event(self, state: ObjectState, kind: str, **details: Any) -> Event:
        state.told = state.snapshot, self._media_time
        return Event(
            type=kind,
            camera=self._camera,
            time=self._time,
            media_time=self._media_time,
            frame=self._index,
            source_time=self._source_time,
            object_id=state.object_id,
            subject=state.last,
            details=details,
            snapshot=state.snapshot,
        )

    def _in_sight(self, states: Sequence[ObjectState]) -> int:
        """How many they are, as the live counts have it."""
        seen, size = sum(not self._is_lost(state) for state in states), self._size or (1, 1)
        return seen or int(any(not is_at_the_edge(state.last, size) for state in states))

    def _annotations(self) -> Iterator[Annotation]:
        for name, zone in self.zones.items():
            within = [s for s in self._objects.values() if s.announced and s.zones[name].inside]
            inside = self._in_sight(within)
            yield Annotation(f"{name}: {inside}", zone.points, lit=inside > 0)
        for name, points in self.lines.items():
            totals = self.context.line_totals
            counts = ", ".join(f"{way} {totals[name, way]}" for way in ("in", "out"))
            yield Annotation(f"{name}: {counts}", points)


def _identity(found: Detection) -> tuple[str | None, ...]:
    return found.label, found.name, found.plate
