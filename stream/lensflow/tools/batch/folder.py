"""Works through a folder: what is left to do, in bounded memory, with its failures listed."""

from __future__ import annotations

import asyncio
import logging
from collections import Counter
from pathlib import Path

from lensflow.core.errors import SourceError, describe
from lensflow.core.files import prepare_folder
from lensflow.tools.batch.failures import FailureLog
from lensflow.tools.batch.meter import Meter
from lensflow.tools.batch.survey import FolderScan, Item, remove_partial_files
from lensflow.tools.batch.worker import Worker, is_done

log = logging.getLogger("lensflow")


class FolderRun:
    """One resumable run of upscaling a folder."""

    def __init__(self, worker: Worker, scan: FolderScan, output: Path) -> None:
        self._worker = worker
        self._scan = scan
        self._counts: Counter[str] = Counter()
        prepare_folder(output)
        self._failures = FailureLog(output)

    def choose(self, *, retry_failed: bool, overwrite: bool) -> dict[Item, int]:
        """Return the pictures to upscale, each with the number of pixels in its result."""
        items, listed = self._scan.items, set(self._failures.reasons)
        remove_partial_files(items)
        self._failures.forget(listed - {item.name for item in items})
        for name, reason in self._scan.unreadable.items():
            self._fail(name, reason)
        if retry_failed:  # a listed subfolder stands for all that is in it
            items = [item for item in items if listed & _with_parents(item.name)]
        chosen = {}
        for item in items:
            try:
                size = self._worker.size_of_result(item.source)
            except SourceError as error:
                self._fail(item.name, describe(error))
                continue
            if overwrite or item.name in listed or not is_done(item.source, item.target, size):
                chosen[item] = size[0] * size[1]
            else:
                self._counts["done before"] += 1
        return chosen

    async def work(self, chosen: dict[Item, int], meter: Meter) -> None:
        under_way: dict[asyncio.Task[None], int] = {}

        async def wait_for_one() -> None:
            for task in (await asyncio.wait(under_way, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
                meter.advance(under_way.pop(task))

        for item, pixels in chosen.items():
            while under_way and (
                len(under_way) == self._worker.pictures_at_once
                or sum(under_way.values()) + pixels > self._worker.pixels_at_once
            ):
                await wait_for_one()
            under_way[asyncio.create_task(self._one(item))] = pixels
        while under_way:
            await wait_for_one()

    def summary(self) -> str:
        counts = {"upscaled": 0, **self._counts}
        if self._scan.others:
            counts["passed over as not pictures"] = self._scan.others
        return ", ".join(f"{count} {what}" for what, count in counts.items()) + "."

    def conclude(self) -> None:
        if failed := self._counts["failed"]:
            raise SourceError(
                f"{failed} failed, for the reasons in {self._failures.path}. "
                "Mend them, and run again with --retry-failed."
            )

    async def _one(self, item: Item) -> None:
        try:
            await self._worker.upscale(item.source, item.target)
        except Exception as error:
            log.debug("%s failed", item.name, exc_info=True)
            self._fail(item.name, describe(error))
        else:
            self._counts["upscaled"] += 1
            self._failures.forget({item.name})

    def _fail(self, name: str, reason: str) -> None:
        log.warning("%s", reason if Path(name).name in reason else f"{name}: {reason}")
        self._counts["failed"] += 1
        self._failures.add(name, reason)


def _with_parents(name: str) -> set[str]:
    return {name, *(parent.as_posix() for parent in Path(name).parents)}
