"""Makes one recipe of several: shared steps run once, and all run in an order that suits them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from typing import Any

from lensflow.config.recipe import Recipe, RecipeStep, step_from
from lensflow.core.errors import ConfigError
from lensflow.core.step import Feature
from lensflow.inference.settings import InferenceSettings
from lensflow.models.manifest import load_manifest


class _Stage(IntEnum):
    """Where a step runs in a stack, unless a step that follows it in its recipe runs sooner."""

    CORRECT = auto()  # the whole picture, so that the models see it corrected
    FIND = auto()  # before any effect, which would mislead them
    RETOUCH = auto()  # before the background, or a dye would spill onto that
    BACKDROP = auto()
    REDACT = auto()
    REPORT = auto()  # after all that hides, for the snapshots; and in the camera's own pixels
    REFRAME = auto()
    ENLARGE = auto()
    DESCRIBE = auto()


_STAGES: Mapping[Feature, _Stage] = {
    "backdrop": _Stage.BACKDROP,
    "redaction": _Stage.REDACT,
    "events": _Stage.REPORT,
    "reframing": _Stage.REFRAME,
    "enlargement": _Stage.ENLARGE,
}
# What only one member of a stack can do.
_EXCLUSIVE: Mapping[Feature, str] = {
    "backdrop": "decide what is behind the person",
    "events": "report events, each in its own way",
    "reframing": "move the view",
    "enlargement": "enlarge the picture",
}


@dataclass(eq=False, slots=True)
class _Node:
    """A step of the stack, which may stand for one in each of several members."""

    step: RecipeStep
    owner: Recipe  # the first member that has it
    after: list[_Node] = field(default_factory=list)


def stacked(recipes: Sequence[Recipe]) -> Recipe:
    """One recipe that does all that these do. Raises ConfigError if they exclude each other."""
    members = [recipe for recipe in recipes if recipe.steps] or recipes[:1]
    if len(members) == 1:
        return members[0]
    _check_hidden_faces(members)
    gated = all(member.provides("gate") for member in members)  # or some need every frame
    nodes: list[_Node] = []
    own: dict[int, dict[str, _Node]] = {}  # for each member, by its own keys
    # What hides comes first, so that it finds just what it would find alone.
    for member in sorted(members, key=lambda each: not each.provides("redaction")):
        steps = [s for s in member.steps if gated or "gate" not in s.declaration.provides]
        own[id(member)] = _join(member, steps, nodes)
    _check_exclusive(nodes)
    order, seen = _in_order(nodes, members), Counter[str]()
    for node in order:
        name = node.step.name
        if node.step.key == name or node.step.key.removeprefix(f"{name}-").isdigit():
            seen[name] += 1
            node.step = replace(node.step, key=f"{name}-{seen[name]}" if seen[name] > 1 else name)
    parts = [replace(m, steps=tuple(n.step for n in own[id(m)].values())) for m in members]
    rates, inference = [member.file.fps for member in members], dict[str, Any]()
    for member in reversed(members):
        inference |= member.file.inference.model_dump(exclude_unset=True)
    file = {
        "fps": max(rates) if all(rates) else 0,
        "paint": any(member.file.paint for member in members),
        "inference": InferenceSettings.model_construct(**inference),
    }
    return Recipe(
        name=",".join(member.name for member in members),
        file=members[0].file.model_copy(update=file),
        steps=(*(node.step for node in order), *_painting(members)),
        replaced={key: new for member in members for key, new in member.replaced.items()},
        stack=tuple(parts),
    )


def _stage_of(step: RecipeStep) -> _Stage:
    declared = step.declaration
    for feature in declared.provides:
        if feature in _STAGES:
            return _STAGES[feature]
    if "events" in declared.requires:
        return _Stage.REPORT
    if step.step_type.changes_picture:
        return _Stage.RETOUCH if declared.requires or declared.provides else _Stage.CORRECT
    return _Stage.FIND if declared.provides or step.choice else _Stage.DESCRIBE


def _join(member: Recipe, steps: Sequence[RecipeStep], nodes: list[_Node]) -> dict[str, _Node]:
    """Add a member's steps to the `nodes`, or find them there."""
    own: dict[str, _Node] = {}
    for step in steps:
        before = list(own.values())
        node = next((n for n in nodes if n not in before and _serves(n, step, before)), None)
        if node is None:
            nodes.append(node := _Node(step, member))
        elif not node.owner.provides("redaction"):
            node.step = _merged(node.step, step)
        # Events may wait until all is found, and until what is to be hidden is.
        waits = _stage_of(step) in (_Stage.REPORT, _Stage.DESCRIBE)
        node.after += [n for n in before if waits or _stage_of(n.step) != _Stage.REPORT]
        own[step.key] = node
    return own


