import numpy as np
import pytest

import lensflow
from support.media import quadrants, read_picture, write_picture, write_video
from support.scenes import showing, thing


@pytest.mark.parametrize(("rotate", "turns"), [(90, -1), ("180", 2), (270, 1), (-90, 1)])
def test_a_picture_is_turned_clockwise_with_its_alpha(tmp_path, rotate, turns):
    picture = np.dstack([quadrants(), quadrants()[..., 0]])
    source, output = write_picture(tmp_path / "a.png", picture), tmp_path / "b.png"
    lensflow.run(source, pipeline="none", rotate=rotate, output=output)
    assert np.array_equal(read_picture(output), np.rot90(picture, turns))


def test_any_other_angle_is_refused(clip):
    with pytest.raises(lensflow.ConfigError, match="give 90, 180 or 270"):
        lensflow.stream(clip, rotate=45)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"], ids=["copied", "encoded again"])
@pytest.mark.parametrize("flagged", [0, 90])
def test_a_clip_plays_as_the_steps_saw_it(tmp_path, codec, flagged):
    pictures = [showing(thing(20 * step))[::4, ::4].copy() for step in range(1, 31)]
    source = write_video(
        tmp_path / "v.mp4",
        pictures,
        rate=10,
        codec=codec,
        set_up=lambda stream: stream.set_display_rotation(flagged),
    )
    seen, events = [], []
    outputs = {"sinks": [seen.append], "on_event": events.append, "state_dir": tmp_path}
    lensflow.run(source, pipeline="motion", rotate=270, clips=True, **outputs)
    [first] = lensflow.stream(events[0]["clip"], pipeline="none", max_frames=1)
    wanted = np.rot90(pictures[0], 1 + flagged // 90).astype(int)
    for frame in (seen[0].frame, first.frame):
        assert frame.size == wanted.shape[1::-1] and np.abs(frame.bgr - wanted).mean() < 10
