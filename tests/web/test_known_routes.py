"""Teaching and forgetting on a running site: by its routes, its page and the command."""

import io
import json
import re
from urllib.parse import quote

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect

from lensflow.config.known_editing import KnownFolder
from lensflow.config.known_folder import Note, note_in
from support.browser import MARKUP, fits_a_phone, press
from support.scenes import passer_by
from support.site import Site

FULL, VIEW = "Bearer the full token", "Bearer the token for viewing"
LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


@pytest.fixture
def site(command, tmp_path, reference_models):
    passer_by(tmp_path / "yard.mp4")
    return Site(command, tmp_path)


def from_a_phone(bgr, form):
    """Lying on its side, with EXIF data that says so, and whose it is."""
    pillow_heif.register_heif_opener()
    image, exif = Image.fromarray(np.rot90(bgr[..., ::-1])), Image.Exif()
    exif.update({0x0112: 6, 0x013B: "her address"})
    image.save(content := io.BytesIO(), form, exif=exif.tobytes())
    return content.getvalue()


def drag(page, start, end):
    """With a finger, which must not scroll the page."""
    expect(page.locator(".stage img")).to_be_visible()
    stage, browser = page.locator(".stage").bounding_box(), page.context.new_cdp_session(page)
    for kind, spots in {"touchStart": [start], "touchMove": [end], "touchEnd": []}.items():
        points = [
            {"x": stage["x"] + x * stage["width"], "y": stage["y"] + y * stage["height"]}
            for x, y in spots
        ]
        browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page.locator(".stage .area")).to_be_visible()


def test_the_routes_refuse_what_they_must_and_keep_the_mask(site, face, tmp_path):
    white, folder = np.full((90, 160, 3), 255, np.uint8), tmp_path / "known"
    before = KnownFolder(folder, lambda _: None, None)  # as from before the mask
    before.add_state("gate", "open", white, Note(camera="yard"))
    before.add_state("gate", "shut", white - 1, Note(camera="yard", rotate=180))
    before.add_state("gate", "open", white, Note(camera="renamed since"))
    for name, box in {"left": (0.4, 0, 0.6, 1), "right": (0.6, 0, 1, 1)}.items():
        before.add_picture("faces", name, white - len(name), Note(camera="yard", box=box))
    tokens = {"token": FULL[7:], "view_token": VIEW[7:]}
    site.start({"yard": {"pipeline": "none", "fps": 2, "privacy": LEFT_HALF}}, web=tokens)

    def listed():
        examples = site.json("/api/known", Authorization=FULL)["examples"]
        return {(each.get("camera"), each["name"]): each for each in examples}

    def shown(*key):
        with site.open(f"/api/known/examples/{listed()[key]['id']}", Authorization=FULL) as answer:
            if answer.status != 200:
                return answer.status
            picture = cv2.imdecode(np.frombuffer(answer.read(), np.uint8), cv2.IMREAD_GRAYSCALE)
            return picture[:, :75].max() > 200, picture[:, 85:].max() > 200

    assert (shown("yard", "open"), shown("yard", "shut")) == ((False, True), (True, False))
    assert (shown(None, "left"), shown(None, "right")) == (403, (True, True))
    assert shown("renamed since", "open") == 403
    assert listed()[None, "left"]["fault"].startswith("That picture shows no clear face")
    assert site.status("/api/known/examples/..%2Fsite.yaml", Authorization=FULL) == 404

    one = f"/api/known/examples/{listed()[None, 'right']['id']}"
    posts = "faces/A", "objects/A", "plates/A", "visits/1", "states/yard"
    writes = [("POST", f"/api/known/{each}") for each in posts]
    writes += [("DELETE", one), ("DELETE", "/api/known/names/left")]
    for method, path in [*writes, ("GET", "/api/known"), ("GET", one)]:
        assert site.send(method, path, Authorization=VIEW)[0] == 403
        assert site.send(method, path)[0] == 401
    for method, path in writes:
        assert site.send(method, path, Authorization=FULL, Origin="http://localhost:1")[0] == 403

    def post(path, body):
        status, answer = site.send("POST", f"/api/known/{path}", body, Authorization=FULL)
        return status, json.dumps(answer)

    for path, body, status, reason in [
        (
            "faces/Anna",
            from_a_phone(np.hstack([face] * 2), "JPEG"),
            422,
            "That picture shows 2 faces",
        ),
        ("faces/Anna", b"no picture", 422, "That picture is damaged"),
        ("faces/Anna", bytes(31 << 20), 413, "over 30 MB"),
        ("faces/..%2Fx", from_a_phone(face, "JPEG"), 422, "cannot be a name"),
        ("plates/Anna", {"plate": "A1"}, 422, "no plate"),
        ("plates/Anna", {"plate": 1234}, 400, "as text"),
        ("visits/nobody", {"name": "Anna"}, 404, "no such visit"),
        ("states/yard", {"sensor": "a", "state": "b", "area": "left"}, 422, "fractions"),
    ]:
        answer = post(path, body)
        assert answer[0] == status and reason in answer[1]
    assert not (folder / "faces/Anna").exists()
    for form in ("JPEG", "HEIF"):
        assert post("faces/Anna", from_a_phone(face, form))[0] == 200
    stored = list((folder / "faces/Anna").iterdir())
    assert [Image.open(io.BytesIO(path.read_bytes())).size for path in stored] == [(480, 360)] * 2
    assert not any(b"her address" in path.read_bytes() for path in stored)


