"""Running sources from Python."""

from __future__ import annotations

import asyncio
import concurrent.futures
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from lensflow.api.foreground import Foreground
from lensflow.api.job import Job
from lensflow.api.settings import FileName, Settings
from lensflow.config.implied_steps import wants_of_program
from lensflow.config.recipe import Want
from lensflow.config.resolve import SourceName, resolve
from lensflow.config.spec import Request
from lensflow.core.errors import ConfigError, OutputClosedError
from lensflow.core.frame import Pixels
from lensflow.core.records import Record
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.sinks.function import FunctionSink, SinkFunction
from lensflow.sources.arrays import OnItsLoop
from lensflow.steps.function import StepFunction
from lensflow.system.channel import Channel
from lensflow.system.tunables import tunables
from lensflow.vision import annotate


def _request(
    sources: Sequence[SourceName], config: FileName | None, flags: Any, wants: frozenset[Want]
) -> Request:
    path = Path(config).expanduser() if config else None
    return Request(sources=sources, config=path, flags=flags, wants=wants)


def run(
    *sources: SourceName,
    config: FileName | None = None,
    steps: Sequence[StepFunction] = (),
    sinks: Sequence[SinkFunction] = (),
    on_event: Callable[[Record], object] | None = None,
    **settings: Unpack[Settings],
) -> dict[str, Any]:
    """Do what `lensflow run` does, and return the final statistics.

    `settings` are its flags, with underscores. `steps` run after the pipeline's own, and each of
    `sinks` is called with every result. `on_event` is called with every event, as a dict.

        lensflow.run(0, pipeline="attention", on_event=lambda event: print(event["type"]))
    """
    wants = wants_of_program(steps) if steps or sinks else frozenset()
    request = _request(sources, config, settings, wants)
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
    **settings: Unpack[Settings],
) -> Stream:
    """The sources' results, for `for` or `async for`. Leaving the loop stops the sources.

    A source is a webcam's number, an address, a path, or any iterable or async iterable of BGR
    arrays, or of pairs of an array and its time in seconds. A file or an iterable waits for a slow
    loop. A camera does not: the loop gets its latest results.

        for result in lensflow.stream("talk.mp4"):
            for face in result.objects:
                print(face.track, face.head_pose)
    """
    if settings.get("show"):
        raise ConfigError("A window needs the main thread. Call lensflow.show in your loop.")
    request = _request(sources, config, {**settings, "show": False}, wants_of_program(steps))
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
    """The iterable that `stream` returns. Each loop over it is a run of its own."""

    def __init__(self, request: Request, steps: Sequence[StepFunction]) -> None:
        self._request = request
        self._steps = steps

    def __iter__(self) -> Iterator[Result]:
        job, results = self._start(*self._prepare(self._request))
        try:
            while (result := results.get_blocking()) is not None:
                yield result
        finally:
            self._stop(job, results)
        job.conclude()

    async def __aiter__(self) -> AsyncIterator[Result]:
        sources = [_on_this_loop(source) for source in self._request.sources]
        request = replace(self._request, sources=sources)
        job, results = self._start(*await asyncio.to_thread(self._prepare, request))
        try:
            while (result := await results.get()) is not None:
                yield result
        finally:
            if not job.site.finished.done():
                job.site.stop()
            for source in sources:
                if isinstance(source, OnItsLoop):
                    source.cancel()
            await asyncio.to_thread(self._stop, job, results)
        job.conclude()

    def _prepare(self, request: Request) -> tuple[Job, Channel[Result]]:
        handover = _Handover()
        return Job(request, after=self._steps, sinks=[handover]), handover.results

    @staticmethod
    def _start(job: Job, results: Channel[Result]) -> tuple[Job, Channel[Result]]:
        job.site.start().add_done_callback(lambda _: results.close())
        return job, results

    @staticmethod
    def _stop(job: Job, results: Channel[Result]) -> None:
        results.abandon()
        if not job.site.finished.done():
            job.site.stop()
            concurrent.futures.wait([job.site.finished], tunables().shutdown)
        job.site.wait_closed()


def _on_this_loop(source: SourceName) -> SourceName:
    if isinstance(source, AsyncIterable):
        return OnItsLoop(source, asyncio.get_running_loop())
    return source


def paint(result: Result) -> Pixels:
    """A new BGR picture of the frame, with its mask, mesh or boxes drawn on it.

    cv2.imwrite("painted.jpg", lensflow.paint(result))
    """
    return annotate.paint(result, legend=bool(result.overlay.legend))
