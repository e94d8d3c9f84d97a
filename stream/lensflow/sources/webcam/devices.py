"""Finds the webcams that are attached, and the one that a source names."""

from __future__ import annotations

import os
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av

from lensflow.core.errors import SourceError
from lensflow.media.containers import open_input
from lensflow.system.names import safe_name

BY_NAME = "webcam:"
LISTING = "'lensflow devices' lists the cameras."
JOIN_THE_GROUP = "Add your user to the group 'video', and log in again."

_WEBCAM = re.compile(rf"(?:/dev/video)?([0-9]+)|/dev/v4l/.+|{BY_NAME}(.+)")
_DEV, _SYSFS = Path("/dev"), Path("/sys/class/video4linux")
# From linux/videodev2.h: VIDIOC_QUERYCAP, the card, capabilities and device_caps that it gives,
# and the bits for capturing pictures and for `device_caps` being filled in.
_QUERY, _ANSWER = 0x80685600, struct.Struct("16x32s36xII12x")
_CAPTURES, _HAS_DEVICE_CAPS = 0x1001, 0x80000000
_DSHOW_ENTRY = re.compile(r'^"(.*)" \((.*)\)\n  Alternative name "(.*)"$', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class WebcamDevice:
    """A webcam that is attached to this machine."""

    source: str  # what to type for it
    description: str
    device: str  # what FFmpeg opens
    permitted: bool = True


def webcam_name(source: str) -> str | None:
    """The default camera name for a webcam source, or None if it is not a webcam."""
    if match := _WEBCAM.fullmatch(source):
        return safe_name(match[2]) if match[2] else f"webcam{match[1] or 0}"
    return None


def capture_format() -> str:
    return {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")


def list_webcams() -> list[WebcamDevice]:
    if capture_format() == "v4l2":
        return list(_v4l2_cameras())
    form = "video={}" if capture_format() == "dshow" else "{}:none"
    cameras = (
        (description, form.format(name))
        for description, kinds, name in _ffmpeg_devices()
        # A virtual camera may declare no kind, and macOS lists the screen as a camera.
        if ("video" in kinds or not kinds) and not description.startswith("Capture screen")
    )
    return [WebcamDevice(str(number), *camera) for number, camera in enumerate(cameras)]


def find_webcam(source: str) -> str:
    """Return the device that FFmpeg opens for a webcam source. Raises SourceError."""
    if source.startswith(BY_NAME):
        return _named(source.removeprefix(BY_NAME).strip())
    if capture_format() == "v4l2":
        path = f"/dev/video{source}" if source.isdigit() else source
        try:
            _, captures = _query(path)
        except FileNotFoundError:
            raise _absent(source) from None
        except OSError:
            return path  # opening it will say what is wrong
        if not captures:
            raise SourceError(f"{path} gives no pictures. Choose another; {LISTING}")
        return path
    for camera in list_webcams():
        if camera.source == source:
            return camera.device
    raise _absent(source)


def _absent(which: str) -> SourceError:
    return SourceError(f"There is no webcam {which}. Plug it in; {LISTING}")


def _named(name: str) -> str:
    cameras, wanted = list_webcams(), name.casefold()
    exact = [camera for camera in cameras if camera.description.casefold() == wanted]
    found = exact or [camera for camera in cameras if wanted in camera.description.casefold()]
    if not found:
        raise _absent(f"named '{name}'")
    if len(found) > 1:
        choices = ", ".join(f"{camera.source} ({camera.description})" for camera in found)
        raise SourceError(f"Several webcams are named '{name}'. Give one's number: {choices}.")
    return found[0].device


def _v4l2_cameras() -> Iterator[WebcamDevice]:
    """List the Video4Linux capture devices.

    FFmpeg's own list has each camera's metadata node, and lacks any that we may not open.
    """
    nodes = (re.fullmatch(r"video([0-9]+)", path.name) for path in _DEV.iterdir())
    for number in sorted((node[1] for node in nodes if node), key=int):
        path = f"/dev/video{number}"
        try:
            description, captures = _query(path)
        except PermissionError:
            if _in_sysfs(number, "index") in ("", "0"):  # a device's first node is its camera
                yield WebcamDevice(number, _in_sysfs(number, "name") or path, path, permitted=False)
        except OSError:  # it has just been unplugged
            pass
        else:
            if captures:
                yield WebcamDevice(number, description, path)


def _query(path: str) -> tuple[str, bool]:
    """A Video4Linux node's name, and whether it gives pictures."""
    import fcntl  # which Windows lacks

    node = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    try:
        card, whole, own = _ANSWER.unpack(fcntl.ioctl(node, _QUERY, bytes(_ANSWER.size)))
    finally:
        os.close(node)
    captures = (own if whole & _HAS_DEVICE_CAPS else whole) & _CAPTURES
    return card.partition(b"\0")[0].decode(errors="replace"), bool(captures)


def _in_sysfs(number: str, fact: str) -> str:
    with suppress(OSError):
        return (_SYSFS / f"video{number}" / fact).read_text(errors="replace").strip()
    return ""


def _ffmpeg_devices() -> list[tuple[str, list[str], str]]:
    """List FFmpeg's capture devices: each one's description, media types and name."""
    try:
        found = av.enumerate_input_devices(capture_format())
    except (av.FFmpegError, ValueError):
        return _dshow_devices_in_log() if capture_format() == "dshow" else []
    return [(device.description, device.media_types, device.name) for device in found]


def _dshow_devices_in_log() -> list[tuple[str, list[str], str]]:
    """List the DirectShow devices from FFmpeg's log.

    On a PC with no microphone FFmpeg's listing fails as a whole, but it still logs cameras.
    """
    level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.INFO)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as log, suppress(av.FFmpegError, ValueError):
            open_input("none", format="dshow", container_options={"list_devices": "true"})
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skipping)
    entries = _DSHOW_ENTRY.findall("".join(message for *_, message in log))
    return [(title, re.findall("video|audio", kinds), name) for title, kinds, name in entries]
