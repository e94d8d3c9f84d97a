import csv
import io
import re
import resource
import signal
import time
from http.client import IncompleteRead
from urllib.parse import quote, unquote

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from lensflow.core.records import timestamp
from support.library import days_ago, plant
from support.media import number_of, read_picture, read_sound, read_video, write_video
from support.scenes import passer_by
from support.site import Site

ODD = '=a "b"; é?%20'
TOKEN = {"LENSFLOW_WEB_TOKEN": "correct horse battery"}
WATCHED = {
    "zones": {"right": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]},
    "lines": {"gate": [[0.5, 1], [0.5, 0]]},
    "patience": 0.5,
}


@pytest.fixture
def site(command, tmp_path):
    passer_by(tmp_path / "yard.mp4", then_quiet=2)
    return Site(command, tmp_path)


def test_the_past_is_searched_and_counted_by_route_and_by_command(site, command, tmp_path):
    film = {"live": False, "loop": False, "start_time": "2026-01-02 15:59:59", **WATCHED}
    away = {"source": "rtsp://127.0.0.1:1/away"}
    site.start({ODD: film, "away": away}, time_zone="Europe/Berlin")
    site.run.until(lambda: site.json("/api/events?type=end"))
    [left, entered] = site.json("/api/events?zone=right&after=2026-01-02T16:00")
    assert site.json("/api/events?zone=right&offset=1") == [entered]
    assert [event["type"] for event in site.json("/api/events?before=2026-01-02T15:00Z")] == ["new"]
    row = {"time": "2026-01-02T16:00:00+01:00", "camera": ODD, "label": "motion", "count": 1}
    [crossings] = site.json("/api/counts?line=gate")
    assert crossings.pop("watched") > 0 and crossings == row | {"line": "gate", "direction": "in"}
    assert site.json("/api/counts?zone=right&by=day")[0]["dwell"] == round(left["dwell"], 1)
    for query in ("events?after=noon", "events?offset=-1", "counts?by=week", "counts?format=xls"):
        assert site.status(f"/api/{query}") == 400
    families = text_string_to_metric_families(site.open("/metrics").read().decode())
    samples = {s.name: s.value for f in families for s in f.samples if "label" in s.labels}
    assert samples == {
        "lensflow_line_crossings_total": 1,
        "lensflow_zone_visits_total": 1,
        "lensflow_zone_dwell_seconds_total": left["dwell"],
        "lensflow_zone_occupancy": 0,
    }
    assert site.open(f"/cameras/{quote(ODD)}/heatmap.jpg").read().startswith(b"\xff\xd8")

    def history(*words, status=0):
        return command("history", *words, "--config", "site.yaml").finish(status)

    history("counts", "--output", "counts.csv")
    assert (tmp_path / "counts.csv").read_bytes() == site.open("/api/counts?format=csv").read()
    listed = history("events", "--zone", "right", "--limit", 1).out
    assert listed.startswith("2026-01-02 16:00:0") and "zone_leave  right" in listed
    assert "Did you mean 'away'" in history("events", "--camera", "awy", status=2).log


def test_from_a_video_to_an_hourly_csv_and_a_heat_map(site, command, tmp_path):
    (tmp_path / "shop.yaml").write_text(
        "time_zone: America/New_York\nevents: e.jsonl\ncameras:\n  shop:\n    source: yard.mp4\n"
        "    pipeline: motion\n    lines: {door: [[0.5, 1], [0.5, 0]]}\n"
    )
    command("run", "--config", "shop.yaml", "--web", site.port, "--max-frames", 1).finish()
    with (tmp_path / "shop.yaml").open("a") as file:
        file.write("    password: ${ONLY_THE_RUN_HAS_IT}\n")
    secret = {"ONLY_THE_RUN_HAS_IT": "hunter2"}
    for _ in range(2):  # and the second run does not double the count
        command(
            "run", "--config", "shop.yaml", "--start-time", "2026-07-01T09:30", env=secret
        ).finish()
    printed = command("history", "counts", "--config", "shop.yaml").finish().out
    [row] = csv.DictReader(io.StringIO(printed))
    assert (row["time"], row["line"], row["count"]) == ("2026-07-01 09:00", "door", "1")
    command("history", "heatmap", "shop", "--events", "e.jsonl", "--output", "h.png").finish()
    colourful = read_picture(tmp_path / "h.png").std(2) > 5
    assert colourful[70:80, 40:120].any(0).all() and not colourful[:40].any()


