"""`lensflow bench`: where a frame's time goes, and how devices and precisions compare."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import yaml

from lensflow.config.resolve import resolve
from lensflow.config.spec import CameraSpec, Request
from lensflow.core.errors import ConfigError, InferenceError, describe
from lensflow.core.frame import Frame
from lensflow.core.records import timestamp
from lensflow.inference.openvino.devices import list_devices
from lensflow.inference.selection import can_reshape, check_device
from lensflow.runtime.background import run_blocking
from lensflow.site.allocation import Workload, allocate_alone
from lensflow.site.assembly import Assembler
from lensflow.site.readers import reader_for
from lensflow.system.terminal import print_table
from lensflow.tools.bench.sweep import sweep
from lensflow.tools.bench.timings_file import TimingsFile
from lensflow.tools.bench.trial import Trial, first_frame, measure, output_for
from lensflow.tools.sample_clip import sample_clip

log = logging.getLogger("lensflow")

_PASSING_DB = 40
_SHOWN = ("device", "precision", "compile_s", "warm_ms", "fps", "output", "psnr_db", "verdict")
_CHOSEN = ("device", "precision", "streams", "num_requests")
_COLUMNS = ("time", "source", "pipeline", "model", "num_requests", *_SHOWN)


def bench(
    source: str | None,
    flags: dict[str, Any],
    *,
    devices: Sequence[str],
    precisions: Sequence[str],
    seconds: float,
    sweep: bool,
    csv: Path | None,
) -> None:
    if source is None:
        log.info("Using the small sample clip. Name a video of your own for figures at its size.")
    sources = [source or sample_clip()]

    def settings(device: str, precision: str | None) -> tuple[str, CameraSpec]:
        request = Request(sources=sources, flags=flags | {"device": device, "precision": precision})
        [(name, camera)] = resolve(request).cameras.items()
        workload = Workload.of(reader_for(camera), camera, paced=False)
        return name, allocate_alone(camera, workload)

    name, reference = settings("CPU", "f32")
    weights = reference.settings.weights
    if weights and not can_reshape(weights, reference.settings.target()):
        devices, precisions = devices or ["CPU"], ()  # a compiled file has its own device
    cameras = [settings(*pair)[1] for pair in _pairs(devices, precisions)]
    for camera in cameras:
        check_device(camera.settings.device)
    reader_for(reference).check()
    file = TimingsFile(csv, _COLUMNS) if csv else None
    run_blocking(_compare(name, reference, cameras, seconds, file, sweep))


def _pairs(devices: Sequence[str], precisions: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    offered = {found.name: found.precisions for found in list_devices()}
    for device in devices or offered:
        each: Sequence[str | None] = precisions or offered.get(device.strip().upper(), ())
        for precision in each or [None]:
            yield device, precision


async def _compare(
    name: str,
    reference: CameraSpec,
    cameras: Sequence[CameraSpec],
    seconds: float,
    file: TimingsFile | None,
    sweeping: bool,
) -> None:
    pipeline, example = reference.pipeline, await first_frame(reference)
    steps = Assembler().assemble(reference).steps  # which also fetches the models
    wanted = await output_for(example, steps) if pipeline.provides("enlargement") else None
    await asyncio.gather(*(step.close() for step in steps))
    rows, failures, usable = [], [], []
    for camera in cameras:
        try:
            trial = await measure(camera, example, seconds)
        except (ConfigError, InferenceError) as error:  # the other devices are still worth timing
            failures.append(error)
            log.warning(
                "%s in %s: %s", camera.settings.device, camera.settings.precision, describe(error)
            )
            continue
        print_table(
            [(f"{pipeline.name} on {camera.settings.device}", trial.precision), *_details(trial)]
        )
        print(flush=True)
        rows.append({"source": name, "pipeline": pipeline.name, **_row(trial, wanted)})
        if rows[-1].get("verdict") != "fails" and trial.models:
            usable.append(trial)
        if file:
            file.append(rows[-1])
    if not rows:
        raise failures[0]
    shown = [column for column in _SHOWN if column in rows[0]]
    print_table([shown, *([str(row[column]) for column in shown] for row in rows)])
    if sweeping and usable:
        best = max(usable, key=lambda trial: trial.fps)
        chosen = {key: getattr(best.camera.settings, key) for key in _CHOSEN}
        log.info("Trying other settings. --no-sweep leaves this out.")
        chosen |= await sweep(best, example, seconds)
        print("\n# The quickest for one such source. It goes under a camera, or 'defaults'.")
        print(yaml.safe_dump({k: v for k, v in chosen.items() if v}, sort_keys=False), end="")


def _details(trial: Trial) -> Iterator[tuple[str, str]]:
    for stage, ms in trial.stage_ms.items():
        yield f"  stage {stage}", f"{ms:.1f} ms"
    for model in trial.models:
        spent = f"{1000 * model.seconds:.1f} ms, {model.calls:.1f} times a frame"
        yield f"  model {model.name} ({model.precision})", spent
    yield "  end to end", f"{trial.fps:.1f} fps, with {trial.camera.settings.num_requests} requests"
    if trial.models:
        reached = f"{trial.fps * trial.model_seconds:.0%} of it reached"
        yield "  model-only limit", f"{1 / trial.model_seconds:.1f} fps, {reached}"


def _row(trial: Trial, wanted: Frame | None) -> dict[str, object]:
    row: dict[str, object] = {
        "time": timestamp(time.time()),
        "model": " ".join(model.name for model in trial.models),
        "num_requests": trial.camera.settings.num_requests,
        "device": trial.models[-1].device if trial.models else trial.camera.settings.device,
        "precision": trial.precision,
        "compile_s": round(trial.compile_seconds, 2),
        "warm_ms": round(trial.warm_ms, 1),
        "fps": round(trial.fps, 1),
        "output": f"{trial.output.width}x{trial.output.height}",
    }
    if wanted is not None:
        same = not cv2.norm(wanted.bgr, trial.output.bgr, cv2.NORM_INF)
        psnr = float("inf") if same else cv2.PSNR(wanted.bgr, trial.output.bgr)
        row |= {"psnr_db": round(psnr, 1), "verdict": "passes" if psnr > _PASSING_DB else "fails"}
    return row