def _serves(node: _Node, step: RecipeStep, before: Sequence[_Node]) -> bool:
    """Whether the node can do the work of a member's step, which comes after those `before`."""
    other, declared = node.step, step.declaration
    if (other.name, other.written) != (step.name, step.written):
        return False
    if "tracks" in declared.provides and "objects" in declared.requires:
        detectors = (each for each in before if "objects" in each.step.declaration.provides)
        if not any(detector in node.after for detector in detectors):
            return False
    pairs = [(value, other.options[key]) for key, value in step.options.items()]
    differing = [value for pair in pairs if pair[0] != pair[1] for value in pair]
    tolerant = _stage_of(step) in (_Stage.FIND, _Stage.REFRAME)
    return all(tolerant and isinstance(value, int | float) for value in differing)


def _merged(first: RecipeStep, second: RecipeStep) -> RecipeStep:
    """With the lower of two numbers: a lower threshold or tolerance lets less go unnoticed."""
    options = {
        key: value if value == second.options[key] else min(value, second.options[key])
        for key, value in first.options.items()
    }
    return replace(first, options=options, choice=(second if second.is_chosen else first).choice)


def _in_order(nodes: Sequence[_Node], members: Sequence[Recipe]) -> list[_Node]:
    order: list[_Node] = []

    def place(node: _Node, later: Sequence[_Node]) -> None:
        if node in later:
            raise ConfigError(
                f"{_listed(members)} have '{node.step.name}' and '{later[-1].step.name}' in "
                "opposite orders. Put the steps that you want in one recipe."
            )
        if node not in order:
            for earlier in node.after:
                place(earlier, (*later, node))
            order.append(node)

    for node in sorted(nodes, key=lambda each: _stage_of(each.step)):
        place(node, ())
    return order


def _check_exclusive(nodes: Sequence[_Node]) -> None:
    for feature, job in _EXCLUSIVE.items():
        owners = {id(n.owner): n.owner for n in nodes if feature in n.step.declaration.provides}
        if len(owners) > 1:
            raise ConfigError(f"{_listed([*owners.values()])} each {job}. Keep one of them.")


def _check_hidden_faces(members: Sequence[Recipe]) -> None:
    hiding = [member for member in members if member.provides("redaction")]
    for member in members if hiding else ():
        draws = member.file.paint and _always_found(member) & {"mask", "landmarks"}
        if draws and member not in hiding and "face" in (_labels_of([member]) or {"face"}):
            raise ConfigError(
                f"'{member.name}' would draw the features of the faces that '{hiding[0].name}' "
                "hides. Keep one of them."
            )


def _painting(members: Sequence[Recipe]) -> Iterator[RecipeStep]:
    """A step that has outputs draw what each member would draw alone, if any draws."""
    if painting := [member for member in members if member.file.paint]:
        masking = [member for member in painting if member.provides("mask")]
        options = {
            "leave_out": tuple(sorted(_labels_of(members) - _labels_of(painting))),
            "mask": bool(masking) or not any(member.provides("mask") for member in members),
            "mesh": any("landmarks" in _always_found(m) for m in painting if m not in masking),
        }
        yield step_from("paint", options=options)


def _always_found(member: Recipe) -> set[Feature]:
    steps = (step for step in member.steps if not step.is_on_demand)
    return {feature for step in steps for feature in step.declaration.provides}


def _labels_of(members: Sequence[Recipe]) -> set[str]:
    """Of the objects that their models find."""
    steps = (s for member in members for s in member.steps if "objects" in s.declaration.provides)
    labels: set[str] = set()
    for step in steps:
        if step.choice and step.choice.model:
            manifest = load_manifest(step.choice.model)
            known = step.options.get("labels") or getattr(manifest, "labels", ())
            labels.update(known or [step.name])
    return labels


def _listed(members: Sequence[Recipe]) -> str:
    return " and ".join(f"'{member.name}'" for member in members)
