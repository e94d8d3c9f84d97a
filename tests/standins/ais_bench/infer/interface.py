"""A stand-in for `ais_bench`: as strict and as lax as its source, computing with ONNX Runtime.

An `.om` file is JSON here: {onnx, mode, shape, choices, flat}. STANDIN_OLDER gives the older API.
"""

import enum
import json
import logging
import os
import re
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime

logging.basicConfig(stream=sys.stdout, level=logging.INFO)
logging.info("the real one prints too")

dtype = enum.Enum("dtype", "uint8 int8 int32 int64 float16 float32 double64")
_TYPES = {"tensor(float)": dtype.float32, "tensor(uint8)": dtype.uint8}
_OLDER = "STANDIN_OLDER" in os.environ
_MOST_TIMINGS = 600  # the real list has no bound


class InferSession:
    _finalized = False

    def __init__(self, device_id, model_path, acl_json_path=None, debug=False, loop=1):
        if type(device_id) is not int or not 0 <= device_id <= 255:
            raise TypeError("device_id")
        path = Path(model_path).absolute()
        if not _OLDER and (
            not re.fullmatch(r"[A-Za-z0-9_\-./]+\.om", str(path))
            or path.is_symlink()
            or path.stat().st_mode & 0o022
        ):
            raise ValueError("the model's path is not safe")
        if device_id > 1 or self._finalized:
            raise RuntimeError("ACL: invalid device")
        self._about = json.loads(path.read_text())
        self._session = onnxruntime.InferenceSession(self._about["onnx"])
        self._thread, self._timings = threading.get_ident(), 0

    def get_inputs(self):
        return [self._describe(port, port.name) for port in self._session.get_inputs()]

    def get_outputs(self):
        return [self._describe(p, f"Node_{p.name}:0:{p.name}") for p in self._session.get_outputs()]

    def _describe(self, port, name):
        shape = [side if isinstance(side, int) else -1 for side in port.shape]
        return SimpleNamespace(name=name, shape=shape, datatype=_TYPES[port.type], format=0)

    def infer(self, feeds, mode="static", custom_sizes=100_000):
        if os.environ.get("STANDIN_CRASH") and feeds[0].min() > 250:
            os.abort()
        if type(feeds) is not list or any(type(feed) is not np.ndarray for feed in feeds):
            raise RuntimeError("feeds must be a list of arrays")
        if threading.get_ident() != self._thread or self._timings > _MOST_TIMINGS:
            raise RuntimeError("no context on this thread, or out of memory")
        if mode != self._about["mode"]:
            raise RuntimeError("the model was not converted for this mode")
        if "choices" in self._about and list(feeds[0].shape) not in self._about["choices"]:
            raise RuntimeError("not a compiled shape")
        given = {}
        for port, feed in zip(self.get_inputs(), feeds, strict=True):
            shape = port.shape if mode == "static" else feed.shape
            memory = feed.tobytes("A" if _OLDER else "C")  # a pointer and a count, and no more
            if len(memory) != np.prod(shape) * np.dtype(port.datatype.name).itemsize:
                raise RuntimeError("wrong input size")
            given[port.name] = np.frombuffer(memory, port.datatype.name).reshape(shape)
        outputs = self._session.run(None, given)
        if mode == "dymshape" and max(output.nbytes for output in outputs) > custom_sizes:
            raise RuntimeError("the output does not fit custom_sizes")
        self._timings += 1
        return [output.ravel() if self._about.get("flat") else output for output in outputs]

    def _reset(self):
        self._timings = 0

    if _OLDER:
        reset_sumaryinfo = _reset
    else:
        reset_summaryinfo = _reset

        def free_resource(self):
            del self._session

    @staticmethod
    def finalize():
        InferSession._finalized = True
