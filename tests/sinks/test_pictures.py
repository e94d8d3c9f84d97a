from pathlib import Path

import pytest

import lensflow
from support.media import (
    number_of,
    numbered,
    quadrants,
    read_lines,
    read_picture,
    write_picture,
    write_video,
)
from support.networks import strongest_colour


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_masks_are_class_numbers_at_display_size_and_records_name_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "a.jpg", "b.jpg"):
        write_picture(Path("in", name), quadrants((90, 60)))
    model = strongest_colour(tmp_path)
    lensflow.run("in", pipeline="segment", model=model, masks="m", output="o", results="r.jsonl")
    found = {row["file"]: row["mask_file"] for row in read_lines(Path("r.jsonl"))}
    assert found == {"in/a.jpg": "m/a.jpg.png", "in/a.png": "m/a.png.png", "in/b.jpg": "m/b.png"}
    mask = read_picture("m/b.png")
    assert (mask.shape, mask[10, 10], mask[10, 80], mask[50, 10]) == ((60, 90), 0, 1, 2)
    assert names(Path("o")) == ["a.jpg", "a.png", "b.jpg"]


def test_an_earlier_runs_frames_are_replaced_and_other_files_are_left(tmp_path, clip):
    masks = write_picture(tmp_path / "masks" / "mine.png", numbered(0)).parent
    lensflow.run(clip, pipeline="none", masks=masks)
    lensflow.run(clip, pipeline="none", masks=masks, max_frames=2)
    assert names(masks) == ["frame-000000.png", "frame-000001.png", "mine.png"]
    assert not read_picture(masks / "frame-000001.png").any()


def test_with_several_cameras_each_file_carries_a_name(tmp_path, clip):
    (tmp_path / "other").mkdir()
    twin, out = write_video(tmp_path / "other" / "clip.mkv"), tmp_path / "out"
    lensflow.run(clip, twin, pipeline="none", max_frames=1, output=out / "v.mp4", masks=out)
    wanted = ["clip-2/frame-000000.png", "clip/frame-000000.png", "v-clip-2.mp4", "v-clip.mp4"]
    assert names(out) == wanted


def test_one_picture_holds_a_videos_last_frame(tmp_path, clip):
    lensflow.run(clip, pipeline="none", output=tmp_path / "кадр.png")
    assert number_of(read_picture(tmp_path / "кадр.png")) == 19


def test_a_final_slash_makes_a_folder(tmp_path, clip):
    lensflow.run(clip, pipeline="none", max_frames=1, output=f"{tmp_path}/take.2/")
    assert names(tmp_path / "take.2") == ["frame-000000.jpg"]


@pytest.mark.parametrize(
    ("source", "outputs"),
    [
        ("clip.mp4", {"output": "./clip.mp4"}),
        ("clip.mp4", {"results": "link.mp4"}),
        ("clip.mp4", {"summary": "in/../clip.mp4"}),
        ("clip.mp4", {"results": "r.json", "summary": "r.json"}),
        ("in", {"output": "in"}),
        ("in", {"masks": "in/"}),
        ("in", {"output": "in/a.png"}),
        ("in", {"output": "o", "masks": "o"}),
        ("in/a.png", {"masks": "in"}),
        ("in/a.png", {"output": "in"}),
    ],
)
def test_an_output_may_not_overwrite_an_input_or_another(
    tmp_path, monkeypatch, clip, source, outputs
):
    monkeypatch.chdir(tmp_path)
    Path("link.mp4").hardlink_to(clip)
    write_picture(Path("in/a.png"), numbered(0))
    before = {name: Path(name).read_bytes() for name in names(tmp_path)}
    with pytest.raises(lensflow.ConfigError, match="would overwrite"):
        lensflow.run(source, pipeline="none", **outputs)
    assert {name: Path(name).read_bytes() for name in names(tmp_path)} == before