def test_a_visit_is_named_in_the_page_and_forgotten(site, page, face_clip, command, tmp_path):
    site.start({"door": {"source": str(face_clip), "pipeline": "faces", "fps": 5}})

    def names():
        return {event["name"] for event in site.json("/api/events?limit=1000") if "name" in event}

    [first, *_] = site.run.until(lambda: site.json("/api/events?type=new"))
    page.goto(f"{site.url}/#/event/{first['object_id']}")
    press(page, "Name")
    page.get_by_label("Who or what is it?").fill(MARKUP)
    press(page, "Save")
    expect(page.get_by_text(f"From now on, this is {MARKUP}.")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP} · door")
    assert fits_a_phone(page) and site.run.until(names) == {MARKUP}

    page.get_by_role("link", name="Known").click()
    page.get_by_label("What to add").select_option("plates")
    page.get_by_label("Name", exact=True).fill(MARKUP.upper())
    page.get_by_label("Plate", exact=True).fill("ab12 cde")
    press(page, "Add")
    own = page.get_by_role("region", name=MARKUP)
    expect(own.get_by_text("AB12CDE")).to_be_visible()
    expect(own.locator("img")).not_to_have_js_property("naturalWidth", 0)
    assert fits_a_phone(page)
    [photograph] = (tmp_path / "known/faces" / MARKUP).glob("*.jpg")
    (tmp_path / "her.jpg").write_bytes(photograph.read_bytes())
    press(page, "Forget")
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Nothing is known yet")).to_be_visible()
    site.run.until(lambda: not list(tmp_path.glob("state/sites/*.forget")) and not names())
    assert site.send("DELETE", f"/api/known/names/{quote(MARKUP)}")[0] == 404
    page.close()

    command("known", "add", "Zebedee", "her.jpg", "--config", site.path).finish()
    assert site.run.until(names) == {"Zebedee"}
    command("known", "forget", "zebedee", "--config", site.path).finish()
    site.run.stop()
    files = [path for path in (tmp_path / "state").rglob("*") if path.is_file()]
    assert not [p for p in files if re.search(rb"(?i)zebede|onerror", p.read_bytes())]


