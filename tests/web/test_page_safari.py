"""Video in Safari's engine, and in a Chromium that has an iPhone's habits."""

import time

import pytest
from playwright.sync_api import expect

from lensflow.core.records import timestamp
from support.browser import all_move
from support.needs import wait_for
from support.webkit import webkit

# It has only ManagedMediaSource. Until play(), it has no frames, and a seek never ends.
IPHONE = """
Object.defineProperty(navigator, "vendor", {value: "Apple Computer, Inc."});
window.ManagedMediaSource = MediaSource;
delete window.MediaSource;
window.ratesSet = 0;
const media = HTMLMediaElement.prototype, {play, load} = media;
const untilPlayed = (name, instead) => {
  const {get} = Object.getOwnPropertyDescriptor(media, name);
  Object.defineProperty(media, name, {
    get() { return this.asked ? get.call(this) : instead(this); },
  });
};
untilPlayed("seeking", video => video.currentTime > 0);
untilPlayed("readyState", video => Number(video.videoWidth > 0));
Object.defineProperty(media, "playbackRate", {get: () => 1, set: () => ratesSet++});
media.play = function () { this.asked = true; return play.call(this); };
media.load = function () { this.asked = false; return load.call(this); };
for (const type of ["loadeddata", "canplay", "canplaythrough", "seeked"]) {
  addEventListener(type, event => event.target.asked || event.stopImmediatePropagation(), true);
}
"""
VIDEO = "document.querySelector('video')"
PLAYING = """[...document.querySelectorAll(".recorded video:not([hidden])")]
  .find(video => !video.paused && video.currentTime > 0.3 && video.currentTime < 1.8)?.src"""
FRAMES = "Number(document.querySelector('.player[data-shows=video]')?.dataset.frames ?? 0)"


def catches_up(evaluate):
    """From a lag that is too small for the jump that every browser makes."""
    wait_for(lambda: evaluate(f"{VIDEO}.played.length && {VIDEO}.currentTime") > 0)
    start = evaluate(f"{VIDEO}.currentTime")
    wait_for(lambda: evaluate(f"{VIDEO}.currentTime") > start + 1.6)
    evaluate(f"""(video => {{
      window.seeks = [];
      video.onseeking = () => seeks.push(video.currentTime);
      video.currentTime -= 1.5;
    }})({VIDEO})""")
    wait_for(lambda: evaluate("seeks.at(-1) > seeks[0] + 1.5"))
    frames = evaluate(FRAMES)
    wait_for(lambda: evaluate(FRAMES) > frames + 5)


def plays_the_timeline(evaluate, site):
    """Across the ends of segments."""
    span = f"after={timestamp(time.time() - 600)}&before={timestamp(time.time() + 600)}"
    segments = wait_for(lambda: site.json(f"/page/timeline/yard?{span}")["segments"][1:-2])
    evaluate(f"location.hash = '#/timeline/yard?at={segments[0]['start'] + 0.5}'")
    played = set()
    wait_for(lambda: played.add(evaluate(PLAYING)) or len(played - {None}) > 2)


def test_an_iphone_plays_video_and_catches_up_without_a_change_of_rate(page, street):
    street.tunables = {"segment": 2}
    street.start({"yard": street.camera | {"fps": 5, "record": True}})
    page.add_init_script(IPHONE)
    page.goto(f"{street.url}/#/camera/yard")
    assert all_move(page.locator(".player[data-shows=video]")) == 1
    catches_up(page.evaluate)
    assert page.evaluate("ratesSet") == 0
    expect(page.locator(".notice")).to_be_hidden()
    plays_the_timeline(page.evaluate, street)


@pytest.mark.slow
def test_webkit_plays_live_video_and_the_timeline(street, tmp_path):
    street.tunables = {"segment": 2}
    with webkit(tmp_path) as browser:
        street.start({"yard": street.camera | {"record": True}})
        browser.goto(f"{street.url}/#/counts")
        browser.evaluate("addEventListener('ratechange', () => (window.rateSet = true), true)")
        browser.evaluate("location.hash = '#/camera/yard'")
        wait_for(lambda: browser.evaluate(FRAMES) > 30)
        catches_up(browser.evaluate)
        assert not browser.evaluate("window.rateSet")

        plays_the_timeline(browser.evaluate, street)
