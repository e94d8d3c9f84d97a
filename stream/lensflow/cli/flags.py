"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

PLAIN: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None}


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def switch(names: str, text: str) -> Any:
    return typer.Option(names, help=text, show_default=False)


Text = str | None
Switch = bool | None
Pipeline = Annotated[
    Text,
    option("NAME", "face-parsing (default), another of 'lensflow pipelines', or a file."),
]
Model = Annotated[Text, option("NAME", "The pipeline's main model, or a manifest file.")]
Weights = Annotated[Text, option("FILE", "Other weights for that model.")]
Precision = Annotated[Text, option("f32|bf16|f16", "Default: the device's choice.")]
Detector = Annotated[Text, option("NAME", "Another detector, such as yunet for small faces.")]
Device = Annotated[Text, option("NAME", "CPU (default), GPU, NPU, AUTO, CUDA, TENSORRT, ORT, ...")]
Scale = Annotated[Text, option("N", "Upscale by 2, 3 or 4. Default: 2, or the model's own.")]
Compare = Annotated[Switch, switch("--compare/--no-compare", "Put bicubic beside the upscaled.")]
Cluster = Annotated[Text, option("ADDRESS", "Use a Ray cluster: auto, or its head's HOST:PORT.")]
KeyFile = Annotated[Path | None, option("FILE", "Holds an encrypted model's key.")]
NumRequests = Annotated[
    int | None, option("N", "Frames in flight for each camera. Default: by the source.")
]
Duration = Annotated[float | None, option("SECONDS", "Stop after this long.")]
# Read in main(), so that it also covers faults in reading the other flags.
Verbose = Annotated[bool, switch("--verbose", "Log more, with tracebacks.")]


def settings_in(context: typer.Context, *own: str) -> dict[str, Any]:
    """The settings among a command's parameters."""
    return {name: value for name, value in context.params.items() if name not in (*own, "verbose")}
