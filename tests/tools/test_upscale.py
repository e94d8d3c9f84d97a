import csv
import os
import signal

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

import lensflow
from lensflow.cli.commands.upscale import upscale
from lensflow.tools.batch.failures import FailureLog
from lensflow.tools.bench.timings_file import TimingsFile
from support.media import (
    number_of,
    quadrants,
    read_picture,
    read_sound,
    read_video,
    write_picture,
    write_video,
)


def run(source, output, *, retry_failed=False, overwrite=False, **flags):
    upscale(
        str(source), {"output": output, **flags}, retry_failed=retry_failed, overwrite=overwrite
    )


def files_in(folder):
    return {p.relative_to(folder).as_posix(): p.stat().st_ino for p in folder.rglob("*.*")}


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "in 照片"
    for name in ("a.png", "a.jpg", "day 2/B.JPG", "été.webp", ".hidden/c.png", "._a.png"):
        write_picture(folder / name, quadrants((33, 21)))
    (folder / "notes.txt").write_text("not a picture")
    return folder


def test_a_folder_keeps_its_names_and_lists_what_failed(command, photos, tmp_path):
    (photos / "day 2/broken\n.png").write_bytes((photos / "a.png").read_bytes()[:60])
    out = photos / "large"
    log = command("upscale", photos, "--scale", 3, "--output", out).finish(1).log
    assert "4 upscaled, 1 failed, 1 passed over as not pictures." in log
    assert files_in(out).keys() == {"a.png", "a.jpg", "day 2/B.JPG", "été.webp", "failed.log"}
    assert read_picture(out / "day 2/B.JPG").shape == (63, 99, 3)
    [(name, reason)] = FailureLog(out).reasons.items()
    assert name == "day 2/broken\n.png" and "is damaged" in reason

    write_picture(photos / name, quadrants())
    write_picture(photos / "new.png", quadrants())
    before = files_in(out)
    run(photos, out, scale=3, retry_failed=True)
    assert files_in(out).keys() ^ before.keys() == {name, "failed.log"}


def test_a_second_run_does_only_what_is_new_changed_or_spoilt(photos, tmp_path):
    out = tmp_path / "out"
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(quadrants()).save(photos / "turned.jpg", exif=exif)
    os.utime(photos / "été.webp", (4e9, 4e9))
    run(photos, out)

    def redone(**options):
        for name in files_in(out):
            os.link(out / name, tmp_path / f"held-{os.urandom(6).hex()}")  # no number is reused
        before = files_in(out)
        run(photos, out, **options)
        return {name for name, number in files_in(out).items() if before.get(name) != number}

    assert redone() == set()
    (out / "a.jpg").write_bytes(b"")
    os.utime(out / "a.png", (1e9, 1e9))
    (out / ".lensflow-1-1.partial").write_bytes(b"half")
    assert redone() == {"a.jpg", "a.png"}
    assert len(redone(scale=3)) == len(redone(scale=3, overwrite=True)) == len(files_in(out)) == 5


def test_a_stopped_run_leaves_whole_files_and_goes_on(command, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (200, 300, 3), np.uint8)
    for number in range(30):
        write_picture(tmp_path / "in" / f"{number}.jpg", noise)
    running = command("upscale", "in", "--output", "out")
    running.until(lambda: list(tmp_path.glob("out/*.jpg")))
    running.stop(signal.SIGINT, 130)
    assert all(read_picture(p).shape == (400, 600, 3) for p in tmp_path.glob("out/*.jpg"))
    assert "done before" in command("upscale", "in", "--output", "out").finish().log
    assert len(files_in(tmp_path / "out")) == 30


def test_formats_that_are_not_written_become_png_and_animations_fail(tmp_path):
    folder, image = tmp_path / "in", Image.fromarray(quadrants())
    write_picture(folder / "a.heic.png", quadrants((8, 8)))
    pillow_heif.from_pillow(image).save(folder / "a.heic")
    image.save(folder / "still.gif")
    image.save(folder / "moving.gif", save_all=True, append_images=[image.rotate(90)])
    (folder / "circle").symlink_to(folder)
    with pytest.raises(lensflow.LensflowError, match="1 failed"):
        run(folder, tmp_path / "out")
    sizes = {p.name: Image.open(p).size for p in (tmp_path / "out").rglob("*.png")}
    assert sizes == {
        "a.heic.png": (16, 16),
        "a.heic.png.png": (128, 96),
        "still.gif.png": (128, 96),
    }
    assert "several pictures" in FailureLog(tmp_path / "out").reasons["moving.gif"]


