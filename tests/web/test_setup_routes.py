import json
import re
import stat
from pathlib import Path

import cv2
import numpy as np
import pytest

from lensflow import web
from lensflow.config import camera_json
from lensflow.config.editor import ConfigEditor
from lensflow.config.file_editor import ConflictError
from support.scenes import YARD, passer_by
from support.servers import free_port
from support.site import Site

FULL, VIEW = "the full token", "the token for viewing"
SQUARE = [[0, 0], [0.5, 0], [0.5, 0.5], [0, 0.5]]
SHOP = """\
# The shop
defaults: {pipeline: motion, password: "${SECRET}"}
cameras:
  till:
    source: ${CLIP}   # by the till
    live: true
    loop: true
    device: CPU
  door:
    source: rtsp://127.0.0.1:PORT/door?key=hunter3
"""


@pytest.fixture
def site(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    return Site(command, tmp_path)


@pytest.fixture
def shop(site):
    site.path.write_text(SHOP.replace("PORT", str(free_port())))
    return site.start_as_written("--edit", env={"CLIP": "yard.mp4", "SECRET": "hunter2"})


def faults_of(answer):
    status, body = answer
    assert status == 422, body
    return {".".join(map(str, fault["key"])): fault["message"] for fault in body["faults"]}


def test_a_camera_is_changed_added_and_removed_at_once_and_the_file_stays_itself(shop, tmp_path):
    real = shop.path.rename(tmp_path / "real.yaml")
    shop.path.symlink_to(real)
    real.chmod(0o640)
    before, till = real.read_text(), shop.json("/api/cameras/till")
    assert till == {"source": "${CLIP}", "live": True, "loop": True}
    assert shop.send("PUT", "/api/cameras/till", till | {"zones": {"queue": SQUARE}})[0] == 200
    assert real.read_text() == before.replace("CPU\n", f"CPU\n    zones:\n      queue: {SQUARE}\n")
    assert [zone["name"] for zone in shop.json("/page/state")["cameras"][0]["zones"]] == ["queue"]
    yard = {"source": f"rtsp://127.0.0.1:{free_port()}/yard", "password": "${SECRET}"}
    assert shop.send("PUT", "/api/cameras/yard", yard) == (200, yard | {"password": "***"})
    assert shop.written["yard"]["password"] == "$${SECRET}"
    for name in ("till", "door", "yard"):
        assert name in shop.json("/api/stats")["cameras"]
        assert shop.send("DELETE", f"/api/cameras/{name}")[0] == 204
    assert shop.json("/api/stats")["cameras"] == {}
    assert shop.send("DELETE", "/api/cameras/yard")[0] == 404
    assert shop.path.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    shop.run.stop()


def test_a_fault_names_its_key_and_nothing_gets_a_file_a_plug_in_or_a_password(shop, tmp_path):
    before, listed = shop.path.read_text(), shop.json("/api/cameras")
    door, elsewhere = listed["cameras"]["door"]["settings"], f"rtsp://127.0.0.1:{free_port()}/x"
    assert "hunter" not in str(listed) and listed["cameras"]["till"]["locked"] == ["device"]
    (tmp_path / "own.yaml").write_text("steps: []")
    refused = [
        ("fps", {"fps": -1}),
        ("zones.a.points", {"zones": {"a": SQUARE[:2]}}),
        ("alerts.a", {"alerts": {"a": {"zones": ["nowhere"]}}}),
        ("sorce", {"sorce": 1}),
        *(("source", {"source": each}) for each in ("yard.mp4", "file:yard.mp4", "-", "${CLIP}")),
        *(("source", {"source": each}) for each in ("/dev/v4l/../../x", "tcp://:1?listen")),
        ("source", {"source": door["source"].replace("/door", "/other")}),
        *((key, {key: "own.yaml"}) for key in ("pipeline", "model", "detector", "weights")),
        *((key, {key: "yard.mp4"}) for key in ("background", "outputs", "ca_file", "steps")),
        ("password", {"source": elsewhere}),
        ("password", {"clip_source": elsewhere}),
        ("password", {"source": elsewhere, "password": "***"}),
    ]
    for key, change in refused:
        faults = faults_of(shop.send("PUT", "/api/cameras/door", door | change))
        assert list(faults) == [key] and "hunter" not in faults[key]
    assert faults_of(shop.send("PUT", "/api/cameras/door", door | {"fps": "${SECRET}"})) == {
        "fps": "It should be a valid number, unable to parse string as a number."
    }
    assert list(faults_of(shop.send("PUT", "/api/cameras/a%23b", door))) == ["name"]
    bodies = b"[]", b"{", b'{"fps": NaN}', b'{"username": "\\ud800"}', b" " * 300_000
    assert [shop.send("PUT", "/api/cameras/door", b)[0] for b in bodies] == [400] * 4 + [413]
    assert shop.path.read_text() == before
    assert shop.send("PUT", "/api/cameras/door", {"source": elsewhere, "password": ""})[0] == 200
    assert "hunter" not in shop.run.stop().log


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("rtsp://me:s3cret@cam/1", "rtsp://***@cam/1"),
        ("rtsp://me:s3/c@ret@cam/1", "rtsp://***@cam/1"),
        ("http://cam/a.jpg?user=me&pwd=s3cret", "http://cam/a.jpg?***"),
        ("http://cam/a.jpg?user=me@home&pwd=s3cret", "http://***"),
        ("rtsp://cam/user=me_password=s3cret_channel=1", "rtsp://cam/user=me_password=***"),
        ("${URL:-rtsp://me:s3cret@cam/1}", "${URL:-rtsp://***@cam/1"),
        ("rtsp://me:s3cret@cam/a?channel=1&subtype=1", "rtsp://***@cam/a?channel=1&subtype=1"),
        ("rtsp://cam/a?channel=1&auth=s3cret", "rtsp://cam/a?***"),
        ("rtsp://cam/${KEY:-s3cret}", "rtsp://cam/${KEY:-***}"),
    ],
)
def test_an_address_is_shown_without_its_secret_and_keeps_it(written, shown):
    given = camera_json.shown({"source": written})
    assert given["source"].startswith(shown) and "ret" not in given["source"]
    assert camera_json.to_write(given, {"source": written}) == {"source": written}


