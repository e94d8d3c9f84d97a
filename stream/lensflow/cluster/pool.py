"""On the driver: which worker has which cameras."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping

from lensflow.cluster import connection
from lensflow.cluster.bundles import CameraBundle
from lensflow.cluster.client import WorkerClient
from lensflow.cluster.grouping import Resources, group
from lensflow.cluster.inbox import Inbox
from lensflow.cluster.messages import WorkerConfig

_DRAIN_SECONDS = 3.0

Wanted = Mapping[str, tuple[CameraBundle, Resources]]


class WorkerPool:
    """The workers, on the event loop. `release` and then `place` make one change."""

    def __init__(self, config: WorkerConfig, inbox: Inbox) -> None:
        self._config, self._inbox = config, inbox
        self._clients: dict[WorkerClient, asyncio.Task[None]] = {}
        self._stopping = False

    def clients(self) -> list[WorkerClient]:
        return list(self._clients)

    def tasks(self) -> list[asyncio.Task[None]]:
        return list(self._clients.values())

    async def release(self, wanted: Wanted, started: Collection[str]) -> Wanted:
        """Stops the cameras that are leaving their workers. Returns those that need a new one."""
        unplaced = self._rearrange(wanted, started)
        await asyncio.gather(*(client.settled() for client in self._clients))
        self._clients = {
            client: t for client, t in self._clients.items() if client.cameras or not t.done()
        }
        return unplaced

    async def place(self, cameras: Wanted) -> None:
        needs = {name: resources for name, (_, resources) in cameras.items()}
        for names, resources in group(needs, await asyncio.to_thread(connection.nodes)):
            client = WorkerClient(
                {name: cameras[name][0] for name in names}, resources, self._config, self._inbox
            )
            self._clients[client] = asyncio.create_task(client.run())
            if self._stopping:
                client.stop()

    def stop(self, *, hurry: bool = False) -> None:
        self._stopping = True
        for client, task in self._clients.items():
            client.stop(hurry=hurry)
            if hurry:
                asyncio.get_running_loop().call_later(_DRAIN_SECONDS, task.cancel)

    def _rearrange(self, wanted: Wanted, started: Collection[str]) -> Wanted:
        """Fit cameras into the cores that each worker has, and return those that are left over.
        Its own stay while they fit, and new ones take up what is spare."""
        unplaced = dict(wanted)
        new = [
            name for name in wanted if not any(name in client.cameras for client in self._clients)
        ]
        for client, task in self._clients.items():
            own = sorted(client.cameras.keys() & wanted.keys(), key=lambda name: name in started)
            if task.done():  # its files have ended
                client.cameras = {
                    name: unplaced.pop(name)[0] for name in own if name not in started
                }
                continue
            kept, spare = {}, client.resources.cores + 1e-6
            for name in (*own, *(new if client.node else ())):
                bundle, resources = wanted[name]
                if (
                    name in unplaced
                    and resources.labels == client.resources.labels
                    and resources.cores <= spare
                ):
                    kept[name], spare = bundle, spare - resources.cores
                    del unplaced[name]
            client.assign(kept)  # even if they are the same: its paused logins get another try
        return unplaced
