"""The tests that `test_cluster.py` runs in its namespace."""

import json
import os
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from itertools import islice, pairwise

import av
import cv2
import numpy as np
import pytest
import yaml
from playwright.sync_api import expect

from lensflow.cluster.messages import LEASE_SECONDS
from lensflow.system.certificates import CertificateStore
from support.browser import chromium, watched_page
from support.cluster import Machines
from support.known import enrol, signing
from support.media import (
    quadrants,
    read_lines,
    read_picture,
    read_video,
    write_picture,
    write_video,
)
from support.needs import wait_for
from support.networks import strongest_colour
from support.scenes import passer_by, showing, thing
from support.site import Site

PASSWORD = "hunter2-hunter2"
EVERYWHERE = {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}


@pytest.fixture(scope="module")
def cluster():
    machines = Machines()
    yield machines
    machines.close()


@pytest.fixture
def machines(cluster):
    for name in {"a", "b"} - cluster.nodes.keys():
        cluster.add(name, side=name)
    return cluster


def cameras_of(site):
    return site.json("/api/stats")["cameras"]


def all_online(site, names):
    def states():
        cameras = cameras_of(site)
        return all(cameras.get(name, {}).get("status") == "online" for name in names) and cameras

    return site.run.until(states)


def reload(site, folder, cameras):
    settings = yaml.safe_load((folder / "site.yaml").read_text())
    (folder / "site.yaml").write_text(yaml.safe_dump(settings | {"cameras": cameras}))
    site.run.process.send_signal(signal.SIGHUP)


def assert_whole(events):
    """Nothing twice, and each beginning has its end."""
    assert len({event["id"] for event in events}) == len(events)
    counts = Counter((event["object_id"], event["type"]) for event in events)
    for subject in {event["object_id"] for event in events}:
        assert counts[subject, "new"] == counts[subject, "end"] == 1
        assert counts[subject, "zone_enter"] == counts[subject, "zone_leave"]


def test_a_killed_nodes_cameras_resume_and_no_stored_event_is_lost(
    machines, command, cameras, broker, tmp_path
):
    pacing = [cv2.resize(showing(thing(40 * step + 20)), (160, 90)) for step in range(15)]
    cameras.start(password=PASSWORD).publish(pictures=pacing)
    names = [f"cam{number}" for number in range(6)]
    camera = {
        "source": cameras.url(),
        "username": "viewer",
        "password": PASSWORD,
        "zones": EVERYWHERE,
    }
    outputs = {"mqtt": {"url": broker.url}, "results": "r.jsonl", "events": "e.jsonl"}
    site = Site(command, tmp_path).start(
        {n: dict(camera) for n in names}, cluster=machines.address, **outputs
    )
    before = all_online(site, names)
    assert Counter(camera["node"] for camera in before.values()) == {"a": 3, "b": 3}
    site.run.until(
        lambda: Counter(e["type"] for e in read_lines(tmp_path / "e.jsonl"))["zone_enter"] == 6
    )
    stored, killed_at = read_lines(tmp_path / "e.jsonl"), time.monotonic()

    machines.kill("b")
    site.run.until(
        lambda: all((c["node"], c["status"]) == ("a", "online") for c in cameras_of(site).values())
    )
    print(f"every camera reported again after {time.monotonic() - killed_at:.1f} s")
    site.run.until(lambda: Counter(e["type"] for e in read_lines(tmp_path / "e.jsonl"))["new"] == 9)
    site.run.stop()

    events, results = read_lines(tmp_path / "e.jsonl"), read_lines(tmp_path / "r.jsonl")
    assert_whole(events)
    moved = {name for name in names if before[name]["node"] == "b"}
    assert {e["camera"] for e in events if e.get("reason") == "worker_lost"} == moved
    for name in names:
        own = [
            (result["frame"], result["media_time"])
            for result in results
            if result["camera"] == name
        ]
        assert all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(own))
    assert all(read_picture(event["snapshot"]).any() for event in stored)
    seen = broker.start().subscribe()  # which was away all along
    plain = "--pipeline", "none", "--cluster", "", "--events", "other.jsonl"
    again = command("run", "--config", "site.yaml", *plain)
    again.until(lambda: len(seen.json("lensflow/events")) >= len(events))
    assert seen.json("lensflow/events") == events
    logs = b"".join(
        p.read_bytes() for p in machines.folder.glob("ray/session_2*/logs/**/*") if p.is_file()
    )
    assert logs and PASSWORD.encode() not in logs and PASSWORD not in site.run.log


