"""On the driver: one worker's cameras, across however many processes Ray gives it."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from lensflow.cluster import certificates, passwords
from lensflow.cluster.bundles import CameraBundle
from lensflow.cluster.connection import has_token, ray
from lensflow.cluster.grouping import Resources
from lensflow.cluster.inbox import Inbox
from lensflow.cluster.messages import LEASE_SECONDS, Answer, Poll, Report, WorkerConfig
from lensflow.cluster.worker import Worker
from lensflow.core.events import unique_id
from lensflow.core.known import Known
from lensflow.system.certificates import CertificateStore

log = logging.getLogger("lensflow")

_RETRY_SECONDS = 0.5
_PATIENCE_SECONDS = 15  # before a wait for a node is worth a warning
_START_AGAIN_SECONDS = 10


class WorkerClient:
    """Keeps one worker going. Each process that Ray gives it is a session, and only the current
    one is asked."""

    def __init__(
        self,
        cameras: Mapping[str, CameraBundle],
        resources: Resources,
        config: WorkerConfig,
        inbox: Inbox,
    ) -> None:
        self.cameras = dict(cameras)
        self.node: str | None = None  # while a session is on
        self.session = ""
        self.resources, self._config, self._inbox = resources, config, inbox
        self._reported: Collection[str] = ()  # the cameras in its latest Report
        self._changed = self._stop = self._hurry = False
        self._known: Known | None = None  # what this session has been sent
        self._settled = asyncio.Event()
        self._settled.set()
        self.actor = self._new_actor()

    def assign(self, cameras: Mapping[str, CameraBundle]) -> None:
        self.cameras, self._changed = dict(cameras), True
        if not cameras:
            self.stop()
        if self.node:
            self._settled.clear()

    async def settled(self) -> None:
        """Wait until the cameras taken from it have stopped, so that another can have them."""
        await self._settled.wait()

    def stop(self, *, hurry: bool = False) -> None:
        self._stop, self._hurry = True, self._hurry or hurry

    async def run(self) -> None:
        try:
            while await self._find_node() and not await self._run_session():
                log.warning(
                    "The worker on %s is lost. Moving %s.", self.node, ", ".join(self.cameras)
                )
                await self._end_session(f"its worker on {self.node} was lost")
        finally:
            ray().kill(self.actor)
            await self._end_session(None)

    def _new_actor(self) -> Any:
        options = {
            "num_cpus": self.resources.cores,
            "label_selector": dict(self.resources.labels) or None,
        }
        actor = ray().remote(Worker)
        return actor.options(**options, scheduling_strategy="SPREAD", max_restarts=-1).remote()

    async def _find_node(self) -> bool:
        """Waits for Ray to place or restart the worker."""
        began, asking, warned = time.monotonic(), None, False
        while not self._stop:
            asking = asking or asyncio.ensure_future(self.actor.hello.remote())
            await asyncio.wait([asking], timeout=_RETRY_SECONDS)
            cause = f"it waits for a node with {self.resources}."
            if asking.done() and (error := asking.exception()) is None:
                node, release, *token = asking.result()  # an earlier release says only two
                # Asked again, since the node may have joined after the start.
                specs = [bundle.spec for bundle in self.cameras.values()]
                refusal = await asyncio.to_thread(
                    passwords.refusal, specs, authenticated=has_token() and any(token)
                )
                if release == version("lensflow") and not refusal:
                    self.node = node
                    return True
                outdated = f"{node} has lensflow {release}. Install {version('lensflow')} there."
                cause = refusal or outdated
            if asking.done():
                if isinstance(error, ray().exceptions.ActorDiedError) and "__init__" in str(error):
                    cause = "its worker cannot start. Install lensflow on every node."
                if not isinstance(error, ray().exceptions.ActorUnavailableError):
                    self._inbox.offline(self.cameras, cause)
                    await self._replace_actor()
                asking = None
                await asyncio.sleep(_RETRY_SECONDS)
            if time.monotonic() - began > _PATIENCE_SECONDS:
                self._inbox.offline(self.cameras, cause)
                if not warned:
                    log.warning("%s is not running: %s", ", ".join(self.cameras), cause)
                warned = True
        if asking:
            asking.cancel()
        return False

    async def _replace_actor(self) -> None:
        """Make a new actor after a pause. Ray does not restart one that could not start."""
        ray().kill(self.actor)
        due = time.monotonic() + _START_AGAIN_SECONDS
        while time.monotonic() < due and not self._stop:
            await asyncio.sleep(0.1)
        self.actor = self._new_actor()

    async def _run_session(self) -> bool:
        """Poll the worker for as long as its session lasts. Returns False if it was lost."""
        self.session, self._changed, received = unique_id(), False, 0
        self._known = None
        memory, answers = (
            CertificateStore(self._config.spec.settings.state_dir),
            dict[str, Answer](),
        )
        renewing = asyncio.create_task(self._keep_lease())
        log.info("%s runs on %s.", ", ".join(self.cameras), self.node)
        try:
            async with asyncio.timeout(LEASE_SECONDS):
                await self.actor.begin.remote(
                    self.session, self._config, self._inbox.assign(self.cameras)
                )
            while report := await self._poll(received, answers):
                received = report.number
                self._reported = report.cameras.keys()
                await self._inbox.take(report, self.cameras, str(self.node))
                if not self._changed:
                    self._inbox.conclude(report, self.cameras)
                if report.ended and not (self._changed and self.cameras):
                    return True
                if report.ended:  # cameras were assigned just as it ended
                    return await self._run_session()
                if not self._changed and report.cameras.keys() <= self.cameras.keys():
                    self._settled.set()
                answers = await certificates.answer(memory, report.questions)
        except TimeoutError:  # Ray sees nothing wrong with a process that hangs
            ray().kill(self.actor, no_restart=False)
        except ray().exceptions.RayError as error:
            log.debug("The worker did not begin: %s", type(error).__name__)
        finally:
            renewing.cancel()
        return False

    async def _keep_lease(self) -> None:
        """Renew the worker's lease, since polls stop while a slow output holds up a Report."""
        while True:
            await asyncio.sleep(LEASE_SECONDS / 4)
            with suppress(ray().exceptions.RayError):
                await self.actor.renew.remote(self.session)

    async def _poll(self, received: int, answers: Mapping[str, Answer]) -> Report | None:
        """Get the next Report, across short breaks: the worker keeps it until it is received."""
        async with asyncio.timeout(LEASE_SECONDS):
            while True:
                changed, self._changed = self._changed, False
                known = self._inbox.known
                poll = Poll(
                    session=self.session,
                    received=received,
                    answers=answers,
                    controls=self._inbox.controls(self.cameras),
                    known=None if known is self._known else known,
                    stop=self._stop,
                    hurry=self._hurry,
                )
                cameras = self._inbox.assign(self.cameras) if changed else None
                try:
                    report: Report | None = await self.actor.poll.remote(poll, cameras)
                    self._known = known
                    return report
                except ray().exceptions.ActorUnavailableError:
                    self._changed |= changed
                    if self._stop:
                        return None
                    await asyncio.sleep(_RETRY_SECONDS)

    async def _end_session(self, cause: str | None) -> None:
        self.node = None
        self._settled.set()
        self._inbox.write_off(self.cameras, cause)
        running, self._reported = {*self.cameras, *self._reported}, ()
        await self._inbox.end_lost(running)
