"""`lensflow describe`."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lensflow.config.settings import ConfigFile
from lensflow.core.errors import ConfigError, SourceError
from lensflow.core.frame import as_jpeg
from lensflow.core.picture import Picture
from lensflow.events.descriptions.client import Client, RateLimitedError
from lensflow.events.descriptions.settings import DescribeSettings
from lensflow.schema.validation import parse
from lensflow.schema.yaml_file import Document, read_yaml
from lensflow.sources.files.picture_file import read_header, read_picture
from lensflow.vision.compositing import blend, plain
from lensflow.vision.snapshots import shrink

log = logging.getLogger("lensflow")


def describe(pictures: Sequence[Path], config: Path | None, flags: dict[str, Any]) -> None:
    given = {key: value for key, value in flags.items() if value is not None}
    in_file = parse(ConfigFile, read_yaml(config)).describe if config else None
    if not in_file and not {"url", "model"} <= given.keys():
        raise ConfigError("Give --url and --model, or a --config that has a 'describe' section.")
    settings = parse(DescribeSettings, Document({**dict(in_file or {}), **given}))
    for path in pictures:  # before anything is sent, and paid for
        if not path.is_file():
            raise SourceError(f"There is no picture {path}. Check the path.")
        read_header(path)
    for path in pictures:
        # Encoded afresh, so that the place and time in its EXIF stay here.
        picture, metadata = read_picture(path)
        if metadata.alpha is not None:
            white = plain((picture.shape[1], len(picture)), (255, 255, 255))
            picture = blend(white, picture, metadata.alpha)
        text = asyncio.run(_ask(settings, as_jpeg(shrink(Picture.of(picture)))))
        print(f"{path}: {text}" if len(pictures) > 1 else text, flush=True)


async def _ask(settings: DescribeSettings, jpeg: bytes) -> str:
    client = Client(settings)
    try:
        return await client.ask(jpeg)
    except RateLimitedError as error:
        if error.seconds > settings.timeout:
            raise
        log.warning("%s", error)
        await asyncio.sleep(error.seconds)
    return await client.ask(jpeg)
