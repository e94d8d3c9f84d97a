"""Starts and stops the web server."""

from __future__ import annotations

import asyncio
import errno
import logging
import os
from functools import partial

from aiohttp import web

from lensflow.config.editor import ConfigEditor
from lensflow.config.spec import SiteSpec
from lensflow.core.control import SiteControl
from lensflow.core.errors import OutputError, describe
from lensflow.media.live_video import LiveSource
from lensflow.recording.library import MediaLibrary
from lensflow.sinks.previews import MediaSource
from lensflow.storage.store import SiteStore
from lensflow.system.monitor import SiteMonitor
from lensflow.web.authentication import Authenticator
from lensflow.web.certificate_routes import CertificateRoutes
from lensflow.web.control_routes import ControlRoutes
from lensflow.web.delivery_routes import DeliveryRoutes
from lensflow.web.destination_routes import DestinationRoutes
from lensflow.web.discovery_routes import DiscoveryRoutes
from lensflow.web.effect_routes import EffectRoutes
from lensflow.web.exports import ExportRoutes
from lensflow.web.health import serve_deliveries
from lensflow.web.history_routes import HistoryRoutes
from lensflow.web.known_routes import KnownRoutes
from lensflow.web.links import Links
from lensflow.web.page_state import PageState
from lensflow.web.parameters import known_parameters
from lensflow.web.rate_history import RateHistory
from lensflow.web.recordings import Recordings
from lensflow.web.requests import CAMERA_NAME, MOST_JSON_BYTES
from lensflow.web.review_routes import ReviewRoutes
from lensflow.web.routes import Routes
from lensflow.web.settings_routes import SettingsRoutes
from lensflow.web.setup_routes import SetupRoutes
from lensflow.web.video_socket import serve_video
from lensflow.web.viewers import Viewers

log = logging.getLogger("lensflow")

# aiohttp logs a malformed request whole, token and all.
_SILENT = logging.Logger("lensflow.web", logging.CRITICAL)


class WebServer:
    """Serves the page and the routes."""

    name = "web"

    def __init__(
        self,
        spec: SiteSpec,
        monitor: SiteMonitor,
        store: SiteStore,
        library: MediaLibrary,
        control: SiteControl,
    ) -> None:
        assert spec.settings.web
        self._settings, self._spec = spec.settings.web, spec
        self._monitor, self._store, self._control = monitor, store, control
        self._library = library
        self.links = Links(self._settings, store)
        self._authenticator = Authenticator(self._settings, self.links, store)
        self._history = RateHistory(monitor)
        self._sampling: asyncio.Task[None] | None = None

    def show(self, media: MediaSource, live: LiveSource) -> None:
        """Set where the cameras' pictures and video come from. Call it before `open`."""
        self._media, self._live = media, live

    async def open(self) -> None:
        self.links.load_key()
        await self._authenticator.sessions.load()
        app = web.Application(
            middlewares=[self._authenticator.admit, known_parameters],
            client_max_size=MOST_JSON_BYTES,
        )
        app.on_response_prepare.append(self._authenticator.add_headers)
        app.add_routes(await asyncio.to_thread(self.routes))
        self._runner = web.AppRunner(
            app, access_log=None, logger=_SILENT, handler_cancellation=True, shutdown_timeout=0.1
        )
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, self._settings.host, self._settings.port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else describe(error)
            what = "host" if error.errno not in (errno.EADDRINUSE, errno.EACCES) else "port"
            raise OutputError(
                f"Cannot serve {self._settings.url}: {cause}. Give --web another {what}."
            ) from error
        self._sampling = asyncio.create_task(self._history.sample_forever())
        log.info("The live view is at %s", self._settings.url)

    def routes(self) -> list[web.RouteDef]:
        spec, monitor, store, media = self._spec, self._monitor, self._store, self._media
        site, control, history = spec.settings, self._control, self._history
        path = spec.config if spec.whole_site else None
        editor = ConfigEditor(path, control, spec.flagged_keys) if path else None
        file = editor.file if editor else None
        recordings = Recordings(self._library, media)
        return [
            *self._authenticator.table(),
            *Routes(monitor, history, store, media, site.media_folders).table(
                Viewers(media, monitor)
            ),
            *HistoryRoutes(control, monitor, store, media, self.links).table(),
            *DeliveryRoutes(store).table(),
            *ExportRoutes(recordings, control).table(),
            *ReviewRoutes(control, store, recordings, media, self.links).table(),
            *DiscoveryRoutes(spec).table(),
            *SetupRoutes(spec, editor).table(),
            *DestinationRoutes(spec, control, file).table(),
            *SettingsRoutes(spec, control, store, file).table(),
            *KnownRoutes(spec, monitor, store, media, control).table(),
            *CertificateRoutes(spec).table(),
            *ControlRoutes(monitor, control).table(),
            *EffectRoutes(control, editor if spec.editable else None, site.state_folder).table(),
            web.get("/page/state", PageState(spec, monitor, history, store, control).serve),
            web.get("/page/deliveries", partial(serve_deliveries, monitor, control)),
            web.get(f"/page/video/{CAMERA_NAME}", partial(serve_video, self._live, monitor)),
        ]

    async def close(self) -> None:
        if self._sampling:
            self._sampling.cancel()
        # A plain close would wait for a stalled viewer to read what it was sent.
        for connection in self._runner.server.connections if self._runner.server else ():
            if connection.transport:
                connection.transport.abort()
        await self._runner.cleanup()