def test_a_login_follows_a_new_path_and_no_new_server():
    old = {"source": "rtsp://me:${SECRET}@cam/${PATH}/1"}
    new = camera_json.to_write({"source": "rtsp://***@cam/${PATH}/2"}, old)
    assert new == {"source": "rtsp://me:${SECRET}@cam/${PATH}/2"}
    for other in ("rtsp://***@cam/${SECRET}", "rtsp://other/${PATH}"):
        with pytest.raises(Exception, match="only in the file"):
            camera_json.to_write({"source": other}, old)
    for other in (
        "rtsp://***@other/1",
        "rtsp://***@cam:1/1",
        "http://***@cam/1",
        "rtsp://***@cam/@other",
    ):
        with pytest.raises(Exception, match="type what"):
            camera_json.to_write({"source": other}, old)


def test_an_edit_in_the_file_is_never_overwritten(shop):
    with shop.open("/api/cameras/till") as response:
        version = response.getheader("ETag")
    till = shop.json("/api/cameras/till") | {"fps": 3}
    shop.path.write_text(by_hand := shop.path.read_text().replace("loop: true", "loop: yes"))
    shop.json("/api/cameras")  # which any open page asks for
    conditions = {"If_Match": version}, {"If_None_Match": "*"}, {}
    assert [shop.send("PUT", "/api/cameras/till", till, **c)[0] for c in conditions] == [
        412,
        412,
        409,
    ]
    assert shop.send("DELETE", "/api/cameras/till")[0] == 409
    assert shop.path.read_text() == by_hand
    assert shop.send("DELETE", "/api/cameras/door")[0] == 204
    assert "loop: yes" in shop.path.read_text()


