"""lensflow, at its default settings."""

from __future__ import annotations

from lensflow.system.allocator import tune_process

tune_process()  # as the command does, before NumPy is imported

import lensflow  # noqa: E402
from job import Job, Meter  # noqa: E402

TASKS = {
    "segment": {"pipeline": "segment", "model": "bisenet"},
    # Every frame is detected, as in the others. Only this contender also tracks, and makes events.
    "detect": {"pipeline": "objects", "model": "yolox-cctv", "fps": 0, "motion_gate": False},
    "upscale": {"pipeline": "upscale", "scale": 4},
}


def answer_in(result: lensflow.Result, task: str) -> object:
    if task == "detect":
        return [found.box for found in result.objects]
    return result.mask if task == "segment" else result.frame.bgr


def main(job: Job) -> None:
    meter, settings = Meter(job), TASKS[job.task] | job.setting
    lensflow.run(
        *[job.clip] * job.cameras,
        weights=job.weights,
        precision=job.precision,
        loop=True,
        live=job.live,
        sinks=[lambda result: meter.add(result.frame.time, answer_in(result, job.task))],
        **settings,
    )


if __name__ == "__main__":
    main(Job.given())
