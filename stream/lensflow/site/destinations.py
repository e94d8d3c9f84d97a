"""Where each camera's pictures and masks go, and the check that no output harms an input."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from lensflow.config.settings import FOLDER_MARK, RunSettings
from lensflow.core.address import Address
from lensflow.core.errors import ConfigError
from lensflow.core.files import identity, prepare_file, prepare_folder
from lensflow.media import picture_writer
from lensflow.sinks import pictures, video
from lensflow.sinks.json_lines import STANDARD_OUTPUT
from lensflow.sources.pictures import Pictures, unique_stems
from lensflow.sources.reader import Reader
from lensflow.sources.video_file import VideoFile

Kind = Literal["video", "picture", "folder"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Destination:
    output: Path | None
    kind: Kind | None
    masks: Path | None
    stream: Address | None = None  # in place of `output`

    @classmethod
    def of(cls, settings: RunSettings, camera: str | None) -> Destination:
        """`camera` is given where there are several, and each one's files must carry its name."""
        masks = settings.masks / camera if settings.masks and camera else settings.masks
        if isinstance(settings.output, Address):
            stream = _stream_of(settings.output, camera) if camera else settings.output
            return cls(output=None, kind=None, masks=masks, stream=stream)
        output, kind = settings.output, _kind(settings.output) if settings.output else None
        if output and output.name == FOLDER_MARK:
            output = output.parent
        if output and camera and kind == "folder":
            output /= camera
        elif output and camera:
            output = output.with_name(f"{output.stem}-{camera}{output.suffix}")
        return cls(output=output, kind=kind, masks=masks)

    def prepare(self) -> None:
        if self.output:
            (prepare_folder if self.kind == "folder" else prepare_file)(self.output)
        if self.masks:
            prepare_folder(self.masks)


def _stream_of(address: Address, camera: str) -> Address:
    """Servers take few characters in a path. A digest keeps apart the names that lose some."""
    plain = re.sub(r"[^A-Za-z0-9_.\-]", "_", camera)
    if plain != camera:
        plain += f"-{zlib.crc32(camera.encode()):08x}"
    path, mark, query = address.path.partition("?")
    return replace(address, path=f"{path}{'' if path.endswith('/') else '-'}{plain}{mark}{query}")


def _kind(output: Path) -> Kind:
    suffix = output.suffix.lower()
    if output == STANDARD_OUTPUT:
        raise ConfigError("--output cannot go to standard output. Name a file or a folder.")
    if output.is_dir() or not suffix:
        return "folder"
    if suffix in video.FORMATS:
        return "video"
    if suffix in picture_writer.SUFFIXES:
        return "picture"
    endings = " ".join([*video.FORMATS, *picture_writer.SUFFIXES])
    raise ConfigError(
        f"Cannot write a '{suffix}' file. Use one of {endings}, or end a folder in /."
    )


def record_files(settings: RunSettings) -> dict[str, Path]:
    files = {
        "--results": settings.results,
        "--events": settings.events,
        "--summary": settings.summary,
    }
    return {flag: path for flag, path in files.items() if path and path != STANDARD_OUTPUT}


def check_destinations(
    settings: RunSettings,
    cameras: Mapping[str, tuple[Reader, Destination]],
    other_inputs: Iterable[Path],
) -> None:
    """Refuse an output that is one of the inputs, or another output, under any name."""
    inputs = [*other_inputs, *(path for reader, _ in cameras.values() for path in _read(reader))]
    owners = dict.fromkeys(map(identity, inputs), "its input")
    outputs = list(record_files(settings).items())
    for reader, destination in cameras.values():
        outputs += _written(reader, destination)
        many = isinstance(reader, Pictures) and len(reader.files) > 1 and settings.max_frames != 1
        if many and destination.kind == "picture":
            raise ConfigError("One picture cannot hold a folder's. Give --output a folder.")
    for flag, path in outputs:
        if path.is_char_device():  # /dev/null takes any number
            continue
        if owner := owners.get(identity(path)):
            raise ConfigError(f"{flag} would overwrite {owner}, {path}. Choose another path.")
        owners[identity(path)] = f"what {flag} writes"


def _read(reader: Reader) -> list[Path]:
    if isinstance(reader, Pictures):
        return [reader.path, *reader.files]
    return [reader.path] if isinstance(reader, VideoFile) else []


def _written(reader: Reader, to: Destination) -> Iterator[tuple[str, Path]]:
    for flag, path in (("--output", to.output), ("--masks", to.masks)):
        if path is None:
            continue
        yield flag, path
        if isinstance(reader, Pictures) and (flag == "--masks" or to.kind == "folder"):
            for file, stem in zip(reader.files, unique_stems(reader.files), strict=True):
                yield flag, path / pictures.still_name(file, stem, keep_format=flag == "--output")
