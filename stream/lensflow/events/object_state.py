"""What the step `events` knows of one object."""

from __future__ import annotations

from dataclasses import dataclass, field

from lensflow.core.detection import Box, Detection
from lensflow.core.events import Details, Snapshot, unique_id
from lensflow.core.parked import is_parked
from lensflow.events.crossings import LinePassage, ZoneVisit
from lensflow.events.ground import Speedometer
from lensflow.events.trail import Trail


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
    alerted: set[str] = field(default_factory=set)  # the rules that have had their say
    moving_at: float = 0.0  # when it was last not parked

    @property
    def parked(self) -> bool:
        return is_parked(self.last.label, stationary=self.last.stationary)
