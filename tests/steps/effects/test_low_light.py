import numpy as np
import pytest

import lensflow
from support.media import write_video


def dimmed(picture, count, gain=0.2):
    noise = np.random.default_rng(1).normal(0, 3, (count, *picture.shape))
    return list((picture * gain + noise).clip(0, 255).astype(np.uint8))


def lit(source):
    return [each.frame.bgr for each in lensflow.stream(source, pipeline="low-light")]


def test_a_well_lit_picture_is_left_as_it_is(face):
    with lensflow.Pipeline("low-light") as lift:
        assert (lift(face).frame.bgr == face).all()


def test_a_dark_video_is_brightened_and_loses_its_noise():
    wall = np.full((120, 160, 3), (120, 150, 200), np.uint8)
    first, *_, last = lit(dimmed(wall, 12))
    assert last.mean() > 140 and last[..., 2].mean() > 1.4 * last[..., 0].mean()
    assert last.std((0, 1)).max() < 4 < first.std((0, 1)).max()  # the gain alone would leave 15


def test_what_moves_leaves_no_trail():
    before = np.full((120, 160, 3), 60, np.uint8)
    after = before.copy()
    before[40:80, 20:60] = after[40:80, 100:140] = 220
    shown = lit([*dimmed(before, 8), *dimmed(after, 1)])[-1].astype(float)
    assert shown[44:76, 24:56].mean() == pytest.approx(shown[:30].mean(), abs=6)
    assert shown[44:76, 104:136].mean() > 170


def test_a_file_keeps_its_colours_and_a_lamp_is_not_clipped(face, tmp_path):
    frames = dimmed(face, 4)
    for each in frames:
        each[:16, :16], each[:16, 16:32] = 140, 220
    shown = lit(write_video(tmp_path / "dark.mp4", frames))[-1].astype(float)
    assert shown[4:12, 4:12].mean() + 3 < shown[4:12, 20:28].mean()
    ours, true = (each[160:190, 200:230].mean((0, 1)) for each in (shown, face))
    assert ours.mean() > 0.7 * true.mean()
    assert ours / ours.sum() == pytest.approx(true / true.sum(), abs=0.04)
