"""A Huawei Ascend `.om` model, through `ais_bench`. It runs in an isolated worker."""

from __future__ import annotations

import itertools
import math
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError, describe
from lensflow.inference import shapes
from lensflow.inference.engine import Contract, Target, Tensor
from lensflow.inference.npu.isolated import IsolatedEngine
from lensflow.inference.tensor_formats import (
    all_from_network,
    blank_inputs,
    to_network,
)
from lensflow.system.extras import optional

_MODES = ("static", "dymbatch", "dymhw", "dymdims", "dymshape")
_RUNS_BETWEEN_RESETS = 500
_UNKNOWN_ROWS = 4096


def _interface() -> Any:
    remedy = "Install CANN, and Huawei's aclruntime and ais_bench wheels; see docs/engines.md."
    return optional("ais_bench.infer.interface", "An .om model", remedy)


class AscendSession:
    """One model loaded on an Ascend card, inside the isolated worker."""

    def __init__(self, path: Path, contract: Contract, target: Target) -> None:
        self._contract, self._runs = contract, itertools.count(1)
        self._session = _open(path, int(target.device.partition(".")[2]))
        try:
            with shapes.reporting_mismatch(path, contract):
                self._check_contract(dict(target.options))
        except BaseException:
            self.close()
            raise

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return all_from_network(self._raw(tensors), self._contract)

    def close(self) -> None:
        if hasattr(self._session, "free_resource"):  # older releases free it with the object
            self._session.free_resource()

    @staticmethod
    def shut_down() -> None:
        _interface().InferSession.finalize()

    def _check_contract(self, options: dict[str, str]) -> None:
        """Check the model against the contract, and choose its inference mode.

        The runtime itself compares only the number of bytes.
        """
        contract, ports = self._contract, self._session.get_inputs()
        self._order = shapes.inputs_in_order([port.name for port in ports], contract.inputs)
        declared = [shapes.normalise(ports[position].shape) for position in self._order]
        kinds = (str(ports[position].datatype).rpartition(".")[2] for position in self._order)
        self._types = [np.dtype("float64" if kind == "double64" else kind) for kind in kinds]
        for each in zip(declared, self._types, contract.inputs, strict=True):
            shapes.check_rigid_input(*each)
        self.precision = "as converted"
        self._mode = options.pop("mode", "") or _likely_mode(declared[0], contract)
        if options or self._mode not in _MODES:
            raise ConfigError(f"Ascend's engine_options take only 'mode': {', '.join(_MODES)}.")
        # atc names an output after its node too, as in `Conv_9:0:logits`.
        names = [port.name.rpartition(":")[2] for port in self._session.get_outputs()]
        self._positions = [shapes.output_position(names, wanted) for wanted in contract.outputs]
        try:
            first = self._raw(blank_inputs(contract.inputs))
        except RuntimeError as error:
            raise shapes.ShapeMismatchError(
                f"a first run at {shapes.text(contract.inputs[0].size)} failed in the mode "
                f"'{self._mode}' ({describe(error)}), which engine_options can change"
            ) from error
        shapes.check_first_run(first, contract)

    def _raw(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        feeds: list[Any] = [None] * len(tensors)
        for index, (tensor, picture) in enumerate(zip(tensors, self._contract.inputs, strict=True)):
            if not picture.any_size and tensor.shape[2:0:-1] != picture.size:
                raise ValueError(f"expected a picture of {shapes.text(picture.size)}")
            converted = to_network(tensor, picture)
            feeds[self._order[index]] = np.ascontiguousarray(converted, self._types[index])
        outputs = self._session.infer(feeds, self._mode, self._output_buffer_size(tensors[0]))
        if next(self._runs) % _RUNS_BETWEEN_RESETS == 0:  # it keeps every run's time
            if hasattr(self._session, "reset_sumaryinfo"):  # as older releases spell it
                self._session.reset_sumaryinfo()
            else:
                self._session.reset_summaryinfo()
        pairs = zip(self._positions, self._contract.outputs, strict=True)
        return [self._shaped(outputs[at], wanted.shape, tensors[0]) for at, wanted in pairs]

    def _expected(self, shape: shapes.Shape, fed: Tensor) -> shapes.Shape:
        """An output's expected shape for this input. An upscaler's grows with its input."""
        picture = self._contract.inputs[0]
        if not picture.any_size:
            return shape
        width, height = picture.size
        scale = (shape[2] or 0) // (height if picture.layout == "NCHW" else width)
        return picture.shape(fed.shape[2] * scale, fed.shape[1] * scale)

    def _output_buffer_size(self, fed: Tensor) -> int:
        """The buffer size for each output, in bytes. Only `dymshape` reads this."""
        most = max(fed.shape[1:3])
        wanted = (self._expected(output.shape, fed) for output in self._contract.outputs)
        unknown = most if self._contract.outputs[0].shape.count(None) > 1 else _UNKNOWN_ROWS
        return 8 * max(math.prod(length or unknown for length in shape) for shape in wanted)

    def _shaped(self, found: Tensor, shape: shapes.Shape, fed: Tensor) -> Tensor:
        """Reshape an output that came back flat, as one does if its shape cannot be queried."""
        if found.ndim > 1:
            return found
        whole = shapes.resolve_dynamic(
            self._expected(shape, fed), found.size, (fed.shape[2], fed.shape[1])
        )
        return found.reshape(whole) if whole else found


def _open(path: Path, device: int) -> Any:
    """Load the model from a private copy of its file.

    The runtime refuses links, shared files, and most characters in a path.
    """
    session = _interface().InferSession
    with tempfile.TemporaryDirectory(prefix="lensflow-") as folder:
        copy = Path(shutil.copyfile(path, Path(folder).resolve() / "model.om"))
        copy.chmod(0o600)
        try:
            return session(device, str(copy))
        except (RuntimeError, ValueError) as error:
            raise ConfigError(
                f"ASCEND.{device} cannot load {path}: {describe(error)}. Check 'npu-smi info', "
                "and that atc converted it for this chip."
            ) from error


def _likely_mode(declared: shapes.Shape, contract: Contract) -> str:
    free = [axis for axis, length in enumerate(declared) if length is None]
    if contract.inputs[0].any_size:
        return "dymshape"
    return {(): "static", (0,): "dymbatch", (2, 3): "dymhw"}.get(tuple(free), "dymdims")


class AscendEngine(IsolatedEngine):
    """Runs `.om` models on a Huawei Ascend card."""

    suffixes = (".om",)
    family = "ASCEND"
    package = "ais_bench"
    session = AscendSession

    @classmethod
    def canonical(cls, device: str) -> str:
        return f"ASCEND.{int(device.partition('.')[2] or 0)}"
