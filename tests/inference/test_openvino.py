import asyncio
import os
from dataclasses import replace

import numpy as np
import pytest

from lensflow.core.errors import ConfigError, InferenceError
from lensflow.inference.engine import Contract, Output, PictureInput, Target
from lensflow.inference.openvino import engine as openvino_engine
from lensflow.inference.openvino.engine import OpenVinoEngine
from lensflow.inference.openvino.graph import first_dynamic_layer, read_folded
from lensflow.inference.weights import Weights
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from support.networks import onnx_colours, repeater, strongest_colour


def runner_of(manifest, num_requests=2, loader=None, **target):
    model = load_model(load_manifest(str(manifest)))
    return (loader or Loader()).runner(model, None, Target(**target), num_requests)


def flat(*bgr):
    return [np.full((1, 32, 32, 3), bgr, np.uint8)]


def test_a_manifest_can_ask_for_f32(tmp_path):
    manifest = strongest_colour(tmp_path)
    manifest.write_text(manifest.read_text() + "\nneeds_f32: true\n")
    assert runner_of(manifest).engine.precision == "f32"


async def test_the_graph_swaps_colours_subtracts_the_mean_and_divides(tmp_path):
    weights = strongest_colour(tmp_path).with_suffix(".xml")
    picture = PictureInput(
        size=(32, 32), layout="NCHW", colour="RGB", mean=(1, 2, 3), std=(2, 4, 8)
    )
    contract = Contract(
        model="m", inputs=(picture,), outputs=(Output(key=0, shape=(1, 3, 32, 32)),)
    )
    queue = OpenVinoEngine(Weights.at(weights), contract, Target(precision="f32")).open_queue(1)
    [scores] = await queue.infer(flat(83, 42, 101))
    assert scores[0, :, 0, 0].tolist() == [50, 10, 10]


@pytest.mark.parametrize(("device", "precision"), [("CPU", None), ("CPU", "bf16"), ("AUTO", None)])
async def test_a_model_with_no_kernel_in_bf16_runs_in_f32(
    tmp_path, monkeypatch, caplog, device, precision
):
    real = openvino_engine.core()

    class XeonWithAmx:
        def compile_model(self, network, name, settings):
            if settings.get("INFERENCE_PRECISION_HINT") != "f32":
                raise RuntimeError("No suitable implementations.")
            return real.compile_model(network, name, settings)

    monkeypatch.setattr(openvino_engine, "core", XeonWithAmx)
    queue = runner_of(strongest_colour(tmp_path), device=device, precision=precision).queue
    [labels] = await queue.infer(flat(0, 9, 0))
    await queue.close()
    assert (labels == 1).all()
    assert ("cannot use bf16" in caplog.text) == bool(precision)


async def test_more_callers_than_requests_each_get_their_own_answer(tmp_path):
    queue = runner_of(strongest_colour(tmp_path)).queue
    colours = [(0, 0, 9), (0, 9, 0), (9, 0, 0)] * 10
    answers = await asyncio.gather(*(queue.infer(flat(*colour)) for colour in colours))
    await queue.close()
    assert [int(labels.max()) for [labels] in answers] == [0, 1, 2] * 10
    assert (answers[0][0].dtype, answers[0][0].shape) == (np.uint8, (1, 32, 32))


async def test_a_failed_inference_is_an_error_for_its_own_caller_only(tmp_path):
    queue = runner_of(strongest_colour(tmp_path, fails_on_white=True)).queue
    inputs = [flat(255, 255, 255) if index % 3 == 0 else flat(9, 0, 0) for index in range(9)]
    answers = await asyncio.gather(*map(queue.infer, inputs), return_exceptions=True)
    await queue.close()
    assert [isinstance(answer, InferenceError) for answer in answers] == [True, False, False] * 3
    assert answers[-1][0].max() == 2


async def test_an_input_of_the_wrong_shape_does_not_cost_a_request(tmp_path):
    queue = runner_of(strongest_colour(tmp_path), num_requests=1).queue
    for _ in range(3):
        with pytest.raises(InferenceError):
            await queue.infer([np.zeros((1, 5, 5, 3), np.uint8)])
    assert (await queue.infer(flat(0, 9, 0)))[0].min() == 1


