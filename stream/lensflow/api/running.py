"""Running sources from Python."""

from __future__ import annotations

import asyncio
import concurrent.futures
import os
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lensflow.api.foreground import Foreground
from lensflow.api.job import SHUTDOWN_SECONDS, Job
from lensflow.config.resolve import SourceName, resolve
from lensflow.config.spec import Request
from lensflow.core.channel import Channel
from lensflow.core.errors import ConfigError, OutputClosedError
from lensflow.core.frame import Pixels
from lensflow.core.records import Record
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.sinks.function import FunctionSink, SinkFunction
from lensflow.steps.function import StepFunction
from lensflow.vision import annotate

FileName = str | os.PathLike[str]


def _request(sources: Sequence[SourceName], config: FileName | None, flags: Any) -> Request:
    return Request(
        sources=sources, config=Path(config).expanduser() if config else None, flags=flags
    )


def run(
    *sources: SourceName,
    config: FileName | None = None,
    steps: Sequence[StepFunction] = (),
    sinks: Sequence[SinkFunction] = (),
    on_event: Callable[[Record], object] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Do what `lensflow run` does, and return the final statistics.

    `settings` are its flags, with underscores. `steps` run after the pipeline's own, and each of
    `sinks` is called with every result. `on_event` is called with every event, as a dict.
    """
    request = _request(sources, config, settings)
    job = Job(request, after=steps, sinks=[FunctionSink(sink) for sink in sinks], on_event=on_event)
    try:
        Foreground(job).run(signals=False)
    finally:
        job.site.wait_closed()
    return job.conclude()


def stream(
    *sources: SourceName,
    config: FileName | None = None,
    steps: Sequence[StepFunction] = (),
    **settings: Any,
) -> Stream:
    """The sources' results, for `for` or `async for`. Leaving the loop stops the sources.

    A file waits for a slow loop. A camera does not: the loop gets its latest results.
    """
    if settings.get("show"):
        raise ConfigError("A window needs the main thread. Use lensflow.run for show=True.")
    request = _request(sources, config, {**settings, "show": False})
    resolve(request)  # so that a wrong setting is raised from the line that has it
    return Stream(request, steps)


class _Handover(Sink):
    name = "stream"
    backlog = 1

    def __init__(self) -> None:
        self.results: Channel[Result] = Channel(1)

    async def send(self, result: Result) -> None:
        if not await self.results.put(result):
            raise OutputClosedError


class Stream:
    """Each loop over it is a run of its own."""

    def __init__(self, request: Request, steps: Sequence[StepFunction]) -> None:
        self._request = request
        self._steps = steps

    def __iter__(self) -> Iterator[Result]:
        job, results = self._start(*self._prepare())
        try:
            while (result := results.get_blocking()) is not None:
                yield result
        finally:
            self._stop(job, results)
        job.conclude()

    async def __aiter__(self) -> AsyncIterator[Result]:
        job, results = self._start(*await asyncio.to_thread(self._prepare))
        try:
            while (result := await results.get()) is not None:
                yield result
        finally:
            await asyncio.to_thread(self._stop, job, results)
        job.conclude()

    def _prepare(self) -> tuple[Job, Channel[Result]]:
        handover = _Handover()
        return Job(self._request, after=self._steps, sinks=[handover]), handover.results

    @staticmethod
    def _start(job: Job, results: Channel[Result]) -> tuple[Job, Channel[Result]]:
        job.site.start().add_done_callback(lambda _: results.close())
        return job, results

    @staticmethod
    def _stop(job: Job, results: Channel[Result]) -> None:
        results.abandon()
        if not job.site.finished.done():
            job.site.stop()
            concurrent.futures.wait([job.site.finished], SHUTDOWN_SECONDS)
        job.site.wait_closed()


def paint(result: Result) -> Pixels:
    """A new BGR picture of the frame, with its mask or boxes drawn on it."""
    return annotate.paint(result, legend=bool(result._overlay.legend))
