"""The routes that read and change the site's own settings in the file."""

from __future__ import annotations

import asyncio
from zoneinfo import available_timezones

from aiohttp import web

from lensflow.config import site_json
from lensflow.config.file_editor import FileEditor
from lensflow.config.spec import SiteSpec
from lensflow.config.web import is_loopback
from lensflow.core.control import SiteControl
from lensflow.core.records import Record
from lensflow.storage.store import SiteStore
from lensflow.web.authentication import require_full_token
from lensflow.web.editing import permitted
from lensflow.web.faults import reporting_faults
from lensflow.web.requests import object_in


class SettingsRoutes:
    def __init__(
        self, spec: SiteSpec, control: SiteControl, store: SiteStore, file: FileEditor | None
    ) -> None:
        self._control, self._store, self._file = control, store, file
        self._writable = file if spec.editable else None
        self._flagged = sorted(spec.flagged_site_keys.intersection(site_json.SITE_KEYS))

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/settings", self._get),
            web.patch("/api/settings", self._patch),
            web.get("/page/machine", self._machine),
        ]

    async def _get(self, request: web.Request) -> web.Response:
        require_full_token(request)
        with reporting_faults(request):
            return web.json_response(await asyncio.to_thread(self._described))

    async def _patch(self, request: web.Request) -> web.Response:
        file, given = permitted(request, self._writable), await object_in(request)

        def change() -> None:
            with file.changing() as draft:
                site_json.change(draft, given, self._flagged)

        with reporting_faults(request):
            await asyncio.to_thread(change)
        await self._store.flush()  # which keeps `event_days`
        return await self._get(request)

    async def _machine(self, request: web.Request) -> web.Response:
        """What the form offers, or shows beside its fields."""
        require_full_token(request)
        settings, zones = self._control.settings(), await asyncio.to_thread(available_timezones)
        return web.json_response(
            {
                "time_zones": sorted(name for name in zones if "/" in name or name == "UTC"),
                "record_dir": str(settings.media_folders["recording"]),
                "only_loopback": is_loopback(settings.web.host),
            }
        )

    def _described(self) -> Record:
        running, draft = self._control.settings(), self._file.read() if self._file else None
        waiting = site_json.waiting_for_a_restart(draft, running, self._flagged) if draft else []
        implied = {"time_zone": running.zone_name, "event_days": self._store.days}
        return {
            "settings": site_json.shown(draft) if draft else {},
            "in_effect": site_json.in_effect(running) | implied,
            "flagged": self._flagged,
            "after_restart": waiting,
        }
