"""Upscales a folder's pictures as Ray tasks. The folder has the same path on every node."""

from __future__ import annotations

import asyncio
from functools import cache
from pathlib import Path

from lensflow.cluster import connection
from lensflow.cluster.bundles import Bundler, CameraBundle
from lensflow.config.spec import CameraSpec
from lensflow.core.errors import LensflowError, describe
from lensflow.runtime.background import BackgroundLoop
from lensflow.tools.batch.worker import Worker

_BYTES_FOR_EACH_PIXEL = 10  # of the result, while it is made and encoded
_loaded: dict[str, Worker] = {}  # Ray keeps a process for task after task
_loop = cache(BackgroundLoop)


class ClusterWorker(Worker):
    """Upscales each picture as a Ray task, retried elsewhere if its process or node dies."""

    pixels_at_once = float("inf")  # Ray holds each node to its own memory

    def __init__(self, camera: CameraSpec, address: str) -> None:
        connection.connect(address)
        super().__init__(camera)
        self.pictures_at_once = max(round(2 * sum(node.cores for node in connection.nodes())), 1)
        self._bundle = Bundler().pack(camera.with_settings(threads=camera.settings.threads or 1))
        self._task = connection.ray().remote(_upscale)

    async def upscale(self, source: Path, target: Path) -> None:
        width, height = await asyncio.to_thread(self.size_of_result, source)
        task = self._task.options(num_cpus=1, memory=_BYTES_FOR_EACH_PIXEL * width * height)
        try:
            fault = await task.remote(self._bundle, source.absolute(), target.absolute())
        except connection.ray().exceptions.RayError as error:
            fault = f"its worker failed ({type(error).__name__}). Check each node's installation."
        if fault:
            raise LensflowError(fault)


def _upscale(bundle: CameraBundle, source: Path, target: Path) -> str | None:
    """Upscale one picture on a Ray node. Returns what went wrong, if anything."""
    try:
        if not source.exists():
            return f"{connection.own_node()} has no {source}. Mount the folder at that path there."
        if (key := repr((bundle.spec, sorted(bundle.folders)))) not in _loaded:
            _loaded[key] = Worker(bundle.unpack())
        _loop().submit(_loaded[key].upscale(source, target)).result()
    except Exception as error:
        return describe(error)
    return None
