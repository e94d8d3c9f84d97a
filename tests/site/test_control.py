"""Switches, the mode and triggers, over MQTT and HTTP; and alerts on a camera's faults."""

from pathlib import Path

import pytest

from support.media import read_lines, read_picture, read_video
from support.scenes import passer_by
from support.servers import free_port
from support.site import Site
from support.tunables import PATIENT

SWITCHES = "/api/cameras/door/switches"


@pytest.fixture
def site(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    site = Site(command, tmp_path)
    site.tunables = PATIENT
    return site


def of_type(site, kind):
    return [each for each in read_lines(site.path.with_name("e.jsonl")) if each["type"] == kind]


def test_commands_are_obeyed_either_way_and_outlast_a_restart(site, broker):
    seen = broker.start().subscribe()
    rules = {"away": {"modes": ["away"]}, "bell": {"types": ["trigger"], "labels": ["doorbell"]}}
    door = {"clips": True, "clip_before": 1, "clip_after": 0.5, "alerts": rules}
    cameras, settings = (
        {"door": door, "hall": {}},
        {"mqtt": {"url": broker.url}, "events": "e.jsonl"},
    )
    site.start(cameras, **settings)

    def send(topic, payload):
        seen.client.publish(f"lensflow/{topic}", payload, qos=1)

    def retained():
        topics = "door/alerts", "door/record", "hall/record", "mode"
        return b" ".join(seen.last(f"lensflow/{each}") or b"" for each in topics)

    site.run.until(lambda: retained() == b"ON ON OFF home")
    site.run.until(lambda: site.json("/api/stats")["cameras"]["door"]["processed"] > 15)
    send("door/trigger", '{"label": "doorbell", "floor": 2}')
    [alert], [rung] = site.run.until(lambda: of_type(site, "alert")), of_type(site, "trigger")
    assert (rung["label"], rung["data"], alert["alert"]) == ("doorbell", {"floor": 2}, "bell")
    assert (alert["clip"], alert["object_id"]) == (rung["clip"], rung["object_id"])
    assert read_picture(rung["snapshot"]).any()
    site.run.until(lambda: Path(rung["clip"]).exists())

    for topic, payload in {
        "mode/set": "asleep",
        "hall/record/set": "ON",
        "door/trigger": "{",
    }.items():
        send(topic, payload)
    site.run.until(lambda: site.run.log.count("Ignored the command") == 3)
    send("door/alerts/set", "off")
    site.run.until(lambda: retained() == b"OFF ON OFF home")
    assert site.send("PUT", "/api/mode", {"mode": "away"})[1]["mode"] == "away"
    site.run.until(lambda: retained() == b"OFF ON OFF away")
    assert site.send("PATCH", SWITCHES, {"record": False})[0] == 200
    site.run.stop()
    assert len(read_video(rung["clip"])) >= 10  # which is from before the bell

    site.path.with_name("e.jsonl").unlink()
    site.start(cameras, **settings)
    assert site.json(SWITCHES) == {"enabled": True, "alerts": False, "record": False}
    assert site.json("/api/mode") == {"mode": "away", "modes": ["home", "away", "night"]}
    site.run.until(lambda: "door" in {each["camera"] for each in of_type(site, "new")})
    assert site.send("POST", "/api/cameras/door/trigger", {"label": "doorbell"})[0] == 202
    [unfilmed] = site.run.until(lambda: of_type(site, "trigger"))
    assert "clip" not in unfilmed and not of_type(site, "alert")
    site.send("PATCH", SWITCHES, {"alerts": True})
    assert site.run.until(lambda: of_type(site, "alert"))[0]["alert"] == "away"
    site.run.stop()
    site.start({"hall": {}}, modes=["open", "closed"])
    assert site.json("/api/mode")["mode"] == "open" and "no longer has 'away'" in site.run.log


def test_a_wrong_command_or_a_viewers_changes_nothing(site):
    full, viewer = ({"Authorization": f"Bearer {letter * 24}"} for letter in "fv")
    site.start({"door": {}}, web={"token": "f" * 24, "view_token": "v" * 24})
    for method, path, good, bad in [
        ("PATCH", SWITCHES, {"alerts": False}, {"alerts": False, "recrod": False}),
        ("PATCH", SWITCHES, {"alerts": False}, {"alerts": "OFF"}),
        ("PATCH", SWITCHES, {"alerts": False}, {"alerts": False, "record": True}),
        ("PUT", "/api/mode", {"mode": "away"}, {"mode": "asleep"}),
        ("POST", "/api/cameras/door/trigger", {}, {"label": ["bell"]}),
    ]:
        assert site.send(method, path, good, **viewer)[0] == 403
        assert site.send(method, path, bad, **full)[0] == 400
    assert site.send("POST", "/api/cameras/hall/trigger", {}, **full)[0] == 404
    assert (
        site.json(SWITCHES, **viewer)["alerts"]
        and site.json("/api/mode", **viewer)["mode"] == "home"
    )
    assert site.json("/api/events?type=trigger", **full) == []


def test_faults_raise_alerts_and_a_recording_that_is_switched_off_is_none(site, tmp_path):
    rules = {"trouble": {"faults": ["offline", "not_recording"], "dwell": 3, "cooldown": 0}}
    watched = {"pipeline": "none", "record": True, "alerts": rules}
    nowhere = {"source": f"rtsp://127.0.0.1:{free_port()}/x", "live": None, "loop": None}
    site.start({"door": watched, "gone": watched | nowhere}, events="e.jsonl")
    assert "no effect" not in site.run.log

    def segments(pattern="*"):
        return sorted(tmp_path.glob(f"state/recordings/door/*/{pattern}.mp4"))

    site.run.until(segments)
    site.send("PATCH", SWITCHES, {"record": False})
    site.run.until(lambda: not segments("*_open"))
    written = segments()
    [alert] = site.run.until(lambda: of_type(site, "alert"))
    assert (alert["camera"], alert["fault"]) == ("gone", "offline")
    assert site.send("POST", "/api/cameras/gone/trigger", {})[0] == 202
    assert "snapshot" not in site.run.until(lambda: of_type(site, "trigger"))[0]
    assert segments() == written
    site.send("PATCH", SWITCHES, {"record": True})
    site.run.until(lambda: segments() != written)

    site.send("PATCH", SWITCHES, {"record": False})
    site.run.until(lambda: not segments("*_open"))
    folder = written[0].parent
    folder.rename(tmp_path / "moved")
    folder.touch()  # in which no file can be made
    site.send("PATCH", SWITCHES, {"record": True})
    alert = site.run.until(lambda: of_type(site, "alert")[1:])[0]
    assert (alert["camera"], alert["message"]) == ("door", "Recording has stopped")
