"""Finds the ONVIF cameras on this machine's networks, by WS-Discovery."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from lensflow.core.errors import SourceError, describe
from lensflow.sources.network import onvif
from lensflow.system.address import USUAL_PORTS, Address
from lensflow.system.extras import extra

NONE_FOUND = (
    "No camera answered. Switch ONVIF on in the camera. Discovery does not cross routers or "
    "a container's own network; there, give the camera's address."
)

_VIDEO_TRANSMITTER = "http://www.onvif.org/ver10/network/wsdl", "NetworkVideoTransmitter", "dn"
_SCOPES = "onvif://www.onvif.org"
_LONGEST_TEXT = 60


@dataclass(frozen=True, slots=True, order=True)
class FoundCamera:
    source: str  # onvif://host:port
    name: str  # as the camera gives them
    model: str


def discover(seconds: float = 3) -> list[FoundCamera]:
    """Find the network's ONVIF cameras, which blocks for that long. No login is sent."""
    library = extra("wsdiscovery", "Finding cameras", "onvif")
    search = library.WSDiscovery(relates_to=True)  # some answer with the probe's own MessageID
    try:
        search.start()
        try:
            services = search.searchServices([library.QName(*_VIDEO_TRANSMITTER)], timeout=seconds)
        finally:
            search.stop()
    except OSError as error:
        fault = f"Cannot search the network: {describe(error)}. Give the camera's address."
        raise SourceError(fault) from None
    return sorted({camera for camera in map(_camera_of, services) if camera})


def _camera_of(service: Any) -> FoundCamera | None:
    """A camera may name several addresses. One of IPv4 that is not link-local is the safest."""
    addresses = []
    for text in service.getXAddrs() or ():
        try:
            addresses.append(Address.parse(text, ["http", "https"]))
        except ValueError:
            continue
    if not addresses:
        return None
    best = min(addresses, key=lambda each: (each.host.startswith(("[", "169.254.")), each.scheme))
    scheme = best.scheme.replace("http", onvif.SCHEME)
    server = best.server.removesuffix(f":{USUAL_PORTS[scheme]}")
    scopes = [unquote(scope.getValue()) for scope in service.getScopes() or ()]
    name, model = (_scope(scopes, kind) for kind in ("name", "hardware"))
    return FoundCamera(f"{scheme}://{server}", name, model)


def _scope(scopes: list[str], kind: str) -> str:
    prefix = f"{_SCOPES}/{kind}/"
    text = next((each.removeprefix(prefix) for each in scopes if each.startswith(prefix)), "")
    return "".join(filter(str.isprintable, text))[:_LONGEST_TEXT]
