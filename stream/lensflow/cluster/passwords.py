"""Keeps passwords from the other machines of a cluster that anyone may join."""

from __future__ import annotations

from collections.abc import Iterable

from lensflow.cluster import connection
from lensflow.config.spec import CameraSpec
from lensflow.sinks.rtsp import RtspTarget
from lensflow.sources.network.logins import has_login
from lensflow.sources.network.stream import SCHEMES
from lensflow.system.address import Address, is_address


def refusal(cameras: Iterable[CameraSpec], *, authenticated: bool) -> str | None:
    """Why these cameras may not be sent to a worker, if so. It blocks."""
    names = [camera.name for camera in cameras if _has_password(camera)]
    if authenticated or not names or not connection.has_other_machines():
        return None
    return (
        f"the Ray cluster has other machines and no authentication, so the login of "
        f"{', '.join(names)} is not sent. Start every node, and lensflow, with "
        "RAY_AUTH_MODE=token and the same RAY_AUTH_TOKEN."
    )


def _has_password(camera: CameraSpec) -> bool:
    settings = camera.settings
    sources = filter(is_address, (settings.source_text, settings.record_source))
    targets = (*camera.outputs, *settings.outputs)
    addresses = [
        *(Address.parse(source, SCHEMES) for source in sources),
        *(target.address for target in targets if isinstance(target, RtspTarget)),
    ]
    return bool(settings.password_text) or any(map(has_login, addresses))
