"""Commands that arrive over MQTT."""

from __future__ import annotations

import logging

from lensflow.core.control import SiteControl
from lensflow.system.monitor import SiteMonitor

log = logging.getLogger("lensflow")

_SWITCH = {b"ON": True, b"OFF": False}


def pattern(prefix: str) -> str:
    return f"{prefix}/+/+/set"


def obey(
    topic: str, payload: bytes, monitor: SiteMonitor, control: SiteControl, *, retained: bool
) -> None:
    """Carry out a command. One that is not understood is logged and ignored."""
    name, setting, _ = topic.split("/")[-3:]
    camera, wanted = monitor.cameras.get(name), _SWITCH.get(payload[:16].strip().upper())
    if retained:
        fault = "it is retained, and would be obeyed at every start. Publish it without retain."
    elif camera is None:
        fault = f"there is no such camera. There are: {', '.join(monitor.cameras)}."
    elif setting != "enabled":
        fault = "the only command is enabled/set."
    elif wanted is None:
        fault = "its payload must be ON or OFF."
    else:
        control.set_enabled(name, wanted)
        return
    log.warning("Ignored the command %r: %s", topic[:200], fault)
