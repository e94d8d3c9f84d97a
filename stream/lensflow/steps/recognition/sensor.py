"""One taught sensor over time: when to look at its area, and when its state has changed."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lensflow.core.frame import Pixels
from lensflow.core.known import UNKNOWN, Example
from lensflow.core.transform import Floats
from lensflow.vision.state_matching import Match, differ, glance_at, has_only_drifted

# Seconds for which it has to be seen: another state; no state; and none, behind a tracked object.
_TO_CHANGE, _TO_GIVE_UP, _TO_WAIT_BEHIND = 3.0, 10.0, 60.0
# Seconds between looks, while things move in the area, and while nothing changes.
_WHILE_BUSY, _WHILE_STILL = 4.0, 60.0
_SLACK = 1e-3  # seconds


class Sensor:
    """Its times are media times."""

    def __init__(self) -> None:
        self.state: str | None = None  # until one has lasted
        self.score: float | None = None  # until the first look
        self._examples: Sequence[Example] = ()
        self._glance: Pixels | None = None
        self._looked: tuple[float, Pixels | None] = -math.inf, None  # when, and at which glance
        self._held: Floats | None = None  # the last look's patches, if they showed its state
        self._next: str | None = None  # what the last look showed, if not its state
        self._next_since = self._left_at = self._due_at = math.inf

    def needs_a_look(self, view: Pixels, now: float, examples: Sequence[Example]) -> bool:
        """Take a glance, which costs next to nothing."""
        if examples != self._examples:
            self._examples = examples
            self.interrupt()
        glance = glance_at(view)
        is_busy, self._glance = differ(glance, self._glance), glance
        looked_at, seen = self._looked
        pause = _WHILE_STILL if not differ(glance, seen) else _WHILE_BUSY if is_busy else 0
        return now + _SLACK >= min(looked_at + pause, self._due_at)

    def see(self, match: Match | None, patches: Floats, now: float, *, blocked: bool) -> None:
        """Take a look's outcome. `blocked` says that a tracked object is in the area."""
        shown, score = answer_of(match)
        if match and shown == UNKNOWN and match.state == self.state and match.is_likely:
            is_as_before = self._held is not None and has_only_drifted(patches, self._held)
            shown, score = (match.state, 0.5) if is_as_before else (shown, score)
        self._looked = now, self._glance
        if shown != self._next:
            self._next, self._next_since = shown, now
        self._left_at = min(self._left_at, now)
        lost_at = self._left_at + (_TO_WAIT_BEHIND if blocked else _TO_GIVE_UP)
        self._due_at = lost_at if shown == UNKNOWN else self._next_since + _TO_CHANGE
        is_first = self.state is None and shown != UNKNOWN
        if shown == self.state or is_first or now + _SLACK >= self._due_at:
            self.state, self.score = shown, score
            self._forget_the_change()
            self._held = patches
        elif self.score is None:
            self.score = score

    def interrupt(self) -> None:
        """Time in which nothing was seen does not count, and anything may have happened in it."""
        self._forget_the_change()
        self._looked, self._held = (-math.inf, None), None

    def _forget_the_change(self) -> None:
        self._next = None
        self._next_since = self._left_at = self._due_at = math.inf


def answer_of(match: Match | None) -> tuple[str, float]:
    """The state that one look shows, with a score from 0.5 to 1."""
    return (match.state, 1 - match.strain / 2) if match and match.strain <= 1 else (UNKNOWN, 1.0)
