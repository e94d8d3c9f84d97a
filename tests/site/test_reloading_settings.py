"""The site's own keys, changed while its camera goes on."""

import json
import signal
from datetime import datetime
from zoneinfo import ZoneInfo

import yaml

from support.media import read_lines
from support.scenes import passer_by
from support.servers import free_port
from support.site import Site
from support.tunables import PATIENT


def test_destinations_modes_and_the_time_zone_need_no_restart(command, broker, web, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    seen, posts = broker.start().subscribe(), {"/a": [], "/b": []}
    for path, bodies in posts.items():
        web.pages[path] = lambda h, to=bodies: (
            to.append(json.loads(h.body)),
            h.send_response(204),
            h.end_headers(),
        )
    hour = datetime.now(ZoneInfo("Asia/Tokyo")).hour
    bell = {"types": "trigger", "cooldown": 0, "hours": f"{hour}-{(hour + 2) % 24}"}
    site = Site(command, tmp_path)
    site.tunables = PATIENT
    site.start({"door": {"alerts": {"bell": bell}}}, time_zone="UTC", events="e.jsonl")

    def reload(**changes):
        written, before = yaml.safe_load(site.path.read_text()), site.run.log.count("Reloaded.")
        site.path.write_text(yaml.safe_dump({k: v for k, v in (written | changes).items() if v}))
        site.run.process.send_signal(signal.SIGHUP)
        site.run.until(lambda: site.run.log.count("Reloaded.") > before)

    def ring(label):
        site.send("POST", "/api/cameras/door/trigger", {"label": label})
        site.run.until(lambda: label in [e["label"] for e in read_lines(tmp_path / "e.jsonl")])

    site.run.until(lambda: site.json("/api/stats")["cameras"]["door"]["processed"])
    ring("out of hours")
    web_keys = {"public_url": "https://home.example"}
    absent = {"url": f"mqtt://127.0.0.1:{free_port()}", "prefix": "house"}
    reload(webhooks={"phone": f"{web.url}/a"}, mqtt=absent, web=web_keys)
    reload(time_zone="Asia/Tokyo", modes=["open", "shut"], record_days=9)
    ring("first")
    [alert] = site.run.until(lambda: posts["/a"])
    assert alert["label"] == "first" and alert["snapshot_url"].startswith("https://home.example/")
    reload(mqtt=absent | {"url": broker.url})  # which is given what has waited
    site.run.until(lambda: alert["id"] in [each["id"] for each in seen.json("house/events")])
    site.run.until(lambda: seen.last("house/mode") == b"open")

    reload(webhooks={"phone": f"{web.url}/b"}, mqtt=None, record_dir="elsewhere")
    ring("second")
    site.run.until(lambda: posts["/b"] and seen.last("house/available") == b"offline")
    assert [[each["label"] for each in own] for own in posts.values()] == [["first"], ["second"]]
    assert "mqtt" not in site.json("/api/stats")["outputs"]
    site.run.stop()
    assert site.run.log.count("Started: none") == 4
    assert site.run.log.count("needs a restart") == 1 and "to record_dir needs" in site.run.log
