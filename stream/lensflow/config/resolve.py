"""What is to run: the configuration file, with the flags laid over it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from lensflow.config.recipe import load_recipe
from lensflow.config.settings import CameraSettings, ConfigFile, RunSettings
from lensflow.config.web import WebSettings
from lensflow.core.address import is_address
from lensflow.core.callables import SinkFunction
from lensflow.core.errors import ConfigError, suggest
from lensflow.core.names import safe_name
from lensflow.core.registry import SINKS
from lensflow.schema.options import options_of
from lensflow.schema.validation import Section, parse
from lensflow.schema.yaml_file import Document, read_yaml
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.sources.standard_input import STANDARD_INPUT
from lensflow.sources.webcam_devices import webcam_name

SourceName = str | int | os.PathLike[str]

_MODEL_KEYS = frozenset({"model", "weights", "detector"})


class _MqttFlags(Section):
    mqtt_results: bool | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """What the user asked for, kept so that the file can be read again."""

    sources: Sequence[SourceName] = field(default=(), repr=False)
    config: Path | None = None
    flags: Mapping[str, Any] = field(default_factory=dict, repr=False)  # None is "not given"


@dataclass(frozen=True, slots=True, kw_only=True)
class Deployment:
    config: Path | None
    settings: ConfigFile  # its own `cameras` and `defaults` have been merged into the next
    cameras: Mapping[str, CameraSettings]
    whole_site: bool  # the cameras are the file's, and not sources from the command line
    sinks: Mapping[str, Callable[[], SinkFunction]]

    @property
    def live(self) -> bool:
        return any(camera.is_live for camera in self.cameras.values())

    def files_read(self) -> Iterator[Path]:
        """Apart from the sources."""
        if self.config:
            yield self.config
        for camera in self.cameras.values():
            names = camera.weights, camera.model, camera.detector, camera.pipeline
            yield from (Path(name) for name in names if name and Path(name).is_file())


def resolve(request: Request) -> Deployment:
    document = read_yaml(request.config) if request.config else Document({})
    file = parse(ConfigFile, document)
    flags = {key: value for key, value in request.flags.items() if value is not None}
    mqtt = _mqtt(file.mqtt, flags.pop("mqtt", None), flags.pop("mqtt_results", None))
    web = _web(file.web, flags.pop("web", None))
    known = {*RunSettings.model_fields, *CameraSettings.model_fields} - {"source"}
    for key in flags.keys() - known:
        raise ConfigError(f"Unknown setting '{key}'. {suggest(key, known)}")
    for_run = {key: flags.pop(key) for key in RunSettings.model_fields if key in flags}
    run, for_all = parse(RunSettings, Document(for_run)), parse(CameraSettings, Document(flags))
    changes = {key: getattr(run, key) for key in for_run}
    cameras = _merged(file.defaults, _named(request.sources) or file.cameras, for_all)
    if not cameras:
        if request.config:
            raise document.error(("cameras",), "no cameras. Add one, with a 'source'.")
        raise ConfigError("Nothing to read. Name a source, as in 'lensflow run 0', or a --config.")
    for name, camera in cameras.items():
        if camera.source is None:
            raise document.error(("cameras", name), f"the camera '{name}' needs a 'source'.")
    piped = [name for name, camera in cameras.items() if camera.source == SecretStr(STANDARD_INPUT)]
    if len(piped) > 1 or (piped and changes.get("cluster", file.cluster)):
        fault = "standard input can feed only one camera, and none on a cluster. Give an address."
        raise document.error(("cameras", piped[-1]), fault)
    for name in file.describe.cameras if file.describe else ():
        if name not in {*cameras, *file.cameras}:
            raise document.error(
                ("describe", "cameras"), f"no camera '{name}'. {suggest(name, cameras)}"
            )
    return Deployment(
        config=request.config,
        settings=file.model_copy(update={**changes, "mqtt": mqtt, "web": web}),
        cameras=cameras,
        whole_site=not request.sources,
        sinks={name: _plugin_sink(document, name, given) for name, given in file.sinks.items()},
    )


def _merged(
    defaults: CameraSettings, own: Mapping[str, CameraSettings], flags: CameraSettings
) -> dict[str, CameraSettings]:
    """A camera inherits no model that its pipeline has no place for.

    Its own keys are kept, as is a flag that suits no camera, for the assembler to refuse.
    """
    cameras = {name: defaults.overridden_by(own[name]).overridden_by(flags) for name in own}
    recipes = {
        name: load_recipe(camera.pipeline)
        for name, camera in cameras.items()
        if camera.model_fields_set & _MODEL_KEYS
    }
    in_vain = flags.model_fields_set.difference(*(each.model_keys for each in recipes.values()))
    for name, recipe in recipes.items():
        dropped = _MODEL_KEYS - recipe.model_keys - own[name].model_fields_set - in_vain
        if recipe.main and recipe.main is recipe.detector:
            dropped |= _outranked((defaults, own[name], flags))
        cameras[name] = cameras[name].model_copy(update=dict.fromkeys(dropped))
    return cameras


def _outranked(layers: Sequence[CameraSettings]) -> set[str]:
    """Where `model` and `detector` name one step, either overrides the other in a lower layer."""
    rank = {key: n for n, layer in enumerate(layers) for key in layer.model_fields_set}
    top = max(rank.get("model", 0), rank.get("detector", 0))
    rivals = _MODEL_KEYS if rank.get("detector") == top else {"detector"}
    return {key for key in rivals if rank.get(key, top) < top}


def _mqtt(file: MqttSettings | None, url: str | None, switch: object) -> MqttSettings | None:
    results = parse(_MqttFlags, Document({"mqtt_results": switch})).mqtt_results
    if results and not file and url is None:
        raise ConfigError("--mqtt-results has no broker to publish to. Add --mqtt mqtt://HOST.")
    if url is not None:
        # With no file to say otherwise, the results are what the user is after.
        flag = parse(MqttSettings, Document(), ("mqtt",), {"url": url, "results": True})
        login = {"username": None, "password": None} if flag.address.password else {}
        file = file.model_copy(update={"url": flag.url, **login}) if file else flag
    if file and results is not None:
        file = file.model_copy(update={"results": results})
    return file


def _web(file: WebSettings | None, place: str | int | None) -> WebSettings | None:
    if place is not None:
        flag = parse(WebSettings, Document(), ("web",), place)
        changes = {key: getattr(flag, key) for key in flag.model_fields_set}
        file = file.model_copy(update=changes) if file else flag
    if file:
        file.secret_token()  # which raises if one is missing
    return file


def _named(sources: Sequence[SourceName]) -> dict[str, CameraSettings]:
    """After its file, or `webcam0`, or `camera1`; never after an address, which may be secret."""
    cameras: dict[str, CameraSettings] = {}
    streams = count(1)
    for source in sources:
        text = str(source) if isinstance(source, int) else os.fspath(source)
        if is_address(text.strip()):
            wanted = f"camera{next(streams)}"
        elif text == STANDARD_INPUT:
            wanted = "stdin"
        else:
            path = Path(os.path.normpath(Path(text).absolute()))
            wanted = webcam_name(text) or safe_name(path.name if path.is_dir() else path.stem)
        name, taken, numbers = wanted, {name.casefold() for name in cameras}, count(2)
        while name.casefold() in taken:
            name = f"{wanted}-{next(numbers)}"
        cameras[name] = parse(CameraSettings, Document({"source": text}))
    return cameras


def _plugin_sink(document: Document, name: str, given: Any) -> Callable[[], SinkFunction]:
    try:
        factory = SINKS.load(name)
    except ValueError as error:
        raise document.error(("sinks", name), str(error)) from error
    return partial(factory, **dict(parse(options_of(factory), document, ("sinks", name), given)))
