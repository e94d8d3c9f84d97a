"""`lensflow models quantize`."""

from __future__ import annotations

import asyncio
import io
import logging
import sys
from collections.abc import Sequence
from contextlib import closing, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lensflow.config.resolve import resolve
from lensflow.config.spec import CameraSpec, Request
from lensflow.core.errors import ConfigError, SourceError
from lensflow.core.frame import Pixels, still_frame
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.inference.engine import Contract, Tensor
from lensflow.inference.openvino.graph import read_fitted
from lensflow.inference.recording_queue import RecordingQueue
from lensflow.inference.tensor_formats import to_network
from lensflow.inference.weights import Weights, files_of
from lensflow.models.conversion import save
from lensflow.models.loading import Runner
from lensflow.models.manifest import load_manifest
from lensflow.models.store import fetch_weights
from lensflow.runtime.background import BackgroundLoop
from lensflow.runtime.step_chain import StepChain
from lensflow.site.assembly import Assembler
from lensflow.steps.model_step import ModelStep
from lensflow.system.extras import extra
from lensflow.system.files import identity, prepare_file, write_atomically
from lensflow.system.registry import MODEL_KINDS
from lensflow.system.terminal import print_table
from lensflow.tools.bench.trial import seconds_per_inference
from lensflow.tools.models.agreement import agreement
from lensflow.tools.models.calibration import sample

log = logging.getLogger("lensflow")

_HOLD_OUT_EVERY = 8  # one frame in so many is held out, to measure the agreement on
_TIMING_SECONDS = 1.5


@dataclass(frozen=True, slots=True)
class _Loaded:
    """A pipeline's steps, and the runner of its last model."""

    steps: list[Step]
    runner: Runner[Any]

    @classmethod
    def of(cls, camera: CameraSpec) -> _Loaded:
        steps = Assembler().assemble(camera).steps
        runner = next(step.runner for step in reversed(steps) if isinstance(step, ModelStep))
        runner.resize = None  # one size is calibrated, and is what an NPU compiler takes
        return cls(steps, runner)

    async def result_for(self, picture: Pixels) -> Result:
        return await StepChain(self.steps).run_alone(still_frame(picture))


def quantize(
    flags: dict[str, Any], calibration: str, frames: int, output: Path | None, npy: Path | None
) -> None:
    if not (output or npy) or (output and output.suffix.lower() != ".xml"):
        raise ConfigError("Give --output a name that ends in .xml, or --npy a name, or both.")
    kind = load_manifest(flags["model"]).kind
    flags["pipeline"] = flags["pipeline"] or MODEL_KINDS.load(kind).pipeline
    camera = _camera(calibration, flags)
    if output:
        extra("nncf", "Quantizing", "quantize")
    original = _Loaded.of(camera)
    weights = Weights.at(camera.settings.weights or fetch_weights(original.runner.model.manifest))
    if output and weights.decrypted:
        raise ConfigError(
            f"{weights} would be written in the clear. Quantize first, and then encrypt."
        )
    for path in filter(None, (output, npy)):
        if identity(path) == identity(weights.path):
            raise ConfigError(f"That would overwrite the original, {path}. Choose another path.")
        prepare_file(path)
    with closing(BackgroundLoop()) as loop:
        fed, held_out = loop.submit(_calibrate(original, camera, frames)).result()
        contract = original.runner.model.contract
        if npy:
            _write_samples(npy, fed, contract)
        if output:
            save(_quantized(weights, contract, fed), output, half=False)
            small = _Loaded.of(_camera(calibration, flags | {"weights": output}))
            loop.submit(
                _report([(original, weights.path), (small, output)], fed[0], held_out)
            ).result()


def _camera(source: str, flags: dict[str, Any]) -> CameraSpec:
    [camera] = resolve(Request(sources=[source], flags=flags)).cameras.values()
    return camera


async def _calibrate(
    loaded: _Loaded, camera: CameraSpec, count: int
) -> tuple[list[Sequence[Tensor]], list[Pixels]]:
    """Run sample frames, and return the model's inputs and some held-out frames."""
    loaded.runner.queue = recording = RecordingQueue(loaded.runner.queue, keep=2 * count)
    pictures = sample(camera, count + count // (_HOLD_OUT_EVERY - 1))
    held_out, used = list[Pixels](), 0
    log.info("Taking up to %d frames.", count)
    while (picture := await asyncio.to_thread(next, pictures, None)) is not None:
        if (used + len(held_out)) % _HOLD_OUT_EVERY == 1:
            held_out.append(picture)
        else:
            await loaded.result_for(picture)
            used += 1
    if not recording.fed:
        raise SourceError(
            "Nothing in those frames reached the model. Give frames that it would work on."
        )
    if used < count / 2:
        message = "There were only %d frames. About %d, and varied, calibrate better."
        log.warning(message, used + len(held_out), count)
    return list(recording.fed), held_out


def _prepared(tensors: Sequence[Tensor], contract: Contract) -> list[Tensor]:
    return [to_network(*pair) for pair in zip(tensors, contract.inputs, strict=True)]


def _write_samples(path: Path, fed: Sequence[Sequence[Tensor]], contract: Contract) -> None:
    if len(contract.inputs) > 1 or len({tensors[0].shape for tensors in fed}) > 1:
        raise ConfigError("An .npy holds one input of one size. Give the manifest a 'size'.")
    samples, content = np.concatenate([_prepared(t, contract)[0] for t in fed]), io.BytesIO()
    np.save(content, samples)
    write_atomically(path, content.getbuffer())
    print(f"Wrote {path}: {'x'.join(map(str, samples.shape))} float32.")


def _quantized(weights: Weights, contract: Contract, fed: Sequence[Sequence[Tensor]]) -> Any:
    nncf, network = extra("nncf", "Quantizing", "quantize"), read_fitted(weights, contract)
    nncf.set_log_level(logging.ERROR)
    if any(node.get_type_name() == "FakeQuantize" for node in network.get_ops()):
        raise ConfigError(f"{weights} is quantized already. Use it as it is.")
    names = [port.any_name for port in network.inputs]
    samples = nncf.Dataset(
        fed, lambda each: dict(zip(names, _prepared(each, contract), strict=True))
    )
    # Seven-bit weights: eight can saturate on a processor without VNNI.
    careful = nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE)
    with redirect_stdout(sys.stderr):  # its progress bars
        return nncf.quantize(
            network,
            samples,
            subset_size=len(fed),
            preset=nncf.QuantizationPreset.MIXED,
            advanced_parameters=careful,
        )


async def _report(
    models: Sequence[tuple[_Loaded, Path]], example: Sequence[Tensor], held_out: Sequence[Pixels]
) -> None:
    rows = [("", "MB", "ms")]
    for loaded, path in models:
        seconds = await seconds_per_inference(loaded.runner.engine, example, 1, _TIMING_SECONDS)
        size = sum(file.stat().st_size for file in files_of(path))
        rows.append((str(path), f"{size / 1e6:.1f}", f"{1000 * seconds:.1f}"))
    print_table(rows)
    (original, _), (small, path) = models
    pairs = [(await original.result_for(each), await small.result_for(each)) for each in held_out]
    if pairs:
        print(f"Agreement on {len(pairs)} other frames: {agreement(original.runner.model, pairs)}.")
    print(f"Use it with --weights {path}.")
