import dataclasses
import itertools
import pickle

import av
import cv2
import numpy as np
import pytest

import lensflow
from lensflow.core.errors import DownloadError, InferenceError
from lensflow.core.picture import Picture
from lensflow.inference.openvino.infer_queue import OpenVinoQueue
from lensflow.vision.blur import blurred
from lensflow.vision.compositing import Cutout
from support.media import (
    number_of,
    numbered,
    quadrants,
    read_lines,
    read_picture,
    read_video,
    write_picture,
    write_video,
)
from support.scenes import YARD

# Places in the sample picture.
NOSE, CHEST, WINDOW = np.s_[160:190, 200:230], np.s_[320:355, 150:300], np.s_[20:200, 400:475]


@pytest.fixture
def video(face, tmp_path):
    return write_video(tmp_path / "face.mp4", [face] * 6)


def pictures(source, pipeline="replace-background", **settings):
    return [each.frame.bgr for each in lensflow.stream(source, pipeline=pipeline, **settings)]


def kept_of(picture):
    """What is not the blue background."""
    return np.abs(picture - np.array([255, 0, 0])).max(2) > 5


def roughness(picture):
    return np.abs(cv2.Laplacian(picture, cv2.CV_32F, ksize=3)).mean()


def test_blur_keeps_the_body_as_well_as_the_face(video):
    plain, shown = pictures(video, "none")[-1], pictures(video, "blur-background")[-1]
    assert (shown[NOSE] == plain[NOSE]).all() and (shown[CHEST] == plain[CHEST]).all()
    assert roughness(shown[WINDOW]) < roughness(plain[WINDOW]) / 2


def test_the_person_leaves_no_halo_in_the_blur():
    picture = np.full((360, 640, 3), 30, np.uint8)
    picture[100:, 200:400] = 250
    person = Cutout(np.s_[100:360, 200:400], np.full((260, 200), 255, np.uint8))
    assert blurred(Picture.of(picture), [person], 0.5)[0][:, :200].max() <= 32


@pytest.mark.parametrize("pipeline", ["blur-background", "replace-background"])
def test_video_needs_no_parser(command, video, pipeline):
    log = command("run", video, "--pipeline", pipeline, "--output", "out.mp4").finish().log
    assert "selfie" in log and "face-parser" not in log


def test_reading_a_result_runs_no_parser(video):
    [result, *_] = lensflow.stream(video, pipeline="blur-background")
    assert (result.objects, result.masks, [*result.mattes]) == ((), (), ["person"])


def test_faces_and_segments_are_there_for_whoever_asks_for_them(video):
    results = list(lensflow.stream(video, pipeline="blur-background", faces=True))
    for result in (results[3], results[0], dataclasses.replace(results[1], latency_ms=1)):
        [face] = result.objects
        assert face.label == "face" and face.segments["skin"] > 0.03 < result.segments["hair"]
        assert result.mask[NOSE].all() and result.to_dict()["objects"]
    assert pickle.loads(pickle.dumps(results[2].objects)) == results[2].objects


def test_records_of_a_blurred_video_have_its_faces(video, tmp_path):
    lensflow.run(video, pipeline="blur-background", results=tmp_path / "records.jsonl")
    assert all(record["segments"]["skin"] for record in read_lines(tmp_path / "records.jsonl"))


def test_with_nobody_in_view_the_room_stays_hidden(face, tmp_path):
    room = cv2.resize(YARD, (480, 360))
    shown = pictures(write_video(tmp_path / "v.mp4", [room, face, face, room]), background="blue")
    assert [not kept_of(each).any() for each in shown] == [True, False, False, True]


def test_a_frame_whose_inference_failed_is_not_written(video, tmp_path, monkeypatch):
    infer, calls = OpenVinoQueue.infer, itertools.count()

    async def sometimes(queue, *arguments, **options):
        if next(calls) == 2:
            raise InferenceError("The device is gone.")
        return await infer(queue, *arguments, **options)

    monkeypatch.setattr(OpenVinoQueue, "infer", sometimes)
    with pytest.raises(lensflow.LensflowError):
        lensflow.run(
            video, pipeline="replace-background", background="blue", output=tmp_path / "o.mp4"
        )
    written = read_video(tmp_path / "o.mp4")
    assert written and all(each[WINDOW][..., 2].max() < 40 for _, each in written)


