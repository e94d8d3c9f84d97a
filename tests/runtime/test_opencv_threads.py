import cv2
import pytest

import lensflow


@pytest.mark.parametrize(("variable", "during"), [(None, 1), ("3", 3)])
def test_opencv_has_one_thread_only_during_a_run(clip, monkeypatch, variable, during):
    monkeypatch.delenv("OPENCV_FOR_THREADS_NUM", raising=False)
    if variable:
        monkeypatch.setenv("OPENCV_FOR_THREADS_NUM", variable)
    before, seen = cv2.getNumThreads(), []
    cv2.setNumThreads(3)
    lensflow.run(clip, pipeline="none", sinks=[lambda _: seen.append(cv2.getNumThreads())])
    after = cv2.getNumThreads()
    cv2.setNumThreads(before)
    assert (seen[10], after) == (during, 3)