def test_labels_models_previews_clips_reloading_and_a_frozen_worker(machines, command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    write_video(tmp_path / "colours.mp4", [quadrants()] * 10)
    (tmp_path / "mine.yaml").write_text("steps:\n- segment: {model: colours.yaml}\n")
    strongest_colour(tmp_path)
    a_file = {"live": False, "loop": False, "motion_threshold": 255}
    cameras = {
        "yard": {"node": {"side": "a"}, "clips": True, "record": True, "alerts": {"any": {}}},
        "mine": {"node": {"side": "b"}, "source": "colours.mp4", "pipeline": "mine.yaml", "fps": 5},
        "wrong": {"node": {"side": "b"}, "pipeline": "mine.yaml", "device": "NPU.9"},
        "huge": {"cost": 64},
        "once": {"node": {"side": "a"}, **a_file},
        "twice": {"node": {"side": "b"}, **a_file},
    }
    site = Site(command, tmp_path).start(
        cameras,
        state_dir=None,
        cluster=machines.address,
        events="e.jsonl",
        results="r.jsonl",
        output="v.mp4",
    )
    state = all_online(site, ["yard", "mine"])
    assert [state[name]["node"] for name in ("yard", "mine")] == ["a", "b"]
    assert list(machines.folder.glob("b/**/colours.bin")) and not list(
        machines.folder.glob("a/**/*.bin")
    )
    site.run.until(lambda: "no device 'NPU.9'" in cameras_of(site)["wrong"]["cause"])
    assert any(
        "green" in result["segments"]
        for result in site.run.until(
            lambda: [r for r in read_lines(tmp_path / "r.jsonl") if r["camera"] == "mine"]
        )
    )
    with site.open("/cameras/mine/live.mjpeg") as stream:
        assert stream.read(8000).count(b"\xff\xd8\xff") > 2
    [event] = site.run.until(lambda: site.json("/api/events?type=new"))
    assert event["clip"].startswith(str(machines.folder / "a"))
    site.run.until(lambda: site.status(event["clip_url"]) == 200)
    part = site.open(event["clip_url"], Range="bytes=4-7")
    assert (part.status, part.read()) == (206, b"ftyp")
    [alert] = site.json("/api/events?type=alert&limit=1")
    assert site.status(alert["clip_url"].removeprefix(site.url)) == 200
    span = "/cameras/yard/recording.mp4?start=2020-01-01&end=2999-01-01"
    site.run.until(lambda: site.status(span) == 200)
    (tmp_path / "span.mp4").write_bytes(site.open(span).read())
    assert read_video(tmp_path / "span.mp4")[0][1].shape == (90, 160, 3)
    assert [*machines.folder.glob("a/**/recordings/yard/*/*.mp4")]
    with chromium() as browser, watched_page(browser) as page:
        page.goto(f"{site.url}/#/camera/yard")
        expect(page.locator(".player")).to_have_attribute("data-shows", "video")
        page.get_by_role("link", name="Set up").click()
        expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 160)
        page.goto(f"{site.url}/#/timeline/yard")
        expect(page.locator("video:not([hidden])")).to_have_js_property("videoWidth", 160)

    site.run.until(lambda: "64 cores free" in cameras_of(site)["huge"]["cause"])
    site.run.until(lambda: cameras_of(site)["twice"]["cause"] == "ended")
    [yards_worker] = machines.workers("a")
    moved = {name: {**cameras[name], "node": {"side": "a"}} for name in ("mine", "twice")}
    unfit = {**cameras["yard"], "device": "NPU.9", "pipeline": "mine.yaml", "cost": 0.01}
    reload(site, tmp_path, {"yard": unfit, "once": cameras["once"], **moved})
    site.run.until(
        lambda: (
            {n: (c.get("node"), c["cause"]) for n, c in cameras_of(site).items()}
            == dict.fromkeys(("yard", "mine"), ("a", None))
            | dict.fromkeys(("once", "twice"), ("a", "ended"))
        )
    )
    assert [
        event["type"] for event in read_lines(tmp_path / "e.jsonl") if event["type"] != "update"
    ] == ["new", "alert"]

    site.run.until(lambda: "The old settings of yard go on" in site.run.log)
    os.kill(yards_worker, signal.SIGSTOP)
    site.run.until(lambda: site.json("/api/events?type=end"))
    with suppress(ProcessLookupError):  # Ray may have killed it by now
        os.kill(yards_worker, signal.SIGCONT)
    site.run.until(lambda: len(site.json("/api/events?type=new")) == 2)

    workers = set(machines.workers("a"))  # the newcomer has the cores that yard leaves spare
    reload(site, tmp_path, {"late": cameras["yard"], "once": cameras["once"], **moved})
    site.run.until(lambda: site.json("/api/events?type=new&camera=late"))
    assert set(machines.workers("a")) == workers
    site.run.stop()
    assert_whole(read_lines(tmp_path / "e.jsonl"))
    results = Counter(result["camera"] for result in read_lines(tmp_path / "r.jsonl"))
    assert (results["once"], results["twice"]) == (15, 30)
    assert {path.name for path in tmp_path.glob("v-yard*")} == {"v-yard.mp4", "v-yard.2.mp4"}
    wait_for(lambda: not machines.workers("a") + machines.workers("b"))


