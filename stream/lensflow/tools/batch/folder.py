"""Works through a folder: what is left to do, in bounded memory, with its failures listed."""

from __future__ import annotations

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lensflow.core.errors import SourceError, describe
from lensflow.core.frame import Size
from lensflow.system.files import prepare_folder
from lensflow.tools.batch.failures import FailureLog
from lensflow.tools.batch.journal import Journal
from lensflow.tools.batch.meter import Meter
from lensflow.tools.batch.survey import FolderScan, Item, remove_partial_files
from lensflow.tools.batch.worker import Worker, date_after, has_size, is_fresh

log = logging.getLogger("lensflow")


@dataclass(frozen=True, slots=True)
class Settings:
    """Fingerprints of what a run does to pictures, and to videos."""

    pictures: str
    videos: str

    def of(self, item: Item) -> str:
        return self.videos if item.is_video else self.pictures


class FolderRun:
    """One resumable run of upscaling a folder."""

    def __init__(self, worker: Worker, scan: FolderScan, output: Path, settings: Settings) -> None:
        self._worker = worker
        self._scan = scan
        self._settings = settings
        self._counts: Counter[str] = Counter()
        prepare_folder(output)
        self._failures = FailureLog(output)
        self._journal = Journal(output)

    def choose(self, *, retry_failed: bool, overwrite: bool) -> tuple[dict[Item, int], list[Item]]:
        """Return the pictures to upscale, each with the pixels in its result; and the videos."""
        items, listed = self._scan.items, set(self._failures.reasons)
        remove_partial_files(items)
        self._failures.forget(listed - {item.name for item in items})
        for name, reason in self._scan.unreadable.items():
            self._fail(name, reason)
        if retry_failed:  # a listed subfolder stands for all that is in it
            items = [item for item in items if listed & _with_parents(item.name)]
        pictures, videos = {}, []
        for item in items:
            try:
                size = None if item.is_video else self._worker.size_of_result(item.source)
            except SourceError as error:
                self._fail(item.name, describe(error))
                continue
            if not overwrite and item.name not in listed and self._is_done(item, size):
                self._counts["done before"] += 1
            elif size:
                pictures[item] = size[0] * size[1]
            else:
                videos.append(item)
        return pictures, videos

    def work_on_videos(self, videos: list[Item], upscale: Callable[[Path, Path], None]) -> None:
        """Upscale the videos one at a time, since each keeps all the cores busy."""
        for number, item in enumerate(videos, 1):
            log.info("Video %d of %d: %s", number, len(videos), item.name)
            with self._accounting_for(item):
                prepare_folder(item.target.parent)
                upscale(item.source, item.target)
                date_after(item.source, item.target)

    async def work_on_pictures(self, chosen: dict[Item, int], meter: Meter) -> None:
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
            counts["passed over as not pictures or videos"] = self._scan.others
        return ", ".join(f"{count} {what}" for what, count in counts.items()) + "."

    def conclude(self) -> None:
        if failed := self._counts["failed"]:
            raise SourceError(
                f"{failed} failed, for the reasons in {self._failures.path}. "
                "Mend them, and run again with --retry-failed."
            )

    def _is_done(self, item: Item, size: Size | None) -> bool:
        if not is_fresh(item.source, item.target) or (size and not has_size(item.target, size)):
            return False
        if size and item.name not in self._journal.made_with:  # from a release with no journal
            self._journal.add(item.name, self._settings.pictures)
        return self._journal.made_with.get(item.name) == self._settings.of(item)

    async def _one(self, item: Item) -> None:
        with self._accounting_for(item):
            await self._worker.upscale(item.source, item.target)

    @contextmanager
    def _accounting_for(self, item: Item) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.debug("%s failed", item.name, exc_info=True)
            self._fail(item.name, describe(error))
        else:
            self._counts["upscaled"] += 1
            self._journal.add(item.name, self._settings.of(item))
            self._failures.forget({item.name})

    def _fail(self, name: str, reason: str) -> None:
        log.warning("%s", reason if Path(name).name in reason else f"{name}: {reason}")
        self._counts["failed"] += 1
        self._failures.add(name, reason)


def _with_parents(name: str) -> set[str]:
    return {name, *(parent.as_posix() for parent in Path(name).parents)}
