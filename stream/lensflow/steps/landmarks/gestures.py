"""The step `gestures`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from lensflow.core.events import Event
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.schema.options import Option
from lensflow.steps.custom_events import add_event
from lensflow.steps.lasting import Lasting
from lensflow.steps.options import Seconds
from lensflow.vision.gestures import GESTURES


class Gestures(Step):
    """Raises the event `gesture`, once each time that a hand holds one."""

    requires = ("hands", "events")
    event_types = ("gesture",)
    stateful = True
    changes_picture = False

    def __init__(
        self, *, hold_seconds: Annotated[Seconds, Option("For which one has to be held.")] = 0.4
    ) -> None:
        self._seconds = hold_seconds
        self._held: dict[int | None, dict[str, Lasting]] = {}

    async def process(self, result: Result) -> Result:
        tracks = [each.detection for each in result.tracks if each.detection.label == "hand"]
        self._held = {
            hand.track: self._held.get(hand.track) or {name: Lasting() for name in GESTURES}
            for hand in tracks
        }
        in_view, now = {each.track: each for each in result.objects}, result.frame.media_time
        for track, held in self._held.items():
            hand = in_view.get(track)
            for name, state in held.items():
                change = state.update(bool(hand and hand.gesture == name), now, self._seconds)
                if hand and change and change[0]:
                    result = add_event(result, "gesture", replace(hand, landmarks=None), {})
        return result

    def interrupt(self) -> Sequence[Event]:
        self._held = {}
        return ()
