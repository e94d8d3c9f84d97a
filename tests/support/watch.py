"""Cameras that run in this process, while a test looks on."""

from lensflow.api.job import Job
from lensflow.config.spec import Request
from lensflow.sinks.function import FunctionSink
from support.needs import wait_for


class Watch:
    """Cameras running in the background; its attributes speak of the first."""

    def __init__(self, *sources, after=(), **flags):
        self.results = []
        request = Request(sources=sources, flags={"pipeline": "none", **flags})
        self.job = Job(request, after=after, sinks=[FunctionSink(self.results.append)])
        camera = next(iter(self.job.monitor.cameras.values()))
        self.metrics, self.state = camera.metrics, camera.state
        self.job.site.start()

    def more(self, count=3):
        wanted = len(self.results) + count
        wait_for(lambda: len(self.results) >= wanted)
        return self.results[-1].frame

    def offline(self, cause):
        wait_for(lambda: cause in (self.state.cause or ""))
        assert self.state.status == "offline"
