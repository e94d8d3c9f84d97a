"""A camera's packets, as subscribers get them."""

import threading
from itertools import count, islice
from types import SimpleNamespace

import av
import numpy as np
import pytest

import lensflow
from lensflow.core.errors import SourceError
from lensflow.media.packets import copy_of_audio
from lensflow.site.readers import reader_for
from lensflow.sources import live
from lensflow.sources.decoding import Opener
from lensflow.sources.source import Source
from lensflow.system.metrics import CameraMetrics
from lensflow.system.monitor import CameraMonitor
from support.media import write_video
from support.specs import camera_spec


def frames_of(address, **options):
    source = Source(
        name="door", reader=reader_for(camera_spec(address, pipeline="none")), **options
    )
    return source.packets, source.frames(threading.Event(), CameraMonitor())


def pitch_of(packets):
    decoder, waves = copy_of_audio(packets[0].stream).codec_context, []
    for each in packets:
        packet = av.Packet(len(each.data))
        packet.update(each.data)
        waves += [frame.to_ndarray()[0] for frame in decoder.decode(packet)]
    wave = np.concatenate(waves)
    return np.abs(np.fft.rfft(wave)).argmax() * decoder.sample_rate / len(wave)


def test_subscribers_come_at_a_key_frame_and_go_and_a_failing_one_harms_nobody(clip):
    packets, frames = frames_of(clip)
    whole, part = [], []
    packets.subscribe(lambda packet: 1 / 0)
    packets.subscribe(whole.append)
    for frame in frames:
        if frame.index == 2:
            unsubscribe = packets.subscribe(part.append)
        elif frame.index == 12:
            unsubscribe()
    assert len(whole) == 20 and part == whole[5 : 5 + len(part)] and 5 < len(part) < 10


def test_a_files_sound_is_on_the_videos_time_line(tmp_path):
    packets, frames = frames_of(write_video(tmp_path / "v.mp4", 50, sound="aac"))
    video, audio = [], []
    packets.subscribe(video.append, audio.append)
    assert len(list(frames)) == len(video) == 50
    assert audio[0].pts == pytest.approx(video[0].pts, abs=0.1)
    assert audio[-1].pts == pytest.approx(video[-1].pts, abs=0.1)
    assert pitch_of(audio) == pytest.approx(440, abs=3)


def test_a_cameras_g711_sound_comes_with_its_video(cameras):
    cameras.start().publish(sound=True)
    packets, frames = frames_of(cameras.url())
    video, audio = [], []
    packets.subscribe(video.append, audio.append)
    while len(audio) < 20:
        next(frames)
    frames.close()
    assert audio[0].stream.codec_context.name == "pcm_mulaw"
    assert audio[-1].pts == pytest.approx(video[-1].pts, abs=1)
    assert pitch_of(audio) == pytest.approx(440, abs=5)
    assert np.diff([packet.dts for packet in video[1:9]]) == pytest.approx(1 / 15, abs=0.01)


def test_a_muted_source_gives_no_sound_to_subscribers_or_to_a_file(tmp_path):
    source = write_video(tmp_path / "v.mp4", sound="aac")
    packets, frames = frames_of(source, mute=True)
    packets.subscribe((seen := []).append, seen.append)
    assert len(list(frames)) == len(seen) == 20
    lensflow.run(source, pipeline="none", mute=True, output=tmp_path / "out.mp4")
    with av.open(tmp_path / "out.mp4") as written:
        assert not written.streams.audio


def test_a_late_key_frame_is_waited_for_and_is_no_fault_of_the_codec(tmp_path, monkeypatch):
    def frames_from(packets, **timeouts):
        with av.open(str(source)) as container:
            monkeypatch.setattr(live, "packets_of", lambda _: islice(container.demux(), *packets))
            return list(
                live.read_live(
                    container, Opener(), threading.Event(), CameraMetrics(), timeout=5, **timeouts
                )
            )

    source = write_video(
        tmp_path / "v.mp4",
        400,
        set_up=lambda s: s.codec_context.options.update(g="150", sc_threshold="0"),
    )
    clock = count(step=0.1)  # which is read twice or more for each packet
    monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(live.Backlog, "should_skip", lambda *_, **__: False)
    assert len(frames_from([1, 160])) >= 10
    with pytest.raises(SourceError, match="no key frame for 10 s"):
        frames_from([1, 160], key_frame_timeout=10)
