import math
from pathlib import Path

import pytest

from lensflow.api.job import Job
from lensflow.cli.commands.check import check
from lensflow.config.resolve import resolve
from lensflow.config.spec import Request
from lensflow.core.errors import ConfigError
from lensflow.runtime.supervisor import Supervisor
from support.needs import ROOT
from support.networks import fixed_detector

CLEAN = """\
version: 1
mqtt:
  url: mqtt://127.0.0.1
  results: true
defaults:
  device: CPU
  num_requests: 3
cameras:
  door:
    source: clips/door.mp4
    precision: f32
    loop: true
"""


@pytest.fixture
def load(tmp_path):
    def load(content, *sources, **flags):
        path = tmp_path / "site.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return resolve(Request(config=path, sources=sources, flags=flags))

    return load


def settings_of(spec):
    return {name: camera.settings for name, camera in spec.cameras.items()}


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("CPU", "cpu").replace("f32", "FP32"),
        CLEAN.replace("true", "yes"),
        CLEAN.replace("true", "On"),
        CLEAN.replace("3\n", '"3"\n').replace("n: 1", "n: '1'"),
        CLEAN.replace("version: 1\n", "---\n# mine\n") + "    fps:\n---\n",
        CLEAN.replace("clips/", "./clips/"),
        CLEAN.replace("clips/", "~/clips/"),
        CLEAN.replace("clips/", "${FOLDER}/").replace("3\n", "${UNSET:-3}\n"),
    ],
)
def test_a_file_as_people_type_it_gives_the_clean_files_result(load, typed, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FOLDER", "clips")
    found, clean = load(typed), load(CLEAN)
    assert (found.cameras, found.settings.mqtt) == (clean.cameras, clean.settings.mqtt)
    assert found.cameras["door"].settings.source_text == str(tmp_path / "clips/door.mp4")


@pytest.mark.parametrize(
    "text", ["1", "007", "no", "1e3", "12:30", "2026-01-02", "Front Door", "門"]
)
def test_names_and_passwords_stay_as_typed(load, text):
    cameras = settings_of(load(f"cameras:\n  {text}:\n    source: 0\n    password: {text}\n"))
    assert cameras[text].password.get_secret_value() == text
    assert cameras[text].source.get_secret_value() == "0"


def test_a_variables_value_is_never_read_as_yaml_or_expanded_again(load, monkeypatch):
    monkeypatch.setenv("SECRET", "a: [#${b}")
    text = "cameras:\n  a:\n    source: 0\n    password: ${SECRET}$${c}$\n"
    spec = load(text)
    assert spec.cameras["a"].settings.password.get_secret_value() == "a: [#${b}${c}$"
    assert "[#" not in repr(spec)


def test_cameras_may_share_settings_through_an_anchor(load):
    cameras = settings_of(load("cameras:\n  a: &a {source: 0, fps: 5}\n  b: {<<: *a, source: 1}\n"))
    assert (cameras["b"].fps, cameras["b"].source.get_secret_value()) == (5, "1")


def test_flags_override_the_camera_which_overrides_the_defaults(load):
    text = CLEAN + "    num_requests: 4\n  yard: {source: 1, model: bisenet, weights: b.onnx}\n"
    assert [camera.num_requests for camera in settings_of(load(text)).values()] == [4, 3]
    flagged = load(text, num_requests=5, loop=False, model="face-parser", mqtt="mqtt://localhost")
    assert [(c.num_requests, c.loop, c.weights) for c in settings_of(flagged).values()] == [
        (5, False, None)
    ] * 2
    assert (flagged.settings.mqtt.address.host, flagged.settings.mqtt.results) == (
        "localhost",
        True,
    )


def models_of(spec):
    return [(camera.model, camera.detector) for camera in settings_of(spec).values()]


def test_a_camera_inherits_no_model_that_its_pipeline_has_no_place_for(load):
    text = "cameras:\n  a: {source: 0}\n  b: {source: 1, pipeline: motion}\n"
    text += "  c: {source: 2, pipeline: segment}\n"
    wanted = [("bisenet", "yunet"), (None, None), ("bisenet", None)]
    assert models_of(load(text + "defaults: {model: bisenet, detector: yunet}")) == wanted
    assert models_of(load(text, model="bisenet", detector="yunet")) == wanted


def test_model_and_detector_override_each_other_where_they_name_one_step(load):
    text = "defaults: {pipeline: faces, %s: blazeface}\ncameras: {a: {source: 0, %s: yunet}}"
    assert models_of(load(text % ("model", "detector"))) == [(None, "yunet")]
    assert models_of(load(text % ("detector", "model"))) == [("yunet", None)]


@pytest.mark.parametrize(
    ("own", "flags", "message"),
    [
        ("pipeline: motion, model: bisenet", {}, "has no model"),
        ("pipeline: none", {"model": "bisenet"}, "has no model"),
        ("pipeline: none", {"detector": "yunet"}, "detects nothing"),
        ("pipeline: faces", {"model": "yunet", "detector": "yunet"}, "name the same step"),
        ("pipeline: none", {"mqtt_results": True}, "no broker"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(tmp_path, clip, own, flags, message):
    (tmp_path / "site.yaml").write_text(f"cameras: {{a: {{source: {clip.name}, {own}}}}}")
    with pytest.raises(ConfigError, match=message):
        Job(Request(config=tmp_path / "site.yaml", flags=flags))


def test_check_refuses_clips_of_hidden_faces_as_run_does(tmp_path, clip, caplog):
    fixed_detector(tmp_path)
    (tmp_path / "mine.yaml").write_text("steps: [detect: {model: fixed.yaml}, hide-faces]")
    camera = f"source: {clip.name}, pipeline: mine.yaml, clips: true"
    (tmp_path / "site.yaml").write_text(f"cameras: {{a: {{{camera}}}}}")
    assert check(tmp_path / "site.yaml") == 2
    assert "line 1: Clips of a would show the faces" in caplog.text


def test_a_reload_that_fails_is_not_called_done(clip, monkeypatch, caplog):
    async def change(supervisor, *arguments):
        if supervisor.cameras:
            raise RuntimeError("no room")
        await original(supervisor, *arguments)

    original = Supervisor.change

    caplog.set_level("INFO", "lensflow")
    monkeypatch.setattr("lensflow.runtime.supervisor.Supervisor.change", change)
    job = Job(Request(sources=[clip], flags={"pipeline": "none", "live": True, "loop": True}))
    finished = job.site.start()
    job.site.reload()
    job.site.stop()
    finished.result()
    job.site.wait_closed()
    assert "no room" in caplog.text and "Reloaded" not in caplog.text


def test_a_login_in_the_flag_overrides_the_files(load):
    text = CLEAN.replace("results: true", "username: old\n  password: old")
    address = load(text, mqtt="mqtt://new:fresh@localhost").settings.mqtt.address
    assert (address.username, address.password) == ("new", "fresh")


def test_sources_on_the_command_line_are_never_named_after_an_address(load):
    sources = "rtsp://me:pw@host/a", "0", "/dev/video2", "x/a+b#.mp4", "y/A+b#.png", "http://h/b"
    cameras = settings_of(load(CLEAN, *sources))
    assert list(cameras) == ["camera1", "webcam0", "webcam2", "a_b_", "A_b_-2", "camera2"]
    assert cameras["webcam0"].num_requests == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  device", "\tdevice", "line 6: YAML allows no tabs"),
        (
            "    loop: true",
            "    source: b.mp4",
            "line 12: duplicate key 'source', first on line 10",
        ),
        ("device: ", "device:\u00a0", "line 7: a no-break space"),
        ("CPU", "${NOT_SET}", "line 6: the variable NOT_SET is not set"),
        ("num_requests", "num_request", "line 7: unknown key 'num_request'.*'num_requests'"),
        ("cameras", "camera", "line 8: unknown key 'camera'.*'cameras'"),
        ("s: 3", "s: 0", "line 7: defaults.num_requests should be greater than or equal to 1"),
        ("version: 1", "version: 2", "line 1.*Upgrade lensflow"),
        ("  door:", "  front/door:", "line 9.*Use 'front_door'"),
        ("  door:", "  - door:", "cameras should be 'key: value' lines"),
        ("    source: clips/door.mp4\n", "", "line 9: the camera 'door' needs a 'source'"),
        ("loop: true", "pipeline: face-parse", "line 12.*Did you mean 'face-parsing'"),
        ("loop: true", "zones: {a: [[0, 0], [1, 1]]}", "line 12.*at least three points"),
        ("loop: true", "zones: {a: [[0, 0], [640, 0], [9, 360]]}", "line 12.*not pixels"),
        ("loop: true", "zones: {a: [[0, 0], [0.5, 0.5], [1, 1]]}", "line 12.*enclose nothing"),
        ("loop: true", "zones: {a: [0, 0, 1, 1]}", "line 12.*write its points as"),
        ("loop: true", "zones: {a+b: [[0, 0], [1, 0], [1, 1]]}", "line 12.*Use 'a_b'"),
        ("loop: true", "lines: {a: [[0, 0], [0, 0]]}", "line 12.*two different points"),
        ("loop: true", "zones: {a: [[0, 0], [1, 0], [0, 1], [1, 1]]}", "line 12.*sides cross"),
        ("  door:", "  yard: {password: a,secret}\n  door:", "line 9.*single quotes"),
        pytest.param(
            "loop: true", f"ignore: {[[0, 0]] * 20_000}", "limit of 5,000 points", id="many points"
        ),
        ("loop: true", "size: big", "line 12.*1280x720"),
        ("mqtt://127.0.0.1", "me:secret@127.0.0.1", "line 3.*must begin with mqtt://"),
        ("results: true", "prefix: a/#", "line 4.*without"),
        ("clips/door.mp4", "rtps://me:secret@host/", "line 10.*must begin with rtsp://"),
        ("loop: true", "password: #secret", "line 12.*single quotes"),
        ("loop: true", "password: &secret", "line 12.*single quotes"),
        ("loop: true", "password: *secret", "line 12.*single quotes"),
        ("loop: true", "password: !secret", "line 12.*single quotes"),
        ("loop: true", "password: @secret", "line 12.*single quotes"),
        ("loop: true", "password: 'secret", "line 12.*single quotes"),
        ("loop: true", "password:secret", "line 12"),
        ("loop: true", "password: [secret]", "line 12"),
    ],
)
def test_a_fault_is_given_with_its_line_and_without_secrets(load, old, new, message):
    with pytest.raises(ConfigError, match=rf"site\.yaml, .*{message}") as raised:
        load(CLEAN.replace(old, new))
    assert "secret" not in str(raised.value)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("#" * (2**20 + 1), "limit of 1 MB"),
        (BOMB, "limit of 200,000 values"),
        ("[" * 40 + "]" * 40, "limit of 32 levels"),
        ("[" * 500_000, "limit of 32 levels|nesting depth"),
        ("a: &a [*a]", "none such"),
        ("# café\ncameras: {}".encode("cp1252"), "not UTF-8"),
        ("", "no cameras"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_files_past_the_limits_are_refused(load, content, message):
    with pytest.raises(ConfigError, match=message):
        load(content)


@pytest.mark.parametrize("path", sorted(Path(ROOT, "configs").glob("*.yaml")), ids=lambda p: p.name)
def test_the_examples_are_valid(path, monkeypatch):
    for name in ("MQTT_PASSWORD", "CAMERA_PASSWORD"):
        monkeypatch.setenv(name, "secret")
    assert resolve(Request(config=path)).cameras


@pytest.mark.parametrize("key", ["output", "results", "events", "masks", "summary", "state_dir"])
@pytest.mark.parametrize(
    "mistyped",
    [
        "rtsp:/me:secret@host/x",
        "rtsp//me:secret@host/x",
        "rtsp/me:secret@host/x",
        "RTSP:\\\\me:secret@host",
        "rtps:/me:secret@host/x",
        "me:secret@host/x",
        '"rtsp://me:secret@host/x"',
        "rtsp:/host/x?password=secret",
    ],
)
def test_a_mistyped_address_is_never_taken_for_a_path(load, key, mistyped):
    with pytest.raises(ConfigError, match="If it is a path, begin it with") as caught:
        load(CLEAN, **{key: mistyped})
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("path", ["rtsp/door", "out/12:30@home", "./me:x@y", "C:\\me@work\\out"])
def test_paths_that_only_look_a_little_like_one_are_paths(load, path):
    assert load(CLEAN, output=path).cameras["door"].outputs[0].path == Path(path)


def test_a_zone_may_have_as_many_points_as_the_limit(load):
    turns = [2 * math.pi * step / 5000 for step in range(5000)]
    circle = [[0.5 + math.cos(turn) / 2, 0.5 + math.sin(turn) / 2] for turn in turns]
    assert len(load(CLEAN, zones={"a": circle}).cameras["door"].settings.zones["a"].points) == 5000
