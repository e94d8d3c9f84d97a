import cv2
import numpy as np
import pytest
from PIL import Image

import lensflow
from lensflow.config.resolve import resolve
from lensflow.config.spec import Request
from lensflow.inference.openvino import engine as openvino_engine
from lensflow.models.kinds import upscaler
from lensflow.vision.resampling import resampled
from support.media import numbered, quadrants, write_video
from support.networks import repeater


def upscaled(picture, **settings):
    with lensflow.Pipeline("upscale", **settings) as pipeline:
        return pipeline(picture).frame.bgr


def drawing(size=(192, 144)):
    random, picture = np.random.default_rng(0), np.full((size[1], size[0], 3), 128, np.uint8)
    for _ in range(40):
        ends = random.integers(0, size, (2, 2)).tolist()
        shade = [int(random.integers(30, 225))] * 3
        cv2.line(picture, *ends, shade, int(random.integers(3, 14)), cv2.LINE_AA)
    return picture


def resized(picture, size):
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC))


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("model", ["upscaler", "upscaler-video", "upscaler-large"])
def test_the_built_in_models_beat_bicubic(model, scale):
    original = drawing()
    small = resized(original, (192 // scale, 144 // scale))
    ours = cv2.PSNR(upscaled(small, model=model, scale=scale), original)
    assert ours > cv2.PSNR(resized(small, (192, 144)), original) + 1


@pytest.mark.parametrize("video", [False, True])
def test_a_jpeg_is_cleaned_with_no_flag(video):
    original = drawing()
    small = cv2.imdecode(cv2.imencode(".jpg", resized(original, (96, 72)), (1, 30))[1], 1)
    lanczos = cv2.resize(small, (192, 144), interpolation=cv2.INTER_LANCZOS4)
    assert cv2.PSNR(upscaled(small, video=video), original) > cv2.PSNR(lanczos, original) + 0.5


@pytest.mark.parametrize(
    ("source", "settings", "model"),
    [
        ("a.jpg", {}, "upscaler-large"),
        ("a.jpg", {"model": "upscaler"}, "upscaler"),
        ("a.mp4", {}, "upscaler-video"),
        ("http://127.0.0.1/a.jpg", {}, "upscaler-video"),
    ],
)
def test_pictures_get_the_larger_model(source, settings, model):
    spec = resolve(Request(sources=[source], flags={"pipeline": "upscale", **settings}))
    assert [each.pipeline.main.model.manifest.name for each in spec.cameras.values()] == [model]


@pytest.mark.parametrize(
    ("settings", "size", "scale"),
    [
        ({"height": "108p"}, (144, 108), 3),
        ({"width": 128}, (128, 96), 2),
        ({"width": 1000, "height": 216}, (288, 216), 4),
        ({"height": 192, "scale": 2}, (256, 192), 2),
        ({"height": 24}, (32, 24), None),
    ],
)
def test_a_size_is_reached_from_the_least_scale_that_covers_it(settings, size, scale):
    small = resized(drawing(), (64, 48))
    by_the_model = upscaled(small, scale=scale) if scale else small
    assert np.array_equal(upscaled(small, **settings), resampled(by_the_model, size))


def test_a_videos_other_side_is_even_and_a_pictures_is_exact():
    assert upscaled(quadrants((66, 48)), height=100, compare=True).shape == (100, 2 * 138, 3)
    assert upscaled(quadrants((65, 48)), height=100).shape == (100, 135, 3)
    assert upscaled(quadrants((65, 48)), height=100, video=True).shape == (100, 136, 3)


@pytest.mark.parametrize(("model", "scale"), [("sr-1032", 4), ("sr-1033", 3)])
def test_intels_models_get_both_inputs_by_name(reference_models, model, scale):
    original = drawing()
    small = resized(original, (192 // scale, 144 // scale))
    ours = cv2.PSNR(upscaled(small, model=model), original)
    assert ours > cv2.PSNR(resized(small, (192, 144)), original) + 0.5


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("size", [(96, 54), (6, 4)])
def test_a_videos_frames_come_out_as_pictures_do(tmp_path, scale, size):
    clip = write_video(tmp_path / "v.mp4", [resized(drawing(), size)])
    [small] = lensflow.stream(clip, pipeline="none")
    [large] = lensflow.stream(clip, pipeline="upscale", scale=scale)
    difference = large.frame.bgr.astype(int) - upscaled(small.frame.bgr, scale=scale, video=True)
    assert np.abs(difference).mean() < 2


def test_any_size_gives_exactly_the_scaled_size_from_one_compiled_model(monkeypatch, tmp_path):
    monkeypatch.setenv("LENSFLOW_CACHE", str(tmp_path))
    compiled, compile_ = [], openvino_engine._compile
    monkeypatch.setattr(openvino_engine, "_compile", lambda *a: compiled.append(a) or compile_(*a))
    with lensflow.Pipeline("upscale", scale="x3") as pipeline:
        for width, height in [(1, 1), (1, 37), (53, 2), (33, 17), (101, 99)]:
            flat = np.full((height, width, 3), (200, 31, 90), np.uint8)
            frame = pipeline(flat).frame
            assert frame.size == (3 * width, 3 * height) == frame.bgr.shape[1::-1]
            assert np.abs(frame.bgr - np.array([200, 31, 90])).max() <= 2
            assert (frame.bgr == frame.bgr[0, 0]).all()
    assert len(compiled) == 1


@pytest.mark.parametrize("model", ["upscaler", "upscaler-large", "sr-1032"])
def test_tiles_leave_no_seam(request, monkeypatch, model):
    if model == "sr-1032":
        request.getfixturevalue("reference_models")
    picture = drawing((151, 113))
    picture[..., 0] = picture[::-1, :, 1]
    whole = upscaled(picture, model=model, precision="f32")
    monkeypatch.setattr(upscaler, "_PIXELS_IN", 70**2)
    assert cv2.PSNR(upscaled(picture, model=model, precision="f32"), whole) > 65


@pytest.mark.parametrize(
    ("shape", "manifest", "halved"),
    [
        ((1, 3, -1, -1), "input: {colour: RGB, std: 255}\nupscaling: {scale: 2, multiple: 16}", 2),
        ((1, -1, -1, 3), "input: {colour: BGR, layout: NHWC}\nupscaling: {scale: 2}", 0),
        ((1, 3, 24, 32), "input: {size: 32x24}\nupscaling: {scale: 2, overlap: 2}", 2),
        ((1, 3, -1, -1), "input: {std: 2}\nupscaling: {scale: 2, output_range: [0, 127.5]}", 2),
    ],
)
def test_a_manifest_describes_any_one_input_upscaler(tmp_path, shape, manifest, halved):
    picture = np.random.default_rng(0).integers(0, 64, (45, 71, 3), np.uint8) * 4
    wanted = picture.repeat(2, 0).repeat(2, 1)
    wanted[..., halved] //= 2
    model = repeater(tmp_path, shape=shape, manifest=manifest)
    assert (upscaled(picture, model=model, precision="f32") == wanted).all()


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"scale": 3}, "expected an output of 1x3x96x128, found 1x3x144x192"),
        ({"shape": (1, 1, -1, -1)}, r"expected an input of 1x3x\?x\?, found 1x1x\?x\?"),
        ({"manifest": "input: {}"}, "'upscaling' is missing"),
        ({"manifest": "input: {name: lr}\nupscaling: {scale: 2}"}, "expected an input 'lr'"),
    ],
)
def test_a_wrong_manifest_is_refused_at_the_start(tmp_path, network, message):
    with pytest.raises(lensflow.ConfigError, match=message):
        lensflow.Pipeline("upscale", model=repeater(tmp_path, **network))


