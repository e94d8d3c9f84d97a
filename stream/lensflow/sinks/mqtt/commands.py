"""Commands that arrive over MQTT."""

from __future__ import annotations

import logging

from lensflow.core.statistics import Statistics

log = logging.getLogger("lensflow")

_SWITCH = {b"ON": True, b"OFF": False}


def pattern(prefix: str) -> str:
    return f"{prefix}/+/+/set"


def obey(topic: str, payload: bytes, *, retained: bool, statistics: Statistics) -> None:
    """A command that is not understood is logged and ignored."""
    name, setting, _ = topic.split("/")[-3:]
    camera, wanted = statistics.cameras.get(name), _SWITCH.get(payload[:16].strip().upper())
    if retained:
        fault = "it is retained, and would be obeyed at every start. Publish it without retain."
    elif camera is None:
        fault = f"there is no such camera. There are: {', '.join(statistics.cameras)}."
    elif setting != "enabled":
        fault = "the only command is enabled/set."
    elif wanted is None:
        fault = "its payload must be ON or OFF."
    else:
        if camera.enabled != wanted:
            log.info("%s is switched %s.", name, "on" if wanted else "off")
        camera.enabled = wanted
        return
    log.warning("Ignored the command %r: %s", topic[:200], fault)
