import json

import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from lensflow.config.settings import CameraSettings
from support.needs import program, wait_for
from support.scenes import passer_by
from support.servers import free_port
from support.site import Site

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on(
            "request", lambda r: r.url.startswith(("http://127.", "data:")) or faults.append(r.url)
        )
        yield page
    assert not faults


@pytest.fixture
def site(command, tmp_path):
    passer_by(tmp_path / "yard.mp4", then_quiet=2)
    return Site(command, tmp_path)


def frames_shown(page, selector=".tile canvas"):
    return page.locator(selector).evaluate_all("all => all.map(c => Number(c.dataset.frame ?? 0))")


def all_move(page, selector=".tile canvas"):
    first = wait_for(lambda: all(shown := frames_shown(page, selector)) and shown)
    wait_for(lambda: all(a != b for a, b in zip(first, frames_shown(page, selector), strict=True)))
    return len(first)


def test_24_cameras_all_move_behind_a_token_and_fit_a_phone(page, site):
    token = "a long enough token"
    site.start({f"yard {n}": {"fps": 2} for n in range(24)}, web={"token": token})
    page.set_viewport_size({"width": 2000, "height": 1400})
    page.goto(f"{site.url}/?token={token}")
    assert all_move(page) == 24
    assert page.url == f"{site.url}/"
    expect(page.locator("#summary")).to_have_text("24 of 24 cameras online")
    expect(page.locator(".tile").first.locator(".chart b").first).not_to_have_text("–")  # noqa: RUF001
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_offline_camera_gives_its_cause_and_the_page_outlives_the_server(page, site):
    cameras = {"yard": {}, MARKUP: {"source": f"rtsp://127.0.0.1:{free_port()}/x"}}
    page.goto(site.start(cameras).url)
    dead = page.locator(".tile").last
    expect(dead.locator("h2")).to_have_text(MARKUP)
    expect(dead.locator(".status")).to_have_text("offline")
    expect(dead.locator(".cause")).to_contain_text("Connection refused")
    expect(page.locator(".event")).not_to_have_count(0)
    site.run.stop()
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    site.start({"lane": {"motion_threshold": 255}})
    expect(page.locator(".tile h2")).to_have_text(["lane"])
    expect(page.get_by_role("alert")).to_be_hidden()
    assert all_move(page) == 1
    page.reload()
    expect(page.locator(".event .camera").first).to_have_text("yard")


def test_an_event_has_its_snapshot_description_and_a_clip_that_plays(page, site, web):
    web.pages["/chat/completions"] = json.dumps(
        {"choices": [{"message": {"content": MARKUP}}]}
    ).encode()
    camera = {
        "clips": True,
        "clip_after": 0.5,
        "patience": 0.5,
        "lines": {"gate": [[0.5, 1], [0.5, 0]]},
    }
    page.goto(site.start({"yard": camera}, describe={"url": web.url, "model": "m"}).url)
    card = page.locator(".event").last
    expect(card.locator(".told")).to_have_text(MARKUP)
    expect(card.locator("img")).to_have_js_property("naturalWidth", 160)
    expect(card).not_to_contain_text("in view")
    card.click()
    expect(page.locator("#event-steps li")).to_contain_text(
        ["Appeared", "Crossed gate, going in", "Gone"]
    )
    video = page.locator("video")
    wait_for(lambda: video.evaluate("v => v.currentTime > 1 && v.videoWidth === 160"))


def test_zones_and_lines_are_drawn_by_pointer_and_by_keyboard(page, site):
    porch = {"points": [[0, 0], [0.1, 0], [0, 0.1]], "dwell": 2}
    page.goto(site.start({"yard": {"zones": {"porch": porch}}}).url)
    all_move(page)
    page.get_by_label("Enlarge yard").press("Enter")
    all_move(page, "#large")
    box = page.locator("#large").bounding_box()

    def at(x, y):
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    page.get_by_text("Draw a zone").click()
    for corner in [(0.2, 0.3), (0.8, 0.9), (0.8, 0.3), (0.2, 0.9)]:
        page.mouse.click(*at(*corner))
    page.get_by_role("button", name="Finish").click()
    expect(page.locator("#hint")).to_contain_text("sides cross")
    page.get_by_role("button", name="Undo").click()
    page.mouse.click(*at(0.2, 0.3))
    page.get_by_label("Name of the zone").last.fill('yes: "no"')
    page.mouse.move(*at(0.8, 0.3))
    page.mouse.down()
    page.mouse.move(*at(0.7, 0.2), steps=3)
    page.mouse.up()
    page.mouse.move(*at(0.5, 0.5))
    page.get_by_text("Draw a line").press("Enter")
    for key in ("Space", "Shift+ArrowRight", "ArrowUp", "Space", *"gate"):
        page.keyboard.press(key)

    pasted = CameraSettings(**yaml.safe_load(page.locator("#yaml").input_value()))
    assert pasted.zones["porch"].dwell == 2
    drawn = [*pasted.zones['yes: "no"'].points, *pasted.lines["gate"]]
    wanted = [(0.2, 0.3), (0.8, 0.9), (0.7, 0.2), (0.5, 0.5), (0.6, 0.49)]
    assert drawn == [pytest.approx(point, abs=0.004) for point in wanted]
    page.keyboard.press("Escape")
    expect(page.get_by_label("Enlarge yard")).to_be_focused()
    all_move(page)
