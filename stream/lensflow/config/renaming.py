"""Has the rest of a site's file follow a camera, a zone or an alert that is renamed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from lensflow.config.file_editor import Draft, Written, mapping
from lensflow.schema.yaml_edit import Origins
from lensflow.schema.yaml_file import Document, escape_variables
from lensflow.schema.yaml_layout import Keys


def follow_camera(draft: Draft, old: str, new: str) -> None:
    for place in (("describe",), *_filters(draft)):
        _change_names(draft, (*place, "cameras"), lambda name: [new if name == old else name])


def follow_names(draft: Draft, camera: str, origins: Origins) -> None:
    """Each filter goes on choosing the same zones and alerts, or else ConfigError is raised.

    The `draft` has the camera's new names, and `origins` are of keys within the camera.
    """
    for kind in ("zones", "alerts"):
        own = (
            (keys[1], was) for keys, was in origins.items() if keys[0] == kind and len(keys) == 2
        )
        if renamed := {was[-1]: name for name, was in own if was and was[-1] != name}:
            for place in _filters(draft):
                _follow(draft, place, camera, kind, renamed)


def _follow(draft: Draft, place: Keys, camera: str, kind: str, renamed: Mapping[str, str]) -> None:
    written, chosen = draft.written, {*_names(draft.get((*place, kind)))}
    cameras = _names(draft.get((*place, "cameras"))) or [*written["cameras"]]
    if camera not in cameras or not chosen & renamed.keys():
        return
    elsewhere = {n for each in cameras if each != camera for n in _names_on(written, each, kind)}
    for old, new in renamed.items():
        # One of its names would be wanted on this camera and not on another, or the other way.
        if new in elsewhere and (old in chosen) != (new in chosen):
            raise Document().error(
                (kind, new),
                f"'{'.'.join(place)}' chooses its {kind} by name, and another camera has a '{new}' "
                "too, so it would get other events than now. Choose another name.",
            )
    _change_names(
        draft, (*place, kind), lambda name: [name] * (name in elsewhere) + [renamed.get(name, name)]
    )


def _names_on(written: Written, camera: str, kind: str) -> list[str]:
    settings = mapping(written.get("defaults")) | mapping(written["cameras"].get(camera))
    return [*mapping(settings.get(kind))]


def _filters(draft: Draft) -> Iterator[Keys]:
    for section in (("webhooks",), ("mqtt", "messages")):
        yield from ((*section, name) for name in mapping(draft.get(section)))


def _names(written: object) -> list[str]:
    names = written.split(",") if isinstance(written, str) else written
    return [str(name).strip() for name in names] if isinstance(names, list) else []


def _change_names(draft: Draft, keys: Keys, change: Callable[[str], Sequence[str]]) -> None:
    old = _names(draft.get(keys))
    new = list(dict.fromkeys(each for name in old for each in change(name)))
    if {*new} != {*old}:
        draft.set(keys, [name if name in old else escape_variables(name) for name in new])