def test_a_face_is_taken_from_the_video_where_no_snapshot_has_it(site, page, face_clip, tmp_path):
    door = {"source": str(face_clip), "pipeline": "faces", "fps": 3, "record": True}
    site.tunables = {"segment": 1}
    site.start({"door": door}, snapshot_megabytes=0)
    [first, *_] = site.run.until(lambda: site.json("/api/events?type=new"))
    site.run.until(lambda: len(list(tmp_path.glob("state/recordings/door/*/*.mp4"))) > 2)
    page.goto(f"{site.url}/#/event/{first['object_id']}")
    expect(page.locator("video").locator("visible=true")).to_have_js_property("readyState", 4)
    press(page, "Name")
    page.get_by_label("Who or what is it?").fill("Anna")
    press(page, "Save")
    expect(page.get_by_text("This event has no snapshot")).to_be_visible()
    press(page, "Use this moment")
    drag(page, (0.1, 0.02), (0.9, 0.98))
    press(page, "Use this face")
    expect(page.get_by_text("From now on, this is Anna.")).to_be_visible()
    [note] = (note_in(path) for path in tmp_path.glob("known/faces/Anna/*.yaml"))
    assert (note.camera, note.box) == ("door", pytest.approx((0.1, 0.02, 0.9, 0.98), abs=0.01))
    expect(page.get_by_role("heading", level=1)).to_have_text("Anna · door")
    press(page, "Undo")
    expect(page.get_by_role("heading", level=1)).to_have_text("Face · door")
    site.run.until(lambda: not (tmp_path / "known/faces/Anna").exists())


def test_a_state_is_taught_from_the_live_picture(site, page, tmp_path):
    page.goto(site.start({"yard": {"pipeline": "none", "fps": 3}}).url + "/#/known")
    page.get_by_role("link", name="Teach a state").click()
    page.get_by_label("Sensor", exact=True).fill("gate")
    page.get_by_label("Its state now").fill("shut")
    press(page, "Add this picture")
    expect(page.get_by_text("First drag a rectangle")).to_be_visible()
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 160)
    drag(page, (0.7, 0.4), (0.2, 0.1))
    for key in ("ArrowRight", "Shift+ArrowDown"):
        page.locator(".stage").press(key)
    press(page, "Add this picture")
    expect(page.get_by_role("status").filter(has_text="needs at least 2 pictures")).to_be_visible()
    [first] = site.json("/api/known")["examples"]
    assert first["box"] == pytest.approx([0.22, 0.1, 0.72, 0.42], abs=0.004)
    again = "POST", "/api/known/states/yard", {"sensor": "gate", "state": "shut"}
    site.run.until(lambda: len(site.send(*again)[1]["examples"]) > 1)
    expect(page.get_by_text("It says now: shut")).to_be_visible()
    assert fits_a_phone(page)
    page.get_by_role("button", name="Delete this picture").first.click()
    press(page, "Delete")
    expect(page.get_by_text("needs at least 2 pictures").last).to_be_visible()
    site.run.until(lambda: len(list(tmp_path.glob("known/states/yard/gate/shut/*.jpg"))) == 1)


def test_the_command_and_the_check_name_each_fault(command, tmp_path, face, site):
    cv2.imwrite(tmp_path / "one.png", face)
    cv2.imwrite(tmp_path / "two.png", np.hstack([face] * 2))
    site.path.write_text("cameras: {yard: {source: yard.mp4, pipeline: none}}")
    added = command(
        "known", "add", "Anna", "two.png", "one.png", "--plate", "AB12CDE", "--known", "known"
    )
    assert "two.png shows 2 faces" in added.finish(2).log
    (tmp_path / "two.png").rename(tmp_path / "known/faces/Anna/two.png")
    state = "open", "one.png", "--camera", "yard", "--sensor", "gate", "--area", "0,0,0.5,1"
    assert "needs at least 2" in command("known", "add", *state, "--config", site.path).finish().log
    listed = command("known", "list", "--config", site.path).finish().out
    assert listed == "person  Anna: 1 picture\nplate   Anna: AB12CDE\n"
    checked = command("check", "--config", site.path).finish(2).out
    assert re.search(
        "FAIL  known: The state 'open'.*\nFAIL  known: .*2 faces.*\nok    known: 2 ", checked
    )