def test_the_drivers_certificates_count_on_every_node(
    machines, command, cameras, certificate, tmp_path
):
    cameras.start(certificate=certificate).publish()
    server = f"127.0.0.1:{cameras.tls_port}"
    door = {"source": f"rtsps://{server}/door", "pipeline": "none", "node": {"side": "a"}}
    site = Site(command, tmp_path).start(
        {"door": door},
        state_dir=None,  # which is another folder on each node
        env={"XDG_DATA_HOME": str(tmp_path / "home")},
        cluster=machines.address,
        web={"edit": True},
    )
    all_online(site, ["door"])
    [path] = tmp_path.glob("home/**/certificates.json")
    store = CertificateStore(path.parent)
    shown = store.recall(server)["trusted"]

    store.accept(server, "0" * 64)  # so what the camera shows is a change
    outputs = {"outputs": [f"rtsps://{server}/out"]}
    reload(site, tmp_path, {"door": door | outputs | {"node": {"side": "b"}}})
    site.run.until(lambda: "certificate has changed" in (cameras_of(site)["door"]["cause"] or ""))
    [refused] = site.json("/page/certificates")
    assert refused == {"server": server, "fingerprint": shown}
    assert site.send("POST", "/page/certificates", refused)[0] == 204
    assert all_online(site, ["door"])["door"]["node"] == "b"
    site.run.until(lambda: "Publishing" in site.run.log)
    site.run.stop()
    assert not [*machines.folder.glob("[ab]/**/certificates.json")]


def test_a_mask_holds_on_a_worker_and_after_a_move(machines, command, cameras, tmp_path):
    cameras.start().publish(pictures=[np.full((128, 160, 3), 200, np.uint8)] * 10)
    left, right = ([[x, 0], [x + 0.25, 0], [x + 0.25, 1], [x, 1]] for x in (0, 0.75))
    garden = {"source": cameras.url(), "record": True, "privacy": [left], "node": {"side": "a"}}
    site = Site(command, tmp_path).start(
        {"garden": garden}, state_dir=None, cluster=machines.address, output="v.mp4"
    )

    def black_quarters(picture):
        """Below the output's caption."""
        return [bool(picture[64:, x + 4 : x + 36].max() < 16) for x in range(0, 160, 40)]

    def still_on(node):
        site.run.until(lambda: all_online(site, ["garden"])["garden"]["node"] == node)
        site.run.until(lambda: site.status("/page/still/garden") == 200)
        content = np.frombuffer(site.open("/page/still/garden").read(), np.uint8)
        site.run.until(lambda: [*machines.folder.glob(f"{node}/**/recordings/garden/*/*.mp4")])
        return cv2.imdecode(content, cv2.IMREAD_COLOR)

    one, both = [True, False, False, False], [True, False, False, True]
    assert black_quarters(still_on("a")) == one
    reload(site, tmp_path, {"garden": garden | {"rotate": 180}})
    site.run.until(lambda: "would miss its area" in site.run.log)
    reload(site, tmp_path, {"garden": garden | {"privacy": [left, right], "node": {"side": "b"}}})
    assert black_quarters(still_on("b")) == both
    site.run.stop()
    for node, wanted in {"a": one, "b": both}.items():
        paths = machines.folder.glob(f"{node}/**/recordings/garden/*/*.mp4")
        pictures = [picture for path in paths for _, picture in read_video(path)]
        assert pictures and all(black_quarters(each) == wanted for each in pictures)
    written = [picture for path in tmp_path.glob("v*.mp4") for _, picture in read_video(path)]
    assert written and all(black_quarters(each) in (one, both) for each in written)