def test_an_edit_that_comes_while_models_load_is_kept(tmp_path):
    class SlowSite:
        def configuration(self):
            return b""

        def reconfigure(self, content, save):
            path.write_text("# by hand\n")
            save()

    path = tmp_path / "site.yaml"
    with pytest.raises(ConflictError):
        ConfigEditor(path, SlowSite()).put("a", {"source": 0}, None)
    assert path.read_text() == "# by hand\n"


def test_a_new_mask_hides_the_last_picture_too_and_a_flag_is_not_passed_over(street):
    street.path.write_text(json.dumps({"cameras": {"yard": street.camera}}))
    street.start_as_written("--edit", "--pipeline", "motion")
    street.run.until(lambda: street.status("/cameras/yard/latest.jpg") == 200)
    street.publisher.close()
    faults = faults_of(
        street.send("PUT", "/api/cameras/yard", street.camera | {"pipeline": "hide-faces"})
    )
    assert "--pipeline" in faults["pipeline"] and street.status("/page/still/yard") == 200
    assert street.send("PUT", "/api/cameras/yard", street.camera | {"privacy": SQUARE})[0] == 200
    assert street.status("/page/still/yard") == 503


def test_only_our_own_page_with_the_full_token_changes_anything(site):
    site.start(
        {"yard": {"pipeline": "none"}}, web={"edit": True, "token": FULL, "view_token": VIEW}
    )
    before, full, view = site.path.read_text(), f"Bearer {FULL}", f"Bearer {VIEW}"
    effect = "/api/cameras/yard/effect"
    writes = [("PUT", "/api/cameras/yard"), ("DELETE", "/api/cameras/yard"), ("PATCH", effect)]
    writes += [("POST", f"{effect}/save"), ("PUT", f"{effect}/background")]
    writes += [("POST", "/api/discovery/streams"), ("POST", "/api/cameras/yard/rename")]
    writes += [("PUT", "/page/cameras/yard")]
    for method, path in writes:
        callers = [
            {},
            {"Authorization": view},
            {"Authorization": full, "Origin": "http://evil.example"},
        ]
        callers += [{"Authorization": full, "Sec_Fetch_Site": "same-site"}]
        assert [site.send(method, path, {}, **each)[0] for each in callers] == [401, 403, 403, 403]
    assert site.send(*writes[0], {}, Authorization=full, Content_Type="text/plain")[0] == 415
    reads = "/api/cameras", "/api/cameras/yard", "/page/choices", "/api/events", "/page/state"
    assert [site.status(path, Authorization=view) for path in reads] == [403, 403, 403, 200, 200]
    for path in ("/page/cameras/yard", "/page/cameras/yard/labels"):
        assert site.status(path, Authorization=view) == 403
    assert site.path.read_text() == before


def test_a_site_is_read_only_unless_it_says_otherwise_and_describes_its_routes(site):
    site.start({"yard": {"pipeline": "none"}})
    status, text = site.send("PUT", "/api/cameras/yard", {})
    assert status == 403 and "edit: true" in text
    assert site.send("POST", "/api/cameras/yard/effect/save")[0] == 403
    api = site.json("/api/openapi.json")
    described = {(m, p) for p, item in api["paths"].items() for m in item if m != "parameters"}
    code = "".join(path.read_text() for path in Path(web.__file__).parent.glob("*.py"))
    placeholders = {"{CAMERA_NAME}": "{camera}", "{{file}}": "{file}", "{_NAME}": "{name}"}
    for name, value in placeholders.items():
        code = code.replace(name, value)
    effect = "/api/cameras/{camera}/effect"
    code = code.replace("{effect}", effect).replace("(effect,", f'("{effect}",')
    routes = re.findall(r'web\.(get|put|post|patch|delete)\(\s*f?"(/(?!page)[^"]+)"', code)
    assert described == {(m, p.replace("{k}", k)) for m, p in routes for k in ("clip", "snapshot")}
    assert api["components"]["schemas"]["Camera"]["properties"].keys() == {
        *camera_json.EDITABLE_KEYS
    }


