"""Reads what Ultralytics' exporter says of a network. Each format keeps it in another place."""

from __future__ import annotations

import ast
import json
import logging
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

from lensflow.core.errors import ConfigError
from lensflow.inference.weights import Weights
from lensflow.models.signature import ExportNotes
from lensflow.schema.yaml_file import MAX_BYTES, read_yaml

log = logging.getLogger("lensflow")

_WORDS = "task", "head"
_LITERALS = "names", "imgsz", "kpt_shape", "kpt_names"
_IN_ARCHIVE = "metadata.json", "temp_meta.txt"  # earlier releases wrote a Python literal
_FOLDERS = "_openvino_model", "_saved_model"
_DAMAGED = ValueError, SyntaxError, TypeError, RuntimeError, ConfigError, zlib.error, BadZipFile


def read_notes(network: Any, weights: Weights) -> ExportNotes:
    """The notes in the network, in its file, or beside it. Damaged ones give a warning."""
    in_ir = _in_model_info(network)
    try:
        found = _in_properties(network) or _appended(weights) or _beside(weights.path, in_ir)
        return ExportNotes.model_validate(found) if found else in_ir
    except _DAMAGED:
        log.warning(
            "The metadata of %s is damaged, or is another model's, and is not used. Export the "
            "model again, or check the draft's guesses.",
            weights,
        )
        return in_ir


def keep_appended_notes(network: Any, source: Path) -> None:
    """Copy a LiteRT file's notes into the network made from it, as OpenVINO does an ONNX file's."""
    if source.suffix.lower() == ".tflite":
        notes = read_notes(network, Weights.at(source))
        for key, value in notes.model_dump(exclude_defaults=True).items():
            network.set_rt_info(str(value), ["framework", key])


def _property(network: Any, *path: str) -> str:
    with suppress(RuntimeError):
        return str(network.get_rt_info(list(path)).astype(str))
    return ""


def _in_properties(network: Any) -> dict[str, Any]:
    """As ONNX has them, and IR that was converted from it."""
    texts = {key: _property(network, "framework", key) for key in (*_WORDS, *_LITERALS)}
    return {k: text if k in _WORDS else ast.literal_eval(text) for k, text in texts.items() if text}


def _appended(weights: Weights) -> Any:
    """As LiteRT has them: in a zip archive at the end of the file."""
    if weights.suffix != ".tflite" or not is_zipfile(weights.path):
        return None
    with ZipFile(weights.path) as archive:
        for name in _IN_ARCHIVE:
            if name in archive.namelist():
                with archive.open(name) as member:
                    text = member.read(MAX_BYTES).decode()
                return json.loads(text) if name.endswith(".json") else ast.literal_eval(text)
    return None


def _beside(path: Path, in_ir: ExportNotes) -> ExportNotes | None:
    """As an export's folder has them. In any other folder, the network must have the same names."""
    file = path.absolute().with_name("metadata.yaml")
    if not (file.is_file() and (in_ir.names or file.parent.name.endswith(_FOLDERS))):
        return None
    notes = ExportNotes.model_validate(read_yaml(file, expand="none").data)
    if in_ir.names and "_".join(notes.labels).replace(" ", "_") != "_".join(in_ir.labels):
        raise ValueError("the names differ")
    return notes


def _in_model_info(network: Any) -> ExportNotes:
    """The little that an OpenVINO export says without its `metadata.yaml`."""
    if not _property(network, "model_info", "model_type").startswith("YOLO"):
        return ExportNotes()
    names = dict(enumerate(_property(network, "model_info", "labels").split()))
    letterboxed = _property(network, "model_info", "resize_type")
    is_list = len(network.outputs[0].partial_shape) == 2
    task = "classify" if is_list and not letterboxed else ""
    return ExportNotes(names=names, task=task, partial=True)
