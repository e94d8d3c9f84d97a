import re

import pytest
from playwright.sync_api import expect

from support.browser import MARKUP, all_move, fits_a_phone, met, network, press
from support.needs import wait_for
from support.servers import free_port

FULL, VIEW = "a long enough token", "a token for viewing"
# In each of 20 frames that have both: how far the box's right edge is from the red thing's.
BOX_ERRORS = """player => new Promise(resolve => {
  const [[video, overlay], errors] = [player.querySelectorAll("video, .overlay"), []];
  const pen = new OffscreenCanvas(320, 180).getContext("2d", {willReadFrequently: true});
  const rightmost = (source, test) => {
    pen.clearRect(0, 0, 320, 180);
    pen.drawImage(source, 0, 0, 320, 180);
    const row = pen.getImageData(0, 130, 320, 1).data;
    return [...Array(320).keys()].findLast(x => test(...row.slice(4 * x, 4 * x + 4)));
  };
  const look = () => {
    const thing = rightmost(video, (r, g, b) => r > 200 && g < 60 && b < 60);
    const box = rightmost(overlay, (r, g, b, a) => a > 20 && g > 180);
    if (thing && box) errors.push(Math.abs(thing - box));
    if (errors.length < 20) video.requestVideoFrameCallback(look);
    else resolve(errors.sort((a, b) => a - b));
  };
  video.requestVideoFrameCallback(look);
})"""
# In one turn of the page's event loop, so that the change is still on its way at the click.
CHANGE_AND_KEEP = """(input, value) => {
  input.value = value;
  input.dispatchEvent(new Event("input"));
  [...document.querySelectorAll("button")].find(b => b.textContent == "Keep this effect").click();
}"""
# The first connection that asks for sound gets it only after the video has begun without it.
LATE_SOUND = """window.WebSocket = class extends WebSocket {
  set onmessage(receive) {
    if (!receive || window.late || !this.url.includes("sound=1")) super.onmessage = receive;
    else {
      window.late = [];
      super.onmessage = message => {
        const heading = new TextDecoder().decode(message.data.slice(0, 60));
        if (/"track": ?"sound"/.test(heading)) late.push(message);
        else receive(message);
        if (document.querySelector("video").played.length) late.splice(0).forEach(receive);
      };
    }
  }
}"""


def test_a_camera_plays_its_own_video_with_boxes_in_step_and_sound(page, street, cameras):
    cameras.publish("main", pictures=street.pictures[:1], sound=True)
    cameras.publish("mjpeg", codec="mjpeg")
    street.start(
        {
            "yard": street.camera,
            "masked": street.camera | {"privacy": [[0, 0], [1, 0], [1, 0.2]]},
            "old": {"source": cameras.url("mjpeg")},
            "turned": street.camera | {"rotate": 90, "clip_source": cameras.url("main")},
        }
    )
    page.goto(street.url)
    players = page.locator(".player")
    for index, shows in enumerate(["video", "painted", "painted", "video"]):
        expect(players.nth(index)).to_have_attribute("data-shows", shows)
    assert all_move(players) == 4
    # It moves 10 pixels a frame. Over frames that were dropped unanalysed, the box is a guess.
    wait_for(lambda: players.first.evaluate(BOX_ERRORS)[10] < 10)
    turned = players.last.locator("video").bounding_box()
    assert turned["height"] > 1.7 * turned["width"]
    unavailable = """url => new Promise(resolve => {
      new WebSocket(url).onmessage = ({data}) => resolve(data.text());
    })"""
    assert "unavailable" in page.evaluate(unavailable, f"ws{street.url[4:]}/page/video/masked")

    page.get_by_role("link", name="yard Online").press("Enter")
    expect(page).to_have_url(f"{street.url}/#/camera/yard")
    press(page, "Turn the sound on")
    page.wait_for_function("() => document.querySelector('video').webkitAudioDecodedByteCount")
    expect(page.locator("video")).to_have_js_property("muted", False)
    assert all_move(players) == 1 and fits_a_phone(page)
    page.go_back()
    expect(players).to_have_count(4)
    assert all_move(players) == 4


@pytest.mark.slow
def test_sound_that_comes_late_is_played_all_the_same(page, street, cameras):
    cameras.publish("main", pictures=street.pictures[:1], sound=True)
    street.start({"yard": {"source": cameras.url("main"), "pipeline": "none"}})
    page.add_init_script(LATE_SOUND)
    page.goto(f"{street.url}/#/camera/yard")
    press(page, "Turn the sound on")
    page.wait_for_function("() => document.querySelector('video').webkitAudioDecodedByteCount")
    assert page.evaluate("window.late") is not None


@pytest.mark.slow
def test_a_picture_that_has_stopped_never_looks_live(page, street):
    dead = {"source": f"rtsp://127.0.0.1:{free_port()}/x"}
    page.goto(street.start({"yard": street.camera | {"timeout": 60}, MARKUP: dead}).url)
    expect(page.locator(".tile h2")).to_have_text(["yard", MARKUP])
    expect(page.locator(".notice").last).to_have_text(
        re.compile(r"Offline since (Yesterday, )?\d\d:\d\dConnection refused")
    )
    expect(page.locator(".visit")).not_to_have_count(0)
    page.locator(".tile").first.click()
    player, notice = page.locator(".player"), page.locator(".notice")
    expect(player).to_have_count(1)
    expect(player).to_have_attribute("data-shows", "video")
    street.publisher.video = False
    expect(notice).to_contain_text("Picture stopped at")
    street.publisher.video = True
    expect(notice).to_be_hidden()

    page.route("**/snapshots/**", lambda route: route.abort())
    page.go_back()
    expect(page.locator(".visit img[data-failures='3']")).not_to_have_count(0)
    street.run.stop()
    page.unroute("**/snapshots/**")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(notice.first).to_be_visible()
    expect(page.locator(".status").first).to_have_text("Unknown")
    street.start({"yard": street.camera})
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(player).to_have_attribute("data-shows", "video")
    assert all_move(player) == 1
    expect(page.locator(".visit img[data-failures]")).to_have_count(0)


