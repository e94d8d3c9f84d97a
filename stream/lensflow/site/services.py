"""What all of a site's cameras share: the store, MQTT, the web server, and the files of records."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lensflow.config.settings import ConfigFile
from lensflow.config.spec import CameraSpec, SiteSpec
from lensflow.core.control import SWITCHES, SiteControl, Switch
from lensflow.core.errors import OutputError, describe
from lensflow.core.parked import CarryOver
from lensflow.core.records import Record
from lensflow.core.sink import Sink
from lensflow.events.dispatcher import EventDispatcher
from lensflow.events.reader import EventReader
from lensflow.recording.library import MediaLibrary, Tenancy
from lensflow.runtime.camera import close_counting, opened
from lensflow.sinks.json_lines import JsonLines, JsonLinesSink, last_event_id
from lensflow.site.destinations import (
    MOST_WAITING,
    Destinations,
    ResultsToTheBroker,
    Sender,
    consumers_of,
)
from lensflow.site.host import CameraHost, HostContext
from lensflow.site.identity import has_a_store, identity_of_run, sources_of
from lensflow.site.masks import MaskMemory
from lensflow.site.tenancy import limits_of, writers_of
from lensflow.site.watchdog import Watchdog
from lensflow.storage.folders import Owner
from lensflow.storage.identity import owner_of
from lensflow.storage.ledger import Consumer
from lensflow.storage.open_objects import Selection
from lensflow.storage.sections import OFFLINE, RUN, SECTION_OF_SWITCH, SENSORS
from lensflow.storage.store import SiteStore
from lensflow.storage.watched_file import write_beside
from lensflow.system.files import prepare_folder
from lensflow.system.monitor import SiteMonitor

if TYPE_CHECKING:
    from lensflow.events.descriptions.describer import Describer
    from lensflow.web.server import WebServer

log = logging.getLogger("lensflow")

_FILE, _CALLBACK = "file", "callback"  # consumers of events


class Services:
    """Makes a site's services, and later opens them. If nobody wants events, none is stored."""

    def __init__(
        self,
        spec: SiteSpec,
        monitor: SiteMonitor,
        control: SiteControl,
        on_event: Callable[[Record], object] | None,
        on_reader_gone: Callable[[], None],
    ) -> None:
        self._spec, self._monitor = spec, monitor
        self._on_event, self._on_reader_gone = on_event, on_reader_gone
        self._store: SiteStore | None = None
        self._destinations: Destinations | None = None
        self._first: Mapping[str, Sender] = {}  # the destinations that it starts with
        self._web: WebServer | None = None
        self._dispatcher: EventDispatcher | None = None
        self._describer: Describer | None = None
        self._readers: dict[str, EventReader] = {}
        self._commanded: set[str] = set()  # cameras whose switches the store may lag behind
        self.watchdog: Watchdog | None = None
        settings = spec.settings
        self._masks = MaskMemory(settings.state_folder, spec.config) if spec.config else None
        self._library = MediaLibrary(settings.state_folder, settings.media_folders, monitor)
        self._owner: Owner | None = None
        monitor.set_time_zone(settings.zone_name)
        readers = settings.mqtt, settings.web, settings.events, settings.describe, settings.webhooks
        if any(readers) or on_event or spec.keeps_history:
            self._make_event_services(control)
        path = settings.results
        self._results = JsonLinesSink(path, keep_earlier=spec.live) if path else None

    def host_context(self) -> HostContext:
        mqtt = self._spec.settings.mqtt
        destinations = self._destinations if mqtt and mqtt.results else None
        broker = ResultsToTheBroker(destinations) if destinations else None
        sinks: list[Sink | None] = [broker, self._results]
        return HostContext(
            monitor=self._monitor,
            library=self._library,
            sinks=[sink for sink in sinks if sink],
            events=self._dispatcher,
            end_lost=self._end_lost,
            snapshots=bool(self._dispatcher and self._spec.settings.wants_snapshots),
            previews=self._has_previews,
            carry_over=self._carry_over,
            on_reader_gone=self._on_reader_gone,
        )

    @asynccontextmanager
    async def running(self, host: CameraHost) -> AsyncIterator[None]:
        """Open them all, and the host."""
        # A sink of results may be stuck when it is closed, and that must cost no event.
        results = AsyncExitStack()
        results.push_async_callback(close_counting, host, self._monitor)  # even if it never opens
        async with opened(self._library, self._monitor), AsyncExitStack() as events:
            try:
                # These go first: if another process has the store or the port, no file is replaced.
                await self._open_store_and_network(events, host)
                if self._results:
                    await results.enter_async_context(opened(self._results, self._monitor))
                await host.open()
                await self._open_readers(events)
                yield
            finally:
                await asyncio.gather(results.aclose(), events.aclose())

    @property
    def delivers(self) -> bool:
        """Whether it can be given other destinations."""
        return bool(self._destinations and has_a_store(self._spec))

    def prepare(self, settings: ConfigFile) -> Callable[[], Awaitable[None]]:
        """Do all that can fail. The call that it returns takes the settings, on the event loop."""
        senders = self._destinations.prepare(settings) if self._destinations else {}

        async def apply() -> None:
            if settings == self._spec.settings:
                return
            self._spec = replace(self._spec, settings=settings)
            self._monitor.set_time_zone(settings.zone_name)
            self._monitor.modes = settings.modes
            if self._monitor.mode not in settings.modes:
                gone, self._monitor.mode = self._monitor.mode, settings.modes[0]
                self._restore_mode(gone)
            if self._web and settings.web:
                self._web.links.follow(settings.web)
            if self._store and self._destinations:
                if settings.event_days:
                    self._store.set(RUN, {"event_days": settings.event_days})
                await self._store.set_consumers([*self._own_consumers(), *consumers_of(settings)])
                await self._destinations.apply(senders)

        return apply

    async def set_cameras(self, cameras: Mapping[str, CameraSpec]) -> None:
        """Tell the store and the library the site's cameras, before any of those starts."""
        if self._store:
            await self._store.follow_renames(sources_of(cameras))
            self._restore_controls(self._store)
        if self.watchdog:
            self.watchdog.set_cameras(cameras)
        await asyncio.to_thread(self._move_in, replace(self._spec, cameras=cameras))

    def check_masks(self, spec: SiteSpec) -> None:
        """Raise ConfigError if a privacy mask would miss its area. It blocks."""
        if self._masks:
            self._masks.check(spec)

    async def note_masks(self, spec: SiteSpec) -> None:
        """Call it when no frame is left that lacks these cameras' masks."""
        await self._withhold_unmasked(spec)
        if self._masks:
            await asyncio.to_thread(self._masks.note, spec, self._library.folders)

    def hurry(self) -> None:
        """Cut short what closing waits for, since the user is waiting for the end."""
        for each in (self._dispatcher, *self._readers.values(), self._destinations):
            if each:
                each.hurry()

    async def end_parked(self, *, except_of: Mapping[str, CameraSpec]) -> None:
        """End the parked objects that none of these cameras will go on with."""
        heirs = {name for name, camera in except_of.items() if camera.takes_over_parked}
        await self._end("stream_ended", lambda camera, parked: parked and camera not in heirs)

    @property
    def outlasts_the_run(self) -> bool:
        """Whether a next run has this one's store, and the same readers of it."""
        return bool(self._store and self._store.path and not self._on_event)

    def set_switch(self, camera: str, switch: Switch, on: bool) -> None:
        self._commanded.add(camera)
        self._monitor.set_switches({camera: {switch: on}})
        if self._store:
            self._store.set(SECTION_OF_SWITCH[switch], {camera: on})

    def set_mode(self, mode: str) -> None:
        self._monitor.set_mode(mode)
        if self._store:
            self._store.set(RUN, {"mode": mode})

    def _restore_controls(self, store: SiteStore) -> None:
        """Give the cameras that are new, or renamed, the switches that the store has for them."""
        if self._spec.settings.mqtt or self._web:  # or nothing could switch them on again
            stored = store.switches()
            self._monitor.set_switches({n: stored[n] for n in stored.keys() - self._commanded})

    def _restore_mode(self, mode: str) -> None:
        if mode not in self._monitor.modes:
            log.warning("'modes' no longer has '%s', so the mode is %s.", mode, self._monitor.mode)
            self.set_mode(self._monitor.mode)
        elif mode != self._monitor.mode:
            log.info("The mode is %s, as it was last set.", mode)
            self._monitor.set_mode(mode)

    def _tell_of_controls(self) -> None:
        for name, camera in self._monitor.cameras.items():
            for switch in (each for each in SWITCHES if not getattr(camera.state.controls, each)):
                what = name if switch == "enabled" else f"{name}'s '{switch}'"
                log.info("%s is switched off. MQTT or the page can switch it on.", what)

    async def _withhold_unmasked(self, spec: SiteSpec) -> None:
        """Send no picture from before a camera's new mask, and take back what can be."""
        for name, camera in spec.cameras.items():
            own = camera.settings
            if self._store and await self._store.note_mask(name, own.privacy, own.rotate):
                if self._destinations and (mqtt := self._destinations.mqtt):
                    mqtt.note_new_mask()
                if self._describer:
                    self._describer.withdraw(name)

    def _move_in(self, spec: SiteSpec) -> None:
        """Give the library the site's folders, even if it only has old files that are to expire."""
        settings, store = spec.settings, self._store
        writers = writers_of(spec.cameras, snapshots=bool(store and settings.keeps_snapshots))
        has_files = spec.whole_site and any(map(os.path.exists, self._library.roots.values()))
        if any(writers.values()) or has_files:
            identity = identity_of_run(spec)
            claimed = store.claim.owner if store and store.claim else self._owner
            self._owner = claimed or owner_of(settings.state_folder, identity)
            limits = limits_of(settings, store.days if store and store.path else None)
            cameras = sources_of(spec.cameras)
            tenancy = Tenancy(owner=self._owner, limits=limits, cameras=cameras, writers=writers)
            self._library.move_in(tenancy)

    def _own_consumers(self) -> Iterator[Consumer]:
        if self._spec.settings.events:  # a file's events must not turn up among the next file's
            yield Consumer(_FILE, durable=self._spec.live, limit=MOST_WAITING)
        if self._on_event:
            yield Consumer(_CALLBACK, durable=False)

    def _make_event_services(self, control: SiteControl) -> None:
        spec, settings, monitor = self._spec, self._spec.settings, self._monitor
        state_dir, readers = settings.state_folder, list(self._own_consumers())
        if settings.mqtt or settings.web:
            prepare_folder(state_dir)  # now, before any other output has been replaced
        store = SiteStore(
            state_dir,
            identity_of_run(spec) if has_a_store(spec) else None,
            [*readers, *consumers_of(settings)],
            monitor.output(SiteStore.name),
            days=settings.event_days,
        )
        store.is_known = lambda name: name in monitor.known.names()
        self._store, metrics = store, monitor.output(EventDispatcher.name)
        self._readers = {
            c.name: EventReader(c, store, metrics, self._on_reader_gone) for c in readers
        }
        self._destinations = Destinations(store, monitor, control, whole_site=spec.whole_site)
        self._first = self._destinations.prepare(settings)
        if settings.web:
            from lensflow.web.server import WebServer  # aiohttp takes a while to import

            self._web = WebServer(spec, monitor, store, self._library, control)
        if settings.describe:
            from lensflow.events.descriptions.describer import Describer

            self._describer = Describer(settings.describe, monitor.output("descriptions"))
        _warn_of_alerts_without_links(spec)
        if settings.keeps_snapshots:
            self._library.check("snapshot")
        self._dispatcher = EventDispatcher(
            store,
            snapshots=self._library if settings.keeps_snapshots else None,
            on_snapshot=self._destinations.note_snapshot,
            readers=list(self._readers.values()),
            describer=self._describer,
            links=self._web.links.for_alert if self._web else None,
        )
        self.watchdog = Watchdog(monitor, self._dispatcher)

    @property
    def _has_previews(self) -> bool:
        settings = self._spec.settings
        wanted = settings.mqtt and settings.mqtt.picture_interval and settings.keeps_snapshots
        return bool(self._web or (wanted and self._spec.live))

    async def _open_store_and_network(self, resources: AsyncExitStack, host: CameraHost) -> None:
        if self._store:
            await resources.enter_async_context(opened(self._store, self._monitor))
            await self._store.follow_renames(sources_of(self._spec.cameras))
            await self._withhold_unmasked(self._spec)  # before what waits is sent
            self._store.set(SENSORS, dict.fromkeys(self._spec.cameras))  # they may have changed
            self._restore_controls(self._store)
            self._restore_mode(self._store.get(RUN, "mode", self._monitor.mode))
            self._tell_of_controls()
            if self._spec.live:
                resources.callback(self._keep_outages(self._store))
        if self._web:
            self._web.show(host.media, host.live)
            await resources.enter_async_context(opened(self._web, self._monitor))
        if destinations := self._destinations:
            if self._has_previews and self._spec.live and self._spec.settings.keeps_snapshots:
                destinations.media = host.media
            resources.push_async_callback(destinations.close)
            await destinations.apply(self._first)

    def _keep_outages(self, store: SiteStore) -> Callable[[], None]:
        """A camera's time offline goes on across a restart. Returns the function that ends this."""

        def note() -> None:
            states = {name: camera.state for name, camera in self._monitor.cameras.items()}
            store.set(
                OFFLINE, {n: s.since if s.status == "offline" else None for n, s in states.items()}
            )

        for name, camera in self._monitor.cameras.items():
            camera.state.since = store.get(OFFLINE, name, camera.state.since)
        note()
        return self._monitor.subscribe(note)

    async def _open_readers(self, resources: AsyncExitStack) -> None:
        if path := self._spec.settings.events:
            reader = self._readers[_FILE]
            if written := await asyncio.to_thread(last_event_id, path):
                await reader.skip_through(written)
            file = await asyncio.to_thread(JsonLines, path, keep_earlier=self._spec.live)
            resources.push_async_callback(self._note_watched_time, path)
            resources.callback(lambda: None if reader.stuck else file.close())
            reader.write_with(file.write, retry=True)
        if self._on_event:
            self._readers[_CALLBACK].write_with(self._on_event)
        for each in self._readers.values():
            await resources.enter_async_context(opened(each, self._monitor))
        if self._dispatcher:
            await resources.enter_async_context(opened(self._dispatcher, self._monitor))
        if self.watchdog:
            await resources.enter_async_context(opened(self.watchdog, self._monitor))

    async def _note_watched_time(self, events: Path) -> None:
        """Write what `history counts` needs besides the events, if no database keeps that."""
        store = self._store
        if store and not store.path and (last := await asyncio.to_thread(last_event_id, events)):
            await store.save()
            try:
                await store.read(lambda db: write_beside(events, db, last))
            except (OSError, OutputError) as error:
                log.warning("Counts of %s will lack their peaks: %s", events, describe(error))

    async def _end_lost(self, cameras: Collection[str]) -> None:
        """End the objects of a lost worker's cameras. The next one takes over the parked ones."""
        await self._end("worker_lost", lambda camera, parked: camera in cameras and not parked)

    async def _end(self, reason: str, which: Selection) -> None:
        if self._dispatcher:
            await self._dispatcher.end_objects(reason, which)

    def _carry_over(self, camera: CameraSpec) -> CarryOver:
        """What the store has for a camera. A file counts from zero."""
        if not (self._store and camera.settings.is_live):
            return CarryOver()
        parked = self._store.objects.parked(camera.name) if camera.takes_over_parked else ()
        return CarryOver(self._store.line_totals(camera.name), parked)


def _warn_of_alerts_without_links(spec: SiteSpec) -> None:
    web, has_alerts = spec.settings.web, any(each.alert_rules for each in spec.cameras.values())
    if has_alerts and web and not web.public_url and web.host in ("0.0.0.0", "::"):
        log.warning("Notifications have no links until 'web' has a 'public_url'.")
