import re
import stat

import pytest
import yaml
from playwright.sync_api import expect

from lensflow.config.settings import CameraSettings
from support.browser import all_move, fits_a_phone, press

PORCH = {"points": [[0, 0], [0.1, 0], [0, 0.1]], "dwell": 2}


def spot(page, x, y):
    box = page.locator(".stage").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def draw(page, tool, *corners):
    press(page, tool)
    for corner in corners:
        page.mouse.click(*spot(page, *corner))


def near(*points):
    return [pytest.approx(point, abs=0.004) for point in points]


def save(page):
    press(page, "Save")
    expect(page.get_by_text("Saved, and in effect")).to_be_visible()


def test_a_site_is_set_up_from_no_file(page, street):
    page.goto(street.start_as_written("--edit").url)
    page.get_by_role("link", name="Add a camera").click()
    page.get_by_label("Name", exact=True).fill("Front door")
    page.get_by_label("Address").fill("/etc/passwd")
    page.get_by_label("What to do").select_option("motion")
    press(page, "Add camera")
    expect(page.get_by_label("Address")).to_have_accessible_description(
        re.compile("only in the file")
    )
    assert not street.path.exists() and fits_a_phone(page)
    page.get_by_label("Address").fill(street.camera["source"])
    press(page, "Add camera")
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 320)
    assert stat.S_IMODE(street.path.stat().st_mode) == 0o600

    draw(page, "Add a zone", (0.5, 0.2), (0.9, 0.2), (0.9, 0.95), (0.5, 0.95), (0.5, 0.2))
    draw(page, "Add a line", (0.3, 0.95), (0.3, 0.1))
    draw(page, "Add an ignored area", (0.1, 0.1), (0.2, 0.1), (0.2, 0.2), (0.1, 0.1))
    press(page, "Add an alert")
    page.get_by_label("In zone1").check()
    page.get_by_label("Home", exact=True).check()
    page.get_by_label("Name of the zone").fill("porch")
    page.get_by_label("Hours").click()
    expect(page.get_by_label("In porch")).to_be_checked()
    page.get_by_label("Hours").fill("at night")
    draw(page, "Add a privacy mask", (0.7, 0.05), (0.95, 0.05), (0.95, 0.15))  # left unfinished
    press(page, "Save")
    expect(page.get_by_label("Hours")).to_be_focused()
    expect(page.get_by_label("Hours")).to_have_accessible_description(
        re.compile("^Write the hours as")
    )
    page.get_by_label("Hours").fill("")
    save(page)
    door = street.written["Front door"]
    assert list(door) == ["source", "pipeline", "zones", "lines", "ignore", "privacy", "alerts"]
    assert door["alerts"] == {"alert1": {"zones": ["porch"], "modes": ["home"]}}
    assert door["privacy"] == [near([0.7, 0.05], [0.95, 0.05], [0.95, 0.15])] and fits_a_phone(page)
    page.get_by_role("link", name="Watch").click()
    expect(page.locator(".badge", has_text="Alert").first).to_be_visible()
    assert all_move(page.locator(".player[data-shows=painted]")) == 1

    page.go_back()
    press(page, "Remove this camera")
    press(page, "Remove")
    expect(page.get_by_text("No cameras yet")).to_be_visible()
    assert not street.written


def test_nothing_drawn_is_lost_and_nothing_in_the_file_is(page, street):
    street.start({"yard": street.camera | {"zones": {"porch": PORCH}}}, web={"edit": True})
    page.goto(f"{street.url}/#/setup")
    page.get_by_role("link", name="yard").click()
    names = page.get_by_label("Name of the zone")
    draw(page, "Add a zone", (0.5, 0.2), (0.9, 0.2), (0.9, 0.9), (0.5, 0.2))
    page.get_by_label("Remove the zone").last.click()
    press(page, "Undo")
    expect(names).to_have_count(2)
    for leave in (
        page.get_by_role("link", name="Events").click,
        lambda: page.evaluate("history.back()"),
    ):
        leave()
        press(page, "Keep editing")
        expect(page).to_have_url(f"{street.url}/#/setup/yard")
    street.path.write_text(
        street.path.read_text().replace(
            "    zones:\n",
            "    zones:\n      # by hand\n      shed: [[0, 1], [0.2, 1], [0, 0.8]]\n",
        )
    )
    press(page, "Save")
    expect(page.get_by_role("alert").last).to_contain_text("Somebody changed this camera")
    assert list(street.written["yard"]["zones"]) == ["shed", "porch"]
    save(page)
    zones = street.written["yard"]["zones"]
    assert list(zones) == ["shed", "porch", "zone1"] and zones["porch"] == PORCH
    assert "# by hand" in street.path.read_text()
    names.last.fill("other")
    page.evaluate("history.back()")
    press(page, "Leave")
    expect(page.get_by_role("heading", level=1)).to_have_text("Set-up")


