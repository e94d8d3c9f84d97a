"""The routes by which the page reviews the past: visits, timelines, and the files that it plays."""

from __future__ import annotations

import asyncio
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from aiohttp import web

from lensflow.core.control import SiteControl
from lensflow.core.errors import OutputError
from lensflow.media.mp4_boxes import HEAD_BYTES, read_head
from lensflow.sinks.previews import MediaSource
from lensflow.storage import visits
from lensflow.storage.folders import find_event_file, is_event_file
from lensflow.storage.search import EVENT_FILTERS, Query
from lensflow.storage.seeing import mark_seen
from lensflow.storage.segments import MOTION_SECONDS, RENAMING_SECONDS, Segment
from lensflow.storage.store import SiteStore
from lensflow.web.authentication import require_full_token
from lensflow.web.links import Links
from lensflow.web.recordings import Recordings
from lensflow.web.remote_clips import Part, relay_clip
from lensflow.web.requests import CAMERA_NAME, bad_request, choice_in, number_in, object_in

_MOST_VISITS = 200
_LONGEST_TIMELINE = 2 * 86_400


class ReviewRoutes:
    def __init__(
        self,
        control: SiteControl,
        store: SiteStore,
        recordings: Recordings,
        media: MediaSource,
        links: Links,
    ) -> None:
        self._control, self._clips = control, control.settings().media_folders["clip"]
        self._store, self._media, self._links = store, media, links
        self._recordings = recordings

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/visits", self._visits),
            web.get("/api/unseen", self._unseen),
            web.post("/api/seen", self._mark_seen),
            web.get("/page/kinds", self._kinds),
            web.get(f"/page/timeline/{CAMERA_NAME}", self._timeline),
            web.get(
                f"/page/segment/{CAMERA_NAME}/{{start:[0-9]{{9,11}}(?:[.][0-9]+)?}}", self._segment
            ),
            web.get(f"/page/clip/{CAMERA_NAME}/{{file}}", self._clip),
        ]

    async def _visits(self, request: web.Request) -> web.Response:
        only_unseen = choice_in(request, "unseen", "false", "true") == "true"
        query = replace(self._query(request.query, EVENT_FILTERS), unseen=only_unseen)
        limit = min(number_in(request, "limit", 30), _MOST_VISITS)
        like = request.query.get("like")
        find = partial(visits.like, subject=like) if like else visits.visits
        with bad_request():
            found = await self._store.read(partial(find, query=query, limit=limit))
        for event in (event for each in found for event in (each["event"], *each["events"])):
            event |= self._links.addresses_of(event)
            event.pop("path", None)
        return web.json_response(found)

    async def _unseen(self, request: web.Request) -> web.Response:
        query = self._query(request.query, EVENT_FILTERS)
        return web.json_response(await self._store.read(partial(visits.count_unseen, query=query)))

    async def _mark_seen(self, request: web.Request) -> web.Response:
        require_full_token(request)
        query, given = self._query(request.query, EVENT_FILTERS), await object_in(request)
        through = given.pop("through", self._store.last_sequence)
        if given or type(through) is not int or not 0 <= through < 1 << 63:
            raise web.HTTPBadRequest(text="Give {}, or only the 'through' of /api/unseen.\n")
        if "" in request.query.values():  # or a script's unset variable would mark them all
            raise web.HTTPBadRequest(text="A filter is empty. Give it a value, or leave it out.\n")
        try:
            await mark_seen(self._store, query, through)
        except OutputError as error:
            raise web.HTTPServiceUnavailable(text=f"{error}\n") from None
        return web.Response(status=204)

    def _query(self, given: Mapping[str, str], filters: Iterable[str]) -> Query:
        with bad_request():
            return Query.read(given, filters, self._control.settings().zone)

    async def _kinds(self, _: web.Request) -> web.Response:
        return web.json_response(await self._store.read(visits.kinds))

    async def _timeline(self, request: web.Request) -> web.Response:
        camera = request.match_info["camera"]
        query = self._query({**request.query, "camera": camera}, ["camera"])
        if not query.before - query.after <= _LONGEST_TIMELINE:
            raise web.HTTPBadRequest(text="Give an 'after' and a 'before', up to two days apart.\n")
        segments = await self._recordings.between(camera, query.after, query.before)
        marks = await self._store.read(partial(visits.marks, query=query))
        return web.json_response(text=await asyncio.to_thread(_timeline_text, segments, marks))

    async def _segment(self, request: web.Request) -> web.StreamResponse:
        """It can be had in ranges, without which a browser cannot seek, and Safari cannot play."""
        camera, start = request.match_info["camera"], float(request.match_info["start"])
        around = await self._recordings.between(camera, start, start + RENAMING_SECONDS)
        if segment := min(around, key=lambda each: abs(each.start - start), default=None):
            path = segment.path_in(self._recordings.folder)
            if segment.importance != "open" and await asyncio.to_thread(path.is_file):
                return web.FileResponse(path, headers={"Content-Type": "video/mp4"})
            if content := await self._recordings.content_of(segment):
                return await relay_clip(request, partial(_part_of, content))
        raise web.HTTPNotFound(text="That part of the recording has been removed.\n")

    async def _clip(self, request: web.Request) -> web.Response:
        """When a clip begins, and whether it is finished."""
        camera, name = request.match_info["camera"], request.match_info["file"]
        head = await asyncio.to_thread(_head_of, self._clips, camera, name)
        if head is None and is_event_file(name, "clip"):
            remote = await self._media.remote_clip(camera, name, 0, HEAD_BYTES)
            head = remote[0] if remote else None
        if not head:
            raise web.HTTPNotFound(text="There is no such clip. Old ones are removed.\n")
        return web.json_response(asdict(read_head(head)))


async def _part_of(content: bytes, start: int, length: int) -> Part:
    return content[start : start + length], len(content)


def _head_of(clips: Path, camera: str, name: str) -> bytes | None:
    if (path := find_event_file(clips, "clip", camera, name)) is None:
        return None
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def _timeline_text(segments: list[Segment], marks: dict[str, list[float]]) -> str:
    listed = [
        {
            "start": round(each.start, 3),
            "end": round(each.end, 3),
            "codec": each.codec,
            "open": each.importance == "open",
        }
        for each in segments
    ]
    return json.dumps({"segments": listed, "motion": _motion(segments), "marks": marks})


def _motion(segments: Iterable[Segment]) -> list[list[float]]:
    """Spans of Unix time."""
    spans: list[list[float]] = []
    for segment in segments:
        for bit in (bit for bit in range(segment.motion.bit_length()) if segment.motion >> bit & 1):
            start = round(segment.start + bit * MOTION_SECONDS, 1)
            end = round(min(start + MOTION_SECONDS, segment.end), 1)
            if spans and math.isclose(spans[-1][1], start, abs_tol=0.5, rel_tol=0):
                spans[-1][1] = end
            else:
                spans.append([start, end])
    return spans
