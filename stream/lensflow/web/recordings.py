"""A site's recordings, whichever machines they are on."""

from __future__ import annotations

import asyncio

from lensflow.recording.library import MediaLibrary
from lensflow.sinks.previews import MediaSource
from lensflow.storage.segments import Segment, in_stretches, read_segment


class Recordings:
    def __init__(self, library: MediaLibrary, media: MediaSource) -> None:
        self.folder, self._library, self._media = library.roots["recording"], library, media

    async def between(self, camera: str, start: float, end: float) -> list[Segment]:
        """The segments that have some of that span, in order."""
        here = await asyncio.to_thread(self._library.segments, camera, start, end)
        elsewhere = await self._media.remote_segments(camera, start, end)
        by_start = {round(each.start, 3): each for each in (*elsewhere, *here)}
        return in_stretches(by_start.values())

    async def content_of(self, segment: Segment) -> bytes | None:
        here = await asyncio.to_thread(read_segment, self.folder, segment)
        return here or await self._media.remote_segment(segment)