def test_a_signed_link_opens_its_one_file_until_it_expires(site):
    cameras = {ODD: {"clips": True, "alerts": {"any": {}}}}
    web = {"public_url": "https://cams.example/home/"}
    login = {"Authorization": f"Bearer {TOKEN['LENSFLOW_WEB_TOKEN']}"}

    def links():
        [alert] = site.run.until(lambda: site.json("/api/events?type=alert&limit=1", **login))
        assert alert["clip_url"].startswith("https://cams.example/home/clips/")
        return [alert[key].split("/home", 1)[1] for key in ("snapshot_url", "clip_url")]

    site.start(cameras, env=TOKEN, web=web)
    picture, clip = links()
    site.run.until(lambda: site.status(picture, Host="cams.example") == site.status(clip) == 200)
    (path, query), other = picture.split("?"), clip.partition("?")[0]
    assert site.status(path) == 401
    longer = picture.replace("expires=", "expires=9")
    for altered in (f"{other}?{query}", f"/api/events?{query}", picture[:-1], longer):
        assert site.status(altered) == 403
    site.run.stop()
    site.start(cameras, env=TOKEN, web=web | {"link_hours": 1e-9})
    assert site.status(picture) == 200
    assert b"expired" in site.open(links()[0]).read()


def test_a_recording_outlasts_a_kill_and_is_exported_by_name(site, command, cameras, tmp_path):
    cameras.start().publish(sound=True)
    start, camera = timestamp(time.time()), {"source": cameras.url(), "record": True, "timeout": 60}
    route = f"/cameras/{quote(ODD)}/recording.mp4"

    def frames_on_disk():
        with site.open(f"{route}?start={start}&end={timestamp(time.time())}") as reply:
            (tmp_path / "so-far.mp4").write_bytes(reply.read())
        return len(read_video(tmp_path / "so-far.mp4")) if reply.status == 200 else 0

    # However late its packets come, there is one segment, which the kill leaves unfinished.
    site.tunables = dict.fromkeys(("segment", "segment_break", "segment_stall"), 600)
    site.start({ODD: camera}, time_zone="UTC")
    site.run.until(lambda: site.json("/api/stats")["cameras"][ODD]["decoded"] > 60)
    site.run.until(lambda: frames_on_disk() > 55)
    site.run.stop(signal.SIGKILL, -signal.SIGKILL)
    end = timestamp(time.time())
    site.start({ODD: camera}, time_zone="UTC")
    with site.open(f"{route}?start={start}&end={end}") as reply:
        name = unquote(reply.headers["Content-Disposition"].partition("UTF-8''")[2])
        (tmp_path / "sent.mp4").write_bytes(reply.read())
    assert name == f"=a _b_; é_%20_{start[:19].replace('T', '_').replace(':', '-')}.mp4"
    span = "--start", start, "--end", end
    command("history", "export", ODD, *span, "--config", "site.yaml").finish()
    for path in (tmp_path / "sent.mp4", tmp_path / name):
        numbers = [number_of(picture) for _, picture in read_video(path)]
        assert len(numbers) > 55 and numbers == [(numbers[0] + n) % 55 for n in range(len(numbers))]
        assert read_sound(path)[1] == pytest.approx(440, abs=5)
    with site.open(f"{route}?start=2020-01-01&end=2020-01-02") as reply:
        assert reply.status == 404 and b"no recording from that time" in reply.read()
    for query in ("", f"start={end}&end={start}", f"start=now&end={end}"):
        assert site.status(f"{route}?{query}") == 400
    assert site.status(f"/cameras/..%2F..%2Fx/recording.mp4?start={start}&end={end}") == 404