def test_a_scale_that_the_model_lacks_is_refused():
    with pytest.raises(lensflow.ConfigError, match="'sr-1032' enlarges by 4, and not by 2"):
        lensflow.Pipeline("upscale", model="sr-1032", scale=2)


def test_a_comparison_has_bicubic_at_the_left():
    picture = drawing()
    left, right = np.hsplit(upscaled(picture, compare=True)[40:], 2)
    assert (left == cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)[40:]).all()
    assert (right == upscaled(picture)[40:]).all()


def test_a_videos_brightness_is_kept(tmp_path):
    pictures = [numbered(index) for index in range(0, 50, 5)]
    results = lensflow.stream(write_video(tmp_path / "v.mp4", pictures), pipeline="upscale")
    errors = [r.frame.bgr.mean() - p.mean() for r, p in zip(results, pictures, strict=True)]
    assert abs(np.mean(errors)) < 0.4


def test_what_was_found_before_upscaling_keeps_its_place(tmp_path, face):
    steps = "  - detect: {model: blazeface}\n  - parse-faces: {model: face-parser}\n"
    (tmp_path / "a.yaml").write_text(f"steps:\n{steps}")
    (tmp_path / "b.yaml").write_text(f"steps:\n{steps}  - upscale: {{model: upscaler}}\n")
    with lensflow.Pipeline(tmp_path / "a.yaml") as a, lensflow.Pipeline(tmp_path / "b.yaml") as b:
        small, large = a(face), b(face)
    assert large.objects[0].box == tuple(2 * edge for edge in small.objects[0].box)
    assert (large.mask == small.mask.repeat(2, 0).repeat(2, 1)).mean() > 0.99


def test_the_shipped_chain_parses_the_larger_frame(face_clip):
    [result] = lensflow.stream(face_clip, pipeline="upscale-and-parse", scale=3, max_frames=1)
    assert result.mask.shape == result.frame.bgr.shape[:2] == (432, 579)
    assert result.segments["skin"] > 0.03


def test_a_result_past_the_limit_is_refused():
    with pytest.raises(lensflow.LensflowError, match="24000x20000, over the limit of 400"):
        upscaled(quadrants((6000, 5000)), scale=4)
