"""The routes that list, change and test the webhooks and the broker in the file."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from aiohttp import web

from lensflow.config import destination_json
from lensflow.config.destination_json import BROKER, Entry
from lensflow.config.file_editor import Draft, FileEditor, check_version, mapping
from lensflow.config.spec import SiteSpec
from lensflow.core.control import SiteControl
from lensflow.core.errors import ConfigError, LensflowError
from lensflow.core.records import Record
from lensflow.web.authentication import require_full_token
from lensflow.web.editing import expected_version, permitted
from lensflow.web.faults import reporting_faults
from lensflow.web.requests import object_in
from lensflow.web.trials import try_mqtt, try_webhook

_NAME = "{name:[^/]+}"
_FLAGGED = "lensflow was started with --mqtt, which overrides this. Start it without."


class DestinationRoutes:
    def __init__(self, spec: SiteSpec, control: SiteControl, file: FileEditor | None) -> None:
        self._control, self._file = control, file
        self._writable = file if spec.editable else None
        self._broker_is_flagged = "mqtt" in spec.flagged_site_keys

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/destinations", self._list),
            web.put(f"/api/webhooks/{_NAME}", self._put),
            web.delete(f"/api/webhooks/{_NAME}", self._delete),
            web.post(f"/api/webhooks/{_NAME}/test", self._test),
            web.put("/api/mqtt", self._put),
            web.delete("/api/mqtt", self._delete),
            web.post("/api/mqtt/test", self._test),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        require_full_token(request)
        with reporting_faults(request):
            listed = await asyncio.to_thread(self._listed)
        flagged = ["mqtt"] if self._broker_is_flagged else []
        return web.json_response(listed | {"flagged": flagged})

    async def _put(self, request: web.Request) -> web.Response:
        file, entry = permitted(request, self._writable), _entry_of(request)
        given = await object_in(request)

        def put() -> Record | None:
            with file.changing() as draft:
                self._check(request, entry, draft)
                entry.put(draft, given)
            return self._described(entry, draft)

        with reporting_faults(request, entry.keys):
            return web.json_response(await asyncio.to_thread(put))

    async def _delete(self, request: web.Request) -> web.Response:
        file, entry = permitted(request, self._writable), _entry_of(request)

        def delete() -> None:
            with file.changing() as draft:
                _require(entry, draft)
                self._check(request, entry, draft)
                draft.set(entry.keys, None)

        with reporting_faults(request, entry.keys):
            await asyncio.to_thread(delete)
        return web.Response(status=204)

    async def _test(self, request: web.Request) -> web.Response:
        file, entry = permitted(request, self._writable), _entry_of(request)
        given = await object_in(request)
        with reporting_faults(request, entry.keys):
            settings = await asyncio.to_thread(self._tried, entry, file, given)
        zone = self._control.settings().zone
        try:
            said = await (try_mqtt(settings) if entry is BROKER else try_webhook(settings, zone))
        except LensflowError as error:
            return web.json_response({"taken": False, "message": str(error)})
        return web.json_response({"taken": True, "message": said})

    def _tried(self, entry: Entry[Any], file: FileEditor, given: Mapping[str, Any]) -> Any:
        """The settings as they would be if they were saved. With none given, the stored ones."""
        if entry is BROKER and self._broker_is_flagged:
            if given:
                raise ConfigError(_FLAGGED)
            return self._control.settings().mqtt
        draft = file.read()
        if given:
            return entry.put(draft, given)
        _require(entry, draft)
        return entry.settings(draft)

    def _check(self, request: web.Request, entry: Entry[Any], draft: Draft) -> None:
        if entry is BROKER and self._broker_is_flagged:
            raise ConfigError(_FLAGGED)
        check_version(entry.keys[-1], entry.version(draft), expected_version(request))

    def _listed(self) -> Record:
        if self._file is None:
            return {"webhooks": {}, "mqtt": None}
        draft = self._file.read()
        names = mapping(draft.written.get("webhooks"))
        found = {name: self._described(destination_json.webhook(name), draft) for name in names}
        webhooks = {name: each for name, each in found.items() if each}
        return {"webhooks": webhooks, "mqtt": self._described(BROKER, draft)}

    def _described(self, entry: Entry[Any], draft: Draft) -> Record | None:
        if not (stored := entry.stored(draft)):
            return None
        site, in_effect = self._control.settings(), False
        running = site.mqtt if entry is BROKER else site.webhooks.get(entry.keys[-1])
        with suppress(ConfigError):
            saved = entry.settings(draft)
            in_effect = all(getattr(saved, k) == getattr(running, k, None) for k in entry.editable)
        return stored | {"in_effect": in_effect}


def _entry_of(request: web.Request) -> Entry[Any]:
    if (name := request.match_info.get("name")) is None:
        return BROKER
    with reporting_faults(request):
        destination_json.check_name(name)
    return destination_json.webhook(name)


def _require(entry: Entry[Any], draft: Draft) -> None:
    if not entry.written(draft):
        raise web.HTTPNotFound(text="The file has no such destination. See /api/destinations.\n")
