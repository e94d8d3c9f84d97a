"""The commands and their flags. Values are checked with the configuration's own rules, later."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lensflow.app import logs

_PLAIN: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None}
cli = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    **_PLAIN,
)
models = typer.Typer(help="List, fetch, score and prepare models.", **_PLAIN)
cli.add_typer(models, name="models")


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def _switch(names: str, text: str) -> Any:
    return typer.Option(names, help=text, show_default=False)


Text = str | None
Switch = bool | None
Pipeline = Annotated[
    Text,
    _option("NAME", "face-parsing (default), objects, upscale, another built-in one, or a file."),
]
Model = Annotated[Text, _option("NAME", "The pipeline's main model, or a manifest file.")]
Weights = Annotated[Text, _option("FILE", "Other weights for that model.")]
Precision = Annotated[Text, _option("f32|bf16|f16", "Default: the device's choice.")]
Detector = Annotated[Text, _option("NAME", "Another detector, such as yunet for small faces.")]
Device = Annotated[Text, _option("NAME", "CPU (default), GPU, GPU.1, NPU or AUTO.")]
Scale = Annotated[Text, _option("N", "Upscale by 2, 3 or 4. Default: 2, or the model's own.")]
Compare = Annotated[Switch, _switch("--compare/--no-compare", "Put bicubic beside the upscaled.")]
NumRequests = Annotated[int | None, _option("N", "Frames in flight for each camera. Default: 2.")]
Duration = Annotated[float | None, _option("SECONDS", "Stop after this long.")]
# Read in main(), so that it also covers faults in reading the other flags.
Verbose = Annotated[bool, _switch("--verbose", "Log more, with tracebacks.")]


def _flags(context: typer.Context, *own: str) -> dict[str, Any]:
    """The settings among a command's parameters."""
    return {name: value for name, value in context.params.items() if name not in (*own, "verbose")}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lensflow {version('lensflow')}")
        raise typer.Exit


@cli.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Streaming video analytics: cameras and files in; overlays, records and MQTT out."""


@cli.command()
def demo(
    output: Annotated[Path | None, _option("FILE", "Write a video in place of the window.")] = None,
    duration: Duration = None,
    verbose: Verbose = False,
) -> None:
    """Show face parsing on the webcam, or on a sample clip."""
    from lensflow.app.commands.demo import demo

    demo(output, duration)


@cli.command()
def run(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="A webcam's number, a stream's address, a video, a picture or a folder.",
            show_default=False,
        ),
    ] = None,
    config: Annotated[Path | None, _option("FILE", "Cameras and settings, in YAML.")] = None,
    pipeline: Pipeline = None,
    model: Model = None,
    weights: Weights = None,
    detector: Detector = None,
    device: Device = None,
    precision: Precision = None,
    num_requests: NumRequests = None,
    scale: Scale = None,
    compare: Compare = None,
    fps: Annotated[float | None, _option("N", "Frames to analyse a second; 0 is all.")] = None,
    labels: Annotated[Text, _option("A,B", "Keep only these kinds of object.")] = None,
    max_faces: Annotated[int | None, _option("N", "Parse only the largest. Default: 4.")] = None,
    classes: Annotated[
        Text, _option("A,B", "What an effect applies to, such as hair,lips.")
    ] = None,
    colour: Annotated[Text, _option("NAME", "An effect's colour.", "--colour", "--color")] = None,
    strength: Annotated[float | None, _option("0..1", "An effect's strength.")] = None,
    output: Annotated[
        Text, _option("PATH", "The painted video, picture, folder or rtsp://.")
    ] = None,
    readout: Annotated[Switch, _switch("--readout/--no-readout", "Paint FPS and latency.")] = None,
    results: Annotated[Text, _option("FILE", "JSON Lines; - is standard output.")] = None,
    events: Annotated[Text, _option("FILE", "Events, as JSON Lines.")] = None,
    masks: Annotated[Text, _option("DIR", "A PNG of class numbers for each frame.")] = None,
    summary: Annotated[Text, _option("FILE", "The final statistics, as JSON.")] = None,
    mqtt: Annotated[Text, _option("URL", "Publish to mqtt://host or mqtts://host.")] = None,
    mqtt_results: Annotated[
        Switch, _switch("--mqtt-results/--no-mqtt-results", "Publish every frame's record.")
    ] = None,
    web: Annotated[Text, _option("[HOST:]PORT", "Serve the live view and the metrics.")] = None,
    clips: Annotated[Switch, _switch("--clips/--no-clips", "Keep a video of each event.")] = None,
    show: Annotated[Switch, _switch("--show/--no-show", "Open a window.")] = None,
    mirror: Annotated[Switch, _switch("--mirror/--no-mirror", "Flip the window's picture.")] = None,
    size: Annotated[Text, _option("WxH", "Ask a webcam for this. Default: 1280x720.")] = None,
    capture_fps: Annotated[
        float | None, _option("N", "Ask a webcam for this. Default: 30.")
    ] = None,
    hardware_decoding: Annotated[Text, _option("KIND", "off (default), auto, cuda, ...")] = None,
    live: Annotated[Switch, _switch("--live/--no-live", "Play a file as a camera.")] = None,
    loop: Annotated[Switch, _switch("--loop/--no-loop", "Start a file again at its end.")] = None,
    duration: Duration = None,
    max_frames: Annotated[int | None, _option("N", "Stop after N frames of each camera.")] = None,
    json_logs: Annotated[bool, _switch("--json-logs", "Log one JSON object a line.")] = False,
    verbose: Verbose = False,
) -> None:
    """Run a pipeline on cameras or files."""
    logs.set_up(verbose=logs.is_verbose(), as_json=json_logs)
    from lensflow.app.commands.run import run
    from lensflow.app.deployment import Request
    from lensflow.app.job import Job

    flags = _flags(context, "sources", "config", "json_logs")
    request = Request(sources=sources or (), config=config and config.expanduser(), flags=flags)
    run(Job(request), plain=json_logs)


@cli.command()
def upscale(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="A picture, a video, or a folder of pictures.")
    ],
    output: Annotated[str, _option("PATH", "The picture, video or folder to write.")],
    scale: Scale = None,
    model: Annotated[
        Text,
        _option("NAME", "upscaler (default), upscaler-video, sr-1032, sr-1033, or a manifest."),
    ] = None,
    weights: Weights = None,
    device: Device = None,
    precision: Precision = None,
    num_requests: NumRequests = None,
    compare: Compare = None,
    retry_failed: Annotated[
        bool, _switch("--retry-failed", "Do only what failed.log lists.")
    ] = False,
    overwrite: Annotated[
        bool, _switch("--overwrite", "Do a folder's finished ones again.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Enlarge a picture, a video, or a folder of pictures."""
    from lensflow.app.commands.upscale import upscale

    flags = _flags(context, "source", "retry_failed", "overwrite")
    upscale(source, flags, retry_failed=retry_failed, overwrite=overwrite)


