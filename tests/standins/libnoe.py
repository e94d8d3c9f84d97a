"""A stand-in for CIX's `libnoe`: quantized, flat and nameless, computing with ONNX Runtime.

A `.cix` file is JSON here: {onnx, inputs, outputs}, each tensor as [type, scale, zero_point].
STANDIN_OLDER gives the older API.
"""

import enum
import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime

_OLDER = "STANDIN_OLDER" in os.environ
_HALF = "f16" if _OLDER else "F16"
_DTYPES = {"S8": "int8", "U8": "uint8", "S16": "int16", "U16": "uint16", _HALF: "float16"}
noe_data_type_t = enum.Enum("noe_data_type_t", [f"NOE_DATA_TYPE_{name}" for name in _DTYPES])
NOE_TENSOR_TYPE_INPUT, NOE_TENSOR_TYPE_OUTPUT = "inputs", "outputs"
if _OLDER:
    D_INT8, D_UINT8, D_INT16, D_UINT16 = "int8", "uint8", "int16", "uint16"
else:
    noe_create_job_cfg_t = SimpleNamespace


def _answer(status, value):
    return {"ret": status, "data": value} if _OLDER else (status, value)


class NPU:
    def __init__(self):
        self._graphs = None

    def noe_init_context(self):
        self._graphs = []
        return 0

    def noe_load_graph(self, path):
        try:
            about = json.loads(Path(path).read_text())
        except ValueError:
            return _answer(7, None)
        session = onnxruntime.InferenceSession(about["onnx"])
        ports = {"inputs": session.get_inputs(), "outputs": session.get_outputs()}
        self._graphs.append(SimpleNamespace(about=about, session=session, ports=ports, fed={}))
        return _answer(0, len(self._graphs) - 1)

    def noe_get_tensor_count(self, graph, kind):
        return _answer(0, len(self._graphs[graph].ports[kind]))

    def noe_get_tensor_descriptor(self, graph, kind, index):
        name, scale, zero_point = self._graphs[graph].about[kind][index]
        name = _HALF if name == "F16" else name
        count = np.prod(self._graphs[graph].ports[kind][index].shape)
        return SimpleNamespace(
            size=int(count * np.dtype(_DTYPES[name]).itemsize),
            scale=scale,
            zero_point=zero_point,
            data_type=noe_data_type_t[f"NOE_DATA_TYPE_{name}"],
        )

    def noe_create_job(self, graph, settings, *lists):
        keys = {"partition_id", "dbg_dispatch", "dbg_core_id", "qos_level"}
        right = (settings.keys(), lists) == (keys, ([], [])) if _OLDER else not lists
        return _answer(0 if right else 3, graph + 100)

    def _coding(self, job, kind, index):
        about = self.noe_get_tensor_descriptor(job - 100, kind, index)
        return about, np.dtype(_DTYPES[about.data_type.name.rpartition("_")[2]])

    def noe_load_tensor(self, job, index, content):
        (about, dtype), graph = self._coding(job, "inputs", index), self._graphs[job - 100]
        if type(content) is not bytes or len(content) != about.size:
            return 4
        values, port = np.frombuffer(content, dtype).astype("f"), graph.ports["inputs"][index]
        values = values if dtype.kind == "f" else (values + about.zero_point) / about.scale
        graph.fed[port.name] = values.reshape(port.shape).astype("f")
        return None if _OLDER else 0

    def noe_job_infer_sync(self, job, timeout_ms):
        graph = self._graphs[job - 100]
        if timeout_ms <= 0 or (
            "STANDIN_CRASH" in os.environ and min(map(np.min, graph.fed.values())) > 250
        ):
            return 5
        graph.results = graph.session.run(None, graph.fed)
        return 0

    def noe_get_tensor(self, job, kind, index, *carrier):
        (about, dtype), values = (
            self._coding(job, kind, index),
            self._graphs[job - 100].results[index],
        )
        if dtype.kind != "f":
            limits = np.iinfo(dtype)
            values = np.round(values * about.scale - about.zero_point).clip(limits.min, limits.max)
        content = values.astype(dtype).tobytes()
        if _OLDER:
            return {"ret": [0], "data": np.frombuffer(content, *carrier).tolist()}
        return (1, None) if carrier else (0, content)

    def noe_clean_job(self, job):
        return 0

    def noe_unload_graph(self, graph):
        self._graphs[graph] = None
        return 0

    def noe_deinit_context(self):
        self._graphs = None
        return 0
