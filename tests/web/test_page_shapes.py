"""The shape editor, by touch, mouse and keyboard."""

import pytest
import yaml
from playwright.sync_api import expect

from support.browser import PHONE, press
from support.scenes import passer_by
from support.site import Site

ON_ITS_SIDE = {"width": 740, "height": 330}
SHAPES = {
    "zones": {
        "bench": [[0.2, 0.3], [0.4, 0.3], [0.4, 0.6], [0.2, 0.6]],
        "lawn": [[0.1, 0.1], [0.6, 0.1], [0.6, 0.8], [0.1, 0.8]],  # which covers the bench
    },
    "lines": {"gate": [[0.7, 0.2], [0.7, 0.7]]},
    "privacy": [[[0.8, 0.1], [0.9, 0.1], [0.9, 0.3]]],
}
IS_UNCOVERED = """node => {
  const {left, right, top, bottom} = node.getBoundingClientRect();
  const isOnTop = y => node.contains(document.elementFromPoint((left + right) / 2, y));
  return [top + 2, bottom - 2].every(isOnTop);
}"""


@pytest.fixture
def editor(page, command, tmp_path):
    """Of a site that is read-only, so that its YAML shows each change."""
    passer_by(tmp_path / "yard.mp4")
    site = Site(command, tmp_path).start({"yard": SHAPES | {"fps": 1}})
    page.goto(f"{site.url}/#/setup/yard")
    expect(page.locator(".stage img")).to_be_visible()
    return page


def spot(page, x, y):
    box = page.locator(".stage").bounding_box()
    return {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}


def drawn(page, kind):
    return yaml.safe_load(page.get_by_label("YAML").input_value())[kind]


def near(*points):
    return [pytest.approx(point, abs=0.01) for point in points]


class Finger:
    def __init__(self, page):
        self._page, self._screen = page, page.context.new_cdp_session(page)
        self._screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def drag(self, start, end, steps=5):
        (x0, y0), (x1, y1) = (spot(self._page, *each).values() for each in (start, end))
        self._send("touchStart", {"x": x0, "y": y0})
        for share in (step / steps for step in range(1, steps + 1)):
            self._send("touchMove", {"x": x0 + (x1 - x0) * share, "y": y0 + (y1 - y0) * share})
        self._send("touchEnd")

    def tap(self, *places):
        for place in places:
            self.drag(place, place, steps=0)

    def press(self, name):
        """Where the button is now, without scrolling to it."""
        button = self._page.get_by_role("button", name=name, exact=True)
        assert button.evaluate(IS_UNCOVERED)
        box = button.bounding_box()
        self._send("touchStart", {"x": box["x"] + box["width"] / 2, "y": box["y"] + 20})
        self._send("touchEnd")

    def _send(self, kind, *points):
        self._screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_a_finger_draws_and_reshapes_on_a_phone_either_way_up(editor):
    page, finger = editor, Finger(editor)
    thin = [(0.1, 0.9), (0.9, 0.9), (0.9, 0.94), (0.1, 0.94)]  # 8 or 9 pixels high
    for size in (PHONE, ON_ITS_SIDE):
        page.set_viewport_size(size)
        page.reload()
        expect(page.locator(".stage img")).to_be_visible()
        finger.press("Add a zone")
        expect(page.locator(".sketch.drawing")).to_be_visible()
        assert page.locator(".stage").evaluate(IS_UNCOVERED)
        finger.tap(*thin)
        expect(page.locator(".sketch .grip")).to_have_count(4)
        finger.press("Finish")
        expect(page.get_by_label("Name of the zone")).to_have_count(3)
        assert drawn(page, "zones")["zone1"] == near(*thin)

        finger.tap(thin[1])  # which the next corner's grip overlaps
        finger.press("Remove corner")
        expect(page.get_by_role("button", name="Remove corner")).to_be_disabled()
        assert drawn(page, "zones")["zone1"] == near(thin[0], *thin[2:])

        finger.tap((0.3, 0.45))
        finger.drag((0.3, 0.45), (0.02, 0.55))  # further than it can go
        finger.drag((0.2, 0.7), (0.3, 0.6))
        finger.drag((0.1, 0.4), (0.15, 0.25))
        bench = near((0, 0.4), (0.15, 0.25), (0.2, 0.4), (0.3, 0.6), (0, 0.7))
        assert drawn(page, "zones")["bench"] == bench

        top = page.evaluate("scrollY")
        finger.drag((0.5, 0.7), (0.5, 0.25))  # on a shape that is not chosen
        page.wait_for_function("top => scrollY > top", arg=top)
        assert drawn(page, "zones")["lawn"] == SHAPES["zones"]["lawn"]
        page.evaluate("scrollTo(0, 0)")


def test_keyboard_and_mouse_reach_every_shape_and_move_it_within_the_picture(editor):
    page = editor

    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    def drag(start, end):
        page.mouse.move(**spot(page, *start))
        page.mouse.down()
        page.mouse.move(**spot(page, *end), steps=3)
        page.mouse.up()

    page.get_by_label("Add a privacy mask").focus()
    keys(*["Tab"] * 6)
    expect(page.get_by_label("All of lawn")).to_be_focused()
    keys("Shift+ArrowLeft", "Shift+ArrowLeft", "ArrowDown", "Tab", "Space", "ArrowUp")
    keys("Tab", "Delete")
    assert drawn(page, "zones")["lawn"] == [[0, 0.11], [0.25, 0.1], [0.5, 0.81], [0, 0.81]]
    keys("Control+z", *["Tab"] * 5, "ArrowRight", "Space", "Delete")
    assert len(drawn(page, "zones")["lawn"]) == 5
    assert drawn(page, "lines") == {"gate": [[0.7, 0.2], [0.71, 0.7]]}
    keys("Tab", *["Shift+ArrowRight"] * 2)
    assert drawn(page, "privacy") == [[[0.9, 0.1], [1, 0.1], [1, 0.3]]]

    drag((0.7, 0.3), (0.8, 0.95))
    assert drawn(page, "lines")["gate"] == near((0.8, 0.5), (0.81, 1))
    drag((0.25, 0.55), (0.35, 0.65))
    page.mouse.dblclick(**spot(page, 0.3, 0.4))
    assert drawn(page, "zones")["bench"] == near((0.5, 0.4), (0.5, 0.7), (0.3, 0.7))
    for _ in range(2):  # a whole drag is one step
        press(page, "Undo")
    assert drawn(page, "zones")["bench"] == SHAPES["zones"]["bench"]

    square = [(0.6, 0.4), (0.9, 0.4), (0.9, 0.9), (0.6, 0.9)]
    press(page, "Add a zone")
    for corner in square:
        page.mouse.click(**spot(page, *corner))
    page.mouse.dblclick(**spot(page, *square[0]))  # closes it, and removes nothing
    assert drawn(page, "zones")["zone1"] == near(*square)
