"""A pipeline on Intel's Model API. Each camera decodes in one thread and postprocesses in another,
and all share one queue of requests."""

from __future__ import annotations

import os
import threading
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any

import cv2
import numpy as np

import luma
from job import Job, Meter, captured, side_by_side

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

from model_api.adapters import OpenvinoAdapter, create_core
from model_api.models import YOLOX, Model, SegmentationModel

_LEAST_RECTANGLE = 416, 256  # as lensflow's, for 16:9


class Wrapped:
    """A model that takes frames at `fitted`. With `resize: opencv` they are made so beforehand;
    with `resize: graph`, the library does it in the network."""

    def __init__(self, job: Job, adapter: OpenvinoAdapter, fitted: tuple[int, int]) -> None:
        self.size = tuple(job.size)
        self.fitted = fitted if job.setting.get("resize") == "opencv" else self.size
        width, height = self.fitted
        frames = {"input_frame_width": width, "input_frame_height": height, "pad_value": 114}
        self.model = self.load(adapter, frames)
        self.model.load()

    def load(self, adapter: OpenvinoAdapter, frames: dict[str, Any]) -> Model:
        raise NotImplementedError

    def before(self, bgr: np.ndarray) -> tuple[dict[str, np.ndarray], Any]:
        small = bgr if self.fitted == self.size else cv2.resize(bgr, self.fitted)
        return self.model.base_preprocess(small)


class Segmenter(Wrapped):
    def load(self, adapter: OpenvinoAdapter, frames: dict[str, Any]) -> Model:
        settings = {
            "resize_type": "fit_to_window_letterbox",
            "reverse_input_channels": True,
            "mean_values": [123.675, 116.28, 103.53],
            "scale_values": [58.395, 57.12, 57.375],
            "blur_strength": -1,
            "return_soft_prediction": False,
        }
        return SegmentationModel(adapter, settings | frames)

    def after(self, outputs: dict[str, np.ndarray], meta: Any) -> np.ndarray:
        margin = (512 - round(512 * self.size[1] / self.size[0])) // 2  # which it would leave in
        inside = {name: scores[:, :, margin : 512 - margin] for name, scores in outputs.items()}
        return self.model.postprocess(inside, {"original_shape": self.size[::-1]})


class Detector(Wrapped):
    def load(self, adapter: OpenvinoAdapter, frames: dict[str, Any]) -> Model:
        return YOLOX(adapter, {"resize_type": "fit_to_window", "iou_threshold": 0.45} | frames)

    def after(self, outputs: dict[str, np.ndarray], meta: Any) -> np.ndarray:
        meta = {"original_shape": self.size[::-1], "scale": 416 / self.size[0]}
        return self.model.postprocess(outputs, meta).bboxes


class Upscaler(Wrapped):
    """The library has no wrapper for this."""

    def load(self, adapter: OpenvinoAdapter, frames: dict[str, Any]) -> Model:
        return Model(adapter)

    def before(self, bgr: np.ndarray) -> tuple[dict[str, np.ndarray], Any]:
        tensor, colours = luma.split(bgr)
        return dict.fromkeys(self.model.inputs, tensor), colours

    def after(self, outputs: dict[str, np.ndarray], meta: Any) -> np.ndarray:
        return luma.joined(*outputs.values(), meta)


def wrap(job: Job) -> Segmenter | Detector | Upscaler:
    streams, requests = job.setting["streams"], job.setting["requests"]
    config = {"PERFORMANCE_HINT": "LATENCY", "NUM_STREAMS": str(streams)}
    config |= {"INFERENCE_PRECISION_HINT": job.precision, "ENABLE_CPU_PINNING": "NO"}
    adapter = OpenvinoAdapter(
        create_core(), job.weights, plugin_config=config, max_num_requests=requests
    )
    kind, channels, (width, height) = {
        "segment": (Segmenter, 3, (512, 512)),
        "detect": (Detector, 3, _LEAST_RECTANGLE),
        "upscale": (Upscaler, 1, job.size),
    }[job.task]
    adapter.reshape_model(dict.fromkeys(adapter.get_input_layers(), (1, channels, height, width)))
    return kind(job, adapter, (width, round(width * job.size[1] / job.size[0])))


def main(job: Job) -> None:
    wrapped, meter, submitting = wrap(job), Meter(job), threading.Lock()
    model, name = wrapped.model, next(iter(wrapped.model.outputs))
    # The library's own AsyncPipeline has to be polled, and walks the graph for each result.
    model.inference_adapter.set_callback(
        lambda request, answer: answer.set_result({name: request.get_tensor(name).data.copy()})
    )

    def submit(under_way: SimpleQueue, places: threading.Semaphore) -> None:
        for began, bgr in captured(job):
            (inputs, meta), answer = wrapped.before(bgr), Future()
            places.acquire()
            with submitting:
                model.infer_async_raw(inputs, answer)
            under_way.put((began, meta, answer))

    def collect(under_way: SimpleQueue, places: threading.Semaphore) -> None:
        while True:
            began, meta, answer = under_way.get()
            meter.add(began, wrapped.after(answer.result(), meta))
            places.release()

    depth = job.setting["requests"] + 1
    cameras = [(SimpleQueue(), threading.Semaphore(depth)) for _ in range(job.cameras)]
    side_by_side([partial(loop, *each) for each in cameras for loop in (submit, collect)])


if __name__ == "__main__":
    main(Job.given())