def test_a_picture_fills_the_frame_without_being_stretched(video, tmp_path):
    wide = np.hstack([np.zeros((60, 60, 3), np.uint8), quadrants((80, 60)), numbered(0, (60, 60))])
    shown = pictures(video, background=write_picture(tmp_path / "wide.png", wide))[-1]
    corners = shown[[5, 5, 200], [5, -5, -5]]
    assert np.allclose(corners, [[0, 0, 255], [0, 255, 0], [255, 255, 255]], atol=4)


def test_a_video_behind_plays_at_its_own_rate_and_repeats(face, tmp_path):
    behind = write_video(tmp_path / "behind.mp4", 3, rate=10)
    source = write_video(tmp_path / "face.mp4", [face] * 9, rate=20)
    numbers = [number_of(each[WINDOW]) for each in pictures(source, background=behind)]
    assert numbers == [0, 0, 1, 1, 2, 2, 0, 0, 1]


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.jpg", "there is no file"), ("bad.jpg", "is damaged"), ("bad.mp4", "is not a video")],
)
def test_a_bad_background_is_refused_before_anything_is_written(video, tmp_path, name, message):
    for bad in ("bad.jpg", "bad.mp4"):
        (tmp_path / bad).write_text("nothing")
    settings = {"background": tmp_path / name, "output": tmp_path / "out.mp4"}
    with pytest.raises(lensflow.ConfigError, match=message):
        lensflow.run(video, pipeline="replace-background", **settings)
    assert not (tmp_path / "out.mp4").exists()


def with_alpha(path):
    if path.suffix in (".png", ".webp"):
        return read_picture(path)
    with av.open(path) as container:
        stream = container.streams.video[0]
        if path.suffix == ".mov":
            return next(container.decode(stream)).to_ndarray(format="bgra")
        decoder = av.CodecContext.create("libvpx-vp9", "r")  # FFmpeg's own ignores the alpha
        return decoder.decode(next(container.demux(stream)))[0].to_ndarray(format="bgra")


@pytest.mark.parametrize("suffix", [".png", ".webp", ".webm", ".mov"])
def test_a_transparent_background_is_gone_from_the_colours_too(video, tmp_path, suffix):
    output = tmp_path / f"out{suffix}"
    lensflow.run(video, pipeline="replace-background", background="transparent", output=output)
    written = with_alpha(output)
    assert written[NOSE][..., 3].min() > 250 and written[CHEST][..., 3].min() > 250
    assert written[WINDOW][..., 3].max() < 4
    assert written[WINDOW][..., :3].std((0, 1)).max() < 8


@pytest.mark.parametrize("name", ["out.mp4", "out.jpg"])
def test_an_output_that_cannot_be_transparent_is_refused(video, tmp_path, name):
    settings = {"background": "transparent", "output": tmp_path / name}
    with pytest.raises(lensflow.ConfigError, match="needs an output that can hold it"):
        lensflow.run(video, pipeline="replace-background", **settings)


def test_a_small_person_keeps_their_outline(face, tmp_path):
    def kept(picture):
        source = write_video(tmp_path / "v.mp4", [picture] * 8)
        return kept_of(pictures(source, background="blue")[-1])

    far = cv2.copyMakeBorder(face, 360, 0, 400, 400, cv2.BORDER_CONSTANT, value=(150, 150, 150))
    near, found = kept(face), kept(far)[360:, 400:880]
    assert (near & found).sum() / (near | found).sum() > 0.85


def test_a_selfie_model_goes_to_the_persons_step(command, video):
    flags = "--pipeline", "blur-background", "--model", "selfie-landscape", "--max-faces", 1
    log = command("run", video, *flags).finish().log
    assert "selfie-landscape on" in log and "face-parser" not in log and "selfie on" not in log
    assert "'max_faces' is for faces" in log


def test_a_chosen_parser_is_checked_at_the_start(video):
    with pytest.raises(lensflow.ConfigError):
        pictures(video, "blur-background", step_options={"parse-faces": {"weights": video}})


@pytest.mark.parametrize("pipeline", ["blur-background", "show-only"])
def test_without_the_selfie_model_no_picture_is_given(video, pipeline, without_model):
    without_model("selfie")
    with pytest.raises(DownloadError):
        pictures(video, pipeline, classes="person")


@pytest.mark.parametrize("pipeline", ["blur-background", "replace-background", "video-call"])
def test_a_picture_of_any_shape_is_taken(face_clip, pipeline):
    with lensflow.Pipeline(pipeline) as effect:
        for shape in ((1, 1), (2, 2), (1, 300), (301, 3)):
            assert effect(np.zeros((*shape, 3), np.uint8)).frame.bgr.shape == (*shape, 3)
