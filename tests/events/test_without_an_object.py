import json
import pickle
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from lensflow.api.job import Job
from lensflow.cluster.uplink import EventUplink
from lensflow.config.resolve import Request
from lensflow.plugins import with_event
from lensflow.system.monitor import SiteMonitor
from support.browser import chromium, watched_page
from support.media import read_lines, read_picture, read_video, result_of
from support.needs import wait_for
from support.scenes import passer_by
from support.servers import Ntfy
from support.site import Site
from support.tunables import EVERY_FRAME, tune


def ring(result):
    if result.frame.index in (3, 4):
        return with_event(result, "bell_rang", data={"floor": 2}, box=False)
    return result


def test_without_a_subject_the_box_is_the_frame_unless_none_is_wanted():
    result = with_event(with_event(result_of(), "glare"), "glare", box=False)
    whole, none = (event.to_dict() for event in result.events)
    assert (whole["label"], whole["box"]) == ("glare", [0, 0, *result.frame.size])
    assert whole.keys() - none.keys() == {"box", "score", "track"}
    assert (none["label"], none["object_id"]) == ("glare", none["id"])


async def test_it_travels_from_a_worker_with_its_snapshot():
    uplink, [event] = EventUplink(SiteMonitor(), snapshots=True), ring(result_of(index=3)).events
    await uplink.submit([event])
    await uplink.close()
    [arrived] = pickle.loads(pickle.dumps(uplink.take()))
    assert (arrived.to_dict(), arrived.snapshot.jpeg()) == (event.to_dict(), event.snapshot.jpeg())


@pytest.fixture
def ntfy(tmp_path):
    server = Ntfy(tmp_path)
    yield server.start()
    server.stop()


def test_it_reaches_every_consumer_and_the_page(command, broker, ntfy, tmp_path, monkeypatch):
    tune(monkeypatch, **EVERY_FRAME)
    seen, site = broker.start().subscribe(), Site(command, tmp_path)
    camera = {"source": str(passer_by(tmp_path / "yard.mp4")), "pipeline": "none"}
    settings = {
        "state_dir": "state",
        "events": "e.jsonl",
        "mqtt": {"url": broker.url},
        "web": {"port": site.port},
        "webhooks": {
            form: {"url": f"{ntfy.url}/{form}", "format": form, "types": "bell_rang"}
            for form in ("json", "ntfy")
        },
        "cameras": {"yard": camera | {"live": True, "loop": True, "clips": True}},
    }
    site.path.write_text(yaml.safe_dump(settings))
    job = Job(Request(config=site.path), after=[ring])
    job.site.start()
    try:
        wait_for(lambda: len(ntfy.messages("json")) == len(ntfy.messages("ntfy")) == 2)
        wait_for(lambda: len(seen.on("lensflow/events")) == 2)
        wait_for(lambda: len(read_lines(tmp_path / "e.jsonl")) == 2)
        first, _ = events = read_lines(tmp_path / "e.jsonl")
        assert "box" not in first and first["data"] == {"floor": 2}
        assert seen.json("lensflow/events") == events
        assert [json.loads(each["message"]) for each in ntfy.messages("json")] == events
        assert ntfy.messages("ntfy")[0]["message"] == "bell rang"
        assert len(site.json("/api/events?label=bell_rang")) == 2
        assert site.json("/api/counts") == [] and site.status("/cameras/yard/heatmap.jpg") == 200
        with chromium() as browser, watched_page(browser) as page:
            page.goto(f"{site.url}/#/events")
            expect(page.locator(".visit b")).to_have_text(["Bell rang"] * 2)
            page.locator(".visit").last.click()
            expect(page.locator(".steps li")).to_contain_text(["Bell rang"])
    finally:
        job.site.stop()
        job.site.finished.result(60)
    assert read_picture(Path(first["snapshot"])).any() and read_video(first["clip"])
    for source in (("--config", site.path), ("--events", "e.jsonl")):
        assert command("history", "events", *source).finish().out.count("yard  bell_rang") == 2
