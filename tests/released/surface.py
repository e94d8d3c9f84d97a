"""Lists the names that this checkout offers, one a line, in the form of the released lists."""

import dataclasses
import inspect
import json
import re
import typing

import pydantic
import typer
import yaml

import lensflow
from lensflow import plugins
from lensflow.cli.root import cli
from lensflow.config import recipe
from lensflow.config.settings import ConfigFile
from lensflow.schema.options import options_of
from lensflow.system.bundled import bundled_names
from lensflow.system.registry import MODEL_KINDS, STEPS
from lensflow.web.openapi import api_description
from support.media import quadrants, read_lines, write_video
from support.needs import wait_for
from support.networks import colour_namer, fixed_detector, strongest_colour
from support.scenes import passer_by
from support.site import Site

WATCHED = {
    "zones": {"right": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]},
    "lines": {"gate": [[0.5, 1], [0.5, 0]]},
}


def python_names():
    for module, lead in ((lensflow, "python "), (plugins, "python plugins.")):
        for name in module.__all__:
            yield from (lead + name + part for part in _parts(getattr(module, name)))


def _parts(thing):
    """The name itself, and then its members, its bases and its parameters."""
    yield ""
    if inspect.isclass(thing):
        declared = (key for base in thing.__mro__ for key in inspect.get_annotations(base))
        yield from (f".{key}" for key in (*dir(thing), *declared))
        yield from (f" is {base.__name__}" for base in thing.__mro__[1:-1])
    if inspect.isfunction(thing) or dataclasses.is_dataclass(thing) or thing is lensflow.Pipeline:
        for place, each in enumerate(inspect.signature(thing).parameters.values()):
            yield f"({each.name})"
            if each.kind is each.POSITIONAL_OR_KEYWORD:
                yield f"({each.name} at {place})"


def routes():
    for path, methods in api_description()["paths"].items():
        yield from (f"api {each.upper()} {path}" for each in methods if each != "parameters")


def flags(command=None, path="lensflow"):
    command = command or typer.main.get_command(cli)
    yield f"command {path}"
    for each in command.get_params(typer.Context(command)):
        yield from (f"flag {path} {n}" for n in (*each.opts, *each.secondary_opts) if n[0] == "-")
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{path} {name}")


def keys():
    yield from _keys("configuration ", ConfigFile)
    yield from _keys("recipe ", recipe.RecipeFile)
    yield from _keys("recipe steps.", recipe.ModelChoice)
    for name, kind in MODEL_KINDS.built_in().items():
        yield f"manifest kind={name}"
        yield from _keys("manifest ", kind.manifest_type)
    for name, step in STEPS.built_in().items():
        yield f"step {name}"
        yield from _keys(f"step {name}.", options_of(step))
    for kind in ("pipelines", "models"):
        yield from (f"{kind[:-1]} {name}" for name in bundled_names(kind))


def _keys(path, kind):
    if typing.get_origin(kind) is typing.Literal:
        yield from (f"{path[:-1]}={value}" for value in typing.get_args(kind))
    elif inspect.isclass(kind) and issubclass(kind, pydantic.BaseModel):
        for name, field in kind.model_fields.items():
            yield path + name
            yield from _keys(f"{path}{name}.", field.annotation)
    else:
        for inner in typing.get_args(kind):
            yield from _keys(path, inner)


def outputs(command, broker, folder):
    """Runs a site, and lists what it writes, publishes and serves."""
    seen = broker.start().subscribe()
    passer_by(folder / "yard.mp4", then_quiet=4)
    write_video(folder / "colours.mp4", [quadrants()] * 5)
    models = {"detect": fixed_detector, "segment": strongest_colour, "classify": colour_namer}
    steps = [{name: {"model": make(folder).name}} for name, make in models.items()]
    steps.append({"classify": {"model": "namer.yaml", "objects": True}})
    (folder / "all.yaml").write_text(yaml.safe_dump({"steps": steps}))
    cameras = {
        "yard": {**WATCHED, "clips": True, "loop": False},
        "hall": {"source": "colours.mp4", "pipeline": "all.yaml", "fps": 5},
    }
    mqtt = {"url": broker.url, "results": True}
    site = Site(command, folder).start(cameras, mqtt=mqtt, results="r.jsonl", masks="masks")
    site.run.until(lambda: site.json("/api/events?type=end"))
    events = site.json("/api/events?camera=yard&label=motion&limit=50")
    paths = ["/", "/healthz", "/metrics", "/api/stats", "/api/events"]
    paths += ["/cameras/hall/latest.jpg?size=64", "/cameras/hall/live.mjpeg"]
    for route in (*paths, events[0]["snapshot_url"], events[0]["clip_url"]):
        site.run.until(lambda route=route: site.status(route) == 200)
        yield f"route {re.sub('[0-9a-f]{32}', 'NAME', route)}"
    yield from _fields("statistics ", site.json("/api/stats"))
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", site.open("/metrics").read().decode(), re.M):
        yield f"metric {name} {' '.join(re.findall(r'([a-z]+)=', labels))}"
    site.run.stop()
    wait_for(lambda: seen.last("lensflow/available") == b"offline")
    for record in read_lines(folder / "r.jsonl"):
        yield from _fields("record ", record)
    for event in events:
        if event["type"] != "update":  # which need not come
            yield from _fields(f"event {event['type']} ", event)
    for message in list(seen.messages):
        yield f"topic {message.topic} qos {message.qos}"
        if message.topic.endswith("/config"):
            for entity in json.loads(message.payload)["components"].values():
                yield f"entity {entity['platform']} {entity['unique_id']}"


def _fields(path, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            if inner is not None:
                yield from _fields(f"{path}{key}.", inner)
            else:
                yield path + key
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(path, inner)
    else:
        yield path[:-1]
