"""Measures one pipeline, with one set of settings."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lensflow.config.spec import CameraSpec
from lensflow.core.errors import SourceError
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.core.step import Step
from lensflow.inference.engine import Engine, Tensor
from lensflow.inference.recording_queue import RecordingQueue
from lensflow.models.loading import Loader
from lensflow.runtime.camera import CameraPlan
from lensflow.runtime.step_chain import StepChain
from lensflow.runtime.supervisor import Supervisor
from lensflow.site.assembly import Assembler
from lensflow.site.readers import reader_for
from lensflow.sources.source import Source
from lensflow.steps.model_step import ModelStep
from lensflow.system.monitor import SiteMonitor
from lensflow.system.statistics import summarise


@dataclass(frozen=True, slots=True)
class ModelTime:
    """One model's inference time within a trial."""

    name: str
    device: str
    precision: str
    seconds: float  # for each inference, with every request kept busy
    calls: float  # for each frame


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """The measurements of one pipeline with one set of settings."""

    camera: CameraSpec
    compile_seconds: float
    warm_ms: float  # one frame through all the steps, with no other under way
    stage_ms: dict[str, float]
    models: list[ModelTime]
    fps: float
    p95_ms: float
    output: Frame  # what the steps made of the example

    @property
    def precision(self) -> str:
        return self.models[-1].precision if self.models else ""

    @property
    def model_seconds(self) -> float:
        """The inference time for each frame, over all models."""
        return sum(model.seconds * model.calls for model in self.models)


class _LastFrame(Sink):
    """A sink that keeps the latest frame."""

    name = "bench"

    async def send(self, result: Result) -> None:
        self.frame = result.frame


async def first_frame(camera: CameraSpec) -> Frame:
    sink = _LastFrame()
    await _play(CameraPlan(source=_source(camera), sinks=[sink], max_frames=1), None)
    return sink.frame


async def output_for(example: Frame, steps: Sequence[Step]) -> Frame:
    """Run one frame through the steps, and return the output frame.

    It compiles whatever such frames need, and leaves no track behind.
    """
    result = await StepChain(steps).run_alone(example)
    for step in steps:
        step.interrupt()
    return result.frame


async def measure(camera: CameraSpec, example: Frame, seconds: float) -> Trial:
    """Benchmark a camera's pipeline.

    Its models are compiled afresh, and must already be on this machine.
    """
    start, assembler = time.perf_counter(), Assembler(Loader(reuse_compiled=False))
    steps = assembler.assemble(camera).steps
    compile_seconds = time.perf_counter() - start
    output = await output_for(example, steps)  # which also warms them
    runners = [each for s in steps if isinstance(s, ModelStep) for each in s.runners()]
    watched = [(runner, RecordingQueue(runner.queue, keep=1)) for runner in runners]
    for runner, queue in watched:
        runner.queue = queue

    async def play(num_requests: int) -> dict[str, Any]:
        plan = CameraPlan(source=_source(camera), steps=steps, num_requests=num_requests)
        return await _play(plan, seconds)

    singly = await play(1)  # with one frame at a time, no stage's time includes waiting for another
    models = [
        ModelTime(
            runner.model.manifest.name,
            runner.engine.device,
            runner.engine.precision,
            await seconds_per_inference(
                runner.engine, queue.fed[0], camera.settings.num_requests, seconds
            ),
            queue.calls / singly["processed"],
        )
        for runner, queue in watched
        if queue.calls
    ]
    whole = await play(camera.settings.num_requests)
    return Trial(
        camera=camera,
        compile_seconds=compile_seconds,
        warm_ms=sum(singly["stage_ms"].get(name, 0) for name in (step.name for step in steps)),
        stage_ms=singly["stage_ms"],
        models=models,
        fps=whole["fps"],
        p95_ms=whole["latency_ms"]["p95"],
        output=output,
    )


async def measure_throughput(
    camera: CameraSpec, example: Frame, seconds: float
) -> tuple[float, float]:
    """Measure only the frame rate, and the 95th percentile of latency."""
    steps = Assembler(Loader(reuse_compiled=False)).assemble(camera).steps
    await output_for(example, steps)
    plan = CameraPlan(
        source=_source(camera), steps=steps, num_requests=camera.settings.num_requests
    )
    report = await _play(plan, seconds)
    return report["fps"], report["latency_ms"]["p95"]


def _source(camera: CameraSpec) -> Source:
    return Source(name="bench", reader=reader_for(camera), loop=True, patient=False)


async def _play(plan: CameraPlan, seconds: float | None) -> dict[str, Any]:
    monitor = SiteMonitor()
    supervisor = Supervisor(monitor)
    await supervisor.change((), [plan])
    if seconds:
        asyncio.get_running_loop().call_later(seconds, supervisor.stop)
    await supervisor.wait()
    if error := supervisor.cameras["bench"].error:
        raise error
    report: dict[str, Any] = summarise(monitor)["cameras"]["bench"]
    if not report["processed"]:
        raise SourceError("No frame was processed. Check the source, or give more --seconds.")
    return report


async def seconds_per_inference(
    engine: Engine, tensors: Sequence[Tensor], num_requests: int, seconds: float
) -> float:
    """Measure the mean time for an inference, with `num_requests` kept busy."""
    queue = engine.open_queue(num_requests)
    await queue.infer(tensors)
    start, done = time.perf_counter(), 0

    async def repeat() -> None:
        nonlocal done
        while time.perf_counter() - start < seconds:
            await queue.infer(tensors)
            done += 1

    await asyncio.gather(*(repeat() for _ in range(num_requests)))
    spent = time.perf_counter() - start
    await queue.close()
    return spent / max(done, 1)
