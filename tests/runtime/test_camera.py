import asyncio
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.core.picture import Picture
from lensflow.core.sink import Sink
from lensflow.core.step import Step
from lensflow.runtime.camera import CameraPlan
from lensflow.runtime.supervisor import Supervisor
from lensflow.sources.reader import Decoded, Reader
from lensflow.sources.source import Source
from lensflow.system.monitor import SiteMonitor
from lensflow.system.statistics import summarise
from support.tunables import tune


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """A reader's thread counts its last frame as it ends, so the sums need it to have ended."""
    tune(monkeypatch, reader_exit=30)


class Counting(Reader):
    """Frames at 30 a second of media time, as fast as they are taken."""

    def __init__(self, count, *, live=False):
        self.count, self.live, self.sent_all = count, live, threading.Event()

    def read(self, stop, metrics):
        for index in range(self.count):
            yield Decoded(picture=Picture((4, 4), None), stamp=index / 30, duration=1 / 30)
        self.sent_all.set()
        if self.live:
            stop.wait()


class Uneven(Step):
    """Takes a different time over each frame, and fails on some."""

    name = "uneven"

    def __init__(self, turns=(0,), failing=(), *, stateful=False):
        self.turns, self.failing, self.stateful = turns, failing, stateful
        self.seen, self.inside, self.most_inside = [], 0, 0
        self.gate = asyncio.Event()
        self.gate.set()

    async def process(self, result):
        index = result.frame.index
        self.seen.append(index)
        self.inside += 1
        self.most_inside = max(self.most_inside, self.inside)
        await self.gate.wait()
        for _ in range(self.turns[index % len(self.turns)]):
            await asyncio.sleep(0)
        self.inside -= 1
        if index in self.failing:
            raise RuntimeError("no good")
        return result


class Collect(Sink):
    def __init__(self, name="collect", *, lossless=True, failing=()):
        self.name, self.lossless, self.failing, self.seen = name, lossless, failing, []
        self.gate, self.closed = asyncio.Event(), False
        self.gate.set()

    async def send(self, result):
        await self.gate.wait()
        if result.frame.index in self.failing:
            raise OSError(28, "No space left on device")
        self.seen.append(result.frame.index)

    async def close(self):
        self.closed = True


def site_of(reader, *, shared=(), **plan):
    monitor = SiteMonitor()
    source = Source(name="door", reader=reader)
    site = Supervisor(monitor, shared)

    async def run():
        await site.change((), [CameraPlan(source=source, **plan)])
        await site.wait()

    site.run = run
    return site, monitor


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.002)


def counts(monitor):
    camera = summarise(monitor)["cameras"]["door"]
    found = {key: camera[key] for key in ("processed", "skipped", "dropped", "failed")}
    assert camera["decoded"] == sum(found.values())
    return found


@given(
    count=st.integers(0, 40),
    num_requests=st.integers(1, 5),
    turns=st.lists(st.integers(0, 40), min_size=1, max_size=7),
    failing=st.sets(st.integers(0, 40), max_size=5),
    max_frames=st.none() | st.integers(1, 30),
    fps=st.sampled_from([0, 10]),
)
def test_a_file_is_processed_in_order_and_accounted_for(
    count, num_requests, turns, failing, max_frames, fps
):
    free, ordered, sink = Uneven(turns, failing), Uneven(turns[::-1], stateful=True), Collect()
    plan = {"num_requests": num_requests, "max_frames": max_frames, "fps": fps}
    site, monitor = site_of(Counting(count), steps=[free, ordered], sinks=[sink], **plan)
    asyncio.run(site.run())
    wanted = [n for n in range(0, count, 3 if fps else 1) if n not in failing][:max_frames]
    assert sink.seen == ordered.seen == wanted
    assert free.most_inside <= num_requests
    assert ordered.most_inside <= 1
    found = counts(monitor)
    assert (found["processed"], found["dropped"]) == (len(wanted), 0)
    assert found["failed"] == len(failing & set(free.seen))


@given(st.integers(1, 60), st.integers(1, 4), st.integers(0, 60), st.booleans())
def test_frames_are_accounted_for_wherever_a_run_is_stopped(count, num_requests, after, live):
    async def scenario():
        sink, reader = Collect(), Counting(count, live=live)
        site, monitor = site_of(
            reader, steps=[Uneven([3])], sinks=[sink], num_requests=num_requests
        )
        running = asyncio.create_task(site.run())
        await until(lambda: len(sink.seen) >= after or reader.sent_all.is_set())
        site.stop()
        await running
        written = len(sink.seen) + monitor.output("collect").dropped
        assert counts(monitor)["processed"] == written

    asyncio.run(scenario())


async def test_a_camera_that_is_ahead_of_its_model_keeps_only_its_newest_frames():
    step, sink, reader = Uneven(), Collect(), Counting(100, live=True)
    step.gate.clear()
    site, monitor = site_of(reader, steps=[step], sinks=[sink], num_requests=3)
    running = asyncio.create_task(site.run())
    await until(reader.sent_all.is_set)
    step.gate.set()
    await until(lambda: 99 in sink.seen)
    site.stop()
    await running
    assert sink.seen[-2:] == [98, 99]
    assert counts(monitor)["dropped"] == 100 - len(sink.seen) >= 95


async def test_a_stalled_viewer_and_a_failing_sink_cost_the_others_nothing(caplog):
    viewer, broken, good = (
        Collect("viewer", lossless=False),
        Collect("b", failing={3, 4}),
        Collect(),
    )
    viewer.gate.clear()
    site, monitor = site_of(Counting(50), sinks=[viewer, broken], shared=[good])
    running = asyncio.create_task(site.run())
    await until(lambda: len(good.seen) == 50)
    viewer.gate.set()
    await running
    assert (len(broken.seen), viewer.seen[-1]) == (48, 49)
    assert monitor.output("b").failed == 2
    assert monitor.output("viewer").dropped == 50 - len(viewer.seen) > 0
    assert caplog.messages == ["b: No space left on device"]


async def test_an_interrupt_ends_a_run_whose_step_hangs(monkeypatch):
    tune(monkeypatch, drain=0.01)
    step, sink = Uneven(), Collect()
    step.gate.clear()
    site, monitor = site_of(Counting(50), steps=[step], sinks=[sink])
    running = asyncio.create_task(site.run())
    await until(lambda: step.inside == 2)
    site.stop(hurry=True)
    await running
    assert sink.closed
    assert counts(monitor)["dropped"] == 2


async def test_an_outage_closes_events_even_if_newer_frames_have_pushed_it_out():
    class Flaky(Counting):
        passes = 0

        def read(self, stop, metrics):
            self.passes += 1
            if self.passes > 1:
                yield from super().read(stop, metrics)
                return
            yield Decoded(picture=Picture((4, 4), None), stamp=0, duration=1 / 30)
            while not (step.seen or stop.wait(0.002)):
                pass

    class Remembering(Uneven):
        def interrupt(self):
            self.seen.append("interrupted")
            return ()

    reader, step = Flaky(9, live=True), Remembering()
    step.gate.clear()
    site, _ = site_of(reader, steps=[step], num_requests=1)
    running = asyncio.create_task(site.run())
    await until(reader.sent_all.is_set)
    step.gate.set()
    await until(lambda: 9 in step.seen)
    assert step.seen == [0, "interrupted", 9]
    site.stop(hurry=True)
    await running
