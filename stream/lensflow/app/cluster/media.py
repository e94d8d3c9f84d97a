"""On the driver: fetches previews and clips from the workers, only when a viewer asks."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from lensflow.app.cluster.connection import ray
from lensflow.app.cluster.link import Link
from lensflow.sinks.web.previews import Preview

_FRESH_SECONDS = 0.2
_RETRY_SECONDS = 0.5
_ANSWER_SECONDS = 10


@dataclass(slots=True)
class _Seen:
    """Each shift numbers frames afresh, so viewers get numbers of our own."""

    preview: Preview | None = None
    origin: tuple[str, int] = ("", 0)  # the shift, and its number for that frame
    side: int = 0
    at: float = 0.0
    fetching: asyncio.Task[None] | None = None


class RemoteMedia:
    """A frame crosses the network once, however many are watching."""

    def __init__(self, links: Callable[[], Iterable[Link]]) -> None:
        self._links = links
        self._cameras: dict[str, _Seen] = {}

    async def following(self, camera: str, number: int, side: int) -> Preview:
        seen = self._cameras.setdefault(camera, _Seen())
        while True:
            fresh, large = time.monotonic() - seen.at < _FRESH_SECONDS, seen.side >= side
            known = seen.preview is not None and seen.preview.number <= number
            if seen.preview and fresh and large and not known:
                return seen.preview
            if seen.fetching is None or seen.fetching.done():
                wanted = max(side, seen.side if fresh else 0)
                seen.fetching = asyncio.create_task(self._fetch(camera, seen, wanted, later=known))
            await asyncio.shield(seen.fetching)

    async def clip(self, camera: str, name: str, start: int, most: int) -> tuple[bytes, int] | None:
        """Any worker can read all of its node's clips."""
        for link in sorted(self._links(), key=lambda link: camera not in link.cameras):
            with suppress(TimeoutError, ray().exceptions.RayError):
                async with asyncio.timeout(_ANSWER_SECONDS):
                    if link.node and (
                        part := await link.actor.clip.remote(camera, name, start, most)
                    ):
                        return part[0], part[1]
        return None

    async def _fetch(self, camera: str, seen: _Seen, side: int, *, later: bool) -> None:
        link = next((link for link in self._links() if camera in link.cameras and link.node), None)
        with suppress(TimeoutError, ray().exceptions.RayError):
            if link:
                shift = link.shift
                after = seen.origin[1] if later and seen.origin[0] == shift else 0
                async with asyncio.timeout(_ANSWER_SECONDS):
                    found: Preview | None = await link.actor.preview.remote(camera, after, side)
                if found:
                    number = seen.preview.number if seen.preview else 0
                    seen.preview = Preview(
                        number + (seen.origin != (shift, found.number)), found.jpeg
                    )
                    seen.origin, seen.side, seen.at = (shift, found.number), side, time.monotonic()
                return
        await asyncio.sleep(_RETRY_SECONDS)
