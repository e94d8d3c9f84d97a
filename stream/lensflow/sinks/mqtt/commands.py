"""Commands that arrive over MQTT."""

from __future__ import annotations

import json
import logging

from lensflow.core.control import SWITCHES, SiteControl
from lensflow.core.errors import ConfigError
from lensflow.core.records import Record
from lensflow.system.monitor import SiteMonitor

log = logging.getLogger("lensflow")

_POSITIONS = {"ON": True, "OFF": False}
_LONGEST = 16_384  # bytes


def patterns(prefix: str) -> list[str]:
    return [f"{prefix}/+/+/set", f"{prefix}/+/trigger", f"{prefix}/mode/set"]


def obey(
    command: str, payload: bytes, monitor: SiteMonitor, control: SiteControl, *, retained: bool
) -> None:
    """Carry out a command, by its topic after the prefix. A wrong one is logged and ignored."""
    try:
        if retained:
            raise ConfigError(
                "it is retained, and would be obeyed at every start. Publish it without retain."
            )
        _carry_out(command, payload[:_LONGEST].decode(errors="replace").strip(), monitor, control)
    except ConfigError as error:
        log.warning("Ignored the command %r: %s", command[:200], error)


def _carry_out(command: str, text: str, monitor: SiteMonitor, control: SiteControl) -> None:
    if command == "mode/set":
        return control.set_mode(text)
    camera, _, verb = command.partition("/")
    if camera not in monitor.cameras:
        raise ConfigError(f"there is no such camera. There are: {', '.join(monitor.cameras)}.")
    if verb == "trigger":
        return control.trigger(camera, _trigger_in(text))
    if (switch := next((each for each in SWITCHES if verb == f"{each}/set"), None)) is None:
        raise ConfigError(f"there is no such switch. There are: {', '.join(SWITCHES)}.")
    if text.upper() not in _POSITIONS:
        raise ConfigError("its payload must be ON or OFF.")
    return control.set_switches(camera, {switch: _POSITIONS[text.upper()]})


def _trigger_in(text: str) -> Record:
    """A JSON object; or the label alone, which is all that many buttons can send; or nothing."""
    if not text.startswith("{"):
        return {"label": text} if text else {}
    try:
        given: Record = json.loads(text)
    except (ValueError, RecursionError):
        raise ConfigError('its JSON is not valid. Send {"label": "doorbell"}.') from None
    return given
