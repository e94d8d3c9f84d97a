"""What a camera's steps will report, for the statistics, MQTT and the page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lensflow.core.events import Watchlist
from lensflow.core.metrics import CameraMetrics
from lensflow.core.stages import Step
from lensflow.site.assembly import classes_of
from lensflow.steps.detect import Detect
from lensflow.steps.events import EventStep
from lensflow.steps.model_step import ModelStep
from lensflow.steps.motion import Motion
from lensflow.vision.annotate import legend


def introduce(steps: Sequence[Step], metrics: CameraMetrics, *, paints: bool) -> None:
    watchlist = _watchlist_of(steps)
    metrics.models = dict(_models_of(steps))
    metrics.layout = _layout_of(steps, watchlist) | ({} if paints else {"legend": []})
    metrics.watch_for(watchlist)


def _layout_of(steps: Sequence[Step], watchlist: Watchlist) -> dict[str, object]:
    report = next((step for step in steps if isinstance(step, EventStep)), EventStep())
    many = any(
        isinstance(s, Detect) and not s.labels and len(s.runner.model.manifest.labels) > 1
        for s in steps
    )
    marked = bool(report.zones or report.lines)
    return {
        "legend": legend(
            classes_of(steps), ["object"] if many else watchlist.labels, marked=marked
        ),
        "zones": [{"name": name, **zone.model_dump()} for name, zone in report.zones.items()],
        "lines": [{"name": name, "points": points} for name, points in report.lines.items()],
    }


def _watchlist_of(steps: Sequence[Step]) -> Watchlist:
    report = next((step for step in steps if isinstance(step, EventStep)), None)
    if report is None:
        return Watchlist()
    labels, open_ended = list[str](), False
    for step in steps:
        if isinstance(step, Detect) and not step.labels:
            # A topic for each of eighty classes would be noise. The others come as they are seen.
            labels.append(step.runner.model.manifest.labels[0])
            open_ended = True
        elif isinstance(step, Detect | Motion):
            labels += step.labels
    zones, lines = tuple(report.zones), tuple(report.lines)
    return Watchlist(labels=tuple(labels), open_ended=open_ended, zones=zones, lines=lines)


def _models_of(steps: Sequence[Step]) -> Iterator[tuple[str, dict[str, str]]]:
    for step in steps:
        if isinstance(step, ModelStep):
            engine, name = step.runner.engine, step.runner.model.manifest.name
            yield name, {"device": engine.device, "precision": engine.precision}
