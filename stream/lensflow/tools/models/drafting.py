"""Drafts a manifest from a network's tensors and its exporter's notes, and marks each guess."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lensflow.models.manifest import ImageManifest, load_manifest
from lensflow.models.signature import Draft, ExportNotes, Port, Signature, quoted
from lensflow.system.registry import MODEL_KINDS

_ADVICE = "# The file does not say everything. Check each line marked 'guess'."
_GUESS = "  # guess"
_DETECTORS = "yolov5", "yolov8", "rt-detr", "yolo-end-to-end"
_KINDS_BY_TASK = {
    "classify": ("classifier",),
    **dict.fromkeys(("detect", "pose", "segment", "obb", ""), _DETECTORS),
}


def draft(
    picture: Port, network: Signature, files: Sequence[str], labels_file: str | None
) -> Iterator[str]:
    """Yield a draft manifest's lines of YAML, or none if no kind recognises the network."""
    for kind, model in MODEL_KINDS.built_in().items():
        if _allows(network.notes, kind) and (found := model.recognise(network)):
            mark = "" if found.stated else _GUESS
            lines = [f"kind: {kind}{mark}", "input:", *_input(found, picture, network, mark)]
            lines += (f"{k}: {v}{'' if _GUESS in v else mark}" for k, v in found.more.items())
            if found.classes:
                lines.append(_labels(found, network.notes, labels_file))
            yield f"# Run it with --pipeline {model.pipeline} --model THIS_FILE."
            if any(_GUESS in line for line in lines):
                yield _ADVICE
            yield from ("version: 1", *lines, "files:")
            yield from (f"  - name: {quoted(name)}" for name in files)
            return


def _allows(notes: ExportNotes, kind: str) -> bool:
    return not (notes.task or notes.partial) or kind in _KINDS_BY_TASK.get(notes.task, ())


def _input(found: Draft, picture: Port, network: Signature, mark: str) -> Iterator[str]:
    size = f"  size: {network.width}x{network.height}"
    if None not in picture.declared[1:]:
        yield size
    elif exported := network.notes.imgsz:
        yield f"  size: {exported[1]}x{exported[0]}"
    elif not found.any_size:
        yield f"{size}{_GUESS}: it takes any size"
    yield f"  layout: {'NHWC' if network.channels_last else 'NCHW'}"
    channels = picture.tried[3 if network.channels_last else 1]
    # The defaults are written too: left out, they would be guesses without a mark.
    keys = {"colour": "RGB" if channels == 3 else "luma", "mean": "0", "std": "1"}
    keys |= {"fit": "centre"} if found.classes else {}
    for key, value in {**keys, **found.input}.items():
        if key not in ("mean", "std") or picture.type.startswith("f"):
            yield f"  {key}: {value}{mark}"
    if picture.type == "i8":
        yield f"  mean: 128{_GUESS}"


def _labels(found: Draft, notes: ExportNotes, labels_file: str | None) -> str:
    if labels_file:
        return f"labels_file: {quoted(labels_file)}"
    if len(names := notes.labels) == found.classes:
        spaced = notes.partial and any("_" in name for name in names)
        return _listed(names) + (f"{_GUESS}: a _ may stand for a space" if spaced else "")
    coco = load_manifest("yolox-nano")
    assert isinstance(coco, ImageManifest)
    if found.often_coco and not names and found.classes == len(coco.labels):
        return f"# The file names no classes, so these are COCO's.\n{_listed(coco.labels)}{_GUESS}"
    return f"labels: {found.classes}{_GUESS}: give their names, as [a, b] or in a labels_file"


def _listed(names: Sequence[str]) -> str:
    return f"labels: [{', '.join(map(quoted, names))}]"
