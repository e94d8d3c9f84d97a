"""Cameras that run their recipe's fallback, because a model could not be downloaded."""

from __future__ import annotations

import logging
from collections.abc import Mapping

from lensflow.config.spec import CameraSpec, PipelineSpec
from lensflow.core.errors import DownloadError
from lensflow.models.manifest import Manifest
from lensflow.models.store import fetch_weights, find_weights
from lensflow.site.on_demand import divide

log = logging.getLogger("lensflow")


class Fallbacks:
    """The models that are missing. Make it once the cameras are built, when all have been tried."""

    def __init__(self, cameras: Mapping[str, CameraSpec]) -> None:
        # A file is left as it is, since it would start again from its beginning.
        endless = {name: camera for name, camera in cameras.items() if camera.settings.is_live}
        self._missing = {
            name: m for name, each in endless.items() if (m := _missing(each.pipeline))
        }

    def __bool__(self) -> bool:
        return bool(self._missing)

    def download(self) -> list[str]:
        """Try them again, which blocks. Returns the cameras that now have all their models."""
        for manifest in {m.name: m for models in self._missing.values() for m in models}.values():
            try:
                fetch_weights(manifest)
            except DownloadError as error:
                log.debug("%s", error)
        return [name for name, models in self._missing.items() if all(map(find_weights, models))]


def _missing(pipeline: PipelineSpec) -> list[Manifest]:
    if not pipeline.fallback:
        return []
    running = divide(pipeline, may_defer=True).running
    models = (step.model for step in running if step is not pipeline.main and not step.on_demand)
    return [m.manifest for m in models if m and not (m.weights or find_weights(m.manifest))]
