"""Chooses the Reader for a camera's source."""

from __future__ import annotations

import os
import re
from pathlib import Path

from lensflow.config.spec import CameraSpec
from lensflow.core.errors import ConfigError, SourceError
from lensflow.sources.arrays import ArrayReader
from lensflow.sources.decoding import Opener
from lensflow.sources.files.pictures import Pictures, names_pictures
from lensflow.sources.files.standard_input import STANDARD_INPUT, PipedCamera, StandardInput
from lensflow.sources.files.video import VideoFile
from lensflow.sources.network.connection import Endpoint
from lensflow.sources.network.stream import SCHEMES, NetworkStream
from lensflow.sources.reader import Reader
from lensflow.sources.webcam.capture import Webcam
from lensflow.sources.webcam.devices import BY_NAME, webcam_name
from lensflow.system.address import Address, is_address
from lensflow.system.certificates import Trust

_SNAPSHOT_FPS = 2  # where `fps` sets no rate


def reader_for(spec: CameraSpec, *, both_fields: bool = False) -> Reader:
    """The Reader for the camera's source. Raises SourceError for a file that is not there."""
    camera, source = spec.settings, spec.settings.source_text
    hardware = None if camera.hardware_decoding == "off" else camera.hardware_decoding
    enlarges = spec.pipeline.provides("enlargement")
    opener = Opener(hardware, exact_colours=enlarges, both_fields=both_fields)
    if spec.arrays is not None:
        return ArrayReader(spec.arrays, timed_by_arrival=camera.live)
    if is_address(source):
        poll_fps = (spec.fps or _SNAPSHOT_FPS) if camera.live else 0
        return NetworkStream(_endpoint(source, spec), opener, poll_fps=poll_fps)
    if source == STANDARD_INPUT:
        return PipedCamera(opener, camera.timeout) if camera.live else StandardInput(opener)
    if webcam_name(source):
        size, fps = camera.size, camera.capture_fps
        return Webcam(source, opener, size=size, fps=fps, timeout=camera.timeout)
    path = Path(source)
    if not os.path.exists(path):  # noqa: PTH110, since Path.exists raises for a name too long
        # A mistyped address may hold a password.
        shown = "of that name" if re.search(r":.*@|[?&]\w+=|(?i:passw|pwd)\w*=", source) else path
        raise SourceError(
            f"There is no file or folder {shown}. Check the path; a camera is a number, "
            f"{BY_NAME}NAME, or an address such as rtsp://host/path."
        )
    return Pictures(path) if names_pictures(path) else VideoFile(path, opener)


def record_reader_for(spec: CameraSpec) -> Reader:
    """The Reader for its `clip_source`, which is decoded only if it has to be masked."""
    camera = spec.settings
    endpoint = _endpoint(camera.record_source, spec)
    return NetworkStream(endpoint, Opener(skim=not camera.privacy))


def _endpoint(url: str, spec: CameraSpec) -> Endpoint:
    camera = spec.settings
    if camera.ca_file and not camera.ca_file.is_file():
        raise ConfigError(f"There is no certificate file {camera.ca_file}. Check 'ca_file'.")
    address = Address.parse(url, SCHEMES).with_login(camera.username, camera.password_text)
    trust = Trust(spec.state_dir, camera.ca_file)
    return Endpoint(
        address=address, timeout=camera.timeout, trust=trust, transport=camera.transport
    )
