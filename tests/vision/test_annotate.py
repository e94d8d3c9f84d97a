import numpy as np

from lensflow import Detection
from lensflow.core.result import Display
from lensflow.models.manifest import load_manifest
from lensflow.plugins import with_mask
from lensflow.vision.annotate import paint
from support.media import result_of

GREY = np.full((200, 19 * 20, 3), 128, np.uint8)


def test_every_part_of_a_face_gets_a_colour_of_its_own():
    mask = np.arange(19, dtype=np.uint8).repeat(20)[None].repeat(200, 0)
    classes = load_manifest("face-parser").labels
    painted = paint(with_mask(result_of(GREY), mask, classes))[100, 10::20].tolist()
    colours = dict(zip(classes, map(tuple, painted), strict=True))
    assert colours["background"] == (128, 128, 128)
    assert all(colours[f"l_{part}"] == colours[f"r_{part}"] for part in ("eye", "brow", "ear"))
    assert len({*colours.values()}) == 19 - 3
    assert (GREY == 128).all()


def test_mirroring_moves_the_box_and_leaves_the_readout_readable():
    face = Detection(label="face", score=0.9, box=(150, 100, 170, 150))
    result = result_of(GREY, objects=(face,), latency_ms=12, display=Display(fps=30))
    plain, mirrored = (paint(result, readout=True, mirror=mirror) for mirror in (False, True))
    assert np.flatnonzero(plain[125, :, 0] != 128).tolist() == [150, 170]
    assert np.flatnonzero(mirrored[125, :, 0] != 128).tolist() == [210, 230]
    assert (plain[:12] == mirrored[:12]).all()
    assert (plain[:12] != 128).any()
