import logging
import os
import signal
from itertools import accumulate, cycle, islice
from types import SimpleNamespace

import av
import numpy as np
import pytest
from av.codec.context import Flags

import lensflow
from lensflow.cli.commands.upscale import upscale
from lensflow.tools.batch import parts
from lensflow.tools.batch.meter import Meter
from support.media import number_of, numbered, read_video, write_video

FLAGS = {"model": "upscaler-video"}


def run(source, output, **flags):
    upscale(str(source), {"output": output, **FLAGS, **flags}, retry_failed=False, overwrite=False)


def packets(path, kind):
    with av.open(path) as container:
        found = container.demux(container.streams.get({kind: 0})[0])
        return sorted((p.pts * p.time_base, p.size) for p in found if p.size)


@pytest.fixture
def short_parts(monkeypatch):
    monkeypatch.setattr(parts, "_MOST_FRAMES", 6)


@pytest.fixture
def interrupt(monkeypatch, short_parts):
    """Runs until Ctrl-C comes, in the third part."""

    def advance(meter, work):
        meter.done += work
        if meter.done > 0.6:
            raise KeyboardInterrupt

    def interrupted(source, output):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Meter, "advance", advance)
            run(source, output)

    return interrupted


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("b.mp4", "h264"),
        ("b.ts", "h264"),
        ("b.mkv", "h265"),
        ("b.webm", "vp9"),
        ("b.mp4", "av1"),
        ("b.mov", "prores"),
        ("b.mkv", "ffv1"),
    ],
)
def test_parts_give_the_times_and_sound_of_one_piece(tmp_path, short_parts, name, codec):
    times = [0, *accumulate(islice(cycle([200, 200, 20, 20, 20, 20]), 18))]
    source = write_video(tmp_path / "a.mkv", 19, times=times, sound="aac")
    run(source, joined := tmp_path / name, codec=codec)
    piece = joined.with_stem("piece")
    lensflow.run(source, pipeline="upscale", output=piece, codec=codec, quality="high")
    frames = read_video(joined)
    assert [number_of(picture) for _, picture in frames] == list(range(19))
    assert [time for time, _ in frames] == [time for time, _ in read_video(piece)]
    assert packets(joined, "audio") == packets(piece, "audio")
    assert {path.name for path in tmp_path.iterdir()} == {"a.mkv", name, piece.name}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (None, "after frame 12."),
        ("part", "after frame 6."),
        ("source", "starts again"),
        ("quality", "starts again"),
        ("model", "starts again"),
    ],
)
def test_only_whole_parts_of_the_same_work_are_used(tmp_path, interrupt, caplog, change, said):
    caplog.set_level(logging.INFO, "lensflow")
    source, target = write_video(tmp_path / "a.mp4", 20), tmp_path / "b.mp4"
    target.write_bytes(b"earlier")
    interrupt(source, target)
    [folder] = tmp_path.glob(".*")
    assert target.read_bytes() == b"earlier"
    wanted = list(range(20))
    if change == "part":
        os.truncate(folder / "1.part", 200)
    elif change == "source":
        wanted.reverse()
        write_video(source, [numbered(index) for index in wanted])
    flags = {"quality": {"quality": 15}, "model": {"model": "upscaler"}}.get(change, {})
    run(source, target, **flags)
    assert said in caplog.text
    assert [number_of(picture) for _, picture in read_video(target)] == wanted
    assert not folder.exists()


def test_a_folders_video_goes_on_too(tmp_path, interrupt, caplog):
    caplog.set_level(logging.INFO, "lensflow")
    (tmp_path / "in").mkdir()
    write_video(tmp_path / "in/a.mp4", 20)
    interrupt(tmp_path / "in", tmp_path / "out")
    run(tmp_path / "in", tmp_path / "out")
    assert "after frame 12." in caplog.text and len(read_video(tmp_path / "out/a.mp4")) == 20


def test_each_field_becomes_a_frame_in_its_turn(tmp_path, short_parts):
    def interlace(stream):
        stream.codec_context.flags |= Flags.interlaced_dct

    fields = np.full((20, 48, 256, 3), 40, np.uint8)
    for index, field in enumerate(fields):
        field[:, 8 * index : 8 * index + 32] = 220
    woven = fields[1::2].copy()
    woven[:, 1::2] = fields[::2, 1::2]  # the bottom field is first
    run(write_video(tmp_path / "a.mkv", list(woven), set_up=interlace), tmp_path / "b.mp4")
    times, pictures = zip(*read_video(tmp_path / "b.mp4"), strict=True)
    assert times == pytest.approx(np.arange(20) / 50)
    assert np.abs(np.array(pictures, int)[:, ::2, ::2] - fields).mean((1, 2, 3))[1:-1].max() < 3


def test_a_killed_run_goes_on(command, tmp_path):
    write_video(tmp_path / "a.mp4", [numbered(index % 50) for index in range(1000)])
    arguments = "upscale", "a.mp4", "--output", "b.mp4", "--model", "upscaler-video"
    running = command(*arguments)
    running.until(lambda: list(tmp_path.glob(".*.parts/0.part")))
    running.stop(signal.SIGKILL, -signal.SIGKILL)
    assert "Going on after frame" in command(*arguments).finish().log
    numbers = [number_of(picture) for _, picture in read_video(tmp_path / "b.mp4")]
    assert numbers == [index % 50 for index in range(1000)]
    assert not list(tmp_path.glob(".*b.mp4*")) + list(tmp_path.glob(".*.parts"))


def test_the_time_left_is_said_once_and_goes_by_this_run_alone(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "lensflow")
    clock = SimpleNamespace(monotonic=iter([0, 3, 6, 9]).__next__)
    monkeypatch.setattr("lensflow.tools.batch.meter.time", clock)
    meter = Meter(3602, done=1800)
    for _ in range(3):
        meter.advance(1)
    assert caplog.messages == ["This will take about 90 minutes more."]
