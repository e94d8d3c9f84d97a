"""Saving from the page, from two tabs and over a bad network."""

import pytest
from playwright.sync_api import expect

from support.browser import fits_a_phone, met, network, press, watched_page
from support.relay import Relay
from support.scenes import passer_by
from support.servers import free_port
from support.site import Site

YARD = """\
state_dir: state
cameras:
  yard:  # at the back
    source: yard.mp4
    live: true
    loop: true
    fps: 1
    pipeline: motion
    zones:
      # by the shed
      shed: [[0.8, 0.1], [0.9, 0.1], [0.9, 0.2]]
      # by the door
      porch:
        - [0.10, 0.1]  # post
        - [0.4, 0.1]  # bell
        - [0.4, 0.5]  # mat
      # grass
      lawn: [[0.5, 0.6], [0.9, 0.6], [0.9, 0.9]]
    privacy: [[0, 0.8], [0.2, 0.8], [0, 1]]  # their window
    alerts:
      # who rings
      caller: {zones: [porch]}
"""


@pytest.fixture
def yard(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    site = Site(command, tmp_path)
    site.path.write_text(YARD)
    return site.start_as_written("--edit")


def status(page):
    return page.locator(".action-bar").get_by_role("status")


def save(page, outcome="Saved, and in effect"):
    press(page, "Save")
    expect(status(page)).to_have_text(outcome)


def name_zones(page, *names):
    for index, name in enumerate(names):
        page.get_by_label("Name of the zone").nth(index).fill(name)


def test_comments_and_alerts_stay_with_their_shapes_even_from_two_tabs(browser, page, yard):
    page.goto(f"{yard.url}/#/setup/yard")
    with watched_page(browser) as other:
        other.goto(page.url)
        other.get_by_label("All of porch").focus()
        other.get_by_label("Corner 1 of porch").press("Space")
        other.get_by_label("All of privacy mask").press("Shift+ArrowUp")

        page.get_by_label("Remove the zone").nth(1).click()
        expect(page.locator(".alert-rule")).to_contain_text("“porch” has been removed")
        press(page, "Undo")
        page.get_by_label("Remove the zone").first.click()
        page.get_by_label("All of lawn").press("Shift+ArrowUp")
        name_zones(page, "lawn", "porch")
        page.get_by_label("Name of the alert").fill("visitor")
        page.get_by_label("Stay (s)").last.fill("2")
        save(page)

        save(other, "Not saved")
        expect(other.get_by_role("alert").last).to_contain_text("Check them, and save again")
        save(other)
    assert yard.path.read_text().partition("    zones:\n")[2] == (
        """\
      # by the door
      lawn:
        - [0.10, 0.1]  # post
        - [0.25, 0.1]
        - [0.4, 0.1]  # bell
        - [0.4, 0.5]  # mat
      # grass
      porch:
        points: [[0.5, 0.5], [0.9, 0.5], [0.9, 0.8]]
        dwell: 2
    privacy: [[0, 0.7], [0.2, 0.7], [0, 0.9]]  # their window
    alerts:
      # who rings
      visitor: {zones: [lawn]}
"""
    )

    expect(page.get_by_label("Corner 4 of lawn")).to_have_count(1)
    page.get_by_label("All of porch").press("Shift+ArrowLeft")
    yard.path.write_text(yard.path.read_text().replace("porch:", "meadow:"))
    save(page, "Not saved")
    save(page)
    assert list(zones := yard.written["yard"]["zones"]) == ["lawn", "meadow"]
    assert zones["meadow"]["points"][0] == [0.4, 0.5]

    expect(page.get_by_text("alerts have no destination")).to_be_visible()
    page.get_by_label("For", exact=True).select_option("motion")
    page.get_by_label("Leave out the sound").check()
    page.get_by_label("Address of the stream to record").fill(f"rtsp://127.0.0.1:{free_port()}/x")
    page.get_by_label("Name of the camera").fill("garden")
    with network(page, "/rename", "lost"):
        save(page)
        expect(page.get_by_role("heading", level=1)).to_have_text("Set up garden")
    expect(page.get_by_text("The stream to record does not work")).to_be_visible()
    garden = yard.written["garden"]
    assert garden["mute"] and garden["alerts"]["visitor"]["labels"] == ["motion"]
    page.get_by_label("What to do").select_option("objects")
    page.get_by_label("Look for").select_option("dog")
    expect(page.get_by_label("For", exact=True).locator("option")).to_have_text(
        ["Add another…", "dog"]
    )
    assert fits_a_phone(page)


def test_a_save_is_never_called_lost_when_it_was_done_and_never_locks_the_form(page, yard):
    relay = Relay(yard.port)
    page.add_init_script(
        "const after = AbortSignal.timeout.bind(AbortSignal);"
        "AbortSignal.timeout = (ms) => after(ms > 10000 ? window.patience ?? ms : ms)"
    )
    page.goto(f"{relay.url.replace('mqtt', 'http')}/#/setup/yard")

    def names():
        return list(yard.written["yard"]["zones"])

    name_zones(page, "hut")
    relay.loses_answers_to = b"PUT "
    save(page)
    assert names() == ["hut", "porch", "lawn"] and relay.lost_answers
    relay.loses_answers_to = None

    with network(page, "page/cameras", "slow", "PUT") as requests:
        name_zones(page, "barn")
        save(page, "Saving…")
        met(page, requests, 1)
        name_zones(page, "barn", "step")
    expect(status(page)).to_have_text("Not saved yet")
    assert names() == ["barn", "porch", "lawn"]

    page.evaluate("window.patience = 300")
    relay.holds = b"PUT "
    save(page, "Not confirmed yet")
    assert names() == ["barn", "porch", "lawn"]
    relay.holds = None
    expect(status(page)).to_have_text("Saved, and in effect")
    assert names() == ["barn", "step", "lawn"] and "zones: [step]" in yard.path.read_text()
    relay.close()


def test_what_two_tabs_have_added_is_there_once_and_turns_with_the_picture(page, yard):
    page.goto(yard.url)
    settings, notes = page.evaluate(
        """async () => {
          const script = document.querySelector("script[src]").src;
          const { Draft } = await import(new URL("setup/draft.js", script));
          const area = (x) => [[x, 0], [1, 0], [1, 1]];
          const turned = (x) => [[1, x], [1, 1], [0, 1]];
          const draft = new Draft({ version: "1", settings: { zones: { old: area(0.4) } } }, {});
          draft.edit(({ shapes }) => {
            shapes[0].dwell = 2;
            shapes.push({ kind: "zones", name: "zone1", points: area(0.1) });
            shapes.push(...[0.2, 0.3].map((x) => ({ kind: "privacy", points: area(x) })));
          });
          const zones = { zone1: [[0, 0], [0.5, 0], [0, 0.5]] };
          const theirs = { rotate: 90, zones, privacy: [turned(0.2)] };
          const notes = draft.rebase({ version: "2", settings: theirs }, {});
          return JSON.parse(JSON.stringify([draft.settings, notes]));
        }"""
    )

    def turned(x):
        return [[1, x], [1, 1], [0, 1]]

    assert settings == {
        "rotate": 90,
        "zones": {
            "zone1": [[0, 0], [0.5, 0], [0, 0.5]],
            "old": {"points": turned(0.4), "dwell": 2},
            "zone2": turned(0.1),
        },
        "privacy": [turned(0.2), turned(0.3)],
    }
    assert "“old”" in notes[0] and "now “zone2”" in notes[1]
