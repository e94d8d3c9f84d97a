"""`lensflow bench`: where a frame's time goes, and how near the rate is to the models' own."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Any

from lensflow.app.commands.listings import print_table
from lensflow.app.deployment import Request, resolve
from lensflow.app.inputs import reader_for, steps_for
from lensflow.app.sample import sample_clip
from lensflow.app.settings import CameraSettings
from lensflow.core.errors import SourceError
from lensflow.core.statistics import Statistics
from lensflow.inference.engine import Engine, InferQueue, Tensor
from lensflow.inference.openvino_devices import list_devices
from lensflow.runtime.background import BackgroundLoop
from lensflow.runtime.camera import CameraPlan
from lensflow.runtime.site import Site
from lensflow.sources.source import Source
from lensflow.steps.assembly import Assembler
from lensflow.steps.model_step import ModelStep
from lensflow.steps.recipe import load_recipe

log = logging.getLogger("lensflow")


class _Watched:
    """Counts a queue's requests, and keeps one real input to repeat."""

    def __init__(self, queue: InferQueue) -> None:
        self.calls = 0
        self.tensors: Sequence[Tensor] = ()
        self._queue = queue

    async def infer(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        self.calls, self.tensors = self.calls + 1, tensors
        return await self._queue.infer(tensors)

    async def close(self) -> None:
        await self._queue.close()


def bench(
    source: str | None, devices: Sequence[str], seconds: float, flags: dict[str, Any]
) -> None:
    if source is None:
        log.info("Using the small sample clip. Name a video of your own for figures at its size.")
    sources = [source or sample_clip()]
    loop = BackgroundLoop()
    for device in devices or [found.name for found in list_devices()]:
        request = Request(sources=sources, flags=flags | {"device": device})
        [camera] = resolve(request).cameras.values()
        print_table(_measure(camera, seconds, loop))
        print()
    loop.close()


def _measure(camera: CameraSettings, seconds: float, loop: BackgroundLoop) -> list[tuple[str, str]]:
    recipe, assembler = load_recipe(camera.pipeline), Assembler()
    reader_for(camera).check()
    start = time.perf_counter()
    steps = steps_for(camera, recipe, assembler)
    rows = [(f"{recipe.name} on {camera.device}", "")]
    rows.append(("  loading", f"{time.perf_counter() - start:.2f} s"))
    runners = [each for s in steps if isinstance(s, ModelStep) for each in s.runner.variants()]
    watched = [(runner, _Watched(runner.queue)) for runner in runners]
    for runner, queue in watched:
        runner.queue = queue

    def play(num_requests: int) -> dict[str, Any]:
        source = Source(name="bench", reader=reader_for(camera), loop=True, patient=False)
        plan = CameraPlan(source=source, steps=steps, num_requests=num_requests)
        return loop.submit(_play(plan, seconds)).result()

    singly = play(1)  # with one frame at a time, no stage's time includes waiting for another
    rows += [(f"  stage {stage}", f"{ms:.1f} ms") for stage, ms in singly["stage_ms"].items()]
    frame_seconds = 0.0
    for runner, queue in watched:
        if queue.calls:
            each = loop.submit(_model_alone(runner.engine, queue.tensors, camera, seconds)).result()
            calls = queue.calls / singly["processed"]
            frame_seconds += each * calls
            name = f"  model {runner.model.manifest.name} ({runner.engine.precision})"
            rows.append((name, f"{1000 * each:.1f} ms, {calls:.1f} times a frame"))
    whole = play(camera.num_requests)
    rows.append(("  end to end", f"{whole['fps']:.1f} fps, with {camera.num_requests} requests"))
    if frame_seconds:
        reached = f"{whole['fps'] * frame_seconds:.0%} of it reached"
        rows.append(("  model-only limit", f"{1 / frame_seconds:.1f} fps, {reached}"))
    return rows


async def _play(plan: CameraPlan, seconds: float) -> dict[str, Any]:
    statistics = Statistics()
    site = Site([plan], [], statistics)
    await site.run(seconds)
    if error := site.cameras["bench"].error:
        raise error
    report: dict[str, Any] = statistics.summary()["cameras"]["bench"]
    if not report["processed"]:
        raise SourceError(f"No frame was processed in {seconds:g} s. Give more --seconds.")
    return report


async def _model_alone(
    engine: Engine, tensors: Sequence[Tensor], camera: CameraSettings, seconds: float
) -> float:
    """Seconds for each inference, with every request kept busy."""
    queue = engine.open_queue(camera.num_requests)
    await queue.infer(tensors)
    start, done = time.perf_counter(), 0

    async def repeat() -> None:
        nonlocal done
        while time.perf_counter() - start < seconds:
            await queue.infer(tensors)
            done += 1

    await asyncio.gather(*(repeat() for _ in range(camera.num_requests)))
    spent = time.perf_counter() - start
    await queue.close()
    return spent / max(done, 1)
