import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import lensflow
from lensflow.sources.files.picture_file import read_picture
from lensflow.sources.files.pictures import unique_stems
from support.media import numbered, quadrants, write_picture

STORED_AS = {
    2: np.fliplr,
    3: lambda picture: np.rot90(picture, 2),
    4: np.flipud,
    5: lambda picture: picture.swapaxes(0, 1),
    6: np.rot90,
    7: lambda picture: np.rot90(picture, 2).swapaxes(0, 1),
    8: lambda picture: np.rot90(picture, -1),
}


def image_of(bgr):
    return Image.fromarray(np.ascontiguousarray(bgr[..., ::-1]))


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"p{suffix}"
    exif[0x112] = orientation
    image_of(STORED_AS[orientation](quadrants())).save(path, exif=exif)
    assert np.abs(read_picture(path)[0].astype(int) - quadrants()).mean() < 6


@pytest.mark.parametrize(("mode", "suffix"), [("P", ".png"), ("CMYK", ".jpg"), ("RGB", ".avif")])
def test_other_colour_modes_become_bgr(tmp_path, mode, suffix):
    image_of(quadrants()).convert(mode).save(tmp_path / f"p{suffix}")
    assert np.abs(read_picture(tmp_path / f"p{suffix}")[0].astype(int) - quadrants()).mean() < 6


def test_a_phones_heic_is_read(tmp_path):
    pillow_heif.from_pillow(image_of(quadrants())).save(tmp_path / "IMG.HEIC")
    [result] = lensflow.stream(tmp_path, pipeline="none")
    assert np.abs(result.frame.bgr.astype(int) - quadrants()).mean() < 6


@pytest.mark.parametrize(
    ("stored", "wanted"),
    [
        (np.full((4, 4), 100 * 257, np.uint16), [100, 100, 100]),
        (np.full((4, 4, 3), (257, 514, 25700), np.uint16), [1, 2, 100]),
        (np.full((4, 4), 77, np.uint8), [77, 77, 77]),
        (np.full((4, 4, 4), (10, 20, 30, 0), np.uint8), [10, 20, 30]),
    ],
)
def test_depth_is_scaled_and_alpha_is_dropped(tmp_path, stored, wanted):
    assert read_picture(write_picture(tmp_path / "p.png", stored))[0][0, 0].tolist() == wanted


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [(12_000, 12_000), (60_000, 60_000), (40_000, 2)])
def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path, size):
    path = write_picture(tmp_path / "huge.png", numbered(0))
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", *size)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(lensflow.LensflowError, match="limit of 120 megapixels"):
        read_picture(path)


def test_in_a_folder_a_bad_file_is_listed_and_the_rest_go_on(tmp_path, caplog):
    for name in ("d.png", "a %d.JPG", "c 写真.webp", "sub/e.png", ".hidden.png"):
        write_picture(tmp_path / name, numbered(1))
    (tmp_path / "b.jpg").write_bytes((tmp_path / "a %d.JPG").read_bytes()[:300])
    (tmp_path / "notes.txt").write_text("no picture")
    seen = []
    with pytest.raises(lensflow.LensflowError, match="1 of 4 frames"):
        lensflow.run(tmp_path, pipeline="none", fps=0.1, sinks=[seen.append])
    assert [r.frame.file.name for r in seen] == ["a %d.JPG", "c 写真.webp", "d.png"]
    assert "b.jpg is damaged" in caplog.text


@given(st.sets(st.from_regex(r"[aA](\.jpg|\.png|\.PNG|-2){0,2}\.(jpg|png)", fullmatch=True)))
def test_no_two_pictures_share_a_stem(names):
    stems = unique_stems([Path(name) for name in sorted(names)])
    assert len({stem.casefold() for stem in stems}) == len(names)


@pytest.mark.parametrize(
    "stems",
    [
        "cam2-9 cam2-10 cam10-1 frame1 frame02 frame3",
        "cam1.2 cam1.10",
        "1700000000 1700000000.05 1700000000.125 1700000000.25 1700000000.5 1700000001.0",
    ],
)
def test_numbered_pictures_come_in_the_order_of_their_numbers(tmp_path, stems):
    names = [f"{stem}.png" for stem in stems.split()]
    for name in names:
        write_picture(tmp_path / name, numbered(1))
    assert [r.frame.file.name for r in lensflow.stream(tmp_path, pipeline="none")] == names


def png_chunk(kind, data, damage=0):
    return (
        struct.pack(">I", len(data))
        + kind
        + data
        + struct.pack(">I", zlib.crc32(kind + data) ^ damage)
    )


FLAWS = {
    "no-end-marker.jpg": lambda whole: whole[:-2],
    "line-break-first.jpg": lambda whole: b"\r\n" + whole,
    "short-segment.jpg": lambda whole: whole[:2] + b"\xff\xee\0\7Adobe" + whole[2:],
    "bad-checksum.png": lambda whole: whole[:33] + png_chunk(b"tEXt", b"a\0b", 1) + whole[33:],
    "short-chunk.png": lambda whole: whole[:33] + png_chunk(b"pHYs", b"a") + whole[33:],
    "long-note %d.png": lambda whole: (
        whole[:-12] + png_chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(2 << 20))) + whole[-12:]
    ),
}


@pytest.mark.parametrize("name", FLAWS)
def test_a_flaw_outside_the_pixels_changes_nothing_but_a_cut_is_refused(tmp_path, name):
    path, exif = tmp_path / name, Image.Exif()
    exif[0x0112] = 6
    image = image_of(cv2.GaussianBlur(quadrants((160, 96)), (0, 0), 9))
    if name.endswith("png"):
        image.putalpha(200)
    image.save(path, exif=exif, quality=95)
    (wanted, metadata), whole = read_picture(path), path.read_bytes()
    path.write_bytes(FLAWS[name](whole))
    [result] = lensflow.stream(path, pipeline="none")
    assert result.frame.size == (96, 160)
    assert np.abs(result.frame.bgr.astype(int) - wanted).mean() < 2
    assert np.array_equal(read_picture(path)[1].alpha, metadata.alpha)
    path.write_bytes(FLAWS[name](whole[: len(whole) * 2 // 3]))
    with pytest.raises(lensflow.LensflowError, match="is damaged"):
        read_picture(path)
