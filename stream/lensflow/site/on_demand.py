"""Which steps of an `on_demand` recipe have to run on every frame."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import takewhile

from lensflow.config.spec import PipelineSpec, StepSpec

_FINDINGS = {"objects", "tracks", "landmarks", "mask"}


@dataclass(frozen=True, slots=True)
class Division:
    deferred: tuple[StepSpec, ...]  # to run only if a result's faces or masks are read
    running: tuple[StepSpec, ...]


def divide(pipeline: PipelineSpec, *, may_defer: bool) -> Division:
    """Leave out the person's matte if no step uses it, and put off the faces if none uses them."""
    steps = pipeline.steps
    if not pipeline.on_demand:
        return Division((), steps)
    finders = tuple(takewhile(lambda step: _FINDINGS & {*step.declaration.provides}, steps))
    later = steps[len(finders) :]
    needs = {feature for step in later for feature in step.declaration.requires}
    if "person" not in needs:
        later = tuple(step for step in later if "person" not in step.declaration.provides)
    has_matte = any("person" in step.declaration.provides for step in later)
    chosen = any(step.model and step.model.chosen for step in finders)  # a bad one is refused now
    if may_defer and not chosen and has_matte and needs == {"person"}:
        return Division(finders, later)
    return Division((), finders + later)
