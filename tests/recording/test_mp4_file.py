import resource
import signal

import psutil
import pytest

from lensflow.recording.export import _packets_in
from lensflow.recording.mp4_file import Mp4File
from lensflow.storage.segments import Segment


def test_a_full_disk_leaves_no_file_and_no_descriptor(clip, tmp_path):
    segment = Segment(folder="a", start=1e9, seconds=1, codec="h264", importance="quiet")
    file = Mp4File(tmp_path / "new.mp4", next(_packets_in(segment, clip.read_bytes())))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises(OSError):
            file.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not (tmp_path / "new.mp4").exists()
    assert not [each for each in psutil.Process().open_files() if "new.mp4" in each.path]
