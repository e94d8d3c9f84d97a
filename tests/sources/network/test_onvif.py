from pathlib import Path

import pytest
import yaml

from lensflow.core.errors import LoginError, SourceError
from lensflow.sources.network import onvif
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


def stream_of(source, password=PASSWORD):
    address = Address.parse(f"onvif://{source}", ["onvif"]).with_login("viewer", password)
    return onvif.stream_address(address, Trust(), 30)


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
        f"{recorder.server}?channel=3": "only 2 channels",
        f"127.0.0.1:{free_port()}": "connection refused",
        web.url.removeprefix("http://"): "not ONVIF",
    }
    for source, cause in others.items():
        with pytest.raises(SourceError, match=cause):
            stream_of(source)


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
