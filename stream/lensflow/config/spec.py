"""What is to run, with every file read and every override applied."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lensflow.config.recipe import Recipe, Want
from lensflow.config.settings import CameraSettings, ConfigFile
from lensflow.config.shorthands import shorthands
from lensflow.core.known import Known
from lensflow.core.step import Declaration, Feature, Step
from lensflow.events.alerts.rules import AlertRule, AlertRules
from lensflow.models.manifest import Manifest
from lensflow.schema.options import Factory
from lensflow.sinks.function import NamedSink
from lensflow.sinks.output import OutputTarget
from lensflow.sources.arrays import Arrays

_PAINTED: tuple[Feature, ...] = "mask", "person", "landmarks", "hands", "poses"


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelSpec:
    manifest: Manifest
    weights: Path | None  # in place of the manifest's files
    device: str | None  # in place of the camera's
    recipe_labels: tuple[str, ...]  # of the recipe's own model, which this may have replaced


@dataclass(frozen=True, slots=True, kw_only=True)
class StepSpec:
    name: str
    factory: Factory
    step_type: type[Step]
    options: Mapping[str, Any] = field(repr=False)
    model: ModelSpec | None = None
    more_models: tuple[ModelSpec, ...] = ()
    optional: bool = False  # it is left out, with a warning, if its model cannot be downloaded

    @property
    def declaration(self) -> Declaration:
        return self.step_type.declare(self.name, self.options)


@dataclass(frozen=True, slots=True, kw_only=True)
class PipelineSpec:
    name: str
    steps: tuple[StepSpec, ...]
    paint: bool
    recipe: Recipe = field(repr=False, compare=False)  # overridden, and with its unwanted steps
    # Of settings that do not do all that they seem to.
    warnings: tuple[str, ...] = field(default=(), compare=False)

    @property
    def main(self) -> StepSpec | None:
        """The last step that has a model."""
        with_models = (step for step in reversed(self.steps) if step.model)
        return min(with_models, key=lambda step: step.step_type.auxiliary, default=None)

    def provides(self, feature: Feature) -> bool:
        return any(feature in step.declaration.provides for step in self.steps)


@dataclass(frozen=True, slots=True, kw_only=True)
class CameraSpec:
    """One camera. If one `runs_as` another, a reload need not restart it."""

    name: str
    settings: CameraSettings  # for its source, its clips and its engine
    pipeline: PipelineSpec
    fps: float
    outputs: tuple[OutputTarget, ...] = ()
    masks: Path | None = None
    state_dir: Path | None = field(default=None, compare=False)  # which remembers certificates
    arrays: Arrays | None = field(default=None, repr=False, compare=False)  # a program's own
    sole: bool = False  # it was the only one at the start, so its outputs do not carry its name

    @property
    def takes_over_parked(self) -> bool:
        """Whether it can go on with the objects that an earlier run of it left open."""
        return self.settings.is_live and self.pipeline.provides("events")

    @property
    def alert_rules(self) -> AlertRules:
        """Its steps' rules, and those of its own that need no step."""
        own = (dict(self.settings)["alerts"] or {}).items()
        rules = {name: rule for name, rule in own if not rule.needs_objects}
        for step in self.pipeline.steps:
            if isinstance(given := step.options.get("alerts"), dict):  # or a plug-in's namesake
                rules |= {name: rule for name, rule in given.items() if isinstance(rule, AlertRule)}
        return rules

    @property
    def has_only_boxes(self) -> bool:
        """Whether its steps leave the picture alone, and find nothing to paint but boxes."""
        painted = any(map(self.pipeline.provides, _PAINTED))
        changed = any(step.step_type.changes_picture for step in self.pipeline.steps)
        return not (self.settings.privacy or painted or changed)

    def runs_as(self, other: CameraSpec) -> bool:
        """Whether they differ at most in how their steps were written."""
        steps = {key: getattr(other.settings, key) for key in ("pipeline", "steps", *shorthands())}
        same = replace(self, settings=other.settings) == other
        own = dict(self.settings) | steps == dict(other.settings)
        return same and own and self.alert_rules == other.alert_rules

    def with_settings(self, **changes: Any) -> CameraSpec:
        """A copy with other settings for its source or its engine. They are not checked."""
        return replace(self, settings=self.settings.model_copy(update=changes))


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """What the user asked for, kept so that the file can be read again."""

    sources: Sequence[Any] = field(default=(), repr=False)
    config: Path | None = None
    flags: Mapping[str, Any] = field(default_factory=dict, repr=False)  # None is "not given"
    wants: frozenset[Want] = frozenset()  # what the calling program would read
    content: bytes | None = field(default=None, repr=False)  # in place of what `config` holds


@dataclass(frozen=True, slots=True, kw_only=True)
class SiteSpec:
    config: Path | None
    settings: ConfigFile  # with the flags applied, and without cameras, defaults and sinks
    cameras: Mapping[str, CameraSpec]
    sinks: tuple[NamedSink, ...]  # which all cameras share
    whole_site: bool  # the cameras are the file's, and not sources from the command line
    other_broker: bool  # a flag has replaced the file's
    sole_camera: str | None
    flagged_keys: frozenset[str] = frozenset()  # which flags set for every camera
    flagged_site_keys: frozenset[str] = frozenset()  # and for the whole run
    content: bytes = field(default=b"", repr=False)  # of the file, secrets and all
    known: Known = field(default_factory=Known, repr=False)  # as listed, without features

    @property
    def live(self) -> bool:
        return self.editable or any(camera.settings.is_live for camera in self.cameras.values())

    @property
    def editable(self) -> bool:
        """Whether the page may change its cameras, and so it runs on even with none."""
        web = self.settings.web
        return bool(web and web.edit and self.config and self.whole_site)

    @property
    def keeps_history(self) -> bool:
        """Whether events are worth storing even if nothing reads them as they come."""
        cameras = self.cameras.values()
        watchful = any(camera.settings.record or camera.alert_rules for camera in cameras)
        return self.live and (watchful or bool(self.settings.event_days))

    def files_read(self) -> Iterator[Path]:
        """All inputs apart from the sources."""
        if self.config:
            yield self.config
        for camera in self.cameras.values():
            own = camera.settings
            names = [own.model, own.detector, *own.pipeline]
            yield from (Path(name) for name in names if name and Path(name).is_file())
            models = (step.model for step in camera.pipeline.steps)
            yield from (model.weights for model in models if model and model.weights)
            backgrounds = (step.options.get("background") for step in camera.pipeline.steps)
            spared = (
                each for step in camera.pipeline.steps for each in step.options.get("spare", ())
            )
            yield from (each for each in (*backgrounds, *spared) if isinstance(each, Path))
