import json
import shutil

import cv2
import numpy as np
import pytest

import lensflow
from lensflow.config.known_folder import list_known
from lensflow.site.learning import Learner
from lensflow.steps.recognition.name_faces import agreed
from support.known import enrol, signing
from support.media import read_lines, write_video
from support.site import Site
from support.tunables import PATIENT

pytestmark = pytest.mark.usefixtures("reference_models")
YES, PERHAPS, NO = ({"Anna": cosine, "Ben": 0.1} for cosine in (0.7, 0.5, 0.38))


@pytest.mark.parametrize(
    ("looks", "name"),
    [
        ([YES, YES], None),
        ([YES, PERHAPS, YES, YES], "Anna"),
        ([YES, *[PERHAPS] * 5, YES, YES], None),
        ([YES, YES, YES, NO, NO], "Anna"),
        ([YES, YES, YES, NO, NO, NO], None),
        ([YES, YES, YES, NO, NO, NO, YES], None),
        ([YES, NO, YES, NO, NO, NO, YES, NO], None),
        ([{"Anna": 0.7, "Ben": 0.68}] * 4, None),
        ([*[YES] * 5, *[{"Anna": 0.4, "Ben": 0.8}] * 3], "Ben"),
    ],
)
def test_a_name_needs_agreeing_looks_and_is_lost_to_disagreeing_ones(looks, name):
    assert agreed(looks) == name


def test_only_the_person_of_the_photograph_gets_the_name(tmp_path):
    enrol(tmp_path, "Adam", "again")
    clips = map(signing, ("help", "no", "bird", "night", "learn"))
    names = {}
    for result in lensflow.stream(*clips, pipeline="objects", known=tmp_path / "known"):
        for each in result.to_dict()["objects"]:
            names.setdefault(result.frame.camera, []).append(each.get("name"))
    assert {clip: (own[0], own[-1]) for clip, own in names.items() if any(own)} == {
        "help": (None, "Adam"),
        "no": (None, "Adam"),
    }
    assert len(names) == 5


@pytest.mark.parametrize("hidden_for", [0, 10])
def test_a_stranger_who_takes_over_a_track_raises_an_alert(tmp_path, hidden_for):
    def frames_of(clip):
        results = lensflow.stream(signing(clip), pipeline="none", max_frames=50)
        return [result.frame.bgr for result in results]

    enrol(tmp_path, "Adam", "again")
    own, other = frames_of("help"), frames_of("night")
    if hidden_for:  # and then his face is covered
        other = [cv2.rectangle(each.copy(), (200, 40), (460, 230), (60,) * 3, -1) for each in other]
    empty = [np.full_like(own[0], 120)] * hidden_for
    clip = write_video(tmp_path / "swap.mp4", own[:25] + empty + other + other[::-1], rate=10)
    events, rules = [], {"stranger": {"except_names": "all"}}
    settings = {"pipeline": "objects", "known": tmp_path / "known", "alerts": rules}
    lensflow.run(clip, on_event=events.append, **settings)
    assert "Adam" in [each.get("name") for each in events]
    assert [each["message"] for each in events if each["type"] == "alert"] == ["Person in view"]


def test_a_photograph_with_no_face_or_two_is_explained_and_the_rest_are_used(tmp_path):
    good = enrol(tmp_path, "Adam", "again")
    picture = cv2.imread(str(good))
    cv2.imwrite(str(good.with_name("two.png")), np.hstack([picture, picture]))
    cv2.imwrite(str(good.with_name("none.png")), picture[300:])
    good.with_name("broken.jpg").write_text("not a picture")
    known = Learner().learn(list_known(tmp_path / "known"))
    assert [each.path for each in known.examples] == [good]
    faults = {path.stem: fault for path, fault in known.faults.items()}
    assert "shows 2 faces" in faults["two"] and "no clear face" in faults["none"]
    assert "is damaged" in faults["broken"]


def test_without_its_model_everybody_is_a_stranger(tmp_path, without_model, caplog):
    enrol(tmp_path, "Adam", "again")
    without_model("face-id")
    events, rules = [], {"stranger": {"except_names": "all"}}
    settings = {"pipeline": "objects", "known": tmp_path / "known", "alerts": rules}
    lensflow.run(signing("help"), on_event=events.append, **settings)
    assert [each["message"] for each in events if each["type"] == "alert"] == ["Person in view"]
    assert "'name-faces' is left out" in caplog.text


def test_a_running_site_follows_its_folder_and_tells_the_broker(command, broker, tmp_path):
    seen = broker.start().subscribe()
    enrol(tmp_path, "Eve", "learn")
    site = Site(command, tmp_path)
    site.tunables = PATIENT | {"known_poll": 0.2}
    rules = {"home": {"names": "all"}}
    door = {"source": str(signing("help")), "pipeline": "objects", "alerts": rules}
    site.start({"door": door}, mqtt={"url": broker.url}, events="e.jsonl")

    def names():
        return json.loads(seen.last("lensflow/door/names") or "null")

    site.run.until(lambda: seen.last("lensflow/door/count/person") == b"1" and names() == [])
    adam = enrol(tmp_path, "Adam <b>", "again")
    site.run.until(lambda: names() == ["Adam <b>"])
    shutil.rmtree(adam.parent)
    site.run.until(lambda: names() == [])
    site.run.stop()
    events = read_lines(tmp_path / "e.jsonl")
    assert [each["message"] for each in events if each["type"] == "alert"] == ["Adam <b> in view"]
    assert "Started: door" not in site.run.log  # so its recording would have had no gap
