"""From packets to segments, and from those to an export, on a made-up clock."""

import asyncio
import io
from dataclasses import replace
from datetime import UTC

import av
import numpy as np
import pytest

from lensflow.core.events import Event
from lensflow.media.packet_encoders import AacEncoder
from lensflow.media.packets import PacketStream
from lensflow.media.playable import PlayableStream
from lensflow.recording.continuous import ContinuousRecorder
from lensflow.recording.coverage import missing_seconds
from lensflow.recording.export import Export
from lensflow.recording.recorder import CameraStreams
from lensflow.storage.segments import read_segment, segments_between
from support.library import library_in
from support.media import number_of, numbered, read_sound, read_subtitles, read_video, write_video
from support.packets import START, packets_of
from support.scenes import thing
from support.tunables import tune


@pytest.fixture(autouse=True)
def _short_segments(monkeypatch):
    tune(monkeypatch, segment=2)


def film(tmp_path, name, numbers, size=(64, 48), **options):
    pictures = [numbered(number, size) for number in numbers]
    return write_video(tmp_path / name, pictures, rate=5, **options)


def record(tmp_path, own, sharper=(), events=(), motion=()):
    """Events and motion come when the packets have reached their media times."""
    library, inlets = library_in(tmp_path), (PacketStream(), PacketStream())
    first, second = map(PlayableStream, inlets)
    streams = CameraStreams(camera="door", own=first, sharper=second if sharper else None)
    recorder = ContinuousRecorder(streams, library)
    work = [(event.media_time, recorder.mark, [event]) for event in events]
    work += [(moment, recorder.note_motion, moment) for moment in motion]
    for inlet, packets in zip(inlets, (own, sharper), strict=True):
        publish = {True: inlet.publish_video, False: inlet.publish_audio}
        work += [(packet.media_time, publish[packet.is_video], packet) for packet in packets]
    for _, give, what in sorted(work, key=lambda each: each[0]):
        give(what)
        recorder.step()
    recorder.finish()
    asyncio.run(library.close())
    assert not library.metrics_of("recording").failed
    return library.segments("door", 0, 2 * START)


def exported(tmp_path, start=0, end=99):
    folder, span = tmp_path / "recordings", (START + start, START + end)
    segments = segments_between([folder / "door"], *span)
    joined = Export(tmp_path / "out.mp4", segments, *span, UTC)
    for segment in segments:
        joined.add(segment, read_segment(folder, segment))
    joined.close()
    return [(round(s.before - START), round(s.after - START)) for s in joined.splices]


def export(tmp_path, start=0, end=99):
    exported(tmp_path, start, end)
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


def test_a_span_begins_at_the_key_frame_before_it_and_a_gap_is_closed_up_and_named(tmp_path):
    first = packets_of(film(tmp_path, "v.mp4", range(50)))
    late = [replace(p, time=p.time + 60) if p.media_time >= 4.99 else p for p in first]
    starts = [round(segment.start - START) for segment in record(tmp_path, late)]
    assert starts == [0, 2, 4, 65, 67, 69]
    assert numbers_in(export(tmp_path, 3.5, 66.1)) == list(range(15, 31))
    assert read_video(tmp_path / "out.mp4")[-1][0] == pytest.approx(3)
    [notice, *_] = read_subtitles(tmp_path / "out.mp4")
    assert notice.startswith("0:01:00 is missing, from ")
    assert exported(tmp_path, -30, 99) == [(-30, 0), (5, 65), (70, 99)]
    assert exported(tmp_path, 0.5, 4) == [] and read_subtitles(tmp_path / "out.mp4") == []
    segments = segments_between([tmp_path / "recordings/door"], START, START + 99)
    assert missing_seconds(segments, START, START + 99) == pytest.approx(89, abs=0.1)


def test_stretches_with_the_same_times_are_exported_one_after_the_other(tmp_path):
    packets = packets_of(film(tmp_path, "v.mp4", range(50)))
    record(tmp_path, [replace(p, time=p.time + 0.7) for p in packets[:25]])
    record(tmp_path, [replace(p, time=p.time - 3.9) for p in packets[25:]])
    assert exported(tmp_path, 0, 6) == [(6, 1)]
    assert numbers_in(tmp_path / "out.mp4") == list(range(50))
    assert "goes back by 0:00:05" in read_subtitles(tmp_path / "out.mp4")[0]


def test_a_clock_that_is_set_back_moves_nothing_that_was_recorded_before(tmp_path):
    packets = packets_of(film(tmp_path, "v.mp4", range(30)))
    stepped = [replace(p, time=p.time - 3600) if p.media_time > 2.5 else p for p in packets]
    assert [round(each.start - START) for each in record(tmp_path, stepped)] == [-3597, -3595, 0, 2]


