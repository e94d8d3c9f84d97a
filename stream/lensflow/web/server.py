"""The web server's life."""

from __future__ import annotations

import asyncio
import errno
import logging
import os
from pathlib import Path

from aiohttp import web

from lensflow.config.web import WebSettings
from lensflow.core.errors import OutputError, describe
from lensflow.core.statistics import Statistics
from lensflow.sinks.previews import Previews, PreviewSink, PreviewSource
from lensflow.web.authentication import Authenticator
from lensflow.web.rate_history import RateHistory
from lensflow.web.recent import RecentEvents
from lensflow.web.remote_clips import Elsewhere
from lensflow.web.routes import Routes
from lensflow.web.viewers import Viewers

log = logging.getLogger("lensflow")

# aiohttp logs a malformed request whole, token and all.
_SILENT = logging.Logger("lensflow.web", logging.CRITICAL)


class WebServer(PreviewSink):
    def __init__(self, settings: WebSettings, statistics: Statistics, state_dir: Path) -> None:
        super().__init__(Previews(), statistics)
        self._settings = settings
        self._guard = Authenticator(settings)
        self._source: PreviewSource = self._previews
        self._history = RateHistory(statistics)
        # Processes that share a state folder cannot share a port.
        self.recent = RecentEvents(state_dir / f"web-events-{settings.port}.jsonl")
        self._routes = Routes(statistics, self._history, self.recent, state_dir)
        self._sampling: asyncio.Task[None] | None = None

    async def open(self) -> None:
        app = web.Application(middlewares=[self._guard.admit], client_max_size=4096)
        app.on_response_prepare.append(self._guard.add_headers)
        app.add_routes(self._routes.table(Viewers(self._source, self._statistics)))
        self._runner = web.AppRunner(
            app, access_log=None, logger=_SILENT, handler_cancellation=True, shutdown_timeout=0.1
        )
        await self._runner.setup()
        await asyncio.to_thread(self.recent.load)
        try:
            await web.TCPSite(self._runner, self._settings.host, self._settings.port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else describe(error)
            what = "host" if error.errno not in (errno.EADDRINUSE, errno.EACCES) else "port"
            raise OutputError(
                f"Cannot serve {self._settings.url}: {cause}. Give --web another {what}."
            ) from error
        self._sampling = asyncio.create_task(self._history.keep())
        log.info("The live view is at %s", self._settings.url)

    def use(self, elsewhere: Elsewhere) -> None:
        """Before it opens."""
        self._source = self._routes.elsewhere = elsewhere

    async def close(self) -> None:
        if self._sampling:
            self._sampling.cancel()
        # A plain close would wait for a stalled viewer to read what it was sent.
        for connection in self._runner.server.connections if self._runner.server else ():
            if connection.transport:
                connection.transport.abort()
        await self._runner.cleanup()
        self._previews.close()
