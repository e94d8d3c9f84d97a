"""Resolves a configuration file and flags into a SiteSpec. Nothing after this reads YAML."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from lensflow.config.cameras import camera_specs
from lensflow.config.known_folder import list_known
from lensflow.config.outputs import sink_factory
from lensflow.config.overrides import Layer
from lensflow.config.recipe import Want
from lensflow.config.reloading import reloaded
from lensflow.config.settings import CameraSettings, ConfigFile, RunSettings
from lensflow.config.spec import Request, SiteSpec
from lensflow.config.web import WebSettings
from lensflow.core.errors import ConfigError, suggest
from lensflow.events.filters import EventFilter
from lensflow.schema.options import options_of
from lensflow.schema.validation import Faults, Section, parse, validate
from lensflow.schema.yaml_file import Document, parse_yaml, read_content
from lensflow.sinks.function import NamedSink
from lensflow.sinks.json_lines import STANDARD_OUTPUT
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.sinks.video import VideoTarget
from lensflow.sources.arrays import ARRAYS, Arrays, check_arrays
from lensflow.sources.files.standard_input import STANDARD_INPUT
from lensflow.sources.network import onvif
from lensflow.sources.network.stream import SCHEMES
from lensflow.sources.webcam.devices import webcam_name
from lensflow.system.address import USUAL_PORTS, Address, is_address
from lensflow.system.names import safe_name
from lensflow.system.tunables import tunables

SourceName = str | int | os.PathLike[str] | Arrays

_MOVED_INTO_THE_SPEC: dict[str, Any] = {"cameras": {}, "defaults": CameraSettings(), "sinks": {}}
_NEW_FILE = b"version: 1\ncameras:\n"


class _Switches(Section):
    mqtt_results: bool | None = None
    edit: bool | None = None


def resolve(request: Request, running: SiteSpec | None = None) -> SiteSpec:
    """Read and check everything. Raises one ConfigError with every fault that was found.

    For a reload, `running` is the site as it is, whose outputs the cameras go on using.
    """
    faults = Faults()
    spec = resolve_what_is_sound(request, faults, running)
    faults.raise_any()
    return spec


def resolve_what_is_sound(
    request: Request, faults: Faults, running: SiteSpec | None = None
) -> SiteSpec:
    """As `resolve`, but a faulty camera or section is left out, and noted in `faults`."""
    tunables()  # so that a wrong one is refused now, and not at the shutdown
    content = _content_of(request)
    document = parse_yaml(content, request.config) if request.config else Document({})
    file = sound_part_of(document, faults)
    with faults.collecting():
        settings, flags = _with_flags(file, request.flags)
        settings = settings.model_copy(update={"known": settings.known_folder(request.config)})
        own = _own_layers(request.sources, file, document)
        _check_site(request, settings, own, document, faults)
        sole = running.sole_camera if running else next(iter(own)) if len(own) == 1 else None
        defaults = Layer(file.defaults, document, ("defaults",))
        site = reloaded(running.settings, settings) if running else settings
        known, wants = list_known(site.known), _wants(request, site, file)
        cameras = camera_specs(defaults, own, flags, site, sole, wants, known, faults)
        for name, source in zip(own, request.sources, strict=False):
            if name in cameras and _text_of(source) == ARRAYS:
                cameras[name] = replace(cameras[name], arrays=source)
        spec = SiteSpec(
            config=request.config,
            settings=settings.model_copy(update=_MOVED_INTO_THE_SPEC),
            cameras=cameras,
            sinks=_shared_sinks(file, document, faults),
            whole_site=not request.sources,
            other_broker=bool(file.mqtt and settings.mqtt and file.mqtt.url != settings.mqtt.url),
            sole_camera=sole,
            flagged_keys=frozenset(flags.settings.model_fields_set),
            flagged_site_keys=frozenset(
                key
                for key in (*RunSettings.model_fields, "mqtt")
                if request.flags.get(key) is not None
            ),
            content=content,
            known=known,
        )
        _check_standard_input(spec, document, faults)
        _check_local_outputs(spec, faults)
        if not faults.messages:
            _check_encoding(request, spec, faults)
        if not faults.messages and spec.whole_site:
            _check_event_filters(spec, document, faults)
        return spec
    raise ConfigError(*faults.messages)


def _wants(request: Request, site: ConfigFile, file: ConfigFile) -> set[Want]:
    """What the calling program and the site's outputs would read, of what is found on demand."""
    wants = {*request.wants}
    if site.results or site.mqtt or site.masks:
        wants.add("faces")
    if file.sinks or any(target.is_program for target in site.output):
        wants.add("landmarks")
    return wants


def config_content(path: Path, *, may_be_absent: bool) -> bytes:
    """A site that the page is to set up begins with no file."""
    return _NEW_FILE if may_be_absent and not os.path.lexists(path) else read_content(path)


def _content_of(request: Request) -> bytes:
    if request.content or request.config is None:
        return request.content or b""
    return config_content(request.config, may_be_absent=bool(request.flags.get("edit")))


