from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from lensflow.core.errors import LoginError, SourceError
from lensflow.sources.network import onvif
from lensflow.sources.network.onvif_clock import clock_error
from lensflow.sources.network.onvif_profiles import number_sources
from lensflow.sources.network.typed_address import source_from
from lensflow.system.address import Address
from lensflow.system.certificates import Trust
from standins.onvif_camera import OnvifCamera
from support.namespace import run_python
from support.needs import missing
from support.servers import free_port

PASSWORD = "p@ss <é>&"
PROFILES = [
    ("one", "tiny", 320, 180, "H264"),
    ("one", "main", 2560, 1440, "H264"),
    ("one", "stills", 1920, 1080, "JPEG"),
    ("one", "sub", 640, 360, "H264"),
    ("two", "only", 704, 576, "H264"),
]


@pytest.fixture
def recorder(cameras):
    camera = OnvifCamera("127.0.0.1", cameras.port, PROFILES, ("viewer", PASSWORD))
    yield camera
    camera.close()


def address_of(source, password=PASSWORD):
    address = Address.parse(f"onvif://{source}", ["onvif"])
    return address.with_login(password and "viewer", password)


def stream_of(source, password=PASSWORD):
    return onvif.stream_address(address_of(source, password), Trust(), 30)


def channels_of(camera):
    return onvif.list_channels(address_of(camera.server), Trust(), 30)


def paths_of(camera, *endings):
    return [stream_of(camera.server + ending).path[1:] for ending in endings]


def channels_on(*sources):
    return [(each, f"{each}-only", 704, 576, "H264") for each in sources]


def test_each_address_gives_its_stream_on_the_host_that_was_named(recorder, cameras):
    for ending, path in {"": "sub", "/main": "main", "?channel=2": "only"}.items():
        stream = stream_of(recorder.server + ending)
        assert (stream.server, stream.path) == (f"127.0.0.1:{cameras.port}", f"/{path}")
        assert stream.password == PASSWORD


def test_each_failure_names_its_cause(recorder, web):
    with pytest.raises(LoginError, match="refuses the login"):
        stream_of(recorder.server, "wrong")
    assert recorder.refusals == 1  # cameras lock an account after a few
    others = {
        f"{recorder.server}?channel=3": "does not list channel 3, but has 1, 2",
        f"127.0.0.1:{free_port()}": "connection refused",
        web.url.removeprefix("http://"): "not ONVIF",
    }
    for source, cause in others.items():
        with pytest.raises(SourceError, match=cause):
            stream_of(source)


@pytest.mark.parametrize(
    "lacks", [(), ("Media1",), ("Media2",), ("GetServices", "GetVideoSources")]
)
def test_h265_profiles_keep_their_streams_and_their_channels(recorder, lacks):
    recorder.lacks = lacks
    recorder.profiles = [
        *[("a", "a-main", 2560, 1440, "H265"), ("a", "a-sub", 640, 360, "H265")],
        *[("b", "b-main", 2560, 1440, "H265"), ("b", "b-sub", 640, 360, "H264")],
    ]
    endings = "/main", "", "/main?channel=2", "?channel=2"
    assert paths_of(recorder, *endings) == ["a-main", "a-sub", "b-main", "b-sub"]
    assert channels_of(recorder)[1].main.codec == (
        "" if lacks and "Media1" not in lacks else "H265"
    )


def test_a_channel_is_its_video_source_whatever_else_is_listed(recorder, caplog):
    recorder.video_sources, recorder.profiles = list("abc"), channels_on(*"abc")
    assert paths_of(recorder, "?channel=3") == ["c-only"] and not caplog.records
    saved = [
        each.source.removeprefix(f"onvif://{recorder.server}") for each in channels_of(recorder)
    ]
    assert saved[2] == "?channel=3&video_source=c"

    recorder.profiles = channels_on(*"cb")  # the first is unplugged
    assert paths_of(recorder, "?channel=2", "?channel=3") == ["b-only", "c-only"]
    with pytest.raises(SourceError, match="offers no video"):
        stream_of(recorder.server)
    assert "Channel 1 of" in caplog.text and "zones and masks" in caplog.text

    recorder.video_sources = None  # and left out of that list too
    assert paths_of(recorder, *saved[1:]) == ["b-only", "c-only"]
    main = onvif.main_stream_of(f"onvif://{recorder.server}{saved[2]}")
    assert stream_of(main.removeprefix("onvif://")).path == "/c-only"
    with pytest.raises(SourceError, match="does not list channel 1's video source"):
        stream_of(recorder.server + saved[0])

    recorder.profiles = channels_on("VideoSource_2")
    assert paths_of(recorder, "", "?channel=2") == ["VideoSource_2-only"] * 2
    with pytest.raises(SourceError, match="does not list channel 1"):
        stream_of(f"{recorder.server}?channel=1")


