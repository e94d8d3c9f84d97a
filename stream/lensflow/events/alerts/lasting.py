"""Alerts on a condition that has lasted: a count, a fault, or what the whole picture shows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lensflow.core.events import Details
from lensflow.core.step import StepContext
from lensflow.events.alerts.arming import is_armed, take_turn
from lensflow.events.alerts.rules import AlertRule, Fault

_BREAK_SECONDS = 3  # for which a condition may lapse, and still be the same one
_FAULTS: dict[Fault, tuple[str, str]] = {
    "offline": ("The camera is offline", "The camera is online again"),
    "covered": ("The camera is covered, or sees nothing", "The camera can see again"),
    "turned": ("The camera has been turned away", "The camera has a known view again"),
    "not_recording": ("Recording has stopped", "Recording goes on again"),
}


class Moment(NamedTuple):
    seconds: float  # on a clock that never steps
    unix_time: float


@dataclass(slots=True)
class _Spell:
    since: float
    held_at: float
    raised: Details | None = None


class LastingAlert:
    """Raises one alert each time that its condition has held for the rule's dwell."""

    def __init__(self, name: str, rule: AlertRule) -> None:
        self.name, self.rule = name, rule
        self._spell: _Spell | None = None

    def update(
        self, found: Details | None, now: Moment, context: StepContext
    ) -> Iterator[tuple[str, Details]]:
        """The types and details of the events that are due. `found` is None unless it holds."""
        spell = self._spell
        if found is None:
            if spell and now.seconds - spell.held_at > _BREAK_SECONDS:
                self._spell = None
                if spell.raised and (fault := spell.raised.get("fault")):
                    duration = round(spell.held_at - spell.since, 2)
                    ended = {"duration": duration, "message": _FAULTS[fault][1]}
                    yield "recovered", {"alert": self.name, **fault_details(fault), **ended}
            return
        spell = self._spell = spell or _Spell(now.seconds, now.seconds)
        spell.held_at, lasted = now.seconds, now.seconds - spell.since
        if (
            not spell.raised
            and lasted >= self.rule.dwell
            and is_armed(self.rule, context, now.unix_time)
            and take_turn(self.name, self.rule, context, now.seconds)
        ):
            spell.raised = found
            yield "alert", {"alert": self.name, **found, "dwell": round(lasted, 2)}

    def interrupt(self) -> None:
        """Time in which nothing was seen does not count towards the dwell."""
        if self._spell and not self._spell.raised:
            self._spell = None


def fault_details(fault: Fault, cause: str | None = None) -> Details:
    message = _FAULTS[fault][0] + (f": {cause}" if cause else "")
    return {"label": fault, "fault": fault, "message": message}
