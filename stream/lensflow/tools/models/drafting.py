"""Guesses a manifest from a network's tensors."""

from __future__ import annotations

import ast
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lensflow.config.recipe import pipeline_for
from lensflow.inference.shapes import Shape
from lensflow.models.kinds.yolox import cell_grid
from lensflow.models.manifest import load_manifest

_IMAGENET = {"mean": "[123.675, 116.28, 103.53]", "std": "[58.395, 57.12, 57.375]"}


@dataclass(frozen=True, slots=True)
class Port:
    name: str
    type: str
    declared: Shape
    tried: Shape  # in a run, with free lengths filled in


@dataclass(frozen=True, slots=True)
class _Guess:
    kind: str
    input: dict[str, str]
    classes: int = 0
    more: dict[str, str] = field(default_factory=dict)


def draft(
    picture: Port,
    outputs: Sequence[Port],
    files: Sequence[str],
    notes: Any,
    labels_file: str | None,
) -> Iterator[str]:
    """Lines of YAML, or none. `notes` is what an exporter wrote of the labels, if anything."""
    last = picture.tried[-1] in (1, 3) and picture.tried[1] not in (1, 3)
    height, width, channels = (
        picture.tried[axis] or 1 for axis in ((1, 2, 3) if last else (2, 3, 1))
    )
    guess = _guess(outputs, width, height, last)
    rows = [port.tried for port in outputs if len(port.tried) == 3]
    anchors = len(rows) > 1 and guess.kind == "segmentation"  # as face detectors have
    if anchors or (guess.kind == "classifier" and len(outputs) > 2):
        return
    yield f"# Run it with --pipeline {pipeline_for(guess.kind)} --model THIS_FILE."
    yield "# A file does not say how its pictures were prepared. Check each line marked 'guess'."
    yield from ("version: 1", f"kind: {guess.kind}  # guess", "input:")
    free = None in picture.declared[1:]
    if not (free and guess.kind == "upscaler"):
        yield f"  size: {width}x{height}" + ("  # guess: it takes any size" if free else "")
    yield f"  layout: {'NHWC' if last else 'NCHW'}"
    prepared = {"colour": "RGB" if channels == 3 else "luma", **guess.input}
    for key, value in prepared.items():
        if key not in ("mean", "std") or picture.type[0] == "f":
            yield f"  {key}: {value}  # guess"
    if picture.type == "i8":
        yield "  mean: 128  # guess"
    yield from (f"{key}: {value}" for key, value in guess.more.items())
    if labels_file and guess.kind != "upscaler":
        yield f"labels_file: {_quoted(labels_file)}"
    elif labels := _labels(guess, notes):
        yield f"labels: [{', '.join(map(_quoted, labels))}]"
    elif guess.classes:
        yield f"labels: {guess.classes}  # or their names, as [a, b], or labels_file: labels.txt"
    yield "files:"
    yield from (f"  - name: {_quoted(name)}" for name in files)


def _guess(outputs: Sequence[Port], width: int, height: int, last: bool) -> _Guess:
    shape = [length or 1 for length in outputs[0].tried]
    lean, cells = [length for length in shape if length != 1], len(cell_grid((width, height)))
    plain = {"mean": "0", "std": "255"}
    boxes = [port.name for port in outputs if len(port.tried) == 3 and port.tried[2] == 4]
    lists = [port.name for port in outputs if len(port.tried) == 2]
    if boxes and len(lists) > 1:
        lists.sort(key=lambda name: ("class" not in name.lower(), "score" not in name.lower()))
        names = (
            f"[{', '.join(map(_quoted, (boxes[0], *lists[:2])))}]  # guess: boxes, classes, scores"
        )
        return _Guess(
            "ssd", {"mean": "127.5", "std": "127.5", "fit": "stretch"}, 91, {"outputs": names}
        )
    if (
        len(shape) > 1
        and shape[-1] == 7
        and math.prod(shape[:-2]) == 1
        and shape[-2] != cells
        and len(lean) > 1
    ):
        return _Guess("ssd", {"colour": "BGR", "fit": "stretch"}, 91)
    if len(shape) == 3 and shape[1] == cells:
        return _Guess("yolox", {"colour": "BGR", "fit": "corner"}, shape[2] - 5)
    if len(shape) == 3 and 4 < shape[1] < shape[2] and shape[2] >= cells:
        return _Guess("yolov8", plain, shape[1] - 4)
    if len(lean) == 1:
        return _Guess("classifier", {**_IMAGENET, "fit": "crop"}, lean[0])
    if len(shape) == 4 and (scale := shape[2] / (width if last else height)) > 1:
        return _Guess("upscaler", plain, more={"upscaling": f"{{scale: {round(scale)}}}"})
    if len(lean) == 2:
        whole = outputs[0].type[0] != "f"
        return _Guess(
            "segmentation",
            _IMAGENET,
            256 if whole else 2,
            {"mask_format": "labels" if whole else "foreground"},
        )
    behind = len(shape) == 4 and (
        shape[3] < shape[1] if last else shape[1:3] == [height, width] and shape[3] != width
    )
    return _Guess(
        "segmentation",
        _IMAGENET,
        shape[-1 if behind else min(1, len(shape) - 1)],
        {"mask_format": "NHWC"} if behind else {},
    )


def _labels(guess: _Guess, notes: Any) -> Sequence[str]:
    with suppress(ValueError, SyntaxError, AttributeError):  # as Ultralytics writes them
        if len(names := list(ast.literal_eval(notes).values())) == guess.classes:
            return [str(name) for name in names]
    coco = load_manifest("yolox-nano").labels
    return coco if guess.kind.startswith("yolo") and guess.classes == len(coco) else ()


def _quoted(text: str) -> str:
    return json.dumps(text.replace("${", "$${"), ensure_ascii=not text.isprintable())
