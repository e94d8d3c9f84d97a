import json
import re
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from lensflow.core.records import time_of, timestamp
from lensflow.storage.database import Database, Transaction
from lensflow.storage.segments import segments_between
from support.browser import MARKUP, fits_a_phone, press, saved
from support.media import read_video
from support.needs import wait_for

PLACES = {
    "lines": {"gate": [[0.5, 1], [0.5, 0]]},
    "zones": {"right": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]},
}
SHOWN = ".player > video:not([hidden])"


def plays(page, beyond):
    wait_for(lambda: page.locator(SHOWN).evaluate("v => v.videoWidth && v.currentTime") > beyond)


def test_an_event_opens_at_its_moment_and_half_a_clip_is_not_saved_unasked(page, street, web):
    web.pages["/chat/completions"] = json.dumps(
        {"choices": [{"message": {"content": MARKUP}}]}
    ).encode()
    camera = street.camera | PLACES | {"clips": True, "clip_before": 8}
    cameras = {"short": camera | {"clip_after": 0.5}, "long": camera | {"clip_after": 60}}
    street.start(cameras, describe={"url": web.url, "model": "m"})

    def whole_visit():
        """The latest, unless a stall cost it its crossing, or made its end seem late."""
        for end in street.json("/api/events?type=end&camera=short&limit=1"):
            events = street.json(f"/api/events?object_id={end['object_id']}")
            crossed = any(event.get("direction") == "in" for event in events)
            status, head = street.send("GET", end["clip_url"].replace("/clips/", "/page/clip/"))
            if crossed and end["reason"] == "gone" and status == 200 and head["finished"]:
                lead, until = (time_of(event) - head["start"] for event in (events[-1], end))
                return lead > 4 and until < read_video(end["clip"])[-1][0] + 2 and (end, lead)
        return None

    end, lead = street.run.until(whole_visit)
    page.goto(f"{street.url}/#/events?camera=short")
    expect(page.locator(".told").last).to_have_text(MARKUP)
    card = page.locator(f".visit[href*='{end['object_id']}']")
    expect(card.locator("img")).to_have_js_property("naturalWidth", 320)
    page.add_init_script(
        "addEventListener('seeking', e => (window.began ??= e.target.currentTime), true)"
    )
    page.reload()
    card.click()
    steps = ["Appeared", "Crossed gate, going in", "Left the picture"]
    expect(page.locator(".steps li")).to_contain_text(steps)
    began = page.wait_for_function("() => window.began").json_value()
    assert began == pytest.approx(lead - 2, abs=0.1)
    plays(page, began)
    expect(page.locator(".warning")).to_be_hidden()
    clip = saved(page, "Save clip")
    assert re.fullmatch(r"short [\d -]+ Motion\.mp4", clip.suggested_filename)
    assert clip.path().read_bytes() == street.open(end["clip_url"]).read()
    assert saved(page, "Save snapshot").path().read_bytes()[:2] == b"\xff\xd8" and fits_a_phone(
        page
    )

    page.go_back()
    # The latest to end, whose clip goes on for most of a minute yet.
    [end] = street.run.until(lambda: street.json("/api/events?type=end&camera=long&limit=1"))
    street.run.until(lambda: street.status(end["clip_url"]) == 200)
    page.get_by_label("Camera").select_option("long")
    page.locator(f".visit[href*='{end['object_id']}']").click()
    plays(page, 0)
    plays(page, page.locator(SHOWN).evaluate("v => v.currentTime"))
    press(page, "Save clip")
    expect(page.get_by_role("dialog")).to_contain_text("still being recorded")
    assert saved(page, "Save this part").suggested_filename.endswith(".part.mp4")


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_recording_is_played_across_its_files_scrubbed_and_exported(page, street, cameras, codec):
    cameras.publish("own", pictures=street.pictures, codec=codec, sound=True)
    street.tunables = {"segment": 2}
    street.start(
        {"yard": street.camera | {"source": cameras.url("own"), "record": True}}, time_zone="UTC"
    )
    span = f"after={timestamp(time.time() - 600)}&before={timestamp(time.time() + 600)}"
    street.run.until(lambda: street.json(f"/page/timeline/yard?{span}")["segments"][4:])

    def arrivals_amid_motion():
        """A segment tells of its motion only once it is finished."""
        timeline = street.json(f"/page/timeline/yard?{span}")
        finished = [each for each in timeline["segments"] if not each["open"]]
        return [
            mark
            for mark in timeline["marks"]["new"][1:]
            if any(first - 2 < mark < last for first, last in timeline["motion"])
            and any(each["start"] < mark < each["end"] for each in finished)
        ]

    mark = street.run.until(arrivals_amid_motion)[0]
    [arrival] = street.json(f"/api/events?type=new&before={timestamp(mark + 0.01)}&limit=1")
    start = street.json(f"/page/timeline/yard?{span}")["segments"][0]["start"]

    # An unfinished one is served from memory, as those on a cluster's other machines are.
    latest = street.json(f"/page/timeline/yard?{span}")["segments"][-1]["start"]
    street.run.until(lambda: street.status(f"/page/segment/yard/{latest}") == 200)
    part = street.open(f"/page/segment/yard/{latest}", Range="bytes=4-7")
    assert (part.status, part.read()) == (206, b"ftyp")

    def position():
        seconds = int(slider.get_attribute("aria-valuenow"))
        return start + (seconds - start + 43_200) % 86_400 - 43_200

    page.goto(f"{street.url}/#/timeline/yard?at={start + 0.5}")
    slider = page.get_by_role("slider")
    expect(slider).to_have_attribute("aria-valuenow", re.compile(r"\d"))
    page.get_by_label("Speed").select_option("2")
    wait_for(lambda: position() > start + 5)
    plays(page, 0)
    press(page, "Pause")
    box, before = slider.bounding_box(), position()
    page.mouse.move(box["x"] + 100, box["y"] + 60)
    page.mouse.down()
    page.mouse.move(box["x"] + 100 + box["width"] / 10, box["y"] + 60, steps=3)
    page.mouse.up()
    assert position() == pytest.approx(before - 60, abs=2)
    expect(page.locator(".notice")).to_have_text("Nothing was recorded at this time.")
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator(".notice")).to_be_hidden()

    press(page, "Export")
    for label, moment in (("From", start - 60), ("Until", start + 5)):
        page.get_by_label(label, exact=True).fill(timestamp(moment)[:19].removesuffix(":00"))
    expect(page.get_by_label("Export")).to_contain_text(
        re.compile(r"Only \d s of these 1 min 5 s were recorded")
    )
    frames = read_video(saved(page, "Save video").path())
    # Segments are timed by the arrival of their packets, so their frames are counted in the files.
    folder, until = street.path.parent / "state/recordings", int(start + 5)
    counts = {
        each.end: len(read_video(each.path_in(folder)))
        for each in segments_between([folder / "yard"], 0, until)
    }
    whole = sum(count for end, count in counts.items() if end <= until)
    assert 0 < whole <= len(frames) <= sum(counts.values())
    assert fits_a_phone(page)
    page.goto(f"{street.url}/#/event/{arrival['object_id']}")
    plays(page, 0)
    expect(page.get_by_role("link", name="Open in timeline")).to_be_visible()