@pytest.fixture
def slow_reader(machines, command, tmp_path):
    """A run whose results go unread for longer than a lease. Other work can fill the wait."""
    flags = "--pipeline", "none", "--loop", "--results", "-", "--cluster", machines.address
    run = command("run", write_video(tmp_path / "slow.mp4", 200), *flags, stdout=subprocess.PIPE)
    first, due = run.process.stdout.readline(), time.monotonic() + LEASE_SECONDS + 3

    def read_on(count):
        time.sleep(max(due - time.monotonic(), 0))
        with run.process.stdout as pipe:
            records = [json.loads(line) for line in (first, *islice(pipe, count - 1))]
        return records, run.finish().log

    return read_on


def test_a_file_as_in_a_plain_run_a_shared_out_folder_and_a_slow_reader(
    machines, command, slow_reader, tmp_path
):
    passer_by(tmp_path / "v.mp4", then_quiet=4)
    for name, flags in (("plain", ()), ("spread", ("--cluster", machines.address))):
        outputs = (
            "--results",
            f"{name}.jsonl",
            "--summary",
            f"{name}.json",
            "--output",
            f"{name}.mp4",
        )
        command("run", "v.mp4", "--pipeline", "motion", *outputs, *flags).finish()
    plain, spread = (
        [(r["frame"], r["objects"]) for r in read_lines(tmp_path / f"{n}.jsonl")]
        for n in ("plain", "spread")
    )
    summary = json.loads((tmp_path / "spread.json").read_text())["cameras"]["v"]
    with av.open(str(tmp_path / "spread.mp4")) as video:
        assert plain == spread and len(plain) == summary["processed"] == len(list(video.decode()))

    for number in range(6):
        write_picture(tmp_path / f"in/{number % 2}/{number}.png", quadrants())
    (tmp_path / "in/cut.png").write_bytes((tmp_path / "in/0/0.png").read_bytes()[:80])
    flags = "--scale", 3, "--output", "out", "--cluster", machines.address
    log = command("upscale", "in", *flags).finish(1).log
    assert "6 upscaled, 1 failed" in log and "cut.png" in (tmp_path / "out/failed.log").read_text()
    assert read_picture(tmp_path / "out/1/5.png").shape == (144, 192, 3)

    records, log = slow_reader(5000)  # more than the pipe and the driver can have held
    assert [record["frame"] for record in records] == list(range(5000)) and "is lost" not in log


def test_commands_reach_a_worker_and_its_loss_raises_an_alert(machines, command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    (tmp_path / "mine.py").write_text(
        "from lensflow.plugins import with_event\n"
        "def tick(result, *, every: int):\n"
        "    return result if result.frame.index % every else with_event(result, 'tick')\n"
    )
    (tmp_path / "mine.yaml").write_text("steps:\n  - mine.py:tick: {every: 5}\n")
    rules = {
        "away": {"types": "tick", "modes": "away"},
        "bell": {"types": "trigger", "cooldown": 0},
        "lost": {"faults": "offline, not_recording", "dwell": 5},
    }
    door = {"pipeline": "mine.yaml", "clips": True, "record": True, "alerts": rules}
    site = Site(command, tmp_path).start(
        {"door": door | {"node": {"side": "b"}}}, cluster=machines.address, events="e.jsonl"
    )

    def raised(name):
        return [each for each in read_lines(tmp_path / "e.jsonl") if each.get("alert") == name]

    all_online(site, ["door"])
    site.run.until(lambda: len(read_lines(tmp_path / "e.jsonl")) > 14)
    assert not raised("away") and not raised("lost")
    site.send("PUT", "/api/mode", {"mode": "away"})
    site.run.until(lambda: raised("away"))
    site.send("POST", "/api/cameras/door/trigger", {"label": "doorbell"})
    [rung] = site.run.until(lambda: raised("bell"))
    assert read_picture(rung["snapshot"]).any() and rung["clip"]
    machines.kill("b")
    site.run.until(lambda: raised("lost"))
    site.send("POST", "/api/cameras/door/trigger", {})
    assert "snapshot" not in site.run.until(lambda: raised("bell")[1:])[0]
    site.run.stop()


def test_examples_reach_a_worker_and_are_forgotten_there(
    machines, command, reference_models, tmp_path
):
    enrol(tmp_path, "Eve", "learn")
    door = {"source": str(signing("help")), "pipeline": "objects"}
    site = Site(command, tmp_path).start({"door": door}, cluster=machines.address, events="e.jsonl")

    def latest():
        return ({}, *read_lines(tmp_path / "e.jsonl"))[-1]

    site.run.until(latest)
    adam = enrol(tmp_path, "Adam", "again")
    site.run.until(lambda: latest().get("name") == "Adam")
    adam.unlink()
    site.run.until(lambda: "name" not in latest())
    site.run.stop()