def test_no_input_is_ever_overwritten(tmp_path):
    for name in ("in/a.png", "in/in/a.png"):
        write_picture(tmp_path / name, quadrants())
    for source, output in (("in", "in"), ("in", "."), ("in/a.png", "in"), ("in/a.png", "in/a.png")):
        with pytest.raises(lensflow.ConfigError, match="would overwrite"):
            run(tmp_path / source, tmp_path / output)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_of_failures_that_was_edited_is_still_read(tmp_path, encoding):
    (tmp_path / "failed.log").write_bytes("é.png\twhy\r\n\r\nb/c.png\r\n".encode(encoding))
    assert FailureLog(tmp_path).reasons == {"é.png": "why", "b/c.png": ""}


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
def test_alpha_is_kept_without_a_dark_fringe(tmp_path, suffix):
    pixels = np.zeros((24, 32, 4), np.uint8)
    pixels[:, :16] = 250, 200, 40, 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    run(tmp_path / "a.png", tmp_path / f"b{suffix}", scale=4)
    large = np.asarray(Image.open(tmp_path / f"b{suffix}"))
    assert large[48, [0, 55, 72, 127], 3].tolist() == [255, 255, 0, 0]
    assert np.abs(large[large[..., 3] > 20][:, :3] - np.array([250, 200, 40])).max() < 8


@pytest.mark.parametrize(("mode", "wanted"), [("L", "L"), ("LA", "LA"), ("1", "L"), ("P", "RGB")])
def test_grey_stays_grey(tmp_path, mode, wanted):
    Image.fromarray(quadrants()).convert(mode).save(tmp_path / "a.png")
    lensflow.run(tmp_path / "a.png", pipeline="upscale", output=tmp_path / "b.png")
    assert Image.open(tmp_path / "b.png").mode == wanted


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_a_photo_comes_out_upright_with_its_profile_and_date(tmp_path, suffix):
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif[274], exif[306] = 6, "2020:01:02 03:04:05"
    source, target = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"
    Image.fromarray(np.rot90(quadrants()[..., ::-1])).save(source, exif=exif, icc_profile=profile)
    run(source, target)
    large = Image.open(target)
    assert large.info["icc_profile"] == profile
    assert (large.getexif().get(274), large.getexif()[306]) == (None, exif[306])
    assert np.abs(read_picture(target).astype(int) - quadrants((128, 96))).mean() < 8


def test_a_video_keeps_its_timing_and_sound(command, tmp_path):
    times = [0, 40, 80, 200, 240, 400, 440, 480, 520, 560]
    write_video(tmp_path / "v.mkv", 10, times=times, sound="aac")
    command("upscale", "v.mkv", "--scale", 4, "--output", "large/").finish()
    frames = read_video(tmp_path / "large/v.mkv")
    start = frames[0][0]
    assert [round(1000 * (time - start)) for time, _ in frames] == times
    assert [number_of(picture) for _, picture in frames] == list(range(10))
    assert frames[0][1].shape == (192, 256, 3)
    assert read_sound(tmp_path / "large/v.mkv") == pytest.approx((0.4, 440), rel=0.15)


def test_bench_compares_with_f32_and_appends_to_a_table(command, tmp_path):
    clip = write_video(tmp_path / "=1+1.mp4", [quadrants((80, 48))] * 9)
    for _ in range(2):
        flags = "--pipeline", "upscale", "--scale", 3, "--device", "cpu", "--precision", "f32"
        out = (
            command("bench", clip, *flags, "--seconds", 0.3, "--no-sweep", "--csv", "t.csv")
            .finish()
            .out
        )
    assert out.split()[-3:] == ["240x144", "inf", "passes"]
    rows = list(csv.DictReader((tmp_path / "t.csv").open()))
    assert [(row["device"], row["model"]) for row in rows] == [("CPU", "upscaler")] * 2
    assert float(rows[0]["compile_s"]) > 0 < float(rows[1]["warm_ms"])


def test_timings_follow_a_table_that_a_spreadsheet_saved(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(b"\xef\xbb\xbfwarm_ms;device;note\r\n1;CPU;mine")
    TimingsFile(path, ["device", "warm_ms"]).append({"device": "=GPU", "warm_ms": 2})
    assert path.read_text().splitlines()[1:] == ["1;CPU;mine", "2;'=GPU;"]
    path.write_text("name,price\n")
    with pytest.raises(lensflow.ConfigError, match="not a table of timings"):
        TimingsFile(path, ["device", "warm_ms"])
