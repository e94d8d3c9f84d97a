"""A state that has to last before it is worth an event."""

from __future__ import annotations

from dataclasses import dataclass

_BACK_SECONDS = 0.3  # a shorter break neither ends a state nor starts its count again


@dataclass(slots=True)
class Lasting:
    """Something that has to last before it counts."""

    since: float | None = None
    last_held: float = 0.0
    told: bool = False

    def update(self, holds: bool, now: float, seconds: float) -> tuple[bool, float] | None:
        """When it begins or ends: which of those, and how long it has lasted."""
        if holds:
            self.since, self.last_held = now if self.since is None else self.since, now
            if not self.told and now - self.since >= seconds:
                self.told = True
                return True, now - self.since
        elif self.since is not None and now - self.last_held >= _BACK_SECONDS:
            since, told, self.since, self.told = self.since, self.told, None, False
            return (False, self.last_held - since) if told else None
        return None
