"""From packets to segments, and from those to an export, on a made-up clock."""

import asyncio
import io
import time
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pytest

from lensflow.core.events import Event
from lensflow.core.metrics import OutputMetrics
from lensflow.media.packet_encoders import AacEncoder
from lensflow.media.packets import PacketStream
from lensflow.recording import continuous
from lensflow.recording.continuous import ContinuousRecorder
from lensflow.recording.export import Export
from lensflow.sources.packet_tap import PacketTap
from lensflow.storage.segment_retention import SegmentRetention
from lensflow.storage.segments import IMPORTANCES, read_segment, segments_between
from support.media import number_of, numbered, read_sound, read_video, write_video
from support.scenes import thing

START = float(int(time.time()))


@pytest.fixture(autouse=True)
def _short_segments(monkeypatch):
    monkeypatch.setattr(continuous, "_SEGMENT_SECONDS", 2)


def packets_of(path, delay=0):
    """As if the file were a camera that began `delay` seconds after START."""
    found, stream = [], PacketStream()
    stream.subscribe(found.append, found.append)
    tap = PacketTap(stream, lambda: 0)
    with av.open(str(path)) as container:
        video = container.streams.video[0]
        for packet in container.demux():
            if packet.size and packet.stream is video:
                tap.add_video(video, packet, live=False)
            elif packet.size:
                tap.add_other(packet)
    since = found[0].dts - delay
    return [replace(p, media_time=p.dts - since, time=START + p.dts - since) for p in found]


def film(tmp_path, name, numbers, size=(64, 48), **options):
    pictures = [numbered(number, size) for number in numbers]
    return write_video(tmp_path / name, pictures, rate=5, **options)


def record(tmp_path, own, sharper=(), events=()):
    metrics, days = OutputMetrics("recording"), dict.fromkeys(IMPORTANCES, 1)
    retention = SegmentRetention(tmp_path / "recordings", metrics, megabytes=99, days=days)
    recorder = ContinuousRecorder("door", retention, rotate=0, has_record_stream=bool(sharper))
    work = [(packet.time, recorder.take, packet) for packet in own]
    work += [(packet.time, recorder.take_from_record_stream, packet) for packet in sharper]
    for _, take, packet in sorted(work, key=lambda each: each[0]):
        take(packet)
    recorder.mark(events)
    recorder.start()
    asyncio.run(recorder.close())
    asyncio.run(retention.close())
    assert not metrics.failed
    return segments_between(retention.folder, "door", 0, 2 * START)


def export(tmp_path, start=0, end=99):
    folder, span = tmp_path / "recordings", (START + start, START + end)
    segments = segments_between(folder, "door", *span)
    joined = Export(tmp_path / "out.mp4", segments, *span)
    for segment in segments:
        joined.add(segment, read_segment(folder, segment))
    joined.close()
    return tmp_path / "out.mp4"


def numbers_in(path):
    return [number_of(picture) for _, picture in read_video(path)]


def with_b_frames(stream):
    stream.codec_context.options |= {"bf": "2", "b_strategy": "0"}


@pytest.mark.parametrize(
    "options",
    [
        {"sound": "pcm_mulaw"},
        {"sound": "aac", "set_up": with_b_frames},
        {"sound": "pcm_alaw", "codec": "libx265"},
        {"sound": "pcm_mulaw", "codec": "mpeg4"},
    ],
)
def test_segments_join_with_every_frame_and_unbroken_sound(tmp_path, options):
    segments = record(tmp_path, packets_of(film(tmp_path, "v.mov", range(50), **options)))
    assert len(segments) > 3
    times, pictures = zip(*read_video(export(tmp_path)), strict=True)
    assert list(map(number_of, pictures)) == pytest.approx(range(50), abs=1)
    assert np.diff(times) == pytest.approx(0.2, abs=0.005)
    seconds, pitch = read_sound(tmp_path / "out.mp4")
    assert seconds == pytest.approx(10, abs=0.25) and pitch == pytest.approx(440, abs=2)
    with av.open(tmp_path / "out.mp4") as container:
        assert container.streams.audio[0].codec_context.name == "aac"