@cli.command()
def describe(
    context: typer.Context,
    pictures: Annotated[list[Path], typer.Argument(metavar="PICTURE", show_default=False)],
    config: Annotated[Path | None, _option("FILE", "Take its 'describe' section.")] = None,
    url: Annotated[Text, _option("URL", "The base of an OpenAI-compatible endpoint.")] = None,
    model: Annotated[Text, _option("NAME", "Its model, which has to take pictures.")] = None,
    prompt: Annotated[Text, _option("TEXT", "What to ask.")] = None,
    timeout: Annotated[float | None, _option("SECONDS", "Default: 30.")] = None,
    verbose: Verbose = False,
) -> None:
    """Send pictures to a chat model, with the key in LENSFLOW_DESCRIBE_KEY."""
    from lensflow.app.commands.describe import describe

    describe(pictures, config and config.expanduser(), _flags(context, "pictures", "config"))


@cli.command()
def check(
    config: Annotated[Path, _option("FILE", "The configuration to try.")],
    verbose: Verbose = False,
) -> None:
    """Validate a configuration, then try its cameras, models and broker."""
    from lensflow.app.commands.check import check

    raise typer.Exit(check(config.expanduser()))


@cli.command()
def devices(verbose: Verbose = False) -> None:
    """List cameras, and inference devices with their precisions."""
    from lensflow.app.commands import listings

    listings.devices()


@cli.command()
def bench(
    context: typer.Context,
    source: Annotated[Text, typer.Argument(help="Default: the sample clip.")] = None,
    pipeline: Pipeline = None,
    model: Model = None,
    weights: Weights = None,
    device: Annotated[list[str] | None, _option("NAME", "May be repeated. Default: all.")] = None,
    precision: Annotated[
        list[str] | None, _option("f32|bf16|f16", "May be repeated. Default: all.")
    ] = None,
    num_requests: NumRequests = None,
    scale: Scale = None,
    csv: Annotated[Path | None, _option("FILE", "Append the timings to this table.")] = None,
    seconds: Annotated[float, typer.Option(min=0.1, help="Length of each measurement.")] = 3,
    verbose: Verbose = False,
) -> None:
    """Time each stage, the whole pipeline and its models, on each device and precision."""
    from lensflow.app.commands.bench import bench

    flags = _flags(context, "source", "device", "precision", "seconds", "csv")
    choices = {"devices": device or (), "precisions": precision or ()}
    bench(source, flags, **choices, seconds=seconds, csv=csv and csv.expanduser())


@models.command("list")
def list_models(verbose: Verbose = False) -> None:
    """Show the built-in models, with their licences."""
    from lensflow.app.commands import listings

    listings.list_models()


@models.command()
def pull(
    names: Annotated[list[str], typer.Argument(help="Models' names, or manifest files.")],
    verbose: Verbose = False,
) -> None:
    """Download models now, for use without a network later."""
    from lensflow.app.commands import listings

    listings.pull_models(names)


@models.command()
def score(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="With images/ and masks/.", show_default=False)],
    pipeline: Pipeline = None,
    model: Model = None,
    weights: Weights = None,
    detector: Detector = None,
    device: Device = None,
    precision: Precision = None,
    verbose: Verbose = False,
) -> None:
    """Score a parser on labelled pictures, class by class."""
    from lensflow.app.commands.score import score

    score(folder.expanduser(), _flags(context, "folder"))
