"""The `lensflow history` commands and their flags."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lensflow.cli.flags import Text, Verbose, group, option, settings_in, switch

if TYPE_CHECKING:
    from lensflow.cli.commands.history import SiteHistory

history = group("Search, count and export what has happened.")

Config = Annotated[Path | None, option("FILE", "The site's configuration.")]
EventsFile = Annotated[Path | None, option("FILE", "Read what 'run --events' wrote instead.")]
After = Annotated[Text, option("TIME", "Such as 2026-01-02T15:00, in the site's time zone.")]
Before = Annotated[Text, option("TIME", "Likewise.")]
Camera = Annotated[Text, option("NAME", "Only this camera.")]
TheCamera = Annotated[str, typer.Argument(metavar="CAMERA", show_default=False)]
Label = Annotated[Text, option("NAME", "Only this kind of object.")]
Zone = Annotated[Text, option("NAME", "Only this zone.")]


def _site(config: Path | None, events: Path | None = None) -> "SiteHistory":
    from lensflow.cli.commands.history import SiteHistory  # which --help must not wait for

    return SiteHistory(config, events)


@history.command()
def events(
    context: typer.Context,
    config: Config = None,
    events: EventsFile = None,
    after: After = None,
    before: Before = None,
    camera: Camera = None,
    label: Label = None,
    zone: Zone = None,
    type: Annotated[Text, option("NAME", "Such as new or alert.")] = None,
    search: Annotated[Text, option("WORDS", "A label, name, plate, colour or description.")] = None,
    like: Annotated[Text, option("ID", "Rank the visits that are like this object_id.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="The most to list.")] = 100,
    as_json: Annotated[bool, switch("--json", "Print JSON Lines.")] = False,
    verbose: Verbose = False,
) -> None:
    """List events, newest first."""
    _site(config, events).list_events(settings_in(context) | {"q": search}, limit, whole=as_json)


@history.command()
def counts(
    context: typer.Context,
    config: Config = None,
    events: EventsFile = None,
    after: After = None,
    before: Before = None,
    camera: Camera = None,
    label: Label = None,
    line: Annotated[Text, option("NAME", "Only this line.")] = None,
    zone: Zone = None,
    by: Annotated[
        Literal["hour", "day"],
        typer.Option(metavar="hour|day", help="The period of a row. Default: hour."),
    ] = "hour",
    output: Annotated[Path | None, option("FILE", "A .csv or .json. Default: print CSV.")] = None,
    verbose: Verbose = False,
) -> None:
    """Count crossings of lines, and visits to zones."""
    _site(config, events).count(settings_in(context), by, output)


@history.command("set-aside")
def set_aside(
    config: Config = None,
    as_json: Annotated[bool, switch("--json", "Print JSON Lines.")] = False,
    verbose: Verbose = False,
) -> None:
    """List the events that a webhook or the broker refused."""
    _site(config).list_set_aside(whole=as_json)


@history.command()
def resend(config: Config = None, verbose: Verbose = False) -> None:
    """Send the events that were set aside again."""
    _site(config).resend()


@history.command()
def heatmap(
    context: typer.Context,
    camera: TheCamera,
    output: Annotated[Path, option("FILE", "The picture to write.")],
    config: Config = None,
    events: EventsFile = None,
    after: After = None,
    before: Before = None,
    label: Label = None,
    verbose: Verbose = False,
) -> None:
    """Paint where objects have gone."""
    _site(config, events).paint_heat_map(settings_in(context), output)


@history.command()
def export(
    context: typer.Context,
    camera: TheCamera,
    start: Annotated[str, option("TIME", "Such as 2026-01-02T15:00, in the site's time zone.")],
    end: Annotated[str, option("TIME", "Likewise.")],
    config: Config = None,
    output: Annotated[Path | None, option("PATH", "An .mp4 or a folder. Default: here.")] = None,
    verbose: Verbose = False,
) -> None:
    """Save a span of a camera's recording as one MP4."""
    _site(config).export(camera, settings_in(context), output or Path())


@history.command()
def erase(
    camera: TheCamera,
    config: Annotated[Path, option("FILE", "The site's configuration.")],
    yes: Annotated[bool, switch("--yes", "Erase them. Without this, they are counted.")] = False,
    verbose: Verbose = False,
) -> None:
    """Erase a camera's pictures and video from before its privacy mask."""
    _site(config).erase(camera, confirmed=yes)


@history.command()
def backup(
    config: Config = None,
    output: Annotated[Path | None, option("PATH", "A file or a folder. Default: here.")] = None,
    verbose: Verbose = False,
) -> None:
    """Copy a site's events and counts to a file, even while it runs."""
    _site(config).back_up(output or Path())


@history.command()
def restore(
    backup: Annotated[Path, typer.Argument(metavar="BACKUP", show_default=False)],
    config: Annotated[Path, option("FILE", "The site's configuration.")],
    verbose: Verbose = False,
) -> None:
    """Put a backup in the place of a stopped site's history."""
    _site(config).restore(backup)