def test_a_span_begins_at_the_key_frame_before_it_and_a_gap_is_closed_up(tmp_path):
    first = packets_of(film(tmp_path, "v.mp4", range(50)))
    late = [replace(p, time=p.time + 60) if p.media_time >= 4.99 else p for p in first]
    starts = [round(segment.start - START) for segment in record(tmp_path, late)]
    assert starts == [0, 2, 4, 65, 67, 69]
    assert numbers_in(export(tmp_path, 3.5, 66.1)) == list(range(15, 31))
    assert read_video(tmp_path / "out.mp4")[-1][0] == pytest.approx(3)


@pytest.mark.parametrize(
    ("own_codec", "codec"), [("libx264",) * 2, ("libx264", "libx265"), ("libx265",) * 2]
)
def test_the_cameras_own_stream_fills_in_for_the_sharper_one(tmp_path, own_codec, codec):
    own = packets_of(film(tmp_path, "small.mp4", range(55), codec=own_codec))
    sharper = packets_of(film(tmp_path, "large.mp4", range(5, 25), (128, 96), codec=codec), 1)
    record(tmp_path, own, sharper)
    pictures = [picture for _, picture in read_video(export(tmp_path))]
    assert set(map(number_of, pictures)) >= set(range(5, 55))
    assert pictures[0].shape == (96, 128, 3)
    assert own_codec != codec or pictures[-1].shape == (48, 64, 3)


def test_sound_that_comes_late_or_changes_its_rate_is_all_there(tmp_path):
    def at_16_khz(packet):
        return [packet] if packet.is_video else slower.encode(packet)

    mute = packets_of(film(tmp_path, "a.mp4", range(20)))
    heard, last = (packets_of(film(tmp_path, "b.mov", range(20), sound="aac"), t) for t in (9, 20))
    slower = AacEncoder(next(each.stream for each in last if not each.is_video), (16_000, 2))
    for part in (mute, heard, [made for packet in last for made in at_16_khz(packet)]):
        record(tmp_path, part)
    assert read_sound(export(tmp_path)) == (pytest.approx(12, abs=0.4), pytest.approx(440, abs=3))


def test_what_had_an_event_or_an_alert_is_marked(tmp_path, monkeypatch):
    monkeypatch.setattr(continuous, "_MARGIN_SECONDS", 0.5)
    # By the real clock these visits are long past, and would be forgotten within a second.
    monkeypatch.setattr(continuous, "time", SimpleNamespace(time=lambda: START))
    moments = [("new", "a", 2.8), ("end", "a", 3), ("new", "b", 7), ("alert", "b", 9)]
    fields = {"camera": "door", "media_time": 0, "subject": thing(9)}
    events = [Event(type=k, object_id=o, time=START + t, **fields) for k, o, t in moments]
    segments = record(tmp_path, packets_of(film(tmp_path, "v.mp4", range(50))), events=events)
    assert [each.importance for each in segments] == ["quiet", "event", "quiet", "alert", "alert"]


def test_a_damaged_segment_costs_only_itself(tmp_path, caplog):
    segments = record(tmp_path, packets_of(film(tmp_path, "v.mp4", range(30))))
    segments[1].path_in(tmp_path / "recordings").write_bytes(b"\0" * 900)
    assert numbers_in(export(tmp_path)) == [*range(10), *range(20, 30)]
    assert "is damaged" in caplog.text


def test_an_export_can_be_read_as_it_is_sent(tmp_path):
    class Pipe:
        write = (sent := io.BytesIO()).write

    segments = record(tmp_path, packets_of(film(tmp_path, "v.mov", range(30), sound="aac")))
    joined, sizes = Export(Pipe(), segments, 0, 2 * START), []
    for segment in segments:
        joined.add(segment, read_segment(tmp_path / "recordings", segment))
        sizes.append(Pipe.sent.tell())
    joined.close()
    (tmp_path / "out.mp4").write_bytes(Pipe.sent.getvalue())
    assert sizes[0] > 0 and numbers_in(tmp_path / "out.mp4") == list(range(30))
