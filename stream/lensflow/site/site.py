"""A running site: its cameras on a host, its shared services, and the commands that it takes."""

from __future__ import annotations

import asyncio
import concurrent.futures
import logging
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from lensflow.config.effects import EffectChoice, effect_of, may_change, with_effect
from lensflow.config.known_folder import list_known
from lensflow.config.reloading import reloaded
from lensflow.config.resolve import resolve
from lensflow.config.settings import ConfigFile
from lensflow.config.spec import Request, SiteSpec
from lensflow.core.control import Effect, Switch
from lensflow.core.errors import ConfigError, DownloadError, LensflowError, describe
from lensflow.core.events import Details
from lensflow.core.known import Example, Known
from lensflow.core.records import Record
from lensflow.events.triggers import trigger_details
from lensflow.runtime.background import BackgroundLoop
from lensflow.runtime.opencv_threads import one_opencv_thread
from lensflow.site.downloads import download_models, or_waiting
from lensflow.site.host import CameraHost, Changes, HostContext, PendingChange, diff
from lensflow.site.learning import Learner, check_example
from lensflow.site.output_locks import OutputLocks
from lensflow.site.services import Services
from lensflow.sources.network.logins import retry_logins
from lensflow.system.backoff import Backoff
from lensflow.system.monitor import SiteMonitor
from lensflow.system.tunables import tunables

log = logging.getLogger("lensflow")

_LONGEST_RETRY_SECONDS = 300.0