def sound_part_of(document: Document, faults: Faults) -> ConfigFile:
    while isinstance(file := validate(ConfigFile, document), list):
        faults.add(*(fault.message for fault in file))
        if not all(fault.location for fault in file):  # the whole file is of another shape
            faults.raise_any()
        data = dict(document.data)
        for key, *inner in (fault.location for fault in file):
            if key == "cameras" and inner and key in data:
                data[key] = {name: each for name, each in data[key].items() if name != inner[0]}
            else:
                data.pop(key, None)
            if key == "defaults":  # without which the cameras would seem to have more faults
                data.pop("cameras", None)
        if data == document.data:
            faults.raise_any()
        document = replace(document, data=data)
    return file


def _with_flags(file: ConfigFile, given: Mapping[str, Any]) -> tuple[ConfigFile, Layer]:
    """The file with the flags for the whole run applied, and the flags that go to each camera."""
    flags = {key: value for key, value in given.items() if value is not None}
    mqtt = _mqtt(file.mqtt, flags.pop("mqtt", None), flags.pop("mqtt_results", None))
    web = _web(file.web, flags.pop("web", None), flags.pop("edit", None))
    known = {*RunSettings.model_fields, *CameraSettings.model_fields, "step_options"}
    known -= {"source", "steps"}
    for key in sorted(flags.keys() - known):
        raise ConfigError(f"Unknown setting '{key}'. {suggest(key, known)}")
    for_run = {key: flags.pop(key) for key in RunSettings.model_fields if key in flags}
    run = parse(RunSettings, Document(for_run))
    changes = {key: getattr(run, key) for key in for_run}
    return file.model_copy(update={**changes, "mqtt": mqtt, "web": web}), flags_layer(flags)


def flags_layer(flags: Mapping[str, Any]) -> Layer:
    """The flags as a layer. Python calls a camera's `steps` key `step_options`."""
    document = Document({"steps" if k == "step_options" else k: v for k, v in flags.items()})
    return Layer(parse(CameraSettings, document), document)


def _own_layers(
    sources: Sequence[SourceName], file: ConfigFile, document: Document
) -> dict[str, Layer]:
    if sources:
        named = _named(sources).items()
        return {name: Layer(_with_its_mask(camera, file), Document()) for name, camera in named}
    return {name: Layer(each, document, ("cameras", name)) for name, each in file.cameras.items()}


def _with_its_mask(camera: CameraSettings, file: ConfigFile) -> CameraSettings:
    """A source on the command line replaces the file's cameras, but not what they hide."""
    stream, hiding = _stream_of(camera.source_text), dict[str, Any]()
    undrawn = None
    for name, own in file.cameras.items():
        each = file.defaults.overridden_by(own)
        second = each.record_source or onvif.main_stream_of(each.source_text)
        if stream == _stream_of(each.source_text):
            masks = {"privacy": each.privacy, "clip_privacy": each.clip_privacy}
        elif second and stream == _stream_of(second):
            masks = {"privacy": each.clip_privacy, "clip_privacy": ()}
            undrawn = name if each.privacy and not each.clip_privacy else undrawn
        else:
            continue
        if masks["privacy"]:
            hiding = masks | {"rotate": each.rotate} | hiding
        if each.mute:
            hiding["mute"] = True
    if undrawn and "privacy" not in hiding:
        raise ConfigError(
            f"That source is the second stream of {undrawn}, whose privacy mask was drawn for the "
            f"first. Give {undrawn} the areas of this one, as 'clip_privacy'."
        )
    return camera.model_copy(update=hiding)


def _stream_of(source: str) -> object:
    """What is equal for two spellings of one source, such as with a login and without."""
    if not is_address(source):
        return webcam_name(source) or os.path.realpath(source)
    address = Address.parse(source, SCHEMES)
    port = address.port or USUAL_PORTS.get(address.scheme)
    path = address.path.partition("&video_source=")[0].removesuffix("?channel=1").rstrip("/")
    return address.scheme, address.host.lower(), port, path


def _check_site(
    request: Request,
    file: ConfigFile,
    cameras: Mapping[str, Layer],
    document: Document,
    faults: Faults,
) -> None:
    if not (cameras or request.config):
        raise ConfigError(
            "Nothing to read. Name a source, as in 'lensflow run 0', or a --config; "
            "or add cameras in the browser, with --edit."
        )
    if request.flags.get("edit") and (request.sources or not request.config):
        raise ConfigError(
            "--edit changes a file's cameras. Name no source, and add it in the page."
        )
    if not (cameras or faults.messages or (file.web and file.web.edit)):
        faults.add(document.error(("cameras",), "no cameras. Add one, with a 'source'."))
    written = document.data.get("cameras") if isinstance(document.data, dict) else None
    names = {*cameras, *(written if isinstance(written, dict) else ())}
    for name in file.describe.cameras if file.describe else ():
        if name not in names:
            fault = f"no camera '{name}'. {suggest(name, names)}"
            faults.add(document.error(("describe", "cameras"), fault))
    for place, wanted in _event_filters(file):
        for name in set(wanted.cameras) - names:
            fault = f"no camera '{name}'. {suggest(name, names)} {_to_drop_it(place)}"
            faults.add(document.error((*place, "cameras"), fault))
    if file.web:
        with faults.collecting():
            file.web.secret_view_token()  # which raises if either token will not do


