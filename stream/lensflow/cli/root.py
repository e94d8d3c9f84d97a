"""The commands and their flags. Values are checked with the configuration's own rules, later."""

from pathlib import Path
from typing import Annotated

import typer

from lensflow.cli import logs
from lensflow.cli.flags import (
    Cluster,
    Commercial,
    Detector,
    Device,
    Duration,
    KeyFile,
    Model,
    NumRequests,
    Pipeline,
    Precision,
    Quality,
    Switch,
    Text,
    Verbose,
    VideoCodec,
    Weights,
    option,
    settings_in,
    switch,
    with_step_flags,
)
from lensflow.cli.history import history
from lensflow.cli.known import known as known_commands
from lensflow.cli.models import models
from lensflow.cli.repeats import Commands

cli = Commands(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    rich_markup_mode=None,
)
cli.add_typer(models, name="models")
cli.add_typer(history, name="history")
cli.add_typer(known_commands, name="known")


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
    output: Annotated[Path | None, option("FILE", "Write a video in place of the window.")] = None,
    duration: Duration = None,
    verbose: Verbose = False,
) -> None:
    """Show face parsing on the webcam, or on a sample clip."""
    from lensflow.cli.commands.demo import demo

    demo(output, duration)


@cli.command(cls=with_step_flags())
def run(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="A webcam's number, a stream's address, a video, a picture, a folder, or -.",
            show_default=False,
        ),
    ] = None,
    config: Annotated[
        Path | None, option("FILE", "Cameras and settings. With no source: lensflow.yaml.")
    ] = None,
    cluster: Cluster = None,
    pipeline: Pipeline = None,
    model: Model = None,
    weights: Weights = None,
    detector: Detector = None,
    commercial: Commercial = None,
    device: Device = None,
    precision: Precision = None,
    performance: Annotated[Text, option("KIND", "LATENCY (default) or THROUGHPUT.")] = None,
    streams: Annotated[int | None, option("N", "Inferences that run at once.")] = None,
    threads: Annotated[int | None, option("N", "Threads for inference.")] = None,
    key_file: KeyFile = None,
    num_requests: NumRequests = None,
    fps: Annotated[float | None, option("N", "Frames to analyse a second; 0 is all.")] = None,
    step_option: Annotated[
        list[str] | None, option("STEP.OPTION=VALUE", "For one step only. May be repeated.")
    ] = None,
    output: Annotated[
        list[str] | None,
        option("PATH", "A video, picture, folder, rtsp://, virtual-camera or -. Repeatable."),
    ] = None,
    codec: VideoCodec = None,
    quality: Quality = None,
    readout: Annotated[
        Switch, switch("--readout/--no-readout", "Draw the legend, frame rate and latency.")
    ] = None,
    results: Annotated[Text, option("FILE", "JSON Lines; - is standard output.")] = None,
    events: Annotated[Text, option("FILE", "Events, as JSON Lines.")] = None,
    masks: Annotated[Text, option("DIR", "A PNG of class numbers for each frame.")] = None,
    summary: Annotated[Text, option("FILE", "The final statistics, as JSON.")] = None,
    known: Annotated[Text, option("DIR", "Named faces, objects, plates and states.")] = None,
    mqtt: Annotated[Text, option("URL", "Publish to mqtt://host or mqtts://host.")] = None,
    mqtt_results: Annotated[
        Switch, switch("--mqtt-results/--no-mqtt-results", "Publish every frame's record.")
    ] = None,
    web: Annotated[Text, option("[HOST:]PORT", "Serve the web UI, the API and metrics.")] = None,
    edit: Annotated[
        Switch,
        switch("--edit/--no-edit", "Set cameras up in the web UI. Default file: lensflow.yaml."),
    ] = None,
    clips: Annotated[Switch, switch("--clips/--no-clips", "Keep a video of each event.")] = None,
    record: Annotated[Switch, switch("--record/--no-record", "Record continuously.")] = None,
    mute: Annotated[Switch, switch("--mute/--no-mute", "Leave the sound out.")] = None,
    start_time: Annotated[Text, option("TIME", "When a file began: 2026-01-02T15:04.")] = None,
    show: Annotated[Switch, switch("--show/--no-show", "Open a window.")] = None,
    mirror: Annotated[
        Switch, switch("--mirror/--no-mirror", "Mirror the video in the window.")
    ] = None,
    size: Annotated[Text, option("WxH", "Ask a webcam for this. Default: 1280x720.")] = None,
    capture_fps: Annotated[float | None, option("N", "Ask a webcam for this. Default: 30.")] = None,
    rotate: Annotated[Text, option("90|180|270", "Rotate the video clockwise.")] = None,
    transport: Annotated[Text, option("tcp|udp", "For RTSP. Default: tcp, or else udp.")] = None,
    hardware_decoding: Annotated[Text, option("KIND", "off (default), auto, cuda, ...")] = None,
    live: Annotated[
        Switch, switch("--live/--no-live", "Play a file as a camera; poll a snapshot.")
    ] = None,
    loop: Annotated[Switch, switch("--loop/--no-loop", "Start a file again at its end.")] = None,
    duration: Duration = None,
    max_frames: Annotated[int | None, option("N", "Stop at N results from each camera.")] = None,
    json_logs: Annotated[bool, switch("--json-logs", "Log one JSON object a line.")] = False,
    verbose: Verbose = False,
) -> None:
    """Run a pipeline on cameras or files."""
    logs.set_up(verbose=logs.is_verbose(), as_json=json_logs)
    from lensflow.api.job import Job
    from lensflow.cli.commands.run import run
    from lensflow.config.spec import Request

    flags = settings_in(context, "sources", "config", "json_logs")
    usual = Path("lensflow.yaml")
    config = config or (usual if edit or (not sources and usual.is_file()) else None)
    request = Request(sources=sources or (), config=config and config.expanduser(), flags=flags)
    run(Job(request), plain=json_logs)


