"""The check that no output would overwrite an input, or another output."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from lensflow.config.spec import CameraSpec, SiteSpec
from lensflow.core.errors import ConfigError
from lensflow.sinks.output import Stills
from lensflow.sinks.pictures import still_name
from lensflow.sources.files.pictures import Pictures, unique_stems
from lensflow.sources.reader import Reader
from lensflow.system.files import identity


def check_outputs(spec: SiteSpec, readers: Mapping[str, Reader]) -> None:
    """Refuse such an output, under any name. A camera that has no reader here has no stills."""
    inputs, outputs = list(spec.files_read()), list(spec.settings.record_files.items())
    for name, camera in spec.cameras.items():
        reader = readers.get(name)
        files = reader.files if isinstance(reader, Pictures) else []
        inputs += files
        if os.path.exists(source := camera.settings.source_text):  # noqa: PTH110, for long names
            inputs.append(Path(source))
        stills = list(zip(files, unique_stems(files), strict=True))
        outputs += _written(camera, stills[:1] if spec.settings.max_frames == 1 else stills)
    owners = dict.fromkeys(map(identity, inputs), "its input")
    for flag, path in outputs:
        if path.is_char_device():  # /dev/null takes any number
            continue
        if owner := owners.get(identity(path)):
            raise ConfigError(f"{flag} would overwrite {owner}, {path}. Choose another path.")
        owners[identity(path)] = f"what {flag} writes"


def _written(camera: CameraSpec, stills: Stills) -> Iterator[tuple[str, Path]]:
    for target in camera.outputs:
        yield from (("--output", path) for path in target.files(stills))
    if camera.masks:
        yield "--masks", camera.masks
        for file, stem in stills:
            yield "--masks", camera.masks / still_name(file, stem, keep_format=False)
