"""The `lensflow known` commands and their flags."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lensflow.cli.flags import Text, Verbose, group, option, switch

if TYPE_CHECKING:
    from lensflow.cli.commands.known import KnownCommands

known = group("Teach and forget people, objects, plates and states.")

Config = Annotated[Path | None, option("FILE", "The site's configuration.")]
Folder = Annotated[Path | None, option("DIR", "Default: 'known' beside the configuration.")]
Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]


def _commands(config: Path | None, folder: Path | None) -> "KnownCommands":
    from lensflow.cli.commands.known import KnownCommands  # which --help must not wait for

    return KnownCommands(config and config.expanduser(), folder and folder.expanduser())


@known.command("list")
def list_(config: Config = None, known: Folder = None, verbose: Verbose = False) -> None:
    """List what is known, and the examples that cannot be used."""
    _commands(config, known).list()


@known.command()
def add(
    name: Name,
    pictures: Annotated[
        list[Path] | None, typer.Argument(metavar="PICTURE", show_default=False)
    ] = None,
    config: Config = None,
    known: Folder = None,
    is_object: Annotated[bool, switch("--object", "They show an animal or a thing.")] = False,
    plate: Annotated[list[str] | None, option("TEXT", "A number plate. Repeatable.")] = None,
    sensor: Annotated[Text, option("NAME", "They show this sensor, in the state NAME.")] = None,
    camera: Annotated[Text, option("NAME", "The sensor's camera.")] = None,
    area: Annotated[Text, option("L,T,R,B", "The sensor's, in fractions of the frame.")] = None,
    verbose: Verbose = False,
) -> None:
    """Add pictures of a person, an object or a state, or a number plate."""
    commands = _commands(config, known)
    if sensor or camera or area:
        if not (sensor and camera and pictures) or plate or is_object:
            raise typer.BadParameter(
                "A state takes its pictures, --sensor and --camera, and --area."
            )
        commands.add_state(name, pictures, camera, sensor, area)
    elif pictures or plate:
        commands.add(name, "objects" if is_object else "faces", pictures or (), plate or ())
    else:
        raise typer.BadParameter("Give pictures, or --plate.")


@known.command()
def forget(
    name: Name, config: Config = None, known: Folder = None, verbose: Verbose = False
) -> None:
    """Delete a name's pictures and plates, and take it out of the site's events."""
    _commands(config, known).forget(name)