@cli.command(cls=with_step_flags("scale", "width", "height", "compare"))
def upscale(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="A picture, a video, or a folder of them.")
    ],
    output: Annotated[str, option("PATH", "The picture, video or folder to write.")],
    model: Annotated[
        Text,
        option("NAME", "upscaler-large (default), the quicker upscaler-video, or a manifest."),
    ] = None,
    codec: VideoCodec = None,
    quality: Quality = None,
    weights: Weights = None,
    device: Device = None,
    precision: Precision = None,
    key_file: KeyFile = None,
    num_requests: NumRequests = None,
    cluster: Cluster = None,
    retry_failed: Annotated[
        bool, switch("--retry-failed", "Do only what failed.log lists.")
    ] = False,
    overwrite: Annotated[bool, switch("--overwrite", "Redo files that are already done.")] = False,
    verbose: Verbose = False,
) -> None:
    """Enlarge and clean a picture, a video, or a folder of them."""
    from lensflow.cli.commands.upscale import upscale

    flags = settings_in(context, "source", "retry_failed", "overwrite")
    upscale(source, flags, retry_failed=retry_failed, overwrite=overwrite)


@cli.command()
def describe(
    context: typer.Context,
    pictures: Annotated[list[Path], typer.Argument(metavar="PICTURE", show_default=False)],
    config: Annotated[Path | None, option("FILE", "Take its 'describe' section.")] = None,
    url: Annotated[Text, option("URL", "The base of an OpenAI-compatible endpoint.")] = None,
    model: Annotated[Text, option("NAME", "Its model, which has to take pictures.")] = None,
    prompt: Annotated[Text, option("TEXT", "What to ask.")] = None,
    timeout: Annotated[float | None, option("SECONDS", "Default: 30.")] = None,
    verbose: Verbose = False,
) -> None:
    """Send pictures to a chat model, with the key in LENSFLOW_DESCRIBE_KEY."""
    from lensflow.cli.commands.describe import describe

    describe(pictures, config and config.expanduser(), settings_in(context, "pictures", "config"))


@cli.command()
def check(
    config: Annotated[Path, option("FILE", "The configuration to try.")],
    verbose: Verbose = False,
) -> None:
    """Validate a configuration, then try its cameras, models and broker."""
    from lensflow.cli.commands.check import check

    raise typer.Exit(check(config.expanduser()))


@cli.command()
def devices(verbose: Verbose = False) -> None:
    """List cameras, and inference devices with their precisions."""
    from lensflow.cli.commands import listings

    listings.devices()


@cli.command()
def discover(
    camera: Annotated[
        Text,
        typer.Argument(metavar="HOST[:PORT]", help="Log in to this one, and list its streams."),
    ] = None,
    username: Annotated[
        Text, option("NAME", "The password is asked for, or is in LENSFLOW_CAMERA_PASSWORD.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.5, max=60, help="How long to listen.")] = 3,
    verbose: Verbose = False,
) -> None:
    """Find ONVIF cameras on the network."""
    from lensflow.cli.commands.discover import list_cameras, list_streams

    if camera:
        list_streams(camera, username)
    else:
        list_cameras(seconds)


@cli.command()
def trust(
    server: Annotated[str, typer.Argument(metavar="HOST:PORT", help="A camera or RTSP server.")],
    fingerprint: Annotated[str, typer.Argument(help="The SHA-256 of its certificate.")],
    state_dir: Annotated[Path | None, option("DIR", "The site's 'state_dir'.")] = None,
    verbose: Verbose = False,
) -> None:
    """Accept a server's new TLS certificate, in place of the one that is remembered."""
    from lensflow.system.certificates import CertificateStore

    CertificateStore(state_dir and state_dir.expanduser()).accept(server, fingerprint)
    print(f"{server} is trusted with that certificate. A running site needs no restart.")


@cli.command()
def pipelines(verbose: Verbose = False) -> None:
    """List the built-in pipelines."""
    from lensflow.cli.commands import listings

    listings.list_pipelines()


@cli.command(cls=with_step_flags("scale"))
def bench(
    context: typer.Context,
    source: Annotated[Text, typer.Argument(help="Default: the sample clip.")] = None,
    pipeline: Pipeline = None,
    model: Model = None,
    weights: Weights = None,
    device: Annotated[list[str] | None, option("NAME", "May be repeated. Default: all.")] = None,
    precision: Annotated[
        list[str] | None, option("f32|bf16|f16", "May be repeated. Default: all.")
    ] = None,
    num_requests: NumRequests = None,
    key_file: KeyFile = None,
    sweep: Annotated[
        bool, switch("--sweep/--no-sweep", "Try streams and threads too. Default: on.")
    ] = True,
    csv: Annotated[Path | None, option("FILE", "Append the timings to this table.")] = None,
    seconds: Annotated[float, typer.Option(min=0.1, help="Length of each measurement.")] = 3,
    verbose: Verbose = False,
) -> None:
    """Time each stage, the whole pipeline and its models, on each device and precision."""
    from lensflow.cli.commands.bench import bench

    flags = settings_in(context, "source", "device", "precision", "seconds", "csv", "sweep")
    choices = {"devices": device or (), "precisions": precision or ()}
    bench(source, flags, **choices, seconds=seconds, sweep=sweep, csv=csv and csv.expanduser())
