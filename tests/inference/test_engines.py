"""One contract, on every engine. Ascend and CIX are the stand-ins in tests/standins."""

import asyncio
import json
import sys
from dataclasses import replace

import numpy as np
import pytest

import lensflow
from lensflow.core.errors import ConfigError, InferenceError
from lensflow.inference import onnxruntime_engine, selection
from lensflow.inference.engine import Contract, Levels, Output, PictureInput, Target
from lensflow.inference.npu import isolated
from lensflow.inference.weights import Weights
from lensflow.system.bundled import bundled_folder
from support.needs import ROOT, shared
from support.networks import onnx_answers, onnx_colours

ENGINES = ["openvino", "onnxruntime", "ascend", "ascend-older", "cix", "cix-older"]
PICTURE = PictureInput(size=(32, 24), layout="NCHW", colour="RGB", mean=(0, 0, 0), std=(1, 1, 1))
SHAPE = (1, 3, 24, 32)
NOISE = np.random.default_rng(0).integers(0, 255, (1, 24, 32, 3), np.uint8)


class Rig:
    def __init__(self, name, folder):
        self.name, self.folder = name.removesuffix("-older"), folder

    def settings(self, onnx, *, inputs=("S8", 1, 128), outputs=(("S16", 64, -3),), **om):
        """The weights and device that run this ONNX file on the engine."""
        if self.name in ("openvino", "onnxruntime"):
            return {"weights": onnx, "device": "CPU" if self.name == "openvino" else "ORT"}
        path = self.folder / f"{onnx.stem} (copy){'.om' if self.name == 'ascend' else '.cix'}"
        about = {"onnx": str(onnx), "mode": "static", "inputs": [inputs], "outputs": outputs, **om}
        path.write_text(json.dumps(about))
        path.chmod(0o664)
        return {"weights": path, "device": "CPU"}

    def engine(self, onnx, *outputs, picture=PICTURE, options=(), **how):
        settings = self.settings(onnx, **how)
        weights = Weights.at(settings["weights"])
        wanted = Target(device=settings["device"], precision="f32", options=options)
        contract = Contract(model="m", inputs=(picture,), outputs=outputs)
        return selection.open_engine(weights, contract, wanted, None, built_in=False)


