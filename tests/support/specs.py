"""Resolved cameras, from flags."""

from lensflow.config.resolve import resolve
from lensflow.config.spec import Request


def camera_spec(source="0", **flags):
    [camera] = resolve(Request(sources=[source], flags=flags)).cameras.values()
    return camera