def test_an_h265_stream_that_changes_its_size_goes_on_in_another_file(tmp_path):
    parts = (("a.ts", range(7), (64, 48)), ("b.ts", range(7, 20), (96, 64)))
    both = b"".join(film(tmp_path, *part, codec="libx265").read_bytes() for part in parts)
    (tmp_path / "both.ts").write_bytes(both)
    files = [
        s.path_in(tmp_path / "recordings")
        for s in record(tmp_path, packets_of(tmp_path / "both.ts"))
    ]
    pictures = [picture for path in files for _, picture in read_video(path)]
    assert [picture.shape[1] for picture in pictures] == [64] * 7 + [96] * 13
    assert list(map(number_of, pictures)) == pytest.approx(range(20), abs=1)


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
        return [packet] if packet.is_video else slower.add(packet)

    mute = packets_of(film(tmp_path, "a.mp4", range(20)))
    heard, last = (packets_of(film(tmp_path, "b.mov", range(20), sound="aac"), t) for t in (9, 20))
    slower = AacEncoder(next(each.stream for each in last if not each.is_video), (16_000, 2))
    for part in (mute, heard, [made for packet in last for made in at_16_khz(packet)]):
        record(tmp_path, part)
    assert read_sound(export(tmp_path)) == (pytest.approx(12, abs=0.4), pytest.approx(440, abs=3))


def test_what_had_an_event_or_an_alert_is_marked(tmp_path, monkeypatch):
    tune(monkeypatch, segment_margin=0.5)
    moments = [("new", "a", 2.8), ("end", "a", 3), ("new", "b", 7), ("alert", "b", 9)]
    fields = {"camera": "door", "time": 0, "subject": thing(9)}
    events = [Event(type=k, object_id=o, media_time=t, **fields) for k, o, t in moments]
    segments = record(tmp_path, packets_of(film(tmp_path, "v.mp4", range(50))), events=events)
    assert [each.importance for each in segments] == ["quiet", "event", "quiet", "alert", "alert"]


def test_motion_that_no_detector_names_is_kept_as_an_event_with_its_margin(tmp_path, monkeypatch):
    tune(monkeypatch, segment_margin=1)
    segments = record(tmp_path, packets_of(film(tmp_path, "v.mp4", range(50))), motion=[4.5])
    assert [each.importance for each in segments] == ["quiet", "event", "event", "quiet", "quiet"]
    assert [each.motion for each in segments] == [0, 0, 1, 0, 0]


def test_a_damaged_segment_costs_only_itself(tmp_path, caplog):
    segments = record(tmp_path, packets_of(film(tmp_path, "v.mp4", range(30))))
    segments[1].path_in(tmp_path / "recordings").write_bytes(b"\0" * 900)
    assert numbers_in(export(tmp_path)) == [*range(10), *range(20, 30)]
    assert "is damaged" in caplog.text and exported(tmp_path, 0, 6) == [(2, 4)]


def test_a_segment_that_is_cut_off_anywhere_gives_the_frames_that_it_has(tmp_path):
    noisy = np.random.default_rng(0).integers(0, 255, (20, 48, 64, 3), np.uint8)
    source = write_video(
        tmp_path / "v.mp4",
        list(noisy),
        rate=5,
        set_up=lambda s: s.codec_context.options.update(sc_threshold="0"),
    )
    last = record(tmp_path, packets_of(source))[-1].path_in(tmp_path / "recordings")
    content, counts = last.read_bytes(), []
    for kept in (*range(0, len(content), 3000), *range(len(content) - 900, len(content), 9)):
        last.write_bytes(content[:kept])
        counts.append(len(read_video(export(tmp_path, 0, 4))))
    assert counts[0] == 10 and counts[-1] == 20 and len(set(counts)) > 6
    last.write_bytes(b"")
    assert "is missing" in read_subtitles(export(tmp_path, 0, 4.1))[0]


def test_an_export_can_be_read_as_it_is_sent(tmp_path):
    class Pipe:
        write = (sent := io.BytesIO()).write

    segments = record(tmp_path, packets_of(film(tmp_path, "v.mov", range(30), sound="aac")))
    joined, sizes = Export(Pipe(), segments, 0, 2 * START, UTC), []
    for segment in segments:
        joined.add(segment, read_segment(tmp_path / "recordings", segment))
        sizes.append(Pipe.sent.tell())
    joined.close()
    (tmp_path / "out.mp4").write_bytes(Pipe.sent.getvalue())
    assert sizes[0] > 0 and numbers_in(tmp_path / "out.mp4") == list(range(30))
