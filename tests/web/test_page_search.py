import time
from contextlib import closing

from playwright.sync_api import expect

from lensflow.storage.database import Database, Transaction
from support.browser import MARKUP, fits_a_phone
from support.events import stored_event
from support.scenes import passer_by
from support.site import Site

VISITS = {
    "van": ("truck", {"colour": "red", "plate": "AB12CDE"}, bytes([250, 0])),
    "again": ("car", {"plate": "AB12CDE"}, b""),
    "similar": ("car", {"colour": "orange"}, bytes([200, 90])),
    "anna": ("person", {"colour": "red, black", "name": f"Anna {MARKUP}"}, bytes([9, 9, 9, 9])),
}


def test_visits_are_found_by_words_and_by_likeness(page, command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    site = Site(command, tmp_path).start({"yard": {"pipeline": "none"}})
    site.run.stop()
    with closing(Database(tmp_path / "state/sites/1.sqlite")) as database:
        for n, (name, (label, told, looks)) in enumerate(VISITS.items(), 50):
            own = {"object_id": name, "camera": "yard", "label": label}
            new = stored_event(name, "new", time=time.time() - n, **own).to_dict()
            end = stored_event(name, "end", time=time.time() - n + 9, **own).to_dict() | told
            rows = [(2 * n, new, ()), (2 * n + 1, end, ())]
            database.commit(Transaction(rows, signatures={2 * n + 1: looks}))
    site.start_as_written()
    page.goto(f"{site.url}/#/events")
    cards, box = page.locator(".visit"), page.get_by_label("Search")
    expect(cards).to_have_count(4)
    box.fill("red")
    expect(cards.locator("b")).to_have_text(["Truck", f"Anna {MARKUP}"])
    box.fill("red van")
    box.press("Enter")
    page.reload()
    expect(box).to_have_value("red van")
    expect(cards.locator(".plate, .told")).to_have_text(["AB12CDE", "Red"])
    assert fits_a_phone(page)

    cards.click()
    page.get_by_role("link", name="More like this").click()
    expect(page.locator(".visits > li")).to_contain_text(
        ["This visit", "Truck", "same name or plate", "AB12CDE", "similar colours", "Orange"]
    )
    assert fits_a_phone(page) and site.status("/api/visits?like=gone") == 400
    listed = command("history", "events", "--config", "site.yaml", "--like", "van").finish()
    assert [line.split()[3:6] for line in listed.out.splitlines()] == [
        ["car", "end", "1.0"],
        ["car", "end", "0.912"],
    ]