@pytest.mark.slow
def test_a_read_only_site_gives_current_yaml_of_what_pointer_and_keyboard_drew(page, street):
    street.start({"yard": street.camera | {"zones": {"porch": PORCH}}})
    page.goto(f"{street.url}/#/setup/yard")
    draw(page, "Add a zone", (0.2, 0.3), (0.8, 0.9), (0.8, 0.3), (0.2, 0.9))
    press(page, "Finish")
    expect(page.locator(".hint")).to_contain_text("sides cross")
    press(page, "Undo corner")
    page.mouse.click(*spot(page, 0.2, 0.3))
    page.get_by_label("Name of the zone").last.fill('yes: "no"')
    page.mouse.move(*spot(page, 0.8, 0.3))
    page.mouse.down()
    page.mouse.move(*spot(page, 0.7, 0.2), steps=3)
    page.mouse.up()
    page.get_by_label("Corner 1 of yes").press("Shift+ArrowDown")
    page.mouse.move(*spot(page, 0.5, 0.5))
    page.get_by_label("Add a line").press("Enter")
    for key in ("Space", "Shift+ArrowRight", "ArrowUp", "Space", *"gate"):
        page.keyboard.press(key)
    street.path.write_text(street.path.read_text().replace("dwell: 2", "dwell: 7"))
    expect(page.get_by_label("YAML")).to_have_value(re.compile("dwell: 7"))

    pasted = CameraSettings(**yaml.safe_load(page.get_by_label("YAML").input_value()))
    drawn = [*pasted.zones['yes: "no"'].points, *pasted.lines["gate"]]
    assert drawn == near((0.2, 0.4), (0.8, 0.9), (0.7, 0.2), (0.5, 0.5), (0.6, 0.49))
    press(page, "Copy YAML")
    expect(page.get_by_text("Copied", exact=True)).to_be_visible()


def test_a_mask_that_is_only_in_the_file_is_not_drawn_as_in_effect(page, street):
    street.start({"yard": street.camera}, web={"edit": True})
    masked = "    privacy: [[0, 0], [0.5, 0], [0, 0.5]]\n    patience:"
    street.path.write_text(street.path.read_text().replace("    patience:", masked))
    page.goto(f"{street.url}/#/setup/yard")
    mask = page.locator(".sketch .privacy")
    expect(mask).to_have_text("Privacy mask: not in effect")
    expect(mask.locator("polygon")).not_to_have_css("fill", "rgb(0, 0, 0)")
    save(page)
    expect(mask.locator("polygon")).to_have_css("fill", "rgb(0, 0, 0)")
    page.get_by_label("Turn the picture").select_option("270")
    expect(mask).to_have_text("Privacy mask")
    save(page)
    assert street.written["yard"]["privacy"] == [[0, 1], [0, 0.5], [0.5, 1]]


@pytest.mark.slow
def test_masks_turn_with_the_picture_and_outlast_a_conflict(page, street):
    mine, theirs = [[0, 0], [0.4, 0], [0, 0.2]], [[1, 1], [0.5, 1], [1, 0.5]]
    street.start({"yard": street.camera | {"zones": {"porch": PORCH}}}, web={"edit": True})
    page.goto(f"{street.url}/#/setup/yard")
    draw(page, "Add a privacy mask", (0.001, 0.001), (0.4, 0.001), (0.001, 0.2))
    page.keyboard.press("Escape")
    press(page, "Keep drawing")
    street.path.write_text(
        street.path.read_text().replace("    zones:", f"    privacy: [{theirs}]\n    zones:")
    )
    press(page, "Save")
    expect(page.get_by_role("alert").last).to_contain_text("Somebody changed this camera")
    page.get_by_label("Turn the picture").select_option("90")
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 320)
    stage = page.locator(".stage").bounding_box()
    assert stage["height"] > stage["width"]
    page.get_by_label("What to do").select_option("none")
    expect(page.locator(".warning").first).to_contain_text("zones do nothing")
    save(page)
    turned = [near(*([1 - y, x] for x, y in area)) for area in (theirs, mine)]
    assert street.written["yard"]["privacy"] == turned
