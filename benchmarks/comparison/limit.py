"""The two things that no pipeline can do without, each alone on all the cores."""

from __future__ import annotations

import time
from pathlib import Path

import av
import numpy as np

from job import Job, Meter, side_by_side
from lensflow.inference.openvino.devices import core, ov
from lensflow.inference.openvino.graph import read_fitted, read_folded
from lensflow.inference.weights import Weights
from lensflow.models.loading import load_model
from lensflow.models.manifest import load_manifest
from lensflow.system.cores import usable_cores

MODELS = {
    "segment": ("bisenet",),
    "detect": ("yolox-cctv",),
    "upscale": ("upscaler-video", {"scale": 4}),
}


def infer(job: Job, meter: Meter) -> None:
    """`graph: file` is the network as it is stored. `graph: ours` is as lensflow rewrites it."""
    model = load_model(load_manifest(*MODELS[job.task]))
    contract = type(model)(model.manifest, model.size_for(tuple(job.size))).contract
    read = read_folded if job.setting["graph"] == "ours" else read_fitted
    network, streams = read(Weights.at(Path(job.weights), None), contract), job.setting["streams"]
    settings = {"PERFORMANCE_HINT": "LATENCY", "NUM_STREAMS": str(streams)}
    settings["INFERENCE_PRECISION_HINT"] = job.precision
    queue = ov.AsyncInferQueue(core().compile_model(network, "CPU", settings), 2 * streams)
    for request in queue:
        pixels = request.get_input_tensor().data
        pixels[:] = np.random.default_rng(0).integers(0, 256, pixels.shape)
    queue.set_callback(lambda _, began: meter.add(began))
    while True:
        queue.start_async(userdata=time.time())


def decode(job: Job, meter: Meter) -> None:
    """To the decoder's own planes, with no change of colour or size."""

    def keep_decoding() -> None:
        while True:
            with av.open(job.clip) as container:
                container.streams.video[0].thread_count = 1
                for _ in container.decode(video=0):
                    meter.add(time.time())

    side_by_side([keep_decoding] * usable_cores())


if __name__ == "__main__":
    given = Job.given()
    (infer if given.setting else decode)(given, Meter(given))