class Site:
    """A running site, and its SiteControl. It has its own event loop, and any thread may call.

    The constructor loads models and checks outputs, and blocks while it does.
    """

    def __init__(
        self,
        request: Request,
        spec: SiteSpec,
        make_host: Callable[[HostContext], CameraHost],
        on_event: Callable[[Record], object] | None = None,
    ) -> None:
        """`spec` is what the `request` has resolved to. A reload resolves that again."""
        self.spec, self.monitor = spec, SiteMonitor(spec.settings.modes)
        self.stopped_by_user = False
        self._request = request
        self._configured = spec.cameras  # without the effects that have been chosen since
        self._choices: dict[str, EffectChoice] = {}
        self._waiting: set[str] = set()  # for a model that could not be downloaded
        self._started = threading.Event()  # a reload waits for this
        self._running, self._ending = asyncio.Event(), asyncio.Event()
        self._locks, self._changing = OutputLocks(), threading.Lock()
        self._learner = Learner()
        self._learn(spec.known)
        self._services = Services(spec, self.monitor, self, on_event, self._interrupt)
        self.host = make_host(self._services.host_context())
        try:
            self._first: PendingChange | None = self._prepare(spec, diff({}, spec.cameras))
        except Exception:
            self._locks.release()
            self.host.discard()
            raise

    def start(self) -> concurrent.futures.Future[None]:
        self._loop = BackgroundLoop()
        self.finished = self._loop.submit(self._run())
        self.finished.add_done_callback(lambda _: self._loop.close())
        if self._waiting or self.spec.config:
            threading.Thread(target=self._retry_downloads, name="downloads", daemon=True).start()
        if self.spec.settings.known and self.spec.live:
            threading.Thread(target=self._follow_known, name="known", daemon=True).start()
        return self.finished

    def wait_closed(self) -> None:
        if self.finished.done():
            self._loop.wait_closed()

    def set_switches(self, camera: str, switches: Mapping[Switch, bool]) -> None:
        known = self.monitor.cameras[camera]
        if switches.get("record") and known.info and not known.info.saves_video:
            raise ConfigError(f"{camera} saves no video. Give it 'record: true' or 'clips: true'.")
        for switch, on in switches.items():
            if on != known.switches[switch]:
                what = camera if switch == "enabled" else f"{camera}'s '{switch}'"
                log.info("%s is switched %s.", what, "on" if on else "off")
                self._services.set_switch(camera, switch, on)

    def set_mode(self, mode: str) -> None:
        modes = self.monitor.modes
        alike = (each for each in modes if each.lower() == mode.lower())
        if (wanted := mode if mode in modes else next(alike, None)) is None:
            raise ConfigError(f"There is no such mode. The site's 'modes' are {', '.join(modes)}.")
        if wanted != self.monitor.mode:
            log.info("The mode is now %s.", wanted)
            self._services.set_mode(wanted)

    def trigger(self, camera: str, given: Record) -> None:
        if camera not in self.monitor.cameras:
            raise KeyError(camera)
        self._loop.submit(self._trigger(camera, trigger_details(given)))

    async def _trigger(self, camera: str, details: Details) -> None:
        await self._running.wait()  # MQTT and the web server take commands before that
        if not await self.host.trigger(camera, details) and self._services.watchdog:
            self._services.watchdog.trigger(camera, details)

    def effects(self) -> Mapping[str, Effect]:
        configured, cameras = self._configured, self.spec.cameras
        free = {name for name, camera in configured.items() if may_change(camera.pipeline)}
        return {n: effect_of(camera, configured[n]) for n, camera in cameras.items() if n in free}

    def set_effect(
        self,
        camera: str,
        pipeline: str | Sequence[str] | None = None,
        *,
        add: str | None = None,
        remove: str | None = None,
        **options: Any,
    ) -> None:
        self._started.wait()
        with self._changing:
            configured = self._configured[camera]
            before = self._choices.get(camera) or EffectChoice.of(configured)
            choice = before.changed(configured, pipeline, add, remove, options)
            cameras = {**self.spec.cameras, camera: with_effect(configured, choice)}
            spec = replace(self.spec, cameras=cameras)
            if self._apply(self._prepare(spec, Changes([camera], [], steps_only=True)), spec):
                self.spec, self._choices[camera] = spec, choice

    def reload(self) -> None:
        retry_logins()
        with self._changing:
            self._change(partial(resolve, self._request, self.spec))

    def settings(self) -> ConfigFile:
        return self.spec.settings

    def reload_known(self) -> Known:
        self._started.wait()
        with self._changing:
            listed = list_known(self.spec.settings.known)
            self._learn(listed)  # at once, so that no fault elsewhere keeps someone known
            if listed != self.spec.known:
                self.spec = replace(self.spec, known=listed)
                self._change(self._with_other_examples)
        return self.monitor.known

    def check_example(self, example: Example) -> None:
        check_example(example)

    def configuration(self) -> bytes:
        return self.spec.content

    def reconfigure(self, content: bytes, save: Callable[[], None]) -> None:
        retry_logins()
        with self._changing:
            self._started.wait()
            new = resolve(replace(self._request, content=content), self.spec)
            if not self._change_to(new, save):
                raise LensflowError(
                    "The file is saved, and has not taken effect. Restart lensflow."
                )

    def stop(self) -> None:
        """End the run. A signal handler may call this."""
        self.stopped_by_user = True
        self._loop.call(self._interrupt)

    async def _run(self) -> None:
        try:
            async with self._services.running(self.host):
                first, self._first = self._first, None
                assert first is not None
                await self._services.end_parked(except_of=self.spec.cameras)
                await self._services.set_cameras(self.spec.cameras)
                await self._services.note_masks(self.spec)
                await first.apply()
                self._running.set()
                self._started.set()
                if duration := self.spec.settings.duration:
                    asyncio.get_running_loop().call_later(duration, self._end)
                with one_opencv_thread():
                    if self.spec.editable and not self.spec.settings.max_frames:
                        await self._ending.wait()  # the page may yet add a camera
                    await self.host.wait()
                resumes = self.stopped_by_user and self._services.outlasts_the_run
                await self._services.end_parked(except_of=self.spec.cameras if resumes else {})
        finally:
            self._started.set()
            if self._first:
                await asyncio.to_thread(self._first.discard)
            self._locks.release()

    def _end(self, *, hurry: bool = False) -> None:
        self._ending.set()
        self.host.stop(hurry=hurry)

    def _interrupt(self) -> None:
        self._end(hurry=True)
        self._services.hurry()

    def _prepare(self, spec: SiteSpec, changes: Changes) -> PendingChange:
        self._services.check_masks(spec)
        # A camera that is running goes on as it is, so for that one a failed download is an error.
        running = self.host.cameras.keys() - self._waiting
        fresh = (spec.cameras[name] for name in changes.start if name not in running)
        live = {
            c.name: or_waiting(c) for c in fresh if c.settings.is_live and not changes.steps_only
        }
        pending = self.host.prepare(replace(spec, cameras={**spec.cameras, **live}), changes)
        try:
            self._locks.take(spec)  # now that their folders are there
        except Exception:
            pending.discard()
            raise
        self._waiting = {name for name, each in live.items() if each is not spec.cameras[name]} | (
            self._waiting - {*changes.start, *changes.remove}
        )
        return pending

    def _retry_downloads(self) -> None:
        """Restart waiting cameras once their models arrive. A reload may add such a camera."""
        backoff = Backoff(_LONGEST_RETRY_SECONDS)
        while not concurrent.futures.wait([self.finished], backoff.next_wait()).done:
            if not self._waiting:
                backoff.reset()
            for camera in filter(None, map(self.spec.cameras.get, self._waiting)):
                with suppress(DownloadError):
                    download_models(camera)
                    with self._changing:
                        self._change(lambda: replace(self.spec, cameras=self._configured))
                    break

    def _learn(self, listed: Known) -> None:
        before, known = self.monitor.known, self._learner.learn(listed)
        for fault in dict.fromkeys(known.faults.values()):
            if fault not in before.faults.values():
                log.warning("%s", fault)
        if known != before:
            self.monitor.known = known

    def _with_other_examples(self) -> SiteSpec:
        """The running configuration, since the file may be in the middle of an edit."""
        return resolve(replace(self._request, content=self.spec.content), self.spec)

    def _follow_known(self) -> None:
        """Take in the folder of examples when it has changed, and then stayed as it is."""
        seen = self.spec.known
        while not concurrent.futures.wait([self.finished], tunables().known_poll).done:
            before, seen = seen, list_known(self.spec.settings.known)
            if seen == before != self.spec.known:
                self.reload_known()

    def _change(self, wanted: Callable[[], SiteSpec]) -> None:
        self._started.wait()
        try:
            self._change_to(wanted())
        except Exception as error:
            log.error("Not reloaded, so the old configuration goes on. %s", describe(error))

    def _change_to(self, new: SiteSpec, save: Callable[[], None] = lambda: None) -> bool:
        """Reload to that spec, and say whether it was done. After an error, nothing has changed."""
        choices = self._choices_kept_in(new)
        running = self.spec.cameras  # whose pipelines are those choices, already checked
        chosen = {n: replace(new.cameras[n], pipeline=running[n].pipeline) for n in choices}
        cameras = {**new.cameras, **chosen}
        settings = reloaded(self.spec.settings, new.settings, delivers=self._services.delivers)
        read = replace(self.spec, content=new.content, known=new.known)
        spec = replace(read, cameras=cameras, settings=settings)
        broken = [name for name, outcome in self.host.outcomes().items() if outcome.error]
        changes = diff(self.host.cameras, spec.cameras, broken)
        take_settings = self._services.prepare(settings)
        pending = self._prepare(spec, changes)
        try:
            save()
        except Exception:
            pending.discard()
            raise
        self._learn(spec.known)
        if not self._apply(pending, spec, take_settings):
            return False
        self.spec, self._configured, self._choices = spec, new.cameras, choices
        started, removed = (", ".join(each) or "none" for each in (changes.start, changes.remove))
        log.info("Reloaded. Started: %s. Removed: %s.", started, removed)
        if fixed := _needing_a_restart(spec, new):
            log.warning("A change to %s needs a restart.", ", ".join(fixed))
        return True

    def _choices_kept_in(self, new: SiteSpec) -> dict[str, EffectChoice]:
        """The chosen effects that outlast a reload: those whose cameras keep their pipelines."""
        return {
            name: choice
            for name, choice in self._choices.items()
            if name in new.cameras and new.cameras[name].pipeline == self._configured[name].pipeline
        }

    def _apply(
        self,
        pending: PendingChange,
        spec: SiteSpec,
        take_settings: Callable[[], Awaitable[None]] | None = None,
    ) -> bool:
        """Apply a prepared change on the event loop, and say whether it was done."""
        begun = threading.Event()

        async def apply() -> None:
            begun.set()
            if take_settings:
                await take_settings()
            await self._services.set_cameras(spec.cameras)
            await pending.apply()
            await self._services.end_parked(except_of=self.host.cameras)
            await self._services.note_masks(spec)

        applied: concurrent.futures.Future[None] = concurrent.futures.Future()
        if not self.finished.done():
            applied = self._loop.submit(apply())
        concurrent.futures.wait([applied, self.finished], return_when="FIRST_COMPLETED")
        if not applied.done() or applied.cancelled():  # the run has ended
            self._loop.wait_closed()
            if not begun.is_set():
                pending.discard()
            return False
        if fault := applied.exception():
            log.error("The reload failed part of the way. Restart lensflow. %s", describe(fault))
        return fault is None


def _needing_a_restart(running: SiteSpec, read: SiteSpec) -> list[str]:
    """The keys that have changed, and that a reload does not apply."""
    before, after = (dict(spec.settings) | {"sinks": spec.sinks} for spec in (running, read))
    return [key for key in before if before[key] != after[key]]