def _to_drop_it(place: Sequence[str]) -> str:
    return f"To do without it, first take it out of what '{place[-1]}' is sent."


def _event_filters(file: ConfigFile) -> Iterator[tuple[tuple[str, ...], EventFilter]]:
    """Each webhook and MQTT message, after its place in the file."""
    for name, webhook in file.webhooks.items():
        yield ("webhooks", name), webhook
    for name, message in file.mqtt.messages.items() if file.mqtt else ():
        yield ("mqtt", "messages", name), message


def _check_event_filters(spec: SiteSpec, document: Document, faults: Faults) -> None:
    steps = [step for camera in spec.cameras.values() for step in camera.pipeline.steps]
    rules = {name for camera in spec.cameras.values() for name in camera.alert_rules}
    zones = {name for step in steps for name in step.options.get("zones") or ()}
    for place, wanted in _event_filters(spec.settings):
        for name in set(wanted.zones) - zones:
            fault = f"no camera has a zone '{name}'. {suggest(name, zones)} {_to_drop_it(place)}"
            faults.add(document.error((*place, "zones"), fault))
        for name in set(wanted.alerts) - rules:
            fault = f"no camera has an alert '{name}'. {suggest(name, rules)} {_to_drop_it(place)}"
            faults.add(document.error((*place, "alerts"), fault))
        # In the page, a destination is added before the first alert, or outlasts the last.
        if wanted.types == ("alert",) and not (rules or spec.editable):
            remedy = "Add 'alerts', or other 'types'."
            fault = f"'{place[-1]}' sends alerts, and no camera has any. {remedy}"
            faults.add(document.error(place, fault))


def _check_standard_input(spec: SiteSpec, document: Document, faults: Faults) -> None:
    piped = [n for n, each in spec.cameras.items() if each.settings.source_text == STANDARD_INPUT]
    if len(piped) > 1 or (piped and spec.settings.cluster):
        fault = "standard input can feed only one camera, and none on a cluster. Give an address."
        faults.add(document.error(("cameras", piped[-1]), fault))


def _check_local_outputs(spec: SiteSpec, faults: Faults) -> None:
    settings = spec.settings
    local = [target for each in spec.cameras.values() for target in each.outputs if target.local]
    if local and settings.cluster:
        faults.add("A cluster has no standard output or virtual camera. Use an rtsp:// output.")
    if settings.cluster and any(each.arrays is not None for each in spec.cameras.values()):
        faults.add("A cluster cannot reach this program's arrays. Leave out 'cluster'.")
    if len(set(local)) < len(local):
        faults.add("Standard output, and each virtual camera, can be given only once. Keep one.")
    records = settings.results, settings.events, settings.summary
    if STANDARD_OUTPUT in records and any(target.takes_standard_output for target in local):
        faults.add("Standard output cannot carry both video and records. Give the records a file.")


def _check_encoding(request: Request, spec: SiteSpec, faults: Faults) -> None:
    outputs = (target for each in spec.cameras.values() for target in each.outputs)
    if not any(isinstance(target, VideoTarget) for target in outputs):
        for key in ("codec", "quality"):
            if request.flags.get(key) is not None:
                faults.add(f"--{key} is for a video file. Give --output one, or leave it out.")


def _shared_sinks(file: ConfigFile, document: Document, faults: Faults) -> tuple[NamedSink, ...]:
    sinks = []
    for name, given in file.sinks.items():
        with faults.collecting():
            try:
                factory = sink_factory(name)
            except ValueError as error:
                raise document.error(("sinks", name), str(error)) from error
            options = parse(options_of(factory), document, ("sinks", name), given)
            sinks.append(NamedSink(name, factory, dict(options)))
    return tuple(sinks)


def _mqtt(file: MqttSettings | None, url: str | None, switch: object) -> MqttSettings | None:
    results = parse(_Switches, Document({"mqtt_results": switch})).mqtt_results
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


def _web(file: WebSettings | None, place: str | int | None, switch: object) -> WebSettings | None:
    if place is not None:
        flag = parse(WebSettings, Document(), ("web",), place)
        changes = {key: getattr(flag, key) for key in flag.model_fields_set}
        file = file.model_copy(update=changes) if file else flag
    edit = parse(_Switches, Document({"edit": switch})).edit
    if edit or (file and edit is not None):
        file = (file or WebSettings()).model_copy(update={"edit": edit})
    return file


def _text_of(source: SourceName) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if isinstance(source, int):
        return str(source)
    check_arrays(source)
    return ARRAYS


def _named(sources: Sequence[SourceName]) -> dict[str, CameraSettings]:
    """Name each after its file, or `webcam0` or `camera1`, since an address may be secret."""
    cameras: dict[str, CameraSettings] = {}
    streams = count(1)
    for source in sources:
        text = _text_of(source)
        if text == ARRAYS:
            wanted = "array"
        elif is_address(text.strip()):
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
