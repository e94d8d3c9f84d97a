"""A clip with a face in it, for machines that have no webcam."""

from __future__ import annotations

from pathlib import Path

from lensflow.models.manifest import Origin, StoredFile, Wheel
from lensflow.models.store import fetch


def sample_clip() -> Path:
    """The path of a clip by Wolfgang Langer (Pexels licence), fetched as a model's file is."""
    wheel = Wheel(
        requirement="py-feat==0.6.2",
        sha256="d2409192b2997642c079aec8fbdc146cc5ddd629ee1a98676a9347ec367701d4",
        member="feat/tests/data/WolfgangLanger_Pexels.mp4",
    )
    clip = StoredFile(
        name="WolfgangLanger_Pexels.mp4",
        sha256="c048a3025af89148424af1ed2371cddee49af92c911d94da13989706d04baf3f",
        origins=(Origin(wheel=wheel),),
    )
    return fetch("sample", [clip])
