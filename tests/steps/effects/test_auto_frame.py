import cv2
import numpy as np
import pytest

import lensflow
from support.media import write_video


@pytest.mark.parametrize("pipeline", ["auto-frame", "video-call"])
def test_the_face_is_brought_to_the_middle_and_its_box_with_it(face, tmp_path, pipeline):
    aside = cv2.copyMakeBorder(face, 200, 160, 200, 600, cv2.BORDER_REPLICATE)
    *_, result = lensflow.stream(write_video(tmp_path / "v.mp4", [aside] * 5), pipeline=pipeline)
    with lensflow.Pipeline("faces") as find:
        [before], [after] = find(aside).objects, find(result.frame.bgr).objects
    assert result.frame.size == (1280, 720)
    assert np.mean(before.box[::2]) < 480 and np.mean(after.box[::2]) == pytest.approx(640, abs=60)
    assert result.objects[0].box == pytest.approx(after.box, abs=25)
