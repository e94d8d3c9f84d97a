import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lensflow.vision.upscale_tiles import tiles_of

sides = st.integers(1, 300)


@given(
    st.tuples(sides, sides), st.tuples(st.integers(24, 90), st.integers(24, 90)), st.integers(0, 8)
)
def test_tiles_keep_each_pixel_once_and_read_past_every_inner_edge(size, largest, overlap):
    kept, shapes = np.zeros(size[::-1], int), set()
    for tile in tiles_of(size, largest, overlap):
        kept[tile.kept] += 1
        shapes.add(kept[tile.read].shape)
        for read, own, length in zip(tile.read, tile.kept, size[::-1], strict=True):
            assert read.start <= max(own.start - overlap, 0)
            assert min(own.stop + overlap, length) <= read.stop <= length
    assert (kept == 1).all()
    [(height, width)] = shapes
    assert width <= largest[0] and height <= largest[1]