def test_paused_downloads_give_way_and_a_failed_export_leaves_nothing(site, command, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (10, 360, 640, 3), np.uint8)
    content = write_video(tmp_path / "noise.mp4", list(noise), rate=5).read_bytes()
    start = round(days_ago(0.1))
    for number in range(1, 12):
        plant(
            tmp_path / "state/recordings/door", "recording", "event", start + 20 * number
        ).write_bytes(content)
    span = timestamp(start), timestamp(start + 300)
    route = "/cameras/door/recording.mp4?start={}&end={}".format(*span)
    site.tunables = {"export_pause": 0.5}
    site.start({"door": {}})
    paused = [site.run.until(lambda: (r := site.open(route)).status == 200 and r) for _ in range(5)]
    assert paused[4].headers["Missing-Seconds"] == "80" and len(paused[4].read()) > 10 * len(
        content
    )
    with pytest.raises((IncompleteRead, ConnectionError)):
        [each.read() for each in paused]

    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(content),) * 2)

    words = "export", "door", "--start", span[0], "--end", span[1], "--output", "out/x.mp4"
    failed = command("history", *words, "--config", "site.yaml", preexec_fn=limited).finish(1)
    assert "Free some space" in failed.log and not [*(tmp_path / "out").iterdir()]
    assert "is missing, from" in command("history", *words, "--config", "site.yaml").finish().log


def test_a_backup_of_a_running_site_is_put_back(site, command, tmp_path):
    def history(*words, status=0):
        return command("history", *words, "--config", "site.yaml").finish(status)

    site.start({"yard": {}}, name="home")
    [event] = site.run.until(lambda: site.json("/api/events?limit=1"))
    copy = tmp_path / history("backup", "--output", "safe").out.strip()
    assert copy.name.startswith("home.") and [*copy.parent.iterdir()] == [copy]
    assert copy.stat().st_mode & 0o077 == 0
    assert "is running" in history("restore", copy, status=1).log
    site.run.stop(signal.SIGKILL, -signal.SIGKILL)
    (tmp_path / "state/sites/1.sqlite").write_bytes(b"lost")
    assert "Cannot copy" in history("restore", "yard.mp4", status=1).log
    assert "is kept as" in history("restore", copy).log
    assert event["id"] in history("events", "--json").out


def test_a_restart_neither_ends_an_outage_nor_spares_the_video_of_a_camera_that_records_no_more(
    site, tmp_path
):
    def offline_since():
        site.start({"door": {"source": "rtsp://127.0.0.1:1/away"}})
        [camera] = site.json("/page/state")["cameras"]
        return camera["since"]

    old, new = (
        plant(tmp_path / "state/recordings/door", "recording", "quiet", days_ago(d)) for d in (4, 2)
    )
    since = offline_since()
    site.run.until(lambda: not old.exists())
    site.run.stop(signal.SIGKILL, -signal.SIGKILL)
    assert offline_since() == since and new.exists()


def test_check_says_how_many_days_the_disk_holds_and_writes_nothing(site, command, tmp_path):
    (tmp_path / "shop.yaml").write_text(
        "state_dir: state\nrecord_megabytes: 100\n"
        "cameras: {door: {source: yard.mp4, pipeline: motion, live: true, record: true}}"
    )
    said = command("check", "--config", "shop.yaml").finish().out
    hours = 100e6 / ((tmp_path / "yard.mp4").stat().st_size / 5) / 3600
    [found] = re.findall(r"the site is 'shop'.* or ([\d.]+) hours of all video", said)
    assert float(found) == pytest.approx(hours, rel=0.3) and not (tmp_path / "state").exists()
