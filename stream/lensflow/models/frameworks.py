"""Opens a model in the framework that it came from: for converting it, and for running it there."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError, DownloadError, describe
from lensflow.inference.engine import Tensor
from lensflow.system.extras import extra, optional

Inputs = Sequence[Tensor]


@dataclass(frozen=True, slots=True)
class Original:
    """A model in its own framework, ready to be converted or run."""

    model: Any  # as `openvino.convert_model` takes it
    run: Callable[[Inputs], list[Tensor]]  # raises if the framework is not installed
    hints: dict[str, Any] = field(default_factory=dict)
    labels: Sequence[str] = ()


def open_original(source: str, shape: Sequence[int] | None) -> Original:
    path = Path(source).expanduser()
    on_the_hub = (
        not path.exists()
        and not path.suffix[1:].isalpha()
        and re.fullmatch(r"[\w.\-]+/[\w.\-]+", source)
    )
    if on_the_hub or (path / "config.json").is_file():
        return _from_transformers(source if on_the_hub else str(path), shape)
    if not path.exists():
        raise ConfigError(f"There is no file or folder {path}. Check the path.")
    suffix = path.suffix.lower()
    if suffix in (".pt", ".pth", ".pt2", ".torchscript"):
        return _from_torch(path, shape)
    runs = {".onnx": _run_onnx, ".tflite": _run_tflite, ".pdmodel": _run_paddle, ".pb": _run_frozen}
    if path.name == "saved_model.pb" or (path / "saved_model.pb").is_file():
        folder = path if path.is_dir() else path.parent
        return Original(str(folder), partial(_run_saved_model, folder))
    if suffix not in runs:
        raise ConfigError(
            f"Cannot convert {path}. Give an .onnx, .tflite, .pdmodel, frozen .pb, TorchScript or "
            ".pt2 file, a SavedModel's folder, or a Transformers model."
        )
    return Original(str(path), partial(runs[suffix], path))


def _run_onnx(path: Path, inputs: Inputs) -> list[Tensor]:
    session = extra("onnxruntime", "That", "onnxruntime").InferenceSession(
        path, providers=["CPUExecutionProvider"]
    )
    names = (port.name for port in session.get_inputs())
    return list(session.run(None, dict(zip(names, inputs, strict=True))))


def _run_tflite(path: Path, inputs: Inputs) -> list[Tensor]:
    litert = optional("ai_edge_litert.interpreter", "That", "Run: pip install ai-edge-litert")
    model = litert.Interpreter(str(path))
    ports = [port["index"] for port in model.get_input_details()]
    for port, values in zip(ports, inputs, strict=True):
        model.resize_tensor_input(port, values.shape)
    model.allocate_tensors()
    for port, values in zip(ports, inputs, strict=True):
        model.set_tensor(port, values)
    model.invoke()
    return [model.get_tensor(port["index"]) for port in model.get_output_details()]


def _run_paddle(path: Path, inputs: Inputs) -> list[Tensor]:
    paddle = optional("paddle.inference", "That", "Run: pip install paddlepaddle")
    settings = paddle.Config(str(path), str(path.with_suffix(".pdiparams")))
    settings.disable_glog_info()
    model = paddle.create_predictor(settings)
    for name, values in zip(model.get_input_names(), inputs, strict=True):
        model.get_input_handle(name).copy_from_cpu(values)
    model.run()
    return [model.get_output_handle(name).copy_to_cpu() for name in model.get_output_names()]


def _tensorflow() -> Any:
    return optional("tensorflow", "That", "Run: pip install tensorflow-cpu")


def _run_saved_model(folder: Path, inputs: Inputs) -> list[Tensor]:
    tf = _tensorflow()
    model = tf.saved_model.load(str(folder))
    serve = model.signatures["serving_default"]
    feeds = zip(sorted(serve.structured_input_signature[1]), map(tf.constant, inputs), strict=True)
    return [value.numpy() for value in serve(**dict(feeds)).values()]


def _run_frozen(path: Path, inputs: Inputs) -> list[Tensor]:
    tf = _tensorflow().compat.v1
    with tf.Graph().as_default() as graph, tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")
        nodes = graph.get_operations()
        fed = [node.outputs[0] for node in nodes if node.type == "Placeholder"]
        ends = [
            n.outputs[0] for n in nodes if n.inputs and n.outputs and not n.outputs[0].consumers()
        ]
        return list(session.run(ends, dict(zip(fed, inputs, strict=True))))


def _run_torch(module: Any, inputs: Inputs) -> list[Tensor]:
    torch = extra("torch", "That", "torch")

    def flat(value: Any) -> list[Tensor]:
        if torch.is_tensor(value):
            return [value.numpy()]
        return [
            each
            for part in (value.values() if hasattr(value, "values") else value)
            for each in flat(part)
        ]

    with torch.no_grad():
        return flat(module(*map(torch.from_numpy, inputs)))


def _from_torch(path: Path, shape: Sequence[int] | None) -> Original:
    torch = extra("torch", "Converting from PyTorch", "torch")
    try:
        if path.suffix.lower() == ".pt2":
            program = torch.export.load(path)
            examples = [list(tensor.shape) for tensor in program.example_inputs[0]]
            return Original(program, partial(_run_torch, program.module()), {"input": examples})
        module = torch.jit.load(path, map_location="cpu").eval()
    except Exception as error:  # a checkpoint is a pickle, and loading one runs whatever it holds
        raise ConfigError(
            f"{path} is neither TorchScript nor an exported program; a checkpoint has no graph. "
            "Save the model with torch.export.save, or export it to ONNX."
        ) from error
    if not shape:
        raise ConfigError("TorchScript does not say what it takes. Add, say, --shape 1x3x224x224.")
    return Original(module, partial(_run_torch, module), {"example_input": torch.zeros(*shape)})


def _from_transformers(name: str, shape: Sequence[int] | None) -> Original:
    purpose = f"Converting {name}"
    torch, library = extra("torch", purpose, "torch"), extra("transformers", purpose, "torch")
    try:
        config = library.AutoConfig.from_pretrained(name, trust_remote_code=False)
        model = getattr(library, config.architectures[0]).from_pretrained(
            name, use_safetensors=True
        )
    except Exception as error:
        cause = describe(error).split(". ")[0]
        raise DownloadError(
            f"Cannot get {name} from Hugging Face: {cause}. Check the name."
        ) from error

    class Scores(torch.nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, picture: Any) -> Any:
            return self.model(picture, return_dict=False)[0]

    side = np.resize(getattr(config, "image_size", 224), 2).tolist()
    example, module = torch.zeros(*(shape or (1, 3, *side))), Scores().eval()
    # ImageNet's labels are lists of synonyms.
    labels = [config.id2label[n].split(",")[0].strip() for n in sorted(config.id2label)]
    hints = {"example_input": example, "input": [list(example.shape)]}
    return Original(module, partial(_run_torch, module), hints, labels)
