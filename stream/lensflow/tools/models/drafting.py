"""Drafts a manifest from a network's tensors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from lensflow.models.manifest import ImageManifest, load_manifest
from lensflow.models.signature import Draft, Port, Signature, quoted
from lensflow.system.registry import MODEL_KINDS

_ADVICE = "# A file does not say how its pictures were prepared. Check each line marked 'guess'."
_TASKS = "detect", "pose", "segment", "classify"  # of Ultralytics' that some kind decodes


def draft(
    picture: Port,
    outputs: Sequence[Port],
    files: Sequence[str],
    notes: Mapping[str, str],
    labels_file: str | None,
) -> Iterator[str]:
    """Yield a draft manifest's lines of YAML, or none if no kind recognises the network.

    `notes` is what an exporter wrote into the file.
    """
    if notes.get("task", "detect") not in _TASKS:
        return
    last = picture.tried[-1] in (1, 3) and picture.tried[1] not in (1, 3)
    height, width, channels = (
        picture.tried[axis] or 1 for axis in ((1, 2, 3) if last else (2, 3, 1))
    )
    network = Signature(
        width=width, height=height, channels_last=last, outputs=outputs, notes=notes
    )
    for kind, model in MODEL_KINDS.built_in().items():
        if guess := model.recognise(network):
            yield f"# Run it with --pipeline {model.pipeline} --model THIS_FILE."
            yield _ADVICE
            yield from ("version: 1", f"kind: {kind}  # guess", "input:")
            yield from _input(guess, picture, network, channels)
            yield from (f"{key}: {value}" for key, value in guess.more.items())
            if guess.classes:
                yield _labels(guess, network, labels_file)
            yield "files:"
            yield from (f"  - name: {quoted(name)}" for name in files)
            return


def _input(guess: Draft, picture: Port, network: Signature, channels: int) -> Iterator[str]:
    size = f"  size: {network.width}x{network.height}"
    if None not in picture.declared[1:]:
        yield size
    elif not guess.any_size:
        yield f"{size}  # guess: it takes any size"
    yield f"  layout: {'NHWC' if network.channels_last else 'NCHW'}"
    for key, value in {"colour": "RGB" if channels == 3 else "luma", **guess.input}.items():
        if key not in ("mean", "std") or picture.type.startswith("f"):
            yield f"  {key}: {value}  # guess"
    if picture.type == "i8":
        yield "  mean: 128  # guess"


def _labels(guess: Draft, network: Signature, labels_file: str | None) -> str:
    if labels_file:
        return f"labels_file: {quoted(labels_file)}"
    if names := _label_names(guess, network):
        return f"labels: [{', '.join(map(quoted, names))}]"
    return f"labels: {guess.classes}  # or their names, as [a, b], or labels_file: labels.txt"


def _label_names(guess: Draft, network: Signature) -> Sequence[str]:
    if len(network.label_names) == guess.classes:
        return network.label_names
    coco = load_manifest("yolox-nano")
    assert isinstance(coco, ImageManifest)
    return coco.labels if guess.often_coco and guess.classes == len(coco.labels) else ()
