"""Events that wait for their snapshots."""

import asyncio
import threading

import cv2
import numpy as np
import pytest

from lensflow.core.events import Event
from lensflow.core.picture import Picture
from lensflow.media.packets import PacketStream
from lensflow.media.playable import PlayableStream
from lensflow.runtime.sharp_snapshots import SharpSnapshots
from lensflow.sources.main_stream import MainStream
from lensflow.vision.snapshots import small_jpeg, snapshot_of
from support.media import numbered, result_of
from support.scenes import thing
from support.tunables import tune


class SlowStream(MainStream):
    def __init__(self):
        super().__init__("door", PlayableStream(PacketStream()))
        self.decoded = threading.Event()

    def is_worth_asking(self):
        return True

    def picture_at(self, frame, **limits):
        self.decoded.wait(30)
        return Picture.of(numbered(1, (2560, 1440)))


def width_of(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1]


@pytest.mark.parametrize(("ending", "width"), [("decoded", 1920), ("late", 64), ("closed", 64)])
def test_events_keep_their_order_and_go_out_whatever_the_stream_does(ending, width, monkeypatch):
    tune(monkeypatch, sharp_wait=0.01 if ending == "late" else 30)
    snapshot = snapshot_of(result_of().frame, thing(32, 24, size=(32, 36)))
    new = Event(type="new", camera="door", time=0, media_time=0, snapshot=snapshot)
    end = Event(type="end", camera="door", time=1, media_time=1)

    async def run():
        stream, sent = SlowStream(), asyncio.Queue()
        sharp = SharpSnapshots(stream, sent.put_nowait)
        for event in new, end:
            sharp.submit([event], may_sharpen=True)
        assert sent.empty()
        {"decoded": stream.decoded.set, "late": lambda: None, "closed": sharp.close}[ending]()
        assert [await sent.get(), await sent.get()] == [[new], [end]]
        jpeg = snapshot.jpeg()
        stream.decoded.set()
        sharp.close()
        return jpeg

    assert width_of(asyncio.run(run())) == width
    assert width_of(small_jpeg(snapshot)) == min(width, 960)
    assert snapshot.box == (0.25, 0, 0.75, 0.5)
