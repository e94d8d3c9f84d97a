"""The timeline and the lists, on two cameras' recordings and visits of the days before."""

import re
import shutil
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from lensflow.core.records import timestamp
from lensflow.storage.database import Database, Transaction
from lensflow.storage.segments import Segment
from support.browser import fits_a_phone, met, network, press, watched_page
from support.events import stored_event
from support.media import numbered, write_video
from support.needs import wait_for
from support.site import Site

DAY = 86_400
NOON = time.time() // DAY * DAY - DAY / 2  # yesterday's
# When each segment of four seconds begins. `gate` has a gap, and both have a longer one.
STARTS = {"door": [-2 * DAY, 0, 4, 8, 12, 16, 600, 604], "gate": [0, 4, 12, 16, 604]}
VIEW_TOKEN, TOKEN = "only-for-viewing", "for-everything"
# What each camera shows: its notice, or else the half-seconds that its picture's brightness tells.
SHOWN = """all => all.map((screen) => {
  const notice = screen.querySelector(".notice").textContent;
  if (notice) return notice;
  const pen = document.createElement("canvas").getContext("2d");
  pen.drawImage(screen.querySelector("video:not([hidden])"), 0, 0);
  return Math.round((pen.getImageData(9, 9, 1, 1).data[1] - 20) / 4);
})"""
# As on iOS, no video says that it has data before it is played.
LIKE_IOS = """
  addEventListener("loadeddata", (event) => event.stopImmediatePropagation(), true);
  const { get } = Object.getOwnPropertyDescriptor(HTMLMediaElement.prototype, "readyState");
  Object.defineProperty(HTMLMediaElement.prototype, "readyState", {
    get() { return this.played.length ? get.call(this) : Math.min(get.call(this), 1); },
  });
  const rate = Object.getOwnPropertyDescriptor(HTMLMediaElement.prototype, "playbackRate");
  Object.defineProperty(HTMLMediaElement.prototype, "playbackRate", {
    get: rate.get,
    set(value) { window.rates = (window.rates ?? 0) + 1; rate.set.call(this, value); },
  });
"""
NOTHING = "Nothing was recorded at this time."


