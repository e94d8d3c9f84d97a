import os
import time

from lensflow.core.metrics import OutputMetrics
from lensflow.storage.media_store import MediaStore


def leave(folder, name, days_ago):
    path = folder / "clips/door" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(1000))
    os.utime(path, (time.time() - days_ago * 86_400,) * 2)
    return path


def test_the_oldest_go_by_age_and_by_size_and_only_our_own(tmp_path):
    old, middle, new = (leave(tmp_path, f"{days:032}.mp4", days) for days in (9, 3, 1))
    users = leave(tmp_path, "keep.mp4", 99)
    metrics = OutputMetrics("clips")
    shelf = MediaStore(tmp_path, "clip", metrics, megabytes=0.0035, days=7)
    shelf.expire()
    assert [path.exists() for path in (old, middle, new)] == [False, True, True]
    shelf.make_room(2000)
    assert [path.exists() for path in (middle, new, users)] == [False, True, True]
    assert metrics.dropped == 1
