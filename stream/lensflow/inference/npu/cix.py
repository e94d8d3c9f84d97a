"""A CIX `.cix` model, through either generation of `libnoe`. It runs in an isolated worker."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError, InferenceError
from lensflow.inference import shapes
from lensflow.inference.engine import Contract, Output, Target, Tensor
from lensflow.inference.npu.isolated import IsolatedEngine
from lensflow.inference.tensor_formats import from_network, to_network
from lensflow.system.extras import optional

_TIMEOUT_MS = 10_000
_TYPES = {"S8": "int8", "U8": "uint8", "S16": "int16", "U16": "uint16", "S32": "int32"}
_TYPES |= {"U32": "uint32", "F16": "float16"}


def _library() -> Any:
    remedy = "Install cix-noe-umd, and make the virtual environment with --system-site-packages."
    return optional("libnoe", "A .cix model", remedy)


@cache
def _npu() -> Any:
    npu = _library().NPU()
    _value("noe_init_context", npu.noe_init_context())
    return npu


def _value(call: str, answer: Any) -> Any:
    """Return a `libnoe` call's value, or raise InferenceError for its status.

    The older API answers with a dict, the newer with a pair, and both with a bare status.
    """
    if isinstance(answer, dict):
        answer = answer["ret"], answer["data"]
    status, value = answer if isinstance(answer, tuple) else (answer, None)
    status = status[0] if isinstance(status, list) else status
    if status is not None and int(status):
        raise InferenceError(f"{call} gave the status {int(status)}")
    return value


@dataclass(frozen=True, slots=True)
class _Port:
    """An input or output tensor's descriptor.

    It has neither a name nor a shape, and its quantization is not ONNX's.
    """

    index: int
    dtype: np.dtype[Any]
    count: int
    scale: float
    zero_point: float

    def quantize(self, values: Tensor) -> Tensor:
        if self.dtype.kind == "f":
            return values.astype(self.dtype)
        limits = np.iinfo(self.dtype)
        whole: Tensor = np.round(values * self.scale - self.zero_point).clip(limits.min, limits.max)
        return whole.astype(self.dtype)

    def dequantize(self, values: Tensor) -> Tensor:
        floats = values.astype(np.float32)
        return floats if self.dtype.kind == "f" else (floats + self.zero_point) / self.scale


class CixSession:
    """One model loaded on the CIX NPU, inside the isolated worker."""

    def __init__(self, path: Path, contract: Contract, target: Target) -> None:
        if target.options:
            raise ConfigError("CIX takes no engine_options. Remove them.")
        self._contract, self._noe = contract, _library()
        try:
            with ExitStack() as self._resources, shapes.reporting_mismatch(path, contract):
                self._load(path)
                self._match_ports()
                self._resources = self._resources.pop_all()
        except InferenceError as error:
            raise ConfigError(
                f"CIX cannot load {path}: {error}. Check the NPU's driver, and that cixbuild made "
                "the file for this chip."
            ) from error
        self.precision = self._inputs[0].dtype.name.replace("float", "f")

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        npu, contract = _npu(), self._contract
        for port, tensor, picture in zip(self._inputs, tensors, contract.inputs, strict=True):
            if tensor.shape[2:0:-1] != picture.size:
                raise InferenceError(f"expected a picture of {shapes.text(picture.size)}")
            content = to_network(tensor, picture, port.quantize).tobytes()
            _value("noe_load_tensor", npu.noe_load_tensor(self._job, port.index, content))
        _value("noe_job_infer_sync", npu.noe_job_infer_sync(self._job, _TIMEOUT_MS))
        return [
            from_network(
                self._fetch(port).reshape(shape), wanted, contract.inputs[0], port.dequantize
            )
            for (port, shape), wanted in zip(self._outputs, contract.outputs, strict=True)
        ]

    def close(self) -> None:
        self._resources.close()

    @staticmethod
    def shut_down() -> None:
        _npu().noe_deinit_context()

    def _load(self, path: Path) -> None:
        npu = _npu()
        loaded = npu.noe_load_graph(str(path))
        self._older, self._graph = isinstance(loaded, dict), _value("noe_load_graph", loaded)
        self._resources.callback(npu.noe_unload_graph, self._graph)
        if self._older:
            settings = dict.fromkeys(
                ("partition_id", "dbg_dispatch", "dbg_core_id", "qos_level"), 0
            )
            made = npu.noe_create_job(self._graph, settings, [], [])
        else:
            made = npu.noe_create_job(self._graph, self._noe.noe_create_job_cfg_t())
        self._job = _value("noe_create_job", made)
        self._resources.callback(npu.noe_clean_job, self._job)

    def _ports(self, kind: Any) -> list[_Port]:
        npu, ports = _npu(), []
        for index in range(
            _value("noe_get_tensor_count", npu.noe_get_tensor_count(self._graph, kind))
        ):
            about = npu.noe_get_tensor_descriptor(self._graph, kind, index)
            dtype = np.dtype(_TYPES[str(about.data_type).rpartition("_")[2].upper()])
            ports.append(
                _Port(index, dtype, about.size // dtype.itemsize, about.scale, about.zero_point)
            )
        return ports

    def _match_ports(self) -> None:
        """Match the graph's tensors to the contract's.

        The manifest gives the shapes. Tensors are told apart by size, and then by order.
        """
        pictures, ports = self._contract.inputs, self._ports(self._noe.NOE_TENSOR_TYPE_INPUT)
        if pictures[0].any_size:
            raise shapes.ShapeMismatchError(
                "it takes one size only, so the manifest needs that 'size'"
            )
        wanted = [picture.shape(*picture.size) for picture in pictures]
        if sorted(map(math.prod, wanted)) != sorted(port.count for port in ports):
            expected, found = " and ".join(map(shapes.text, wanted)), [p.count for p in ports]
            raise shapes.ShapeMismatchError(
                f"expected an input of {expected}, found {found} values"
            )
        self._inputs = [next(p for p in ports if p.count == math.prod(shape)) for shape in wanted]
        free = self._ports(self._noe.NOE_TENSOR_TYPE_OUTPUT)
        self._outputs = [self._take(free, output) for output in self._contract.outputs]

    def _take(self, free: list[_Port], wanted: Output) -> tuple[_Port, tuple[int, ...]]:
        for port in free:
            if shape := shapes.resolve_dynamic(
                wanted.shape, port.count, self._contract.inputs[0].size
            ):
                free.remove(port)
                return port, shape
        found = [port.count for port in free]
        raise shapes.ShapeMismatchError(
            f"expected an output of {shapes.text(wanted.shape)}, found {found} values"
        )

    def _fetch(self, port: _Port) -> Tensor:
        where = self._job, self._noe.NOE_TENSOR_TYPE_OUTPUT, port.index
        if not self._older:
            return np.frombuffer(
                _value("noe_get_tensor", _npu().noe_get_tensor(*where)), port.dtype
            )
        carrier = np.dtype("int8") if port.dtype.kind == "f" else port.dtype
        asked = getattr(self._noe, f"D_{carrier.name.upper()}")
        numbers = _value("noe_get_tensor", _npu().noe_get_tensor(*where, asked))
        return np.asarray(numbers, carrier).view(port.dtype)


class CixEngine(IsolatedEngine):
    """Runs `.cix` models on a CIX NPU."""

    suffixes = (".cix",)
    family = "CIX"
    package = "libnoe"
    session = CixSession
