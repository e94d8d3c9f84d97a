"""Other frameworks' models, into OpenVINO IR."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError, describe
from lensflow.inference.engine import Tensor
from lensflow.inference.openvino.devices import core, ov
from lensflow.inference.openvino.graph import refuse_unknown_operators, shape_of
from lensflow.models.export_notes import keep_appended_notes
from lensflow.models.frameworks import Original, open_original
from lensflow.system.files import prepare_file, writing

_TRIAL_SIDE = 256


@dataclass(frozen=True, slots=True)
class Conversion:
    """How closely a converted model matches its original."""

    difference: float | None  # the largest, as a share of the output's range
    not_compared: str = ""  # and why


def convert(source: str, output: Path, shape: Sequence[int] | None, *, half: bool) -> Conversion:
    """Convert a model to IR at `output`, and compare the two on random inputs."""
    if output.suffix.lower() != ".xml":
        raise ConfigError("IR is an .xml file, with a .bin beside it. End --output in .xml.")
    original = open_original(source, shape)
    prepare_file(output)
    level = logging.getLogger().level
    try:
        network = ov.convert_model(original.model, **original.hints)
        if shape:
            network.reshape({0: ov.PartialShape(list(shape))})
    except Exception as error:
        logging.getLogger().setLevel(level)  # which OpenVINO puts back only if it succeeds
        refuse_unknown_operators(source, error)
        cause = str(error).strip().rpartition("\n")[2].strip()
        raise ConfigError(
            f"OpenVINO cannot convert {source}: {cause.rstrip('.')}. Check the file and any "
            "--shape, or export it to ONNX first."
        ) from error
    if original.labels:
        save_labels(output, original.labels)
    keep_appended_notes(network, Path(source))
    save(network, output, half=half)
    return _compared(original, core().read_model(output))


def save(network: Any, path: Path, *, half: bool) -> None:
    """Write the network as IR.

    The graph goes last, so that a half-written model is never taken for a whole one.
    """
    with writing(path), tempfile.TemporaryDirectory(prefix=".lensflow-", dir=path.parent) as folder:
        ov.save_model(network, Path(folder, "model.xml"), compress_to_fp16=half)
        path.unlink(missing_ok=True)
        Path(folder, "model.bin").replace(path.with_suffix(".bin"))
        Path(folder, "model.xml").replace(path)


def save_labels(model: Path, labels: Sequence[str]) -> None:
    with writing(path := model.with_suffix(".labels.txt")):
        path.write_text("".join(f"{label}\n" for label in labels), encoding="utf-8")


def trial_shape(port: Any) -> list[int]:
    """An input's shape for a trial: a dynamic batch is 1, and other dimensions a usual side."""
    shape = shape_of(port)
    return [length or (_TRIAL_SIDE if axis else 1) for axis, length in enumerate(shape)]


def _compared(original: Original, network: Any) -> Conversion:
    """Compare the converted network with its original, on random inputs.

    A file does not say what range its input has, and rounding can upset a network that is fed
    another. So the nearer of two trials counts; a wrong conversion fails both.
    """
    try:
        compiled = core().compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        trials = [_noise(network, white) for white in (1, 255)]
        pairs = [(original.run(inputs), list(compiled(inputs).values())) for inputs in trials]
    except Exception as error:
        return Conversion(None, describe(error))
    return Conversion(min(_max_difference(*pair) for pair in pairs))


def _noise(network: Any, white: float) -> list[Tensor]:
    random, inputs = np.random.default_rng(0), list[Tensor]()
    for port in network.inputs:
        kind = port.element_type.to_dtype()
        most = white if kind.kind == "f" else 127
        inputs.append((random.random(trial_shape(port)) * most).astype(kind))
    return inputs


def _max_difference(before: Sequence[Tensor], after: Sequence[Tensor]) -> float:
    """The largest relative difference between two models' outputs.

    Frameworks order outputs in their own ways, so each is compared with its nearest.
    """
    return max(
        min(
            (_relative_difference(old, new) for old in before if old.size == new.size),
            default=np.inf,
        )
        for new in after
    )


def _relative_difference(old: Tensor, new: Tensor) -> float:
    old, new = old.astype(np.float64).ravel(), new.astype(np.float64).ravel()
    difference = np.abs(old - new).max(initial=0) / max(np.abs(old).max(initial=0), 1e-9)
    return float(np.nan_to_num(difference, nan=np.inf))
