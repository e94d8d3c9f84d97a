import av
import numpy as np
import pytest

import lensflow
from support.media import (
    number_of,
    numbered,
    quadrants,
    read_sound,
    read_video,
    write_picture,
    write_video,
)


def copy(source, output, **settings):
    lensflow.run(source, pipeline="none", output=output, **settings)
    return output


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm", ".ts"])
@pytest.mark.parametrize(
    ("name", "sound"), [("in.mp4", "aac"), ("in.mkv", "pcm_s16le"), ("in.ts", "aac")]
)
def test_a_video_keeps_its_frames_and_sound(tmp_path, suffix, name, sound):
    output = copy(write_video(tmp_path / name, 50, sound=sound), tmp_path / f"out: 1%{suffix}")
    assert [number_of(picture) for _, picture in read_video(output)] == list(range(50))
    seconds, pitch = read_sound(output)
    assert (seconds, pitch) == (pytest.approx(2, abs=0.08), pytest.approx(440, abs=2))
    with av.open(f"file:{output}") as container:
        video, audio = (float(s.start_time * s.time_base) for s in container.streams)
    assert abs(video - audio) < 0.05


def test_uneven_timing_is_kept(tmp_path):
    source = write_video(tmp_path / "in.mp4", 5, times=[0, 20, 1500, 1540, 4000])
    found = [time for time, _ in read_video(copy(source, tmp_path / "out.mp4"))]
    assert found == pytest.approx([0, 0.02, 1.5, 1.54, 4], abs=0.001)


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [({"max_frames": 25}, 1), ({"loop": True, "max_frames": 125}, 5), ({"fps": 5}, 2)],
)
def test_the_sound_is_as_long_as_the_picture(tmp_path, settings, seconds):
    output = copy(write_video(tmp_path / "in.mp4", 50, sound="aac"), tmp_path / "o.mp4", **settings)
    assert read_sound(output)[0] == pytest.approx(seconds, abs=0.1)


def test_odd_and_changing_sizes_are_fitted_and_colours_survive(tmp_path):
    write_picture(tmp_path / "in" / "a.png", quadrants((161, 121)))
    write_picture(tmp_path / "in" / "b.png", numbered(40, (50, 100)))
    (_, first), (_, second) = read_video(copy(tmp_path / "in", tmp_path / "out.mp4"))
    assert first.shape == second.shape == (122, 162, 3)
    assert np.abs(first[30::60, 40::80].astype(int) - quadrants((2, 2))).max() <= 6
    assert second[60, [10, 80, 150], 0].tolist() == pytest.approx([0, 180, 0], abs=4)
