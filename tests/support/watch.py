"""Cameras that run in this process, while a test looks on."""

from lensflow.api.job import Job
from lensflow.config.resolve import Request
from lensflow.core.callables import FunctionSink
from support.needs import wait_for


class Watch:
    """Cameras running in the background; its attributes speak of the first."""

    def __init__(self, *sources, after=(), **flags):
        self.results = []
        request = Request(sources=sources, flags={"pipeline": "none", **flags})
        self.job = Job(request, after=after, sinks=[FunctionSink(self.results.append)])
        self.metrics = self.job.statistics.camera("camera1")
        self.job.start()

    def more(self, count=3):
        wanted = len(self.results) + count
        wait_for(lambda: len(self.results) >= wanted)
        return self.results[-1].frame

    def offline(self, cause):
        wait_for(lambda: cause in (self.metrics.cause or ""))
        assert self.metrics.status == "offline"
