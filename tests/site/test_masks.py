import json
import signal

import cv2
import numpy as np
import pytest
import yaml

import lensflow
from lensflow.config.resolve import resolve
from lensflow.config.spec import Request
from lensflow.core.errors import ConfigError
from lensflow.vision.areas import lie_within
from support.media import read_picture, read_video
from support.scenes import passer_by
from support.site import Site
from support.tunables import PATIENT

RIGHT = [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]
LEFT = [[0.4, 1], [0, 1], [0, 0], [0.4, 0]]  # the same, upside down
CORNER = [[0, 0], [0.2, 0], [0, 0.2]]


@pytest.fixture
def config(tmp_path):
    def write(name="yard", **camera):
        (path := tmp_path / "site.yaml").write_text(
            yaml.safe_dump({"state_dir": "state", "cameras": {name: {"pipeline": "none"} | camera}})
        )
        return path

    return write


def right_of(picture):
    return picture[:, round(0.65 * picture.shape[1]) :]


def test_rotating_between_runs_is_refused_until_the_mask_is_turned(config, clip):
    lensflow.run(config=config(source=str(clip), privacy=RIGHT))
    for name, sources in (("yard", []), ("renamed", []), ("yard", [clip])):
        path = config(name, source=str(clip), privacy=[RIGHT, CORNER], rotate=180)
        with pytest.raises(ConfigError, match=r"drawn for 'rotate: 0'.* by \[\[\[0.4, 1.0\]"):
            lensflow.run(*sources, config=path, pipeline="none")
    results = list(lensflow.stream(config=config(source=str(clip), privacy=LEFT, rotate=180)))
    assert results and not any(each.frame.bgr[:, :20].any() for each in results)


def test_a_renamed_file_is_still_checked(config, clip):
    lensflow.run(config=config(source=str(clip), privacy=RIGHT))
    path = config(source=str(clip), privacy=RIGHT, rotate=180)
    with pytest.raises(ConfigError, match="drawn for 'rotate: 0'"):
        lensflow.run(config=path.rename(path.with_name("another.yaml")))


def test_a_mask_that_shrinks_hides_nothing_new():
    wide, narrow = ([[(0, 0), (x, 0), (x, 1), (0, 1)]] for x in (0.3, 0.2))
    assert lie_within(narrow, wide) and not lie_within(wide, narrow)


def test_a_flag_cannot_turn_the_picture_under_a_mask(config, clip):
    path = config(source=str(clip), privacy=RIGHT, rotate=90)
    for sources in ([], [clip]):
        assert resolve(Request(config=path, sources=sources, flags={"rotate": 90})).cameras
        with pytest.raises(ConfigError, match="--rotate would turn"):
            resolve(Request(config=path, sources=sources, flags={"rotate": 0}))


def test_the_api_and_a_reload_cannot_either(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    site = Site(command, tmp_path).start({"yard": {"privacy": RIGHT}}, web={"edit": True})
    status, answer = site.send("PUT", "/api/cameras/yard", {"privacy": RIGHT, "rotate": 180})
    assert status >= 400 and "would miss" in json.dumps(answer)
    assert site.send("PUT", "/api/cameras/yard", {"privacy": LEFT, "rotate": 180})[0] == 200
    site.path.write_text(site.path.read_text().replace("180", "90"))
    site.run.process.send_signal(signal.SIGHUP)
    site.run.until(lambda: "drawn for 'rotate: 180'" in site.run.log)
    assert "Not reloaded" in site.run.log


@pytest.mark.parametrize(
    ("streams", "named"),
    [
        ({"source": "rtsp://cam/sub", "clip_source": "rtsp://cam/hd"}, "rtsp://a:b@CAM:554/hd"),
        ({"source": "onvif://cam"}, "onvif://cam/main"),
    ],
)
def test_a_second_stream_on_the_command_line_needs_its_own_mask(config, streams, named):
    with pytest.raises(ConfigError, match="second stream of yard"):
        resolve(Request(config=config(**streams, privacy=RIGHT), sources=[named]))
    path = config(**streams, privacy=RIGHT, clip_privacy=CORNER, rotate=90)
    camera = resolve(Request(config=path, sources=[named])).cameras["camera1"].settings
    assert np.array_equal(camera.privacy, [CORNER]) and camera.rotate == 90


def test_the_two_streams_masks_change_together(config, clip):
    with pytest.raises(ConfigError, match="Give it 'privacy' too"):
        lensflow.run(config=config(source=str(clip), clip_privacy=LEFT))
    lensflow.run(config=config(source=str(clip), privacy=RIGHT, clip_privacy=LEFT))
    with pytest.raises(ConfigError, match="Add it to 'clip_privacy' too"):
        lensflow.run(config=config(source=str(clip), privacy=[RIGHT, CORNER], clip_privacy=LEFT))


def test_a_stream_of_another_shape_is_recorded_only_with_its_own_mask(command, cameras, tmp_path):
    cameras.start().publish("sub", pictures=[np.full((120, 160, 3), 200, np.uint8)] * 10)
    cameras.publish("main", pictures=[np.full((180, 320, 3), 200, np.uint8)] * 10)
    camera = {"source": cameras.url("sub"), "clip_source": cameras.url("main"), "privacy": LEFT}
    camera |= {"record": True}
    site, folder = Site(command, tmp_path), tmp_path / "state" / "recordings"
    site.tunables = PATIENT
    site.start({"undrawn": camera, "drawn": camera | {"clip_privacy": RIGHT}})
    site.run.until(lambda: "another shape, 160x120" in site.run.log)

    def pictures(name):
        found = []
        for path in folder.glob(f"{name}/*/*.mp4"):
            capture = cv2.VideoCapture(str(path))  # which bears with a file that is being written
            found += [picture for is_read, picture in [capture.read()] if is_read]
        return found

    site.run.until(
        lambda: pictures("undrawn") and any(p.shape[1] == 320 for p in pictures("drawn"))
    )
    site.run.stop()
    own = [picture for path in folder.glob("undrawn/*/*.mp4") for _, picture in read_video(path)]
    assert all(each.shape[1] == 160 and each[:, :60].max() < 12 for each in own)
    assert all(right_of(each).max() < 12 for each in pictures("drawn") if each.shape[1] == 320)


@pytest.mark.parametrize("restart", [False, True])
def test_a_new_mask_clears_the_retained_pictures(command, broker, tmp_path, restart):
    passer_by(tmp_path / "yard.mp4")
    seen, site = broker.start().subscribe(), Site(command, tmp_path)
    settings = {"mqtt": {"url": broker.url, "picture_interval": 0.2}, "web": {"edit": True}}
    site.start({"yard": {"alerts": {"any": {}}}}, **settings)
    topics = [f"lensflow/yard/{t}" for t in ("picture", "snapshot/motion", "alert/any/snapshot")]
    site.run.until(lambda: all(map(seen.last, topics)))
    everything = [[0, 0], [1, 0], [1, 1], [0, 1]]  # so that no new event brings a picture
    masked = {"alerts": {"any": {}}, "privacy": everything}
    if restart:
        site.run.stop()
        site.start({"yard": masked}, **settings)
    else:
        assert site.send("PUT", "/api/cameras/yard", masked)[0] == 200
    site.run.until(lambda: all(b"" in seen.on(t) for t in topics) and seen.last(topics[0]))
    heat = site.open("/cameras/yard/heatmap.jpg").read()
    site.run.stop()
    assert [seen.last(topic) for topic in topics[1:]] == [b"", b""]
    for jpeg in (seen.last(topics[0]), heat):
        assert np.median(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)) < 3


