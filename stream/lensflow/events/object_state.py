"""What the step `events` knows of one object."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field

from lensflow.core.detection import Box, Detection
from lensflow.core.events import Details, Snapshot, unique_id
from lensflow.core.parked import is_parked
from lensflow.events.crossings import LinePassage, ZoneVisit
from lensflow.events.ground import Speedometer
from lensflow.events.trail import Trail

_RECENT_SECONDS = 1.5


@dataclass(slots=True, eq=False)
class ObjectState:
    """Its times are media times."""

    last: Detection
    began_at: float
    seen_at: float
    zones: dict[str, ZoneVisit]
    lines: dict[str, LinePassage]
    origin: Box  # where it was first seen, or last parked
    object_id: str = field(default_factory=unique_id)
    announced: bool = False
    # What it did before it was confirmed, which is told after its `new`.
    held: list[tuple[str, Details]] = field(default_factory=list)
    snapshot_quality: float = 0.0
    snapshot: Snapshot | None = None
    told: tuple[Snapshot | None, float] = (None, 0.0)  # the snapshot last sent, and when
    # Where an earlier run left it, and the time by which the tracker will know it as still.
    left_at: tuple[Box, float] | None = None
    trail: Trail = field(default_factory=Trail)
    speedometer: Speedometer = field(default_factory=Speedometer)
    crossed_at: dict[tuple[str, str], float] = field(default_factory=dict)  # by line and direction
    # By rule and place: the latest entry or crossing that the rule has dealt with.
    alerted: dict[tuple[str, ...], float] = field(default_factory=dict)
    # By rule: an alert that waits for the end of a cooldown, and since when.
    delayed: dict[str, tuple[float, Details]] = field(default_factory=dict)
    excepted_by: set[str] = field(default_factory=set)  # the rules that its name has silenced
    recent: deque[tuple[float, Box]] = field(default_factory=deque)  # its latest sightings
    moving_at: float = 0.0  # when it was last not parked
    present_at: float = 0.0  # when it was last seen, or taken to be hidden
    beside: Collection[int | None] = ()  # the tracks that there were when it was last seen

    @property
    def parked(self) -> bool:
        return is_parked(self.last.label, stationary=self.last.stationary)

    def note_sighting(self, now: float) -> None:
        self.recent.append((now, self.last.box))
        while len(self.recent) > 2 and now - self.recent[0][0] > _RECENT_SECONDS:
            self.recent.popleft()