@pytest.mark.parametrize(
    ("tokens", "numbers"),
    [
        ("VideoSource_1 VideoSource_10 VideoSource_3", [1, 10, 3]),
        ("000 001 003", [1, 2, 4]),
        ("00000 00100 00200", [1, 2, 3]),
        ("source33 source34", [1, 2]),
        ("101 201", [1, 2]),
        ("analog1 ip1", [1, 2]),
    ],
)
def test_tokens_that_count_the_channels_give_their_numbers(tokens, numbers):
    assert number_sources(tokens.split(), []) == dict(zip(numbers, tokens.split(), strict=True))


def test_a_faulty_channel_spoils_no_other(recorder):
    recorder.profiles = [*channels_on(*"abc"), ("d", "no-size", None, None, "H264")]
    recorder.faulty, recorder.withheld = ["a-only"], ["b-only"]
    for recorder.lacks in (), ("Media2",):
        faults = [each.fault[:15] for each in channels_of(recorder)]
        assert faults == ["it reports a fa", "it withholds it", "", ""]
        assert paths_of(recorder, "?channel=3", "?channel=4") == ["c-only", "no-size"]


@pytest.mark.parametrize(
    "habits",
    [
        {"takes": ["digest"]},
        {"takes": ["digest"], "open_calls": ()},
        {"takes": ["digest", "token"]},
        {"open_calls": ()},
        {"open_calls": ["GetSystemDateAndTime", "GetServices", "GetProfiles", "GetVideoSources"]},
        {"clock": "local"},
        {"lacks": ["GetSystemDateAndTime"]},
    ],
    ids=str,
)
def test_a_right_login_is_taken_and_a_wrong_one_is_sent_once(recorder, habits):
    vars(recorder).update(habits)
    assert paths_of(recorder, "") == ["sub"] and len(channels_of(recorder)) == 2
    with pytest.raises(LoginError, match="needs a login"):
        stream_of(recorder.server, None)
    assert recorder.refusals == 0
    for tries, ask in enumerate([onvif.list_channels, onvif.stream_address] * 2, 1):
        with pytest.raises(LoginError, match="refuses the login"):
            ask(address_of(recorder.server, "wrong"), Trust(), 30)
        assert recorder.refusals == tries


@pytest.mark.parametrize(("manner", "tries"), [("oddly", 1), ("by hanging up", 2)])
def test_an_unclear_refusal_counts_as_a_failed_login(recorder, manner, tries):
    recorder.refuses = manner
    assert paths_of(recorder, "") == ["sub"]
    with pytest.raises(LoginError, match="perhaps because the login is wrong"):
        stream_of(recorder.server, "wrong")
    assert recorder.refusals == tries  # the library repeats a request that is hung up on


def test_a_camera_that_asks_for_digest_and_takes_only_a_token_gets_one_next(recorder):
    recorder.asks_for_digest = True
    with pytest.raises(LoginError):
        stream_of(recorder.server)
    assert paths_of(recorder, "", "/main") == ["sub", "main"] and recorder.refusals == 1


def test_a_camera_with_no_login_needs_none_and_ignores_one():
    with closing(OnvifCamera("127.0.0.1", 554, PROFILES, None)) as camera:
        assert stream_of(camera.server, None).secret_url() == "rtsp://127.0.0.1:554/sub"
        assert stream_of(camera.server).path == "/sub" and not camera.logins


