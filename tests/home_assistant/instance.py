"""Runs Home Assistant, with its own Python, against a broker. The phone is a stand-in.

    python instance.py FOLDER BROKER_PORT HTTP_PORT ENTITY

It keeps FOLDER/seen.json up to date, and sends the blueprint's notifications for ENTITY there.
It calls the action that FOLDER/call.json holds, as a user would, and removes that file.
"""

import asyncio
import json
import logging
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components.camera import async_get_image
from homeassistant.exceptions import HomeAssistantError
from homeassistant.setup import async_setup_component

BLUEPRINT = Path(__file__).parents[2] / "configs/home-assistant/alert-to-phone.yaml"


async def start(folder, broker_port, http_port, entity):
    (blueprints := folder / "blueprints/automation").mkdir(parents=True)
    shutil.copy(BLUEPRINT, blueprints)
    (folder / "configuration.yaml").touch()
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    inputs = {"alerts": [entity], "phone": "notify.phone"}
    config = {
        "http": {"server_host": ["127.0.0.1"], "server_port": http_port},
        "automation": [{"use_blueprint": {"path": BLUEPRINT.name, "input": inputs}}],
    }
    for domain in ("homeassistant", "http", "automation"):
        assert await async_setup_component(hass, domain, config)
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="broker",
        source="user",
        data={"broker": "127.0.0.1", "port": broker_port, "protocol": "5"},
        options={},
        version=2,
        minor_version=1,
        unique_id=None,
        discovery_keys={},
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    await hass.async_start()  # which is when automations subscribe
    return hass


async def main(folder, broker_port, http_port, entity):
    hass, sent = await start(folder, int(broker_port), int(http_port), entity), []
    hass.services.async_register("notify", "phone", lambda call: sent.append(dict(call.data)))
    while True:
        if (call := folder / "call.json").exists():
            await hass.services.async_call(*json.loads(call.read_text()), blocking=True)
            call.unlink()
        states = {state.entity_id: state.state for state in hass.states.async_all()}
        for name in hass.states.async_entity_ids("camera"):
            if states[name] == "unavailable":
                continue
            with suppress(HomeAssistantError):  # it has no picture yet
                states[name] = (await async_get_image(hass, name)).content[:2].hex()
        (folder / "partial").write_text(json.dumps({"states": states, "sent": sent}))
        (folder / "partial").replace(folder / "seen.json")
        await asyncio.sleep(0.2)


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(Path(sys.argv[1]), *sys.argv[2:]))