def test_an_effect_is_changed_given_a_picture_and_saved(site, face_clip, reference_models):
    site.start({"me": {"source": str(face_clip), "pipeline": "none", "fps": 3}}, web={"edit": True})
    effect = "/api/cameras/me/effect"
    status, blur = site.send("PATCH", effect, {"pipeline": "blur-background", "strength": 0.9})
    strength = blur["options"]["strength"]
    assert (status, strength["value"], strength["minimum"], strength["maximum"]) == (
        200,
        0.9,
        0.01,
        1,
    )
    for key, value in (("strength", 2), ("background", "yard.mp4"), ("weights", "yard.mp4")):
        assert list(faults_of(site.send("PATCH", effect, {key: value}))) == [key]
    assert "own.yaml" in faults_of(site.send("PATCH", effect, {"pipeline": "own.yaml"}))[""]
    assert list(faults_of(site.send("PUT", f"{effect}/background", b"text"))) == ["background"]
    blue = cv2.imencode(".png", np.full((90, 160, 3), (255, 0, 0), np.uint8))[1].tobytes()
    assert (
        site.send("PUT", f"{effect}/background", blue)[1]["options"]["background"]["value"]
        == "picture"
    )
    assert site.send("POST", f"{effect}/save")[0] == 200
    site.run.stop()
    site.path.write_text(
        site.path.read_text().replace("replace-background", "${WHAT:-replace-background}")
    )
    kept = site.start_as_written().path.read_text()
    assert site.send("POST", f"{effect}/save")[0] == 200
    assert site.path.read_text() == kept and "${WHAT" in kept
    site.run.until(lambda: site.status("/cameras/me/latest.jpg") == 200)
    jpeg = site.open("/cameras/me/latest.jpg").read()
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1)[2, 2] == pytest.approx(
        (255, 0, 0), abs=12
    )


def test_a_stack_of_effects_is_saved_with_the_options_of_each(site, face_clip):
    camera = {"source": str(face_clip), "pipeline": "blur-background", "strength": 0.9, "fps": 2}
    site.start({"me": camera}, web={"edit": True})
    effect = "/api/cameras/me/effect"
    _, shown = site.send("PATCH", effect, {"add": "recolour-hair", "strength": 0.5})
    strengths = {name: own["strength"]["value"] for name, own in shown["stack"].items()}
    assert strengths == {"blur-background": 0.9, "recolour-hair": 0.5}
    assert site.send("POST", f"{effect}/save") == (200, shown)
    assert site.written["me"]["pipeline"] == ["blur-background", "recolour-hair"]
    site.send("PATCH", effect, {"remove": "recolour-hair"})
    _, saved = site.send("POST", f"{effect}/save")
    assert "steps" not in site.written["me"] and saved["options"]["strength"]["value"] == 0.9
    site.send("PATCH", effect, {"add": "smooth-skin"})
    site.send("POST", f"{effect}/save")
    assert site.send("PUT", "/api/cameras/me", camera | {"pipeline": "none"})[0] == 200
    assert "steps" not in site.written["me"]
    for own in (["none", "own.yaml"], "own.yaml,none"):
        refused = site.send("PUT", "/api/cameras/new", {"source": "9", "pipeline": own})
        assert "only in the file" in faults_of(refused)["pipeline"]