@pytest.mark.slow
def test_old_events_are_filtered_paged_and_counted_and_the_list_keeps_still(page, street, tmp_path):
    street.start({"yard": street.camera | PLACES}, time_zone="Asia/Kolkata").run.stop()
    day = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(9)
    events = []
    for number in range(100):
        own = {
            "camera": "shed",
            "object_id": f"o{number}",
            "label": "car" if number % 4 else "teddy_bear",
        }
        steps = [{"type": "new"}, {"type": "end", "reason": "stream_ended", "duration": 2}]
        if number < 10:
            steps.insert(1, {"type": "zone_enter", "zone": "porch"})
        for second, step in enumerate(steps):
            moment = timestamp(day.timestamp() + 1800 * number + second)
            events.append(own | step | {"id": f"{number}-{second}", "time": moment})
    [path] = (tmp_path / "state/sites").glob("*.sqlite")
    database = Database(path)
    database.commit(Transaction([(1000 + n, event, ()) for n, event in enumerate(events)]))
    database.close()
    street.start_as_written()
    page.goto(f"{street.url}/#/events?camera=shed")
    cards = page.locator(".visit")
    wait_for(lambda: page.mouse.wheel(0, 5000) or cards.count() == 100)
    expect(cards.last.locator(".when")).to_have_text(
        re.compile(rf"{day:%a}.* {day.day} {day:%b}.*, 05:30 · 2 s")
    )
    cards.last.click()
    expect(page.locator(".steps li").last).to_contain_text("The camera stopped")
    page.go_back()
    expect(cards.last).to_be_in_viewport()
    page.get_by_label("Kind").select_option(label="Teddy bear")
    expect(cards).to_have_count(25)
    page.get_by_label("Day").fill(f"{day:%Y-%m-%d}")  # which ends at 18:30 in UTC
    expect(cards).to_have_count(10)
    page.get_by_label("Zone").select_option("porch")
    page.reload()
    expect(cards).to_have_count(3)
    assert fits_a_phone(page)

    street.run.until(lambda: street.json("/api/events?camera=yard&type=line_cross"))
    page.goto(f"{street.url}/#/events?camera=yard")
    expect(cards.first).to_contain_text("yard")
    first = cards.first.get_attribute("href")
    newer = page.get_by_role("button", name=re.compile("Show .* new"))
    expect(newer).to_be_visible()
    assert cards.first.get_attribute("href") == first
    newer.click()
    assert cards.first.get_attribute("href") != first

    page.get_by_role("link", name="Counts").click()
    gate = page.locator(".count-chart", has_text="gate").locator(".figures")
    expect(gate).to_have_text(re.compile(r"[1-9]\d* in\d+ out"))
    expect(page.get_by_alt_text("Heat map of yard")).to_have_js_property("naturalWidth", 320)

    def crossings():
        """Where dropped frames join two visits, the thing seems to go back out."""
        ways = [each["direction"] for each in street.json("/api/events?type=line_cross")]
        return f"{ways.count('in')} in{ways.count('out')} out"

    street.publisher.close()
    street.run.until(lambda: street.json("/api/stats")["cameras"]["yard"]["status"] == "offline")
    page.get_by_label("Length").select_option("30")
    expect(page.locator(".count-chart", has_text="porch").locator(".figures")).to_have_text(
        "10 entries"
    )
    wait_for(lambda: gate.text_content() == crossings())
    assert (
        f"{day:%Y-%m-%d} 00:00,shed,,porch,,car,7," in saved(page, "Save as CSV").path().read_text()
    )
    assert fits_a_phone(page)


