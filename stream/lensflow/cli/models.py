"""`lensflow models …` and its flags."""

from pathlib import Path
from typing import Annotated

import typer

from lensflow.cli import flags
from lensflow.cli.flags import Text, Verbose, option

models = flags.group("List, fetch, prepare and score models.")

File = Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]


def _home(path: Path | None) -> Path | None:
    return path and path.expanduser()


@models.command("list")
def list_models(verbose: Verbose = False) -> None:
    """Show the built-in models, with their licences."""
    from lensflow.cli.commands import listings

    listings.list_models()


@models.command()
def pull(
    names: Annotated[list[str], typer.Argument(help="Models' names, or manifest files.")],
    verbose: Verbose = False,
) -> None:
    """Download models now, for use without a network later."""
    from lensflow.cli.commands import listings

    listings.pull_models(names)


@models.command()
def inspect(
    file: File,
    output: Annotated[Path | None, option("FILE", "Write the draft here too.")] = None,
    key_file: flags.KeyFile = None,
    verbose: Verbose = False,
) -> None:
    """Show a model's tensors, and draft its manifest."""
    from lensflow.tools.models.inspect import inspect

    inspect(file.expanduser(), _home(output), _home(key_file))


@models.command()
def convert(
    source: Annotated[str, typer.Argument(help="A file, a folder, or a name on Hugging Face.")],
    output: Annotated[Path | None, option("FILE", "The .xml to write. Default: NAME.xml.")] = None,
    shape: Annotated[Text, option("1x3x224x224", "Fix the first input's shape.")] = None,
    precision: Annotated[str, option("f16|f32", "Of the stored weights. Default: f16.")] = "f16",
    verbose: Verbose = False,
) -> None:
    """Convert ONNX, TFLite, Paddle, TensorFlow or PyTorch to OpenVINO IR."""
    from lensflow.tools.models.convert import convert

    convert(source, _home(output), shape, precision)


@models.command(cls=flags.with_step_flags("scale"))
def quantize(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="A model's name, or a manifest file.")],
    calibration: Annotated[str, option("SOURCE", "A folder, video or camera like the real one.")],
    output: Annotated[Path | None, option("FILE", "The INT8 .xml to write.")] = None,
    npy: Annotated[
        Path | None, option("FILE", "Write the prepared frames, for an NPU's compiler.")
    ] = None,
    frames: Annotated[int, typer.Option(min=1, max=2000, help="How many to take.")] = 100,
    weights: flags.Weights = None,
    pipeline: Annotated[
        Text, option("NAME", "The one it will run in. Default: by its kind.")
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Make an INT8 copy of a model, and report its size, speed and agreement."""
    from lensflow.tools.models.quantize import quantize

    given = flags.settings_in(context, "calibration", "output", "npy", "frames")
    quantize(given, calibration, frames, _home(output), _home(npy))


@models.command()
def encrypt(
    file: File,
    output: Annotated[Path | None, option("FILE", "Default: the same name, and .enc.")] = None,
    key_file: flags.KeyFile = None,
    verbose: Verbose = False,
) -> None:
    """Encrypt an ONNX or IR model, with the key in LENSFLOW_MODEL_KEY or a file."""
    from lensflow.tools.models.encrypt import encrypt

    encrypt(file.expanduser(), _home(output), _home(key_file))


@models.command()
def score(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="With images/ and masks/.", show_default=False)],
    pipeline: flags.Pipeline = None,
    model: flags.Model = None,
    weights: flags.Weights = None,
    detector: flags.Detector = None,
    commercial: flags.Commercial = None,
    device: flags.Device = None,
    precision: flags.Precision = None,
    key_file: flags.KeyFile = None,
    verbose: Verbose = False,
) -> None:
    """Score a parser on labelled pictures, class by class."""
    from lensflow.tools.models.score import score

    score(folder.expanduser(), flags.settings_in(context, "folder"))
