"""People from the shared clips. Who is who is model-labelled."""

import cv2

import lensflow
from support.needs import shared


def signing(clip):
    """`again`, `help` and `no` show one man, `bird` another, and `learn` and `walk` a woman."""
    return shared(f"data/clips/signing/{clip}.mkv")


def enrol(folder, name, clip):
    *_, result = lensflow.stream(signing(clip), pipeline="none", max_frames=20)
    path = folder / "known/faces" / name / f"{clip}.jpg"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", result.frame.bgr)[1].tobytes())
    return path
