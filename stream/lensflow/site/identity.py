"""What a site is known by, among those that share a state folder."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from lensflow.config.settings import CameraSettings, ConfigFile
from lensflow.config.spec import CameraSpec, SiteSpec
from lensflow.sources.webcam.devices import webcam_name
from lensflow.storage.folders import Cameras
from lensflow.storage.identity import SHARED_NAME, SiteIdentity, digest
from lensflow.system.address import is_address
from lensflow.system.names import safe_name


def has_a_store(spec: SiteSpec) -> bool:
    """A run on files leaves no events for a next one, unless it serves or sends them."""
    settings = spec.settings
    return bool(settings.mqtt or settings.web or settings.webhooks or spec.live)


def identity_of_run(spec: SiteSpec) -> SiteIdentity | None:
    """The run's site, or None for a run on files with no store and no configuration."""
    if not (spec.whole_site or has_a_store(spec)):
        return None
    settings, cameras, launch = spec.settings, sources_of(spec.cameras), []
    if not spec.whole_site:
        launch += sorted(camera.settings.source_text for camera in spec.cameras.values())
    if settings.mqtt and spec.other_broker:  # a trial, which must not take the real broker's events
        launch.append(settings.mqtt.identity)
    films = any(each.settings.record or each.settings.wants_clips for each in spec.cameras.values())
    return identity_of(
        spec.config, settings, cameras, launch, whole_site=spec.whole_site, keeps_video=films
    )


def identity_of(
    config: Path | None,
    settings: ConfigFile,
    cameras: Cameras,
    more: Sequence[str] = (),
    *,
    whole_site: bool = True,
    keeps_video: bool = False,
) -> SiteIdentity:
    """A site's identity. `more` sets a run that departs from its file apart from that site."""
    mqtt, web = settings.mqtt, settings.web
    return SiteIdentity(
        launch="\n".join([os.path.abspath(config) if config else "", *more]),  # noqa: PTH100
        whole_site=whole_site,
        name=None if more else settings.name,
        suggested_name=safe_name(config.stem) if config and whole_site else SHARED_NAME,
        cameras=cameras,
        broker=mqtt.identity if mqtt else None,
        prefix=mqtt.prefix if mqtt else "lensflow",
        port=web.port if web else None,
        keeps_video=keeps_video,
    )


def sources_of(cameras: Mapping[str, CameraSpec]) -> Cameras:
    return {name: source_digest(camera.settings) for name, camera in cameras.items()}


def source_digest(camera: CameraSettings) -> str:
    """A digest of a source that ignores its password, and the working folder."""
    source = camera.source_text
    if is_address(source) or webcam_name(source):
        return digest(re.sub(r"(?s)(?<=://).*@", "", source))
    return digest(os.path.abspath(source))  # noqa: PTH100
