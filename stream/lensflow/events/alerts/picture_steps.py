"""The steps that a camera is given for its rules on the whole picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from lensflow.core.events import Details, Event
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.events.alerts.lasting import LastingAlert, Moment, fault_details
from lensflow.events.alerts.rules import AlertRules
from lensflow.steps.custom_events import add_event
from lensflow.system.compute import compute
from lensflow.vision.tampering import KnownView

_LOOK_SECONDS = 0.5
_ADOPTION_SECONDS = 600  # after its alert, from which a new view is the right one


def with_picture_steps(steps: Sequence[Step], rules: AlertRules) -> list[Step]:
    """The view is checked before any effect has changed it, and answers once they are all there."""
    on_view = {n: rule for n, rule in rules.items() if {"covered", "turned"} & {*rule.faults}}
    on_answers = {name: rule for name, rule in rules.items() if rule.has_only_answers}
    first = [ViewAlerts(on_view)] if on_view else []
    for step in first:
        step.sees_a_hidden_room = any("backdrop" in each.provides for each in steps)
    return [*first, *steps, *([AnswerAlerts(on_answers)] if on_answers else [])]


class _PictureAlerts(Step):
    changes_picture = False
    stateful = True

    def __init__(self, rules: AlertRules) -> None:
        self._alerts = [LastingAlert(name, rule) for name, rule in rules.items()]

    def _update(self, alert: LastingAlert, found: Details | None, result: Result) -> Result:
        now = Moment(result.frame.media_time, result.frame.time)
        for kind, details in alert.update(found, now, self.context):
            result = add_event(result, kind, None, details)
        return result

    def interrupt(self) -> Sequence[Event]:
        for alert in self._alerts:
            alert.interrupt()
        return ()


class ViewAlerts(_PictureAlerts):
    """Raises the faults `covered` and `turned`."""

    name = "view"

    def __init__(self, rules: AlertRules) -> None:
        super().__init__(rules)
        self._view = KnownView(max(rule.dwell for rule in rules.values()) + _ADOPTION_SECONDS)
        self._looked_at = -math.inf

    async def process(self, result: Result) -> Result:
        frame = result.frame
        if frame.is_still or frame.media_time - self._looked_at < _LOOK_SECONDS:
            return result
        self._looked_at = frame.media_time
        fault = await compute(self._view.judge, frame)
        for alert in self._alerts:
            found = fault_details(fault) if fault and fault in alert.rule.faults else None
            result = self._update(alert, found, result)
        return result


class AnswerAlerts(_PictureAlerts):
    """Raises alerts on what classifiers say of the whole frame."""

    name = "answers"

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        self._alerts = [each for each in self._alerts if each.rule.is_about_the_frame(upstream)]
        return replace(upstream, private_picture=False)

    async def process(self, result: Result) -> Result:
        for alert in self._alerts:
            found = None
            if answers := alert.rule.answers_in(result.classifications):
                message = ", ".join(f"{name}: {label}" for name, label in answers.items())
                found = {"label": next(iter(answers.values())), "message": message}
            result = self._update(alert, found, result)
        return result
