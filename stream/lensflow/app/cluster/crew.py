"""On the driver: which worker has which cameras."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping

from lensflow.app.cluster import connection
from lensflow.app.cluster.grouping import Need, group
from lensflow.app.cluster.inbox import Inbox
from lensflow.app.cluster.link import Link
from lensflow.app.cluster.messages import Orders
from lensflow.app.cluster.parcels import Parcel

_DRAIN_SECONDS = 3.0

Wanted = Mapping[str, tuple[Parcel, Need]]


class Crew:
    """Belongs to the event loop. `release` and then `place` make one change."""

    def __init__(self, orders: Orders, inbox: Inbox) -> None:
        self._orders, self._inbox = orders, inbox
        self._links: dict[Link, asyncio.Task[None]] = {}
        self._stopping = False

    def links(self) -> list[Link]:
        return list(self._links)

    def tasks(self) -> list[asyncio.Task[None]]:
        return list(self._links.values())

    async def release(self, wanted: Wanted, started: Collection[str]) -> Wanted:
        """Stops the cameras that are leaving their workers. Returns those that need a new one."""
        homeless = self._rearrange(wanted, started)
        await asyncio.gather(*(link.settled() for link in self._links))
        self._links = {link: t for link, t in self._links.items() if link.cameras or not t.done()}
        return homeless

    async def place(self, cameras: Wanted) -> None:
        needs = {name: need for name, (_, need) in cameras.items()}
        for names, need in group(needs, await asyncio.to_thread(connection.nodes)):
            link = Link({name: cameras[name][0] for name in names}, need, self._orders, self._inbox)
            self._links[link] = asyncio.create_task(link.run())
            if self._stopping:
                link.stop()

    def stop(self, *, hurry: bool = False) -> None:
        self._stopping = True
        for link, task in self._links.items():
            link.stop(hurry=hurry)
            if hurry:
                asyncio.get_running_loop().call_later(_DRAIN_SECONDS, task.cancel)

    def _rearrange(self, wanted: Wanted, started: Collection[str]) -> Wanted:
        """A worker keeps the cores that it was placed with. Its cameras stay while they fit them,
        and new ones take up what is spare."""
        homeless = dict(wanted)
        new = [name for name in wanted if not any(name in link.cameras for link in self._links)]
        for link, task in self._links.items():
            own = sorted(link.cameras.keys() & wanted.keys(), key=lambda name: name in started)
            if task.done():  # its files have ended
                link.cameras = {name: homeless.pop(name)[0] for name in own if name not in started}
                continue
            kept, spare = {}, link.need.cores + 1e-6
            for name in (*own, *(new if link.node else ())):
                parcel, need = wanted[name]
                if name in homeless and need.labels == link.need.labels and need.cores <= spare:
                    kept[name], spare = parcel, spare - need.cores
                    del homeless[name]
            link.assign(kept)  # even if they are the same: its paused logins get another try
        return homeless