def test_a_kept_effect_takes_the_place_of_what_overrode_it_and_restarts_nothing(site, face_clip):
    cv2.imwrite(str(site.path.with_name("beach.jpg")), YARD)
    camera = {"source": str(face_clip), "pipeline": "blur-background", "fps": 2}
    camera |= {"background": "beach.jpg", "steps": {"blur-background": {"strength": 0.3}}}
    site.start({"me": camera}, web={"edit": True})
    effect = "/api/cameras/me/effect"
    changes = {"strength": 0.8}, {"add": "recolour-hair", "strength": 0.4}, {"pipeline": "none"}
    for change in (*changes, {"add": "replace-background"}):
        _, shown = site.send("PATCH", effect, change)
        assert site.send("POST", f"{effect}/save") == (200, shown)
        assert site.written["me"]["background"] == "beach.jpg"
        if change == changes[0]:
            assert site.written["me"] == camera | {"steps": {"blur-background": {"strength": 0.8}}}
    assert shown["options"]["background"]["value"] == "picture"
    assert re.findall(r"Started: (\w+)", site.run.stop().log) == ["none"] * 4


HOUSE = """\
state_dir: state
defaults: {pipeline: motion, live: true, loop: true, fps: 2}
webhooks:
  phone: {url: "http://127.0.0.1:PORT/", cameras: [yard], zones: "porch, lawn", alerts: [late]}
  log: {url: "http://127.0.0.1:PORT/", zones: [porch]}  # of both
describe: {url: "http://127.0.0.1:PORT/", model: any, cameras: yard}
cameras:
  # at the back
  yard:  # wired
    source: yard.mp4
    zones: {porch: SQUARE, lawn: SQUARE}
    alerts: {late: {hours: 02:00-02:01}}
  door:
    source: rtsp://127.0.0.1:PORT/door
    zones: {porch: SQUARE, mat: SQUARE}
"""


def test_what_names_a_zone_an_alert_or_a_camera_follows_its_renaming(site, tmp_path):
    site.path.write_text(HOUSE.replace("PORT", str(free_port())).replace("SQUARE", str(SQUARE)))
    site.start_as_written("--edit")

    def rename_porch(name):
        settings = site.json("/api/cameras/yard") | {"zones": {name: SQUARE, "lawn": SQUARE}}
        settings["alerts"] = {"night": settings["alerts"]["late"]}
        origins = [[["zones", name], ["zones", "porch"]], [["alerts", "night"], ["alerts", "late"]]]
        return site.send(
            "PUT", "/page/cameras/yard", {"id": "1", "settings": settings, "origins": origins}
        )

    assert "webhooks.log" in faults_of(rename_porch("mat"))["zones.mat"]
    assert rename_porch("step")[0] == 200
    before = site.path.read_text()
    assert "zones: [step, lawn], alerts: [night]}" in before
    assert "zones: [porch, step]}  # of both" in before

    known, rename = tmp_path / "known", "/api/cameras/yard/rename"
    for folder in ("states/yard/gate", "nothing/yard", "nothing/old", "faces/Anna"):
        (known / folder).mkdir(parents=True)
    (note := known / "faces/Anna/1.jpg.yaml").write_text("camera: yard\n")
    for name in ("Door", "a/b", "old"):
        assert list(faults_of(site.send("POST", rename, {"name": name}))) == ["name"]
    assert note.read_text() == "camera: yard\n" and (known / "states/yard").is_dir()
    assert site.send("PATCH", "/api/cameras/yard/switches", {"alerts": False})[0] == 200
    site.run.until(lambda: site.json("/api/events?camera=yard"))
    event = site.json("/api/events?camera=yard")[-1]["id"]

    assert site.send("POST", rename, {"name": "garden"})[0] == 204
    after = before.replace("[yard]", "[garden]").replace("cameras: yard", "cameras: [garden]")
    assert site.path.read_text() == after.replace("  yard:", "  garden:")
    assert note.read_text() == "camera: garden\n"
    assert (known / "states/garden/gate").is_dir() and (known / "nothing/garden").is_dir()
    assert event in [each["id"] for each in site.json("/api/events?camera=garden")]
    assert site.json("/api/cameras/garden/switches")["alerts"] is False
    assert site.json("/page/cameras/yard")["name"] == "garden"
    assert site.send("POST", rename, {"name": "again"})[0] == 404
    labels = site.json("/page/cameras/garden/labels?pipeline=objects")
    assert labels[0] == "person" and "umbrella" in labels
