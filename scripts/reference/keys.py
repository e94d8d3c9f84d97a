"""Every key of a configuration and a recipe, from the docstrings of their settings classes."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, get_args, get_origin

from lensflow.config.recipe import RecipeFile
from lensflow.config.settings import CameraSettings, ConfigFile
from lensflow.config.shorthands import shorthands
from lensflow.config.web import WebSettings
from lensflow.events.alerts.rules import AlertRule
from lensflow.events.descriptions.settings import DescribeSettings
from lensflow.events.ground import Ground
from lensflow.events.webhooks.settings import WebhookSettings
from lensflow.schema.validation import Section
from lensflow.sinks.mqtt.settings import MessageSettings, MqttSettings
from lensflow.steps.options import Zone
from reference.markdown import shown, table

_SECTIONS = (
    ("Top level", ConfigFile, "These apply to the whole run."),
    ("Cameras", CameraSettings, "Under `cameras.NAME`, or under `defaults`."),
    ("Zones", Zone, "Under a camera's `zones.NAME`. A plain list of points will do too."),
    ("Alert rules", AlertRule, "Under a camera's `alerts.NAME`. Every key given has to match."),
    (
        "Ground",
        Ground,
        "Under a camera's `ground`, to [measure speed](../history.md#measure-speed).",
    ),
    ("mqtt", MqttSettings, "See [MQTT](../mqtt.md)."),
    (
        "MQTT messages",
        MessageSettings,
        "Under `mqtt.messages.NAME`. See [templates](../templates.md).",
    ),
    ("web", WebSettings, "See [the web UI](../web.md)."),
    ("webhooks", WebhookSettings, "Under `webhooks.NAME`. See [alerts](../alerts.md#webhooks)."),
    ("describe", DescribeSettings, "See [descriptions](../clips.md#describe-events)."),
    ("Recipes", RecipeFile, "The keys of [a pipeline's own file](../pipelines.md#write-your-own)."),
)


def keys() -> Iterator[str]:
    yield "[Configuration](../configuration.md) explains the file, and what overrides what."
    for title, section, introduction in _SECTIONS:
        yield from (
            f"## {title}",
            introduction,
            table(("key", "default", "meaning"), _rows(section)),
        )


def _rows(section: type[Section]) -> Iterator[tuple[str, str, str]]:
    described = _docstrings(section)
    for key, meaning in described.items():
        field = section.model_fields[key]
        default = ... if field.is_required() else None if field.default_factory else field.default
        if choices := ", ".join(map(shown, _choices(field.annotation))):
            meaning += f" One of {choices}."
        if key == "size":
            default = "x".join(map(str, default))
        yield shown(key), shown(default), meaning
    for key in (key for key in section.model_fields if key not in described):
        yield shown(key), "[by step](steps.md)", shorthands()[key].option.help


def _docstrings(section: type[Section]) -> dict[str, str]:
    found = {}
    for each in section.__mro__[: section.__mro__.index(Section)]:
        body = (
            [] if each.__name__ == "Shorthands" else ast.parse(inspect.getsource(each)).body[0].body
        )
        for field, text in pairwise(body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[field.target.id] = " ".join(text.value.value.split())
    return found


def _choices(annotation: object) -> list[object]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]
