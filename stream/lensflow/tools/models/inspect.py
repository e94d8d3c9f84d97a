"""`lensflow models inspect`: a network's tensors, as comments on a draft of its manifest."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lensflow.core.errors import ConfigError, LensflowError
from lensflow.inference import shapes
from lensflow.inference.openvino.graph import name_of, read_network, run_blank, shape_of
from lensflow.inference.weights import Weights, files_of
from lensflow.models.conversion import trial_shape
from lensflow.models.export_notes import read_notes
from lensflow.models.signature import Port, Signature
from lensflow.system.files import prepare_file, write_atomically
from lensflow.tools.models.drafting import draft

log = logging.getLogger("lensflow")

_NO_DRAFT = (
    "There is no draft for such tensors. For a face detector, or an upscaler with two inputs, "
    "copy the manifest of blazeface, yunet or sr-1032; see docs/own-models.md."
)
_OTHER_TASK = (
    "There is no draft for this export, whose task is {!r}. Export a model for detect, segment, "
    "pose, obb or classify, with its usual outputs; see docs/own-models.md."
)


def inspect(path: Path, output: Path | None, key_file: Path | None) -> None:
    if output and output.exists():
        raise ConfigError(
            f"{output} is there already, and may have been edited. Choose another name."
        )
    weights = Weights.at(path, key_file)
    if weights.suffix in (".om", ".cix"):
        raise ConfigError(
            f"{path} is compiled for an NPU. Inspect the ONNX file that it came from."
        )
    network = read_network(weights)
    (inputs, outputs), notes = _ports(network), read_notes(network, weights)
    lines, drafted = [*_table("input", inputs), *_table("output", outputs), "#"], list[str]()
    if len(inputs) == 1 and len(inputs[0].declared) == 4:
        operators = frozenset(node.get_type_name() for node in network.get_ops())
        signature = Signature.of(inputs[0], outputs, notes, operators)
        labels = path.with_suffix(".labels.txt")
        *names, labels_name = (_path_from(output, file) for file in (*files_of(path), labels))
        drafted += draft(inputs[0], signature, names, labels_name if labels.is_file() else None)
    why_not = _OTHER_TASK.format(notes.task) if notes.task else _NO_DRAFT
    print(text := "\n".join(lines + (drafted or [f"# {why_not}"])))
    if output and not drafted:
        raise LensflowError(f"{output} was not written. {why_not}")
    if output:
        prepare_file(output)
        write_atomically(output, f"{text}\n".encode())
        log.info("Wrote %s.", output)


def _ports(network: Any) -> tuple[list[Port], list[Port]]:
    def described(port: Any, tried: shapes.Shape) -> Port:
        return Port(name_of(port), port.element_type.get_type_name(), shape_of(port), tried)

    inputs = [described(port, trial_shape(port)) for port in network.inputs]
    tried: list[shapes.Shape] = [shape_of(port) for port in network.outputs]
    if network.is_dynamic():
        with suppress(RuntimeError):
            fixed = network.clone()
            fixed.reshape({index: list(port.tried) for index, port in enumerate(inputs)})
            tried = run_blank(fixed)
    return inputs, [described(*pair) for pair in zip(network.outputs, tried, strict=True)]


def _table(kind: str, ports: list[Port]) -> Iterator[str]:
    width = max(len(repr(port.name)) for port in ports)
    for port in ports:
        yield f"# {kind:6}  {port.name!r:{width}}  {port.type:3}  {shapes.text(port.declared)}"


def _path_from(manifest: Path | None, file: Path) -> str:
    """A file's path relative to the manifest, or absolute if that goes to standard output."""
    with suppress(ValueError):  # another drive
        if manifest:
            return Path(os.path.relpath(file, manifest.parent)).as_posix()
    return str(file.absolute())