@pytest.fixture(params=ENGINES)
def rig(request, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/standins"))
    if request.param.endswith("older"):
        monkeypatch.setenv("STANDIN_OLDER", "1")
    processes = {}
    monkeypatch.setattr(
        isolated, "_process_for", lambda d: processes.setdefault(d, isolated._Process(d))
    )
    yield Rig(request.param, tmp_path)
    for process in processes.values():
        if process._child:
            process._child.communicate(timeout=30)
            assert process._child.returncode == 0


async def test_every_kind_of_output_comes_as_the_contract_says(rig, tmp_path):
    colours = onnx_colours(tmp_path / "colours.onnx", SHAPE)
    normalised = replace(PICTURE, mean=(1, 2, 3), std=(2, 4, 8))
    engine = rig.engine(
        colours, Output(key="y", shape=SHAPE), picture=normalised, inputs=("S16", 8, 5)
    )
    [scores] = await engine.open_queue(1).infer([NOISE])
    assert scores.dtype == np.float32
    assert scores == pytest.approx(
        ((NOISE[..., ::-1] - [1.0, 2, 3]) / [2, 4, 8]).transpose(0, 3, 1, 2)
    )

    engine = rig.engine(colours, Output(key=0, shape=(1, 3, None, None), as_labels=True))
    queue, frames = engine.open_queue(2), [np.roll(NOISE, shift, 2) for shift in range(12)]
    answers = await asyncio.gather(*(queue.infer([frame]) for frame in frames))
    await queue.close()
    for frame, [labels] in zip(frames, answers, strict=True):
        assert labels.dtype == np.uint8
        assert (np.take_along_axis(frame, 2 - labels[..., None], 3)[..., 0] == frame.max(3)).all()

    halved = Output(key=0, shape=SHAPE, as_picture=Levels((0.5, 1, 1), (0, 0, 300)))
    engine = rig.engine(colours, halved, inputs=("F16", 1, 0), outputs=[("F16", 1, 0)])
    [picture] = await engine.open_queue(1).infer([NOISE // 2 * 2])
    assert (picture == (NOISE[..., ::-1] // 2 * [1, 2, 2] + [0, 0, 300]).clip(0, 255)).all()


@pytest.mark.parametrize("rig", ["openvino", "onnxruntime"], indirect=True)
@pytest.mark.parametrize(("mean", "std"), [(0, 1), (4, 1), (0, 2)])
async def test_a_network_that_takes_bgr_gets_each_value_in_its_place(rig, tmp_path, mean, std):
    colours = onnx_colours(tmp_path / "colours.onnx", SHAPE)
    picture = replace(PICTURE, colour="BGR", mean=(0, mean, 0), std=(1, 1, std))
    queue = rig.engine(colours, Output(key="y", shape=SHAPE), picture=picture).open_queue(1)
    [values] = await queue.infer([NOISE])
    await queue.close()
    assert (values == ((NOISE - [0, mean, 0]) / [1, 1, std]).transpose(0, 3, 1, 2)).all()


async def test_several_outputs_come_in_the_contracts_order(rig, tmp_path):
    onnx = onnx_answers(tmp_path / "two.onnx", SHAPE, few=np.ones((1, 2)), many=np.full((1, 5), 2))
    wanted = Output(key="many", shape=(1, 5)), Output(key="few", shape=(1, 2))
    engine = rig.engine(onnx, *wanted, outputs=[("U8", 10, -4)] * 2)
    assert [o.tolist() for o in await engine.open_queue(1).infer([NOISE])] == [[[2] * 5], [[1] * 2]]


async def test_a_misfit_is_refused_at_load_and_a_bad_input_costs_only_itself(rig, tmp_path):
    colours = onnx_colours(tmp_path / "colours.onnx", SHAPE)
    with pytest.raises(
        ConfigError, match=r"expected an output of 1x7x\?x\?, found (1x3x24x32|\[2304\])"
    ):
        rig.engine(colours, Output(key=0, shape=(1, 7, None, None)))
    with pytest.raises(
        ConfigError, match=r"expected an input of 1x3x16x16, found (1x3x24x32|\[2304\])"
    ):
        rig.engine(colours, Output(key=0, shape=SHAPE), picture=replace(PICTURE, size=(16, 16)))
    queue = rig.engine(colours, Output(key=0, shape=SHAPE)).open_queue(1)
    with pytest.raises(InferenceError):
        await queue.infer([NOISE.transpose(0, 2, 1, 3)])
    assert (await queue.infer([NOISE]))[0].shape == SHAPE


def test_faces_are_parsed_as_on_openvino(rig, face, caplog):
    parser = bundled_folder("models") / "face-parser.onnx"
    settings = rig.settings(parser, inputs=("S8", 48, 10), outputs=[("S8", 6, 20)])
    with lensflow.Pipeline() as usual, lensflow.Pipeline(**settings) as other:
        wanted, found = usual(face).mask, other(face).mask
    assert (wanted == found)[wanted > 0].mean() > 0.97
    assert ("'blazeface', so that runs on the CPU" in caplog.text) == (rig.name == "onnxruntime")


@pytest.mark.parametrize("rig", ["onnxruntime"], indirect=True)
def test_onnx_runtime_agrees_with_openvino_on_a_float_model(rig, face):
    settings = {"weights": shared("models/yolox_nano.onnx"), "precision": "f32"}
    with (
        lensflow.Pipeline("objects", **settings) as a,
        lensflow.Pipeline("objects", device="ort", **settings) as b,
    ):
        square = face[:, 60:420]
        assert a(square).objects[0].box == pytest.approx(b(square).objects[0].box, abs=0.05)


@pytest.mark.parametrize("rig", ["ascend"], indirect=True)
@pytest.mark.parametrize(
    ("shape", "om", "options"),
    [
        (("n", 3, 24, 32), {"mode": "dymbatch"}, ()),
        ((1, 3, "h", "w"), {"mode": "dymhw"}, ()),
        (("n", 3, "h", "w"), {"mode": "dymdims"}, ()),
        ((1, 3, "h", "w"), {"mode": "dymshape", "flat": True}, (("mode", "dymshape"),)),
    ],
)
async def test_ascend_takes_each_kind_of_dynamic_shape(rig, tmp_path, shape, om, options):
    colours, wanted = (
        onnx_colours(tmp_path / "c.onnx", shape),
        Output(key=0, shape=(1, 3, None, None)),
    )
    queue = rig.engine(colours, wanted, options=options, choices=[SHAPE], **om).open_queue(2)
    answers = await asyncio.gather(*(queue.infer([NOISE]) for _ in range(700)))
    assert (answers[-1][0][0, 0] == NOISE[0, ..., 2]).all()
    with pytest.raises(ConfigError, match=r"first run at 32x24 failed.*not a compiled shape"):
        rig.engine(colours, wanted, options=options, choices=[], **om)


@pytest.mark.parametrize("rig", ["ascend"], indirect=True)
def test_ascend_chains_an_upscaler_of_any_size_and_a_parser(rig, face, tmp_path):
    models = bundled_folder("models")
    upscaler = rig.settings(models / "upscaler-x2.onnx", mode="dymshape", flat=True)["weights"]
    parser = rig.settings(models / "face-parser.onnx")["weights"]
    (tmp_path / "chain.yaml").write_text(
        "inference: {device: ASCEND.1}\nsteps:\n"
        f"- upscale: {{model: upscaler, weights: '{upscaler}'}}\n"
        "- detect: {model: blazeface, device: CPU}\n"
        f"- parse-faces: {{model: face-parser, weights: '{parser}'}}\n"
    )
    with lensflow.Pipeline(tmp_path / "chain.yaml") as chain:
        result = chain(face[:301])
        assert [step.runner.engine.device for step in chain._chain._chain.steps] == [
            "ASCEND.1",
            "CPU",
            "ASCEND.1",
        ]
    assert result.mask.shape == (602, 960) and result.segments["skin"] > 0.03


@pytest.mark.parametrize("rig", ["ascend", "cix"], indirect=True)
async def test_a_crash_or_a_bad_status_costs_one_frame(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("STANDIN_CRASH", "1")
    queue = rig.engine(
        onnx_colours(tmp_path / "c.onnx", SHAPE), Output(key=0, shape=SHAPE)
    ).open_queue(1)
    with pytest.raises(InferenceError, match=r"crashed|status 5"):
        await queue.infer([np.full_like(NOISE, 255)])
    assert (await queue.infer([NOISE]))[0][0, 0] == pytest.approx(NOISE[0, ..., 2])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": "m.om"}, "ais_bench, which is not installed. Install CANN"),
        ({"weights": "m.cix"}, "libnoe, which is not installed. Install cix-noe-umd"),
        ({"device": "cuda"}, "no provider for CUDA.*onnxruntime-gpu"),
        ({"device": "ascend"}, r"runs only \.om files"),
        ({"device": "ORT.Azure"}, "leaves .*Conv.* to the CPU"),
    ],
)
def test_what_cannot_run_says_why(tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(tmp_path)
    for name in ("m.om", "m.cix"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(ConfigError, match=message):
        lensflow.Pipeline("segment", **settings)


def test_a_missing_runtime_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ConfigError, match=r"pip install '\.\[onnxruntime\]'"):
        lensflow.Pipeline("segment", device="ORT")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_tensorrt_gets_fp16_and_a_cache_and_may_not_fall_back(monkeypatch, tmp_path):
    ort, asked = onnxruntime_engine.runtime("This test"), []
    real = ort.InferenceSession

    class WithoutItsLibraries(real):
        def __init__(self, model, settings, providers, **more):
            asked.extend(providers)
            super().__init__(model, settings, providers=["CPUExecutionProvider"], **more)

    monkeypatch.setenv("LENSFLOW_CACHE", str(tmp_path))
    monkeypatch.setattr(onnxruntime_engine, "provider_of", lambda _: "TensorrtExecutionProvider")
    monkeypatch.setattr(ort, "InferenceSession", WithoutItsLibraries)
    with pytest.raises(ConfigError, match="did not start, and the model would run on the CPU"):
        lensflow.Pipeline("segment", device="TensorRT.1")
    (_, options), cuda = asked
    assert (options["trt_fp16_enable"], options["device_id"]) == (True, 1)
    assert options["trt_engine_cache_path"].startswith(str(tmp_path))
    assert cuda == ("CUDAExecutionProvider", {"device_id": 1})


@pytest.mark.parametrize(
    ("source_line", "reason"),
    [
        ("info.cc:74 operator()", "Invalid device ID: 1, must be between 0 (inclusive) and 1"),
        ("state.cc:729 void ort::Register(Options&, const Other&)", "Please install TensorRT"),
    ],
)
def test_a_failed_load_gives_the_reason_without_source_lines(monkeypatch, source_line, reason):
    class Failing:
        def __init__(self, *_, **__):
            raise RuntimeError(f"[ONNXRuntimeError] : utils.h:187 Parse {source_line} {reason}.\n")

    monkeypatch.setattr(onnxruntime_engine.runtime("This test"), "InferenceSession", Failing)
    with pytest.raises(ConfigError) as caught:
        lensflow.Pipeline("segment", device="ORT")
    assert f"face-parser.onnx: {reason}. Check" in str(caught.value)


def test_a_camera_overrides_its_recipes_inference_settings(tmp_path):
    (tmp_path / "r.yaml").write_text(
        "inference: {performance: throughput, threads: 1}\nsteps: [segment: {model: face-parser}]\n"
    )
    with lensflow.Pipeline(tmp_path / "r.yaml", threads=2, streams=2) as pipeline:
        read = pipeline._chain._chain.steps[0].runner.engine._compiled.get_property
    assert "THROUGHPUT" in str(read("PERFORMANCE_HINT")) and read("INFERENCE_NUM_THREADS") == 2