@pytest.mark.parametrize(
    ("local", "zone", "header", "error"),
    [
        ("20:07", "CST-8", "", 7),
        ("06:37", "<-0530>5:30", "", 7),
        ("14:00", "CET-1CEST,M3.5.0,M10.5.0/3", "", 0),
        ("20:07", "GMT+08:00", "12:07", 7),  # the sign is the wrong way round
        ("20:00", None, "20:00", 0),
        ("12:07", None, "", 7),
        (None, None, "12:07", 7),
        (None, None, "", 0),
    ],
)
def test_a_clock_with_no_utc_is_read_from_what_there_is(local, zone, header, error):
    answer, parts = None, SimpleNamespace
    if local:
        time = parts(Hour=int(local[:2]), Minute=int(local[3:]), Second=0)
        moment = parts(Date=parts(Year=2026, Month=7, Day=1), Time=time)
        answer = parts(LocalDateTime=moment, TimeZone=parts(TZ=zone), DaylightSavings=True)
    date, noon = (
        header and f"Wed, 01 Jul 2026 {header}:00 GMT",
        datetime(2026, 7, 1, 12, tzinfo=UTC),
    )
    assert clock_error(answer, date, noon) == timedelta(minutes=error)


def test_the_usual_forms_of_an_address_are_understood():
    forms = {
        " 192.168.1.20\n": "onvif://192.168.1.20",
        '"door.local:8000/"': "onvif://door.local:8000",
        "nvr/main?channel=2": "onvif://nvr/main?channel=2",
        "HTTP://cam:8080/onvif/device_service": "onvif://cam:8080",
        "https://cam/onvif/device_service": "onvifs://cam",
        "cam/onvif/device_service": "onvif://cam",
        "\u201c RTSP://Cam/Live \u201d": "rtsp://Cam/Live",
        "<rtsp:/cam/live>": "rtsp://cam/live",
        "cam:554/live": "rtsp://cam:554/live",
        "me@example.org:p@s#s?@cam": "onvif://me@example.org:p@s#s?@cam",
        "http://me:a/b@cam/onvif/device_service": "onvif://me:a/b@cam",
        "2001:db8::5": "onvif://[2001:db8::5]",
        "fe80::1%eth0": "onvif://[fe80::1%eth0]",
        "[::1]:8000": "onvif://[::1]:8000",
        "rtsp://2001:db8::5/live": "rtsp://[2001:db8::5]/live",
    }
    assert {typed: source_from(typed) for typed in forms} == forms
    others = "0 webcam:C920 /dev/video0 - yard.mp4 ../a photos/a C:\\a cam/live udp://:5000 ${URL}"
    kept = "rtsp://***@cam/onvif rtsp://${HOST}/a http://cam:8081/ http://cam/onvif/snapshot"
    for text in (*others.split(), *kept.split(), "", *forms.values()):
        assert source_from(text) == text


def test_the_command_prints_a_configuration_that_analyses_sub_and_records_main(
    recorder, cameras, command, tmp_path
):
    cameras.start(password=PASSWORD)
    for path, size in {"sub": (160, 96), "main": (320, 192)}.items():
        cameras.publish(path, size=size)
    env = {"LENSFLOW_CAMERA_PASSWORD": PASSWORD}
    out = command("discover", recorder.server, "--username", "viewer", env=env).finish().out
    assert "2560x1440" in out and PASSWORD not in out
    first = yaml.safe_load(out[out.index("cameras:") :])["cameras"]["camera1"]
    site = {"cameras": {"door": first | {"pipeline": "motion", "record": True}}}
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(site))
    checked = command("check", "--config", "site.yaml", env=env).finish().out
    assert "camera door: 160x96" in checked and "clip_source of door: 320x192" in checked


@pytest.mark.slow
def test_discovery_inside_a_namespace(tmp_path):
    inside = Path(__file__).with_name("inside.py")
    try:
        ended = run_python(
            "-m", "pytest", "-q", f"--basetemp={tmp_path}/t", inside, capture_output=True, text=True
        )
    except OSError as error:
        missing(f"no network namespace can be made: {error}")
    assert ended.returncode == 0 and " skipped" not in ended.stdout, ended.stdout
