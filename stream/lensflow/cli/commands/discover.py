"""`lensflow discover`."""

from __future__ import annotations

import getpass
import os
import sys

from lensflow.core.errors import ConfigError, SourceError, describe
from lensflow.schema.yaml_edit import as_yaml
from lensflow.sources.network import discovery, onvif
from lensflow.sources.network.typed_address import onvif_address
from lensflow.system.certificates import Trust
from lensflow.system.terminal import print_table

PASSWORD_VARIABLE = "LENSFLOW_CAMERA_PASSWORD"
_TIMEOUT_SECONDS = 5


def list_cameras(seconds: float) -> None:
    if not (found := discovery.discover(seconds)):
        raise SourceError(discovery.NONE_FOUND)
    print_table([("source", "name", "model"), *((c.source, c.name, c.model) for c in found)])
    print(f"\nFor a camera's streams: lensflow discover {found[0].source} --username NAME")


def list_streams(source: str, username: str | None) -> None:
    try:
        address = onvif_address(source)
    except ValueError as error:
        raise ConfigError(f"That is no camera: {error}.") from None
    address = address.with_login(username, None)
    if address.username and not address.password:
        address = address.with_login(None, _password())
    try:
        channels = onvif.list_channels(address, Trust(), _TIMEOUT_SECONDS)
    except SourceError as error:
        raise type(error)(f"{address.server}: {describe(error)}") from None
    rows, cameras = [("channel", "stream", "size", "codec")], {}
    login = {"username": address.username, "password": f"${{{PASSWORD_VARIABLE}}}"}
    for channel in channels:
        if not (channel.main and channel.sub):
            continue
        for name, stream in (("main", channel.main), ("sub", channel.sub)):
            size = f"{stream.width}x{stream.height}" if stream.codec else "?"
            rows.append((str(channel.number), name, size, stream.codec or "?"))
        own = {"source": channel.source, **(login if address.username else {})}
        cameras[f"camera{channel.number}"] = own | {"pipeline": "objects"}
    print_table(rows)
    for channel in channels:
        if channel.fault:
            print(f"Channel {channel.number}: {channel.fault}")
    print(f"\n{as_yaml('cameras', cameras)}")


def _password() -> str:
    if PASSWORD_VARIABLE not in os.environ and not sys.stdin.isatty():
        raise ConfigError(f"Put the camera's password in {PASSWORD_VARIABLE}.")
    return os.environ[PASSWORD_VARIABLE] if PASSWORD_VARIABLE in os.environ else getpass.getpass()
