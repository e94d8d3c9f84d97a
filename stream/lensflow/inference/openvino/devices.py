"""OpenVINO itself, and the devices that it finds."""

from __future__ import annotations

import os
from functools import cache
from typing import Any

from lensflow.core.errors import ConfigError
from lensflow.inference.engine import Device
from lensflow.system.registry import ENGINES

os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")  # read while openvino is imported

import openvino as ov

__all__ = ["check_device", "core", "list_devices", "ov"]

_PRECISIONS = {"FP32": "f32", "BF16": "bf16", "FP16": "f16"}


@cache
def core() -> Any:
    from lensflow.inference.openvino.extensions import add_extensions

    made = ov.Core()
    add_extensions(made)
    return made


def list_devices() -> list[Device]:
    devices = []
    for name in core().available_devices:
        abilities = core().get_property(name, "OPTIMIZATION_CAPABILITIES")
        precisions = tuple(ours for theirs, ours in _PRECISIONS.items() if theirs in abilities)
        description = core().get_property(name, "FULL_DEVICE_NAME").strip()
        devices.append(Device(name, description, precisions))
    return devices


def check_device(device: str) -> None:
    if device in ("CPU", "AUTO"):  # always there, and looking for the others takes time
        return
    present = core().available_devices
    # A lone card is listed as GPU and answers to GPU.0; the first of several answers to GPU.
    if not {device, f"{device}.0", device.removesuffix(".0")} & set(present):
        others = ", ".join(each.upper() for each in ENGINES.names() if each != "cpu")
        raise ConfigError(
            f"There is no device '{device}'. This machine has: {', '.join([*present, 'AUTO'])}. "
            f"Other engines have {others}."
        )
