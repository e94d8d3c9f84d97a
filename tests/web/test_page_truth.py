"""What the page shows stays true while the site changes, and on a slow or failing network."""

import re
import shutil
import signal
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

from playwright.sync_api import expect

from support.browser import fits_a_phone, met, network, saved
from support.media import read_video

GATE = {"lines": {"gate": [[0.5, 1], [0.5, 0]]}}


@contextmanager
def told(page, change):
    """The page is given the site's state as that function has changed it."""

    def alter(route):
        change(state := route.fetch().json())
        route.fulfill(json=state)

    page.route("**/page/state", alter)
    yield
    page.unroute_all(behavior="wait")


def test_counts_and_visits_follow_the_site(page, street, cameras):
    cameras.publish("pacing", pictures=[*street.pictures[:30], *street.pictures[29::-1]])
    pacing = street.camera | {"source": cameras.url("pacing"), "patience": 60, "fps": 5}
    street.start({"yard": pacing | GATE}, time_zone="Pacific/Pago_Pago")
    with network(page, "api/counts", 502) as reads:
        page.goto(f"{street.url}/#/counts")
        expect(page.get_by_text("The counts could not be read. Trying again…")).to_be_visible()
        met(page, reads, 2)
        expect(page.locator(".count-chart, .empty")).to_have_count(0)
    opener, table = page.get_by_text("As a table"), page.locator("table")
    opener.click()
    expect(table).not_to_have_text(table.text_content())
    expect(table).to_be_visible()
    expect(opener).to_be_focused()

    day, figures = page.get_by_label("Day"), page.locator(".figures")
    today = date.fromisoformat(day.input_value())
    with network(page, "api/counts", "slow") as reads:
        met(page, reads)
        day.fill(f"{today - timedelta(3)}")
        expect(figures).to_have_count(0)
    expect(figures).to_have_text("0 in0 out")
    day.fill(f"{today}")
    expect(figures).not_to_have_text("0 in0 out")
    with told(page, lambda state: state.update(time=state["time"] + 2 * 86_400)):
        expect(day).to_have_value(f"{today + timedelta(2)}")
        expect(figures).to_have_text("0 in0 out")
    street.path.write_text(street.path.read_text().replace("Pago_Pago", "Kiritimati"))
    street.run.process.send_signal(signal.SIGHUP)
    expect(page.get_by_text("Pacific/Kiritimati.")).to_be_visible()
    expect(day).not_to_have_value(f"{today}")

    page.get_by_role("link", name="Live").click()
    in_view = page.get_by_text("In view")
    for _ in ("in the list", "in its own view"):
        expect(in_view).not_to_have_count(0)
        with told(page, lambda state: state["cameras"][0].update(status="offline")):
            expect(in_view).to_have_count(0)
        expect(in_view).not_to_have_count(0)
        with network(page, "page/state", "cut"):
            expect(in_view).to_have_count(0)
        in_view.first.click()

    lengths = """async all => {
      const {lengthText} = await import("./page/time.js");
      return all.map(lengthText);
    }"""
    exact = {59.6: "1 min", 90: "1 min 30 s", 149: "2 min 29 s", 3599.6: "1 h", 7500: "2 h 5 min"}
    assert page.evaluate(lengths, [*exact]) == [*exact.values()]


def test_an_event_offers_only_what_is_still_kept_and_leads_back(page, street):
    street.tunables = {"segment": 2}
    street.start({"yard": street.camera | {"record": True, "clips": True, "clip_after": 0.5}})
    end = street.run.until(lambda: street.json("/api/events?type=end")[2:])[0]
    street.publisher.close()
    page.set_viewport_size({"width": 360, "height": 300})
    page.goto(f"{street.url}/#/events")
    page.get_by_label("Camera").select_option("yard")
    card = page.locator(f".visit[href*='{end['object_id']}']")
    card.scroll_into_view_if_needed()
    with network(page, "api/events|page/timeline", "cut"):
        card.click()
        expect(page.get_by_text("This event could not be read")).to_be_visible()
    expect(page.get_by_text("Save clip")).to_be_visible()
    expect(page.get_by_text("Save snapshot")).to_be_visible()

    state = street.path.parent / "state"
    shutil.rmtree(state / "snapshots")
    Path(end["clip"]).unlink()
    expect(page.get_by_text("The snapshot has been removed.")).to_be_visible()
    expect(page.get_by_text("has been removed. This is the recording.")).to_be_visible()
    expect(page.get_by_text(re.compile("Save (snapshot|clip)"))).to_have_count(0)
    assert read_video(saved(page, "Save visit").path())[-1][0] > end["duration"]
    assert fits_a_phone(page)

    page.get_by_role("link", name="Back", exact=True).click()
    expect(page.get_by_label("Camera")).to_have_value("yard")
    expect(card).to_be_in_viewport()
    assert page.evaluate("scrollY") > 0
    expect(card).not_to_contain_text("Unseen")
