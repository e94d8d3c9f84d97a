"""Puts a marked area and a face before a camera, and looks for them in all that comes out.

The outputs come from the registry, the routes from the router, and the topics and files from the
broker and the disk. So a new one is searched too, or fails here until it can be.
"""

import asyncio
import base64
import io
import json
import re
import time
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice, product
from urllib.parse import urlencode

import aiohttp
import aiohttp.web
import av
import cv2
import numpy as np
import pytest

from lensflow.system.registry import SINKS
from lensflow.web.openapi import api_description
from lensflow.web.parameters import parameters_of
from support.media import write_video
from support.servers import free_port
from support.site import Site
from support.tunables import PATIENT

NEEDS_HARDWARE = {"virtual-camera"}  # v4l2loopback; it shares RawVideoSink with standard output
SIZE = (320, 240)
MARK, FACE = np.s_[140:230, 8:98], np.s_[68:161, 111:204]
MASK = [[0.02, 0.57], [0.32, 0.57], [0.32, 0.97], [0.02, 0.97]]
WATCHING = {"pipeline": "motion", "record": True, "clips": True, "clip_before": 1, "clip_after": 1}
MATCHES = 4  # features in common, from which a picture counts as showing something
# These do not limit the search. Pictures have to come by them, or an empty search would pass.
LIVE_WAYS = {
    *("rtsp", "file stdout-0", "file site/out/video.mp4", "file site/out/latest.png"),
    *("file site/out/frames/*.jpg", "file site/state/snapshots/door/*.jpg"),
    *("GET /cameras/{camera}/live.mjpeg", "GET /page/live", "GET /page/still/{camera}"),
    *("topic lensflow/door/picture", "POST /chat/completions"),
}
RECORDED_WAYS = {
    *("file site/state/recordings/door/*/*.mp4", "file site/state/clips/door/*.mp4"),
    "GET /cameras/{camera}/recording.mp4",
}


def outputs(cameras):
    return {
        "standard-output": "-",
        "rtsp-stream": cameras.url("out"),
        "video-file": "out/video.mp4",
        "picture-file": "out/latest.png",
        "picture-folder": "out/frames/",
    }


def test_every_kind_of_output_is_searched_or_needs_hardware(cameras):
    assert {*outputs(cameras), *NEEDS_HARDWARE} == set(SINKS.built_in())


@pytest.fixture(scope="module")
def scene(face):
    picture = cv2.resize(face, SIZE, interpolation=cv2.INTER_AREA)
    squares = np.random.default_rng(1).integers(0, 2, (15, 15, 1), np.uint8) * 255
    picture[MARK] = squares.repeat(6, 0).repeat(6, 1)
    return picture


@pytest.fixture
def routes(watch, tmp_path_factory, monkeypatch):
    """The path of every GET route, with its placeholders, from a running server's router."""
    apps, runner = [], aiohttp.web.AppRunner
    monkeypatch.setattr(
        aiohttp.web, "AppRunner", lambda app, **options: apps.append(app) or runner(app, **options)
    )
    watch(write_video(tmp_path_factory.mktemp("other") / "clip.mp4"), web=free_port()).more(1)
    found = [each for each in apps[0].router.routes() if each.method in ("GET", "*")]
    return [each.resource.canonical for each in found]