async def test_streams_share_one_model_compiled_for_latency(tmp_path):
    loader, manifest = Loader(), strongest_colour(tmp_path)
    first, second = runner_of(manifest, 1, loader), runner_of(manifest, 3, loader)
    assert first.engine is second.engine
    assert first.engine._compiled.get_property("PERFORMANCE_HINT") == "LATENCY"
    for each in (first, second):
        await each.queue.infer(flat(0, 0, 0))
    assert [len(each.queue._queue._requests.queue) for each in (first, second)] == [1, 3]
    assert os.environ["OPENVINO_TELEMETRY_OPTOUT"] == "1"


async def test_a_dynamic_network_takes_the_manifests_size(tmp_path):
    queue = runner_of(strongest_colour(tmp_path, shape=(-1, 3, -1, -1)), device="AUTO").queue
    assert (await queue.infer(flat(9, 0, 0)))[0].shape == (1, 32, 32)


async def test_a_compiled_model_is_reused_unless_it_is_damaged_or_stale(tmp_path, monkeypatch):
    def load():
        return OpenVinoEngine(
            Weights.at(tmp_path / "colours.xml"), contract, Target(), tmp_path / "cache"
        )

    contract, compiled = load_model(load_manifest(str(strongest_colour(tmp_path)))).contract, []
    real = openvino_engine.read_folded
    monkeypatch.setattr(openvino_engine, "read_folded", lambda *a: compiled.append(1) or real(*a))
    load()
    assert (await load().open_queue(1).infer(flat(0, 9, 0)))[0].min() == 1
    assert len(compiled) == 1
    [blob] = (tmp_path / "cache").iterdir()
    blob.write_bytes(blob.read_bytes()[:-9])
    load()
    strongest_colour(tmp_path, fails_on_white=True)
    load()
    assert len(compiled) == 3


def test_a_missing_device_is_answered_with_those_present(tmp_path):
    with pytest.raises(ConfigError, match=r"no device 'TPU'.*CPU"):
        runner_of(strongest_colour(tmp_path), device="TPU")


def test_weights_that_do_not_fit_say_what_was_expected_and_found(tmp_path):
    manifest = strongest_colour(tmp_path, shape=(1, 3, 64, 64))
    with pytest.raises(ConfigError, match="expected an input of 1x3x32x32, found 1x3x64x64"):
        runner_of(manifest)
    contract = load_model(load_manifest(str(strongest_colour(tmp_path)))).contract
    for output, message in [
        (Output(key=0, shape=(1, 19, None, None)), r"output of 1x19x\?x\?, found 1x3x32x32"),
        (Output(key="boxes", shape=()), "expected an output 'boxes'"),
        (Output(key=1, shape=()), "expected an output 1"),
    ]:
        with pytest.raises(ConfigError, match=message):
            OpenVinoEngine(
                Weights.at(tmp_path / "colours.xml"), replace(contract, outputs=(output,)), Target()
            )


def test_a_file_that_is_no_model_is_named(tmp_path):
    manifest = strongest_colour(tmp_path)
    (tmp_path / "colours.xml").write_text("<html>Not found</html>")
    with pytest.raises(ConfigError, match=r"colours\.xml is not a model"):
        runner_of(manifest)


def test_an_npu_is_refused_a_layer_whose_shape_depends_on_the_picture(tmp_path):
    then = [("NonZero", ["y"], "lit", {}), ("Cast", ["lit"], "z", {"to": 1})]
    weights = Weights.at(onnx_colours(tmp_path / "m.onnx", then=then))
    picture = PictureInput(size=(32, 32), layout="NCHW", colour="BGR", mean=(0,) * 3, std=(1,) * 3)
    contract = Contract(model="m", inputs=(picture,), outputs=(Output(key=0, shape=(4, None)),))
    OpenVinoEngine(weights, contract, Target())
    with pytest.raises(ConfigError, match=r"NPU cannot run 'm'.* fixed, and that of NonZero 'lit'"):
        OpenVinoEngine(weights, contract, Target(device="NPU"))


@pytest.mark.parametrize("shape", [(1, 3, -1, -1), (1, 3, 27, 48)])
def test_an_upscaler_gets_a_fixed_size_for_an_npu_whatever_it_was_saved_at(tmp_path, shape):
    manifest = repeater(tmp_path, shape=shape)
    contract = load_model(load_manifest(str(manifest))).with_fixed_size().contract
    assert (
        first_dynamic_layer(read_folded(Weights.at(manifest.with_suffix(".xml")), contract)) is None
    )
