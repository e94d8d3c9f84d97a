import asyncio
from importlib.metadata import version
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from lensflow.api.job import Job
from lensflow.cluster import passwords
from lensflow.cluster.bundles import CameraBundle
from lensflow.cluster.client import WorkerClient
from lensflow.cluster.grouping import Resources
from lensflow.config.resolve import resolve
from lensflow.config.spec import Request
from lensflow.core.errors import ConfigError

WITH_LOGIN = "rtsp://admin:hunter2@127.0.0.1:9/door"
WITHOUT = "rtsp://127.0.0.1:9/door"


@pytest.fixture
def machines(monkeypatch):
    """The addresses of the cluster's nodes. The first is the driver's."""
    addresses = ["127.0.0.1", "127.0.0.2"]
    monkeypatch.delenv("RAY_AUTH_MODE", raising=False)
    monkeypatch.setattr("ray.is_initialized", lambda: True)
    monkeypatch.setattr(
        "ray.nodes", lambda: [{"Alive": True, "NodeManagerAddress": each} for each in addresses]
    )
    return addresses


def cameras_of(source, **flags):
    return resolve(Request(sources=[source], flags={"pipeline": "none", **flags})).cameras.values()


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        (WITH_LOGIN, {}),
        (WITHOUT, {"password": "hunter2"}),
        (WITHOUT, {"clip_source": WITH_LOGIN}),
        (WITHOUT, {"output": [WITH_LOGIN + "2"]}),
        ("srt://127.0.0.1:9?passphrase=hunter2", {}),
    ],
)
def test_a_login_needs_authentication_or_a_single_machine(machines, source, flags):
    cameras = cameras_of(source, **flags)
    refusal = passwords.refusal(cameras, authenticated=False)
    assert "RAY_AUTH_MODE=token" in refusal and "hunter2" not in refusal
    assert passwords.refusal(cameras, authenticated=True) is None
    assert passwords.refusal(cameras_of(WITHOUT), authenticated=False) is None
    machines[1] = machines[0]
    assert passwords.refusal(cameras, authenticated=False) is None


def test_the_start_is_refused(machines):
    with pytest.raises(ConfigError, match="no authentication"):
        Job(Request(sources=[WITH_LOGIN], flags={"pipeline": "none", "cluster": "auto"}))


async def test_a_worker_without_a_token_is_given_no_login(machines, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    actor, causes = AsyncMock(), []
    actor.hello.remote.return_value = "barn", version("lensflow"), False
    monkeypatch.setattr(WorkerClient, "_new_actor", lambda _: actor)
    monkeypatch.setattr("ray.kill", Mock())
    inbox = SimpleNamespace(write_off=Mock(), end_lost=AsyncMock())
    inbox.offline = lambda _, cause: (causes.append(cause), client.stop())
    bundles = {camera.name: CameraBundle(camera, {}) for camera in cameras_of(WITH_LOGIN)}
    client = WorkerClient(bundles, Resources(1, ()), None, inbox)
    await asyncio.wait_for(client.run(), 60)
    assert "no authentication" in causes[0] and not actor.begin.remote.called
