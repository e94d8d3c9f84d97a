"""Cameras that run their recipe's fallback, because a model could not be downloaded."""

from __future__ import annotations

import logging
from collections.abc import Mapping

from lensflow.config.recipe import load_recipe
from lensflow.config.settings import CameraSettings
from lensflow.core.errors import DownloadError
from lensflow.models.manifest import Manifest, load_manifest
from lensflow.models.store import fetch_weights, find_weights

log = logging.getLogger("lensflow")


class Fallbacks:
    """Make it when the cameras have been planned: whatever is missing then has failed to come."""

    def __init__(self, cameras: Mapping[str, CameraSettings]) -> None:
        # A file is left as it is, since it would start again from its beginning.
        endless = {name: camera for name, camera in cameras.items() if camera.is_live}
        self._missing = {name: m for name, camera in endless.items() if (m := _missing(camera))}

    def __bool__(self) -> bool:
        return bool(self._missing)

    def download(self) -> list[str]:
        """Blocks. Returns the cameras that now have all their models."""
        for manifest in {m.name: m for models in self._missing.values() for m in models}.values():
            try:
                fetch_weights(manifest)
            except DownloadError as error:
                log.debug("%s", error)
        return [name for name, models in self._missing.items() if all(map(find_weights, models))]


def _missing(camera: CameraSettings) -> list[Manifest]:
    recipe = load_recipe(camera.pipeline)
    if camera.detector or not recipe.fallback:
        return []
    choices = (step.choice for step in recipe.steps if step is not recipe.main)
    manifests = (load_manifest(choice.model) for choice in choices if choice and not choice.weights)
    return [manifest for manifest in manifests if not find_weights(manifest)]