@pytest.fixture
def film(scene, routes, command, tmp_path, cameras, broker, web):
    """Runs a camera on the scene. Gives the pictures that came out, by the way that they took."""

    def run(**camera):
        folder, sent = tmp_path / "site", defaultdict(list)
        folder.mkdir()
        passing = [scene.copy() for _ in range(15)]
        for step, picture in enumerate(passing):  # so that there are events
            picture[10:230, 250 + 2 * step : 290 + 2 * step] = (20, 20, 230)
        cameras.start().publish(pictures=passing + passing[::-1])
        subscriber = broker.start().subscribe()

        def receive(request):
            sent[f"POST {request.path}"].append(request.body)
            answer = json.dumps({"choices": [{"message": {"content": "Someone."}}]}).encode()
            request.send_response(200)
            request.send_header("Content-Length", str(len(answer)))
            request.end_headers()
            request.wfile.write(answer)

        web.pages.update({"/hook": receive, "/chat/completions": receive})
        site = Site(command, folder)
        site.tunables = PATIENT | {"segment": 1}
        site.start(
            {
                "door": {"source": cameras.url(), "live": None, "loop": None, "fps": 5}
                | {"outputs": list(outputs(cameras).values()), "alerts": {"any": {}}, **camera}
            },
            mqtt={"url": broker.url, "results": True, "picture_interval": 1},
            webhooks={"hook": {"url": f"{web.url}/hook", "types": ["all"]}},
            describe={"url": web.url, "model": "any"},
            results="out/results.jsonl",
            events="out/events.jsonl",
        )
        site.run.until(lambda: len(sent) == len(web.pages))
        for topic in ("picture", "alert/any/snapshot"):
            site.run.until(lambda topic=topic: subscriber.last(f"lensflow/door/{topic}"))
        restreamed = site.run.until(lambda: watch_stream(cameras.url("out")))
        if camera.get("record"):
            site.run.until(lambda: site.json(f"/page/timeline/door?{span()}")["segments"])
            site.run.until(lambda: list(folder.glob("state/clips/door/*.mp4")))
        for route in routes:
            sent[f"GET {route}"] = asyncio.run(ask(site, route))
        site.run.stop()

        for message in subscriber.messages:
            sent[f"topic {message.topic}"].append(message.payload)
        for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
            name = path.relative_to(tmp_path).as_posix()
            way = re.sub(r"/[^/]*\d[^/]*(?=\.\w+$)|/[\d-]+(?=/)", "/*", name)  # for numbered names
            sent[f"file {way}"].append(path.read_bytes())
        pictures = {
            way: [p for each in all for p in pictures_in(each)] for way, all in sent.items()
        }
        return {"rtsp": restreamed} | {way: found for way, found in pictures.items() if found}

    return run


def span(route=None):
    """The present, in those of the usual parameters that the route does not refuse."""
    start, end = (f"{datetime.fromtimestamp(time.time() + s, UTC):%FT%TZ}" for s in (-600, 600))
    query = {"after": start, "before": end, "start": start, "end": end}
    taken = parameters_of(route, "GET") if route in api_description()["paths"] else query
    return urlencode({name: value for name, value in query.items() if name in taken})


def watch_stream(url):
    options = {"rtsp_transport": "tcp", "analyzeduration": "1", "fpsprobesize": "0"}
    with suppress(av.FFmpegError), av.open(url, options=options, timeout=20) as stream:
        return [frame.to_ndarray(format="gray") for frame in islice(stream.decode(video=0), 3)]
    return []


async def ask(site, route):
    """A route's answers, for each value that its placeholders can have."""

    segments = site.json(f"/page/timeline/door?{span()}")["segments"] if "{start}" in route else []
    values = {
        "camera": ["door"],
        "file": [path.name for path in site.path.parent.glob("state/*/door/*.*")],
        "start": [each["start"] for each in segments],
        "example": ["none"],  # tests/web/test_known_routes.py searches real ones
    }
    names, answers = re.findall(r"{(\w+)}", route), []
    async with aiohttp.ClientSession(site.url) as client:
        for chosen in product(*(values[name] for name in names)):
            path = f"{route.format(**dict(zip(names, chosen, strict=True)))}?{span(route)}"
            async with client.get(path) as response:
                if response.content_type.startswith("multipart/"):
                    answers.append(await response.content.readexactly(60_000))
                elif response.status != 400:
                    answers.append(await response.read())
                else:
                    assert "WebSocket" in await response.text(), f"{route} needs other parameters"
                    answers.append(await listen(client, path))
    return answers