def test_a_visit_whose_clips_are_in_parts_is_played_and_saved_from_the_recording(
    page, street, cameras
):
    pacing = [picture for picture in street.pictures[:30] for _ in range(2)]
    cameras.publish("own", pictures=[*pacing, *reversed(pacing)])
    street.tunables = {"clip_file": 1}
    camera = {"source": cameras.url("own"), "record": True, "clips": True, "patience": 5}
    street.start({"yard": street.camera | PLACES | camera})

    def in_parts():
        events = street.json("/api/events")
        own = [event for event in events if event["object_id"] == events[0]["object_id"]]
        return own[0]["object_id"] if len({event.get("clip") for event in own}) > 2 else None

    page.goto(f"{street.url}/#/event/{street.run.until(in_parts)}")
    plays(page, 0)
    press(page, "Save visit")
    expect(page.get_by_role("dialog")).to_contain_text("still going on")
    assert read_video(saved(page, "Save this part").path())[-1][0] > 3
    page.get_by_role("link", name="Open in timeline").click()
    expect(page.get_by_text("has room for")).to_be_visible()


def test_a_disk_that_goes_is_shown_and_nothing_is_written_in_its_place(page, street, tmp_path):
    def mount(place):
        (tmp_path / "link").symlink_to(place)
        (tmp_path / "link").replace(tmp_path / "video")

    (bare := tmp_path / "mount point").mkdir()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as disk:
        mount(disk)
        site = {"cameras": {"yard": street.camera | {"record": True}}, "record_dir": "video"}
        street.start(**site).run.until(lambda: [*Path(disk).rglob("*.mp4")])
        mount(bare)
        page.goto(street.url)
        expect(page.get_by_role("alert")).to_contain_text("is not mounted at /dev/shm")
        street.run.stop(status=1)
        street.start(**site).run.until(lambda: "not mounted" in street.run.log)
        street.run.until(lambda: street.json("/api/stats").get("storage", {}).get("faults"))
        before = {*Path(disk).rglob("*.mp4")}
        mount(disk)
        street.run.until(lambda: {*Path(disk).rglob("*.mp4")} - before)
        expect(page.get_by_role("alert")).to_be_hidden()
        street.run.stop(status=1)
    assert not [*bare.iterdir()]