@pytest.fixture
def site(command, tmp_path):
    write_video(tmp_path / "yard.mp4")
    site = Site(command, tmp_path)
    cameras = {name: {"pipeline": "none", "record": True, "fps": 1} for name in STARTS}
    site.start(cameras, time_zone="UTC", record_days=9)
    site.recordings = tmp_path / "state/recordings"
    site.run.until(lambda: all(any((site.recordings / name).glob("*/*.mp4")) for name in STARTS))
    site.run.stop()
    for camera, starts in STARTS.items():
        for start in starts:
            facts = {"start": NOON + start, "seconds": 4, "codec": "h264", "importance": "event"}
            path = Segment(folder=camera, **facts).path_in(site.recordings)
            path.parent.mkdir(exist_ok=True)
            write_video(path, [numbered(2 * (start % 600) + n // 5) for n in range(40)], rate=10)
    events = []
    for n in range(40):
        own = {"object_id": f"v{n}", "camera": "gate" if n % 4 else "door"}
        events += [
            stored_event(f"{kind}{n}", kind, time=NOON + n / 2, **own).to_dict()
            for kind in ("new", "end")
        ]
    events[-1]["snapshot"] = str(tmp_path / f"state/snapshots/gate/{'0' * 32}.jpg")
    with closing(Database(tmp_path / "state/sites/1.sqlite")) as database:
        database.commit(Transaction([(100 + n, event, ()) for n, event in enumerate(events)]))
    return site


def test_cameras_play_in_step_and_a_failing_network_is_not_taken_for_a_gap(page, site):
    site.start_as_written()
    page.add_init_script(LIKE_IOS)
    screens, day = page.locator(".player"), page.get_by_label("Day")

    def shows(*wanted):
        wait_for(lambda: screens.evaluate_all(SHOWN) == list(wanted))

    def seconds():
        return int(page.get_by_role("slider").get_attribute("aria-valuenow")) - DAY / 2

    def in_step(door, gate):
        return isinstance(door, str) or isinstance(gate, str) or abs(door - gate) <= 4

    with network(page, "page/timeline|api/visits", "cut"):
        page.goto(f"{site.url}/#/timeline/door?at={NOON + 0.2}&paused=1")
        shows("The recording could not be looked up. Trying again…")
        expect(page.locator("aside")).to_contain_text("The events could not be read")
        expect(page.get_by_text("No events")).to_be_hidden()
        press(page, "Export")
        expect(page.get_by_label("Export")).to_contain_text("could not be looked up")
    shows(0)
    for length, text in ((90, "1 min 30 s"), (149, "2 min 29 s")):
        page.get_by_label("Until").fill(timestamp(NOON - 15 + length)[:19])
        expect(page.get_by_label("Export")).to_contain_text(f"Only 20 s of these {text} were")

    page.get_by_label("gate").click()
    shows(0, 0)
    expect(page.locator(".visit")).to_have_count(30)
    press(page, "Show older events")
    expect(page.locator(".visit")).to_have_count(40)
    assert fits_a_phone(page)
    page.reload()
    shows(0, 0)
    page.keyboard.press("ArrowRight")
    shows(10, 10)

    # One goes on through the other's gap, and both skip the gap that they share.
    page.keyboard.press("ArrowRight")
    shows(20, NOTHING)
    page.keyboard.press(" ")
    seen = []
    wait_for(lambda: seen.append(screens.evaluate_all(SHOWN)) or seconds() >= 13)
    assert not page.evaluate("window.rates")
    page.get_by_label("Speed").select_option("4")
    wait_for(lambda: seen.append(screens.evaluate_all(SHOWN)) or seconds() >= 607)
    assert all(in_step(*each) for each in seen) and any(isinstance(gate, int) for _, gate in seen)
    shows(NOTHING, NOTHING)
    press(page, "Pause")

    # A camera that hangs holds up the other only for a while, and catches up afterwards.
    page.get_by_label("Speed").select_option("1")
    expect(page).to_have_url(re.compile(r"with=gate&paused=1$"))
    page.reload()  # or Chromium would have the file in its memory
    shows(NOTHING, NOTHING)
    with network(page, "page/segment/gate", "hung") as requests:
        press(page, "Show older events")
        page.locator(".visit[href*='/v0?']").click()
        met(page, requests)
        wait_for(lambda: seconds() >= 1)
        assert screens.evaluate_all(SHOWN)[1] in ("Loading…", NOTHING)
        press(page, "Pause")
    wait_for(lambda: screens.evaluate_all(SHOWN)[1] != "Loading…")
    assert in_step(*screens.evaluate_all(SHOWN))
    expect(page.locator(".visit[href*='/v0?']")).not_to_contain_text("Unseen")

    place = seconds()
    page.get_by_role("link", name="Counts").click()
    page.go_back()
    expect(page.locator(".visit")).to_have_count(40)
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    assert seconds() == place and screens.count() == 2

    # An earlier day is the one that opens, however slowly it is looked up, and even if it is empty.
    press(page, "Play")
    with network(page, "page/timeline", "slow") as requests:
        day.fill(timestamp(NOON - 2 * DAY)[:10])
        met(page, requests, 2)
        shows("Loading…", "Loading…")
    wait_for(lambda: 0 < seconds() <= 4)
    expect(day).to_have_value(timestamp(NOON - 2 * DAY)[:10])
    day.fill(timestamp(NOON - DAY)[:10])
    shows(NOTHING, NOTHING)
    expect(page.get_by_text("No events on this day")).to_be_visible()
    expect(day).to_have_value(timestamp(NOON - DAY)[:10])

    # A file that is cut off is tried again, and one that has been removed is a gap.
    with network(page, "page/segment", "cut"):
        page.goto(f"{site.url}/?again#/timeline/door?with=gate&at={NOON}&paused=1")
        shows(*["This part could not be loaded. Trying again…"] * 2)
        shutil.rmtree(site.recordings / "gate" / timestamp(NOON)[:10])
    shows(0, NOTHING)


def test_what_is_seen_in_one_browser_is_seen_in_another_and_after_a_restart(browser, page, site):
    site.start_as_written(env={"LENSFLOW_WEB_TOKEN": TOKEN, "LENSFLOW_WEB_VIEW_TOKEN": VIEW_TOKEN})
    full = {"Authorization": f"Bearer {TOKEN}"}
    with watched_page(browser) as other:
        other.goto(f"{site.url}/?token={VIEW_TOKEN}#/events")
        expect(other.get_by_text("40 unseen")).to_be_visible()
        expect(other.locator(".visit").first).to_contain_text("Snapshot removed")
        expect(other.get_by_text("Mark all seen")).to_be_hidden()
        other.locator(".visit").first.click()
        expect(other.locator(".steps li")).to_have_count(2)
        other.go_back()
        wait_for(lambda: other.mouse.wheel(0, 5000) or other.locator(".visit").count() == 40)
        assert site.send("POST", "/api/seen", {}, Authorization=f"Bearer {VIEW_TOKEN}")[0] == 403
        for query, body in (("", {"through": "1"}), ("", {"id": "v1"}), ("?camera=", {})):
            assert site.send("POST", f"/api/seen{query}", body, **full)[0] == 400

        page.goto(f"{site.url}/?token={TOKEN}#/events?camera=door")
        page.get_by_label("Unseen only").check()
        expect(page.get_by_text("10 unseen")).to_be_visible()
        expect(page.locator(".unseen-count")).to_have_attribute("data-count", "40")
        with network(page, "api/seen", "cut") as requests:
            page.locator(".visit").last.click()
            met(page, requests)
        expect(other.get_by_text("39 unseen")).to_be_attached()
        expect(other.locator(".visit").last).not_to_contain_text("Unseen")
        page.get_by_label("Back", exact=True).click()
        expect(page.get_by_label("Unseen only")).to_be_checked()
        expect(page.locator(".unseen-mark")).to_have_count(9)
        expect(page.locator(".visit")).to_have_count(10)
        assert fits_a_phone(page)
        with network(page, "api/seen", "cut"):
            press(page, "Mark these seen")
            expect(page.locator(".unseen-bar")).to_contain_text(
                re.compile("9 unseen.*did not answer")
            )
        press(page, "Mark these seen")
        expect(other.locator(".unseen-mark")).to_have_count(30)

    site.run.stop()
    site.start_as_written()
    page.goto(f"{site.url}/#/events?unseen=1")
    expect(page.get_by_text("30 unseen")).to_be_visible()
    press(page, "Mark all seen")
    expect(page.get_by_text("All seen", exact=True)).to_be_visible()
    expect(page.locator(".unseen-mark, .unseen-count:visible")).to_have_count(0)