async def listen(client, path):
    """What a WebSocket's first messages carry, after the line of JSON that each begins with."""
    parts, number = [], 0
    async with client.ws_connect(path) as socket:
        while len(parts) < 3:
            await socket.send_json({"camera": "door", "after": number, "size": SIZE[0]})
            message = await socket.receive()
            if message.type != aiohttp.WSMsgType.BINARY:
                break
            head, _, data = message.data.partition(b"\n")
            number = json.loads(head).get("number", 0)
            if json.loads(head).get("track", "video") == "video":
                parts.append(data)
    return b"".join(parts)


def pictures_in(data):
    """Every frame of a video, or else every JPEG and PNG, even in base64 or inside other data."""
    if re.match(rb"(?s)....ftyp|YUV4MPEG|\x1a\x45\xdf\xa3", data):
        # A route may serve a clip that is still being written.
        with suppress(EOFError, av.InvalidDataError), av.open(io.BytesIO(data)) as video:
            yield from (frame.to_ndarray(format="gray") for frame in video.decode(video=0))
        return
    for text in re.findall(rb"(?:/9j/|iVBORw0K)[\w+/]+", data):
        yield from pictures_in(base64.b64decode(text + b"=="))
    for start in re.finditer(rb"\xff\xd8\xff|\x89PNG", data):
        picture = cv2.imdecode(np.frombuffer(data[start.start() :], np.uint8), cv2.IMREAD_GRAYSCALE)
        if picture is not None:
            yield picture


def search(pictures, scene):
    """The ways by which the mark came out, and the face: be they scaled, cropped or tinted."""
    sift, matcher, wanted, searched = cv2.SIFT.create(), cv2.BFMatcher(), {}, []
    for name, area in (("mark", MARK), ("face", FACE)):
        inside = np.zeros(scene.shape[:2], np.uint8)
        inside[area][4:-4, 4:-4] = 1
        wanted[name] = sift.detectAndCompute(scene, inside)[1]

    def matches(features, among):
        pairs = matcher.knnMatch(features, among, 2) if among is not None and len(among) > 1 else ()
        return sum(best.distance < min(200, 0.6 * second.distance) for best, second in pairs)

    def shown_in(picture):
        small = cv2.resize(picture, (160, 120), interpolation=cv2.INTER_AREA)
        for earlier, names in searched:  # most differ only by compression, and the search is slow
            if cv2.norm(small, earlier, cv2.NORM_INF) < 40:
                return names
        among = sift.detectAndCompute(picture, None)[1]
        searched.append((small, {n for n in wanted if matches(wanted[n], among) >= MATCHES}))
        return searched[-1][1]

    shown = {way: set().union(*map(shown_in, found)) for way, found in pictures.items()}
    return ({way for way in shown if name in shown[way]} for name in wanted)


def test_with_nothing_hidden_the_search_finds_both_wherever_there_are_pictures(film, scene):
    pictures = film(**WATCHING)
    mark, face = search(pictures, scene)
    assert mark == face == set(pictures) >= LIVE_WAYS | RECORDED_WAYS | {"GET /page/video/{camera}"}


def test_a_masked_area_comes_out_nowhere(film, scene):
    mark, face = search(film(**WATCHING, privacy=[MASK]), scene)
    assert not mark
    assert face >= LIVE_WAYS | RECORDED_WAYS


def test_a_hidden_face_comes_out_nowhere(reference_models, film, scene, cameras):
    pictures = film(pipeline="hide-faces", clip_source=cameras.url(), clips=False)
    # One bare frame after many covered ones, from which it differs in nothing else.
    bare = pictures["file stdout-0"][-1].copy()
    bare[FACE] = cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)[FACE]
    mark, face = search(pictures | {"control": [bare]}, scene)
    assert face == {"control"}
    assert mark >= LIVE_WAYS
