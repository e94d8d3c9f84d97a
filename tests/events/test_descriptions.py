import base64
import json
import signal
import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

import lensflow
from lensflow.cli.commands.describe import describe
from lensflow.core.events import Event, Snapshot
from lensflow.core.frame import still_frame
from lensflow.events.descriptions.client import Client
from lensflow.events.descriptions.describer import Describer
from lensflow.events.descriptions.pictures import picture_to_describe
from lensflow.events.descriptions.settings import DescribeSettings
from lensflow.system.metrics import OutputMetrics
from lensflow.vision.snapshots import snapshot_of
from support.events import stored_event
from support.media import quadrants, read_lines, write_picture
from support.scenes import passer_by, thing
from support.servers import free_port

KEY = "sk-0123456789"
ENDPOINT = "/v1/chat/completions"


def reply(status=200, body=None, **headers):
    def send(handler):
        content = json.dumps(body or {"choices": [{"message": {"content": " A red\nbox. "}}]})
        handler.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(content.encode())

    return send


@pytest.fixture(autouse=True)
def _with_a_key_and_no_proxy(monkeypatch):
    monkeypatch.setenv("LENSFLOW_DESCRIBE_KEY", KEY + "\n")
    for name in ("http_proxy", "no_proxy", "HTTP_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def config(tmp_path, web):
    def write(**more):
        camera = {"source": str(passer_by(tmp_path / "yard.mp4")), "pipeline": "motion"}
        site = {"describe": {"url": f"{web.url}/v1/", "model": "eye"}, "cameras": {"yard": camera}}
        (tmp_path / "site.yaml").write_text(yaml.safe_dump({"state_dir": ".", **site, **more}))
        return tmp_path / "site.yaml"

    return write


async def test_a_picture_that_waits_is_not_sent_once_its_camera_has_a_new_mask(web):
    asked, told = [], []
    web.pages[ENDPOINT] = lambda handler: (asked.append(handler.body), reply()(handler))
    describer = Describer(DescribeSettings(url=f"{web.url}/v1/", model="eye"), OutputMetrics("d"))
    for camera in ("masked", "other"):
        picture = Snapshot(jpeg=camera.encode)
        describer.offer([Event(type="new", camera=camera, time=0, media_time=0, snapshot=picture)])
    describer.withdraw("masked")
    describer.start(told.extend)
    await describer.finish()
    assert len(asked) == 1 and [event.camera for event in told] == ["other"]


async def test_a_late_answer_does_not_take_back_what_was_recognised_meanwhile(web):
    web.pages[ENDPOINT], told = reply(), []
    describer = Describer(DescribeSettings(url=f"{web.url}/v1/", model="eye"), OutputMetrics("d"))
    new = replace(stored_event("1", "new"), snapshot=Snapshot(jpeg="cat".encode))
    named = replace(new, type="update", subject=replace(new.subject, name="Tom", colour="grey"))
    describer.offer([new, named])
    describer.start(told.extend)
    await describer.finish()
    assert [(event.subject.name, event.subject.colour) for event in told] == [("Tom", "grey")]


@pytest.mark.parametrize(("side", "x", "y"), [(360, 300, 300), (360, 625, 100), (1080, 99, 500)])
def test_a_model_is_not_shown_the_caption(side, x, y):
    frame = still_frame(np.full((side, side * 16 // 9, 3), 128, np.uint8))
    snapshot = snapshot_of(frame, thing(x, y))
    drawn, sent = (
        cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        for jpeg in (snapshot.jpeg(), picture_to_describe(snapshot))
    )
    assert drawn.min() < 40 and sent.min() > 80


def test_the_answer_follows_its_event_and_reopens_nothing(web, config, broker):
    events, asked, ended = [], [], threading.Event()

    def answer_after_the_end(handler):
        asked.append((handler.headers["Authorization"], json.loads(handler.body)))
        assert ended.wait(30)
        (reply(429, Retry_After=0) if len(asked) == 1 else reply())(handler)

    def note(event):
        events.append(event)
        if event["type"] == "end":
            ended.set()

    web.pages[ENDPOINT] = answer_after_the_end
    path = config(mqtt={"url": broker.start().url})
    lensflow.run(config=path, on_event=note)
    new, *_, update = events
    assert (update["type"], update["description"]) == ("update", "A red box.")
    assert update["object_id"] == new["object_id"] and update["id"] != new["id"]
    login, question = asked[-1]
    picture = question["messages"][0]["content"][1]["image_url"]["url"].partition("base64,")[2]
    assert (login, question["model"]) == (f"Bearer {KEY}", "eye")
    sent = cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), cv2.IMREAD_COLOR)
    assert np.median(cv2.absdiff(sent, cv2.imread(str(path.parent / new["snapshot"])))) < 5
    events.clear()
    lensflow.run(config=path, pipeline="none", on_event=note)
    assert not events


def test_a_signal_does_not_wait_for_an_answer(command, web, config, tmp_path):
    web.pages[ENDPOINT] = lambda _: web.closing.wait()
    run = command("run", "--config", config(summary="s.json", events="e.jsonl"))
    run.until(lambda: web.asked and "end" in [e["type"] for e in read_lines(tmp_path / "e.jsonl")])
    run.stop(signal.SIGINT)
    assert json.loads((tmp_path / "s.json").read_text())["outputs"]["descriptions"]["failed"] == 0


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (reply(401, {"error": {"message": f"bad key {KEY}"}}), r"valid key \(401\)"),
        (reply(429, Retry_After=120), "wait of 120 s"),
        (reply(429, Retry_After="Wed, 21 Oct 2015 07:28:00 GMT"), "wait of 0 s"),
        (reply(200, {"error": f"overloaded, {KEY}"}), r"no 'choices' \(overloaded, \*\*\*\)"),
        (reply(200, {"choices": [{"message": {"content": None}}]}), "no text"),
        (b"<html>", "no 'choices'"),
        (reply(307, Location="/elsewhere"), "answered 307"),
        (None, "answered 404"),
        ("silence", "no answer in 2 s"),
        ("proxy", "The proxy in HTTP_PROXY is not working"),
    ],
)
async def test_each_failure_has_its_own_message(web, monkeypatch, page, message):
    web.pages[ENDPOINT] = (lambda _: web.closing.wait()) if page == "silence" else page
    if page == "proxy":
        monkeypatch.setenv("HTTP_PROXY", f"http://me:{KEY}@127.0.0.1:{free_port()}")
    settings = DescribeSettings(
        url=web.url + ENDPOINT, model="eye", timeout=2 if page == "silence" else 30
    )
    with pytest.raises(lensflow.LensflowError, match=message) as raised:
        await Client(settings).ask(b"jpeg")
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("channels", [4, 2], ids=["colour", "grey"])
def test_what_is_transparent_is_sent_as_white(web, tmp_path, channels):
    sent = []

    def answer(handler):
        sent.append(json.loads(handler.body)["messages"][0]["content"][1]["image_url"]["url"])
        reply()(handler)

    web.pages[ENDPOINT] = answer
    black = np.zeros((16, 48, channels), np.uint8)
    black[..., -1] = np.repeat([0, 128, 255], 16)
    Image.fromarray(black).save(tmp_path / "a.png")
    describe([tmp_path / "a.png"], None, {"url": f"{web.url}/v1", "model": "eye"})
    jpeg = np.frombuffer(base64.b64decode(sent[0].partition("base64,")[2]), np.uint8)
    assert cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)[8, 8::16] == pytest.approx([255, 127, 0], abs=3)


def test_a_picture_is_described_from_the_command_line(command, web, config, tmp_path):
    web.pages[ENDPOINT] = reply()
    write_picture(tmp_path / "a.png", quadrants())
    assert (
        "no picture b.png"
        in command("describe", "a.png", "b.png", "--config", config()).finish(1).log
    )
    assert not web.asked
    assert command("describe", "a.png", "--config", config()).finish().out == "A red box.\n"