def test_what_was_stored_before_a_mask_is_not_sent_and_can_be_erased(command, broker, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    site, state = Site(command, tmp_path), tmp_path / "state"
    site.tunables = PATIENT | {"broker_first_try": 0.1}
    camera, mqtt = {"clips": True, "record": True}, {"url": broker.url}

    def files(name):
        return {*state.glob(f"*/{name}/**/*.mp4"), *state.glob(f"*/{name}/*.jpg")}

    def history(*arguments):
        return command("history", *arguments, "--config", site.path)

    site.start({"yard": camera, "other": camera}, mqtt=mqtt)  # whose broker is away
    site.run.until(lambda: len({e["camera"] for e in site.json("/api/events?type=new")}) == 2)
    site.run.stop(signal.SIGTERM)
    old, others = files("yard"), files("other")
    assert {path.relative_to(state).parts[0] for path in old} == {
        "recordings",
        "clips",
        "snapshots",
    }
    assert "no privacy mask" in history("erase", "yard", "--yes").finish(2).log

    masked = {"yard": camera | {"privacy": RIGHT}, "other": camera}
    site.path.write_text(
        yaml.safe_dump(yaml.safe_load(site.path.read_text()) | {"cameras": masked})
    )
    history("heatmap", "yard", "--output", "heat.png").finish()
    assert not right_of(read_picture(tmp_path / "heat.png")).any()

    seen = broker.start().subscribe()
    site.start_as_written()
    site.run.until(lambda: any(path.suffix == ".jpg" for path in files("yard") - old))
    assert f"lensflow history erase yard --config {site.path}" in site.run.stop().log
    sent = b"".join(seen.on("lensflow/events")).decode()
    assert not any(path.name in sent for path in old)
    assert any(path.name in sent for path in others)
    new = files("yard") - old
    assert any(path.name in sent for path in new)

    assert f"There are {len(old)} " in history("erase", "yard").finish().out
    assert files("yard") == old | new
    history("erase", "yard", "--yes").finish()
    assert files("yard") == new and files("other") >= others


def test_a_renamed_cameras_mask_is_as_old_as_it_was(config, clip, tmp_path):
    def remembered():
        [path] = (tmp_path / "state/privacy").iterdir()
        return json.loads(path.read_text())["cameras"]

    lensflow.run(config=config(source=str(clip), privacy=RIGHT))
    before = remembered()
    lensflow.run(config=config("garden", source=str(clip), privacy=RIGHT))
    assert remembered() == {"garden": before["yard"]}


def test_a_recorders_channel_has_its_mask_however_it_is_named(config):
    path = config(source="onvif://127.0.0.1?channel=2&video_source=V2", privacy=RIGHT)
    [camera] = resolve(
        Request(sources=["onvif://127.0.0.1?channel=2"], config=path)
    ).cameras.values()
    assert camera.settings.privacy
