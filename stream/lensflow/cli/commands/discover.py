"""`lensflow discover`."""

from __future__ import annotations

import getpass
import os
import sys

from lensflow.core.errors import ConfigError, SourceError, describe
from lensflow.schema.yaml_edit import as_yaml
from lensflow.sources.network import discovery, onvif
from lensflow.system.address import Address, is_address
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
        address = Address.parse(source if is_address(source) else f"onvif://{source}", ["onvif"])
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
    for number, channel in enumerate(channels, 1):
        for name, stream in (("main", channel.main), ("sub", channel.sub)):
            rows.append((str(number), name, f"{stream.width}x{stream.height}", stream.codec))
        query = f"?channel={number}" if len(channels) > 1 else ""
        own = {"source": f"onvif://{address.server}{query}", **(login if address.username else {})}
        cameras[f"camera{number}"] = own | {"pipeline": "objects"}
    print_table(rows)
    print(f"\n{as_yaml('cameras', cameras)}")


def _password() -> str:
    if PASSWORD_VARIABLE not in os.environ and not sys.stdin.isatty():
        raise ConfigError(f"Put the camera's password in {PASSWORD_VARIABLE}.")
    return os.environ[PASSWORD_VARIABLE] if PASSWORD_VARIABLE in os.environ else getpass.getpass()
