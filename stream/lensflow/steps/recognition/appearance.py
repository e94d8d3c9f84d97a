"""The step `appearance`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame
from lensflow.core.transform import Floats
from lensflow.steps.recognition.recogniser import Recogniser, Study, side_of
from lensflow.vision.colouring import Colouring, colouring_of, in_words, light_of, signature_of

_PARTS = ("face", "hand", "plate")  # whose colour says nothing, or is someone's skin
_ENOUGH_LOOKS = 8  # so that a parked car keeps its colour at dusk
_NEARER = 1.4  # times as large as at any look so far, which is worth another
_LIGHT_SECONDS = 2.0  # for which one measure of the light serves


class Appearance(Recogniser[Colouring]):
    """Gives each object its main colours, by which to search for it and for others like it."""

    needs_detail = False
    interval = 1.0
    eager_tries = 2

    _light: Floats | None = None
    _light_at = -math.inf

    def wants(self, found: Detection) -> bool:
        return found.label not in _PARTS and not self.sees_a_hidden_room

    def pause_for(self, study: Study[Colouring], found: Detection) -> float:
        if side_of(found) > _NEARER * study.largest:
            return self.interval
        return math.inf if len(study.looks) >= _ENOUGH_LOOKS else super().pause_for(study, found)

    async def look(self, frame: Frame, found: Detection) -> Colouring | None:
        if frame.is_still or abs(frame.media_time - self._light_at) > _LIGHT_SECONDS:
            self._light, self._light_at = light_of(frame.picture), frame.media_time
        if self._light is None:
            return None
        return colouring_of(frame.picture, found.box, self._light, person=found.label == "person")

    def conclude(self, looks: Sequence[Colouring], *, still: bool) -> Mapping[str, Any]:
        colour = in_words(looks) if looks else None
        return {"colour": colour, "signature": signature_of(looks)} if colour else {}