@pytest.mark.slow
def test_signing_in_and_out_and_twelve_cameras_for_a_viewer(page, street):
    cameras = {f"yard {n}": street.camera | {"fps": 1} for n in range(12)}
    street.start(cameras, web={"token": FULL, "view_token": VIEW, "edit": True})
    page.goto(f"{street.url}/#/events")
    page.get_by_label("Token").fill("a wrong token")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    page.get_by_label("Token").fill(f" {VIEW} ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Events")
    expect(page.locator("#tabs a")).to_have_text(["Live", "Events", "Timeline", "Counts", "Health"])
    page.get_by_role("link", name="Live").click()
    assert all_move(page.locator(".player")) == 12 and fits_a_phone(page)
    expect(page.locator("#summary")).to_have_text("12 of 12 cameras online")
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_focused()
    page.goto(f"{street.url}/?token={FULL}#/setup")
    expect(page.get_by_role("link", name="Add a camera")).to_be_visible()
    assert page.url == f"{street.url}/#/setup"


def test_an_effect_is_chosen_and_its_slider_moved_while_watching(page, street, cameras, frames):
    cameras.publish("me", pictures=frames[:1])
    street.start(
        {"me": {"source": cameras.url("me"), "pipeline": "none", "fps": 2}}, web={"edit": True}
    )
    page.goto(f"{street.url}/#/camera/me")
    player = page.locator(".player")
    expect(player).to_have_attribute("data-shows", "video")
    press(page, "Show the parts of faces")
    expect(page.get_by_label("Legend")).to_contain_text("Upper lip")
    expect(player).to_have_attribute("data-shows", "painted")
    press(page, "Hair colour")
    page.get_by_label("Strength").press("End")
    page.get_by_label("Colour").fill("#00ff00")
    is_green = """() => {
      const {data} = document.querySelector(".still").getContext("2d").getImageData(0, 0, 480, 360);
      return data.filter((value, n) => n % 4 == 1 && value > data[n + 1] + 40).length > 2000;
    }"""
    page.wait_for_function(is_green)
    page.get_by_label("Colour").evaluate(CHANGE_AND_KEEP, "#0000ff")
    expect(page.get_by_text("Saved.")).to_be_visible()
    kept = {"pipeline": "recolour-hair", "strength": 1, "colour": "#0000ff"}
    assert kept.items() <= street.written["me"].items() and fits_a_phone(page)
    press(page, "Blur the background")
    blur, hair = (page.get_by_role("group", name=n) for n in ("Blur the background", "Hair colour"))
    blur.get_by_label("Strength").press("Home")
    expect(blur).to_contain_text("1%")
    expect(hair).to_contain_text("100%")
    press(page, "Hair colour")
    pressed, path = page.locator(".effects [aria-pressed=true]"), "/api/cameras/me/effect"
    expect(pressed).to_have_text(["Blur the background"])
    expect(page.get_by_text("Saved.")).to_have_count(0)

    slider = blur.get_by_label("Strength")
    slider.focus()
    street.send("PATCH", path, {"strength": 0.4})
    expect(slider).to_have_value("0.4")
    expect(slider).to_be_focused()
    with network(page, "/effect", "cut", "PATCH"):
        slider.press("End")
        expect(page.get_by_text("may or may not have been done")).to_be_visible()
        expect(slider).to_have_value("0.4")
    with network(page, "/effect", "slow", "GET") as reads:
        met(page, reads)
        slider.press("End")
        wait_for(
            lambda: (
                page.wait_for_timeout(20) or street.json(path)["options"]["strength"]["value"] == 1
            )
        )
    expect(slider).to_have_value("1")
    street.send("PATCH", path, {"remove": "blur-background"})
    expect(blur).to_have_count(0)
    expect(pressed.filter(has_text="Blur")).to_have_count(0)


def test_the_page_sets_the_mode_and_disarms_a_camera(page, street):
    street.start({"yard": street.camera | {"clips": True, "alerts": {"any": {}}}})
    page.goto(street.url)
    page.get_by_role("combobox", name="Mode").select_option("away")
    wait_for(lambda: street.json("/api/mode")["mode"] == "away")
    page.get_by_role("link", name="yard Online").press("Enter")
    expect(page.get_by_text("Its alerts are shown here, and sent nowhere.")).to_be_visible()
    with network(page, "/switches", "cut"):
        press(page, "Alerts")
        expect(page.get_by_text("does not show that change")).to_be_visible()
    expect(page.get_by_role("button", name="Alerts")).to_have_attribute("aria-pressed", "true")
    with network(page, "/switches", "lost"):
        press(page, "Alerts")
        expect(page.get_by_text("Online, disarmed")).to_be_visible()
    expect(page.get_by_text("does not show that change")).to_have_count(0)
    positions = {"enabled": True, "alerts": False, "record": True}
    assert street.json("/api/cameras/yard/switches") == positions and fits_a_phone(page)
