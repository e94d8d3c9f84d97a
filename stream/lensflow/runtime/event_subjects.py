"""Gives a step's own event the `object_id` of its subject, wherever that step stands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lensflow.core.detection import Detection, Track
from lensflow.core.events import Event
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.steps.tracking.stationary import SAME_PLACE, overlap

_PATIENCE_SECONDS = 3  # for its track to be confirmed


class EventSubjects:
    """Holds such an event until its object has had its `new`, or is not going to have one."""

    def __init__(self, steps: Sequence[Step]) -> None:
        last = max((n for n, step in enumerate(steps) if "events" in step.provides), default=None)
        self._naming = None if last is None else steps[last]
        self._earlier = steps[: last or 0]
        self._held: list[Event] = []

    def passing(self, step: Step, events: Sequence[Event], result: Result) -> list[Event]:
        """Those of the step's events, and of the earlier ones, that can go out now."""
        ready: list[Event] = []
        for event in events:
            (self._held if self._has_to_wait(step, event) else ready).append(event)
        if step is self._naming and self._held:
            held, self._held = self._held, []
            for event in held:
                named, is_settled = _named(event, result)
                (ready if is_settled else self._held).append(named)
        return ready

    def release(self) -> list[Event]:
        """All that wait, as they are, since no frame is going to name them."""
        held, self._held = self._held, []
        return held

    def _has_to_wait(self, step: Step, event: Event) -> bool:
        if self._naming is None or event.subject is None or event.object_id:
            return False
        return event.subject.track is not None or step in self._earlier


def _named(event: Event, result: Result) -> tuple[Event, bool]:
    """The event with what this frame tells of its subject, and whether that is all."""
    assert event.subject is not None
    waited = result.frame.media_time - event.media_time
    if waited < 0:  # frames overlap in the earlier steps
        return event, False
    track = _track_of(event.subject, result.tracks, same_frame=waited == 0)
    if track is None:
        return event, True
    subject = replace(event.subject, track=track.detection.track)
    named = replace(event, subject=subject, object_id=track.object_id)
    return named, bool(track.object_id) or waited > _PATIENCE_SECONDS


def _track_of(subject: Detection, tracks: Sequence[Track], *, same_frame: bool) -> Track | None:
    if subject.track is not None:
        return next((each for each in tracks if each.detection.track == subject.track), None)

    def closeness(track: Track) -> float:
        return overlap(track.detection.box, subject.box) if track.seen and same_frame else 0

    nearest = max(tracks, key=closeness, default=None)
    return nearest if nearest and closeness(nearest) > SAME_PLACE else None
