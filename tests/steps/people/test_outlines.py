"""The person's matte and the parse of people who move, in poor light, and before a curtain."""

import itertools

import av
import cv2
import numpy as np
import pytest

import lensflow
from lensflow.inference.openvino.infer_queue import OpenVinoQueue
from lensflow.vision.clean_plate import CleanPlate
from lensflow.vision.flow import Carrier
from support.needs import shared

ROOM = cv2.resize(np.random.default_rng(1).integers(0, 256, (30, 53, 3), np.uint8), (160, 90))


def frames_of(name, start, stop):
    with av.open(shared(f"data/{name}")) as clip:
        frames = itertools.islice(clip.decode(video=0), start, stop)
        return [frame.to_ndarray(format="bgr24") for frame in frames]


def people_in(frames):
    results = lensflow.stream(frames, pipeline="blur-background")
    return [each.mattes["person"].alpha > 127 for each in results]


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def doubt_after(pictures):
    """What a plate that has seen an empty room makes of doubtful logits for each picture."""
    plate = CleanPlate(ROOM)
    for _ in range(8):
        plate.correct(np.full((180, 320), -9, np.float32), ROOM, 0.1)
    for picture in pictures:
        plate.correct(logits := np.full((180, 320), 3, np.float32), picture, 0.1)
    return logits


def test_a_known_room_is_not_taken_for_a_person_even_after_it_was_hidden():
    hidden = ROOM.copy()
    hidden[:, :80] = 90
    assert (doubt_after([hidden])[:, :150] == 3).all()
    assert (doubt_after([hidden] * 20 + [ROOM]) < 0).mean() > 0.95


@pytest.mark.parametrize("changed", [np.roll(ROOM, 7, 1), ROOM // 2], ids=["moved", "darker"])
def test_the_plate_says_nothing_of_a_room_that_has_changed(changed):
    assert (doubt_after([changed]) == 3).all()


def test_logits_are_carried_along_with_the_picture():
    logits = np.full((180, 320), -9, np.float32)
    logits[50:130, 100:200] = 9
    carried = Carrier(logits, ROOM).carry(np.roll(ROOM, 2, 1))
    assert iou(carried.logits > 0, np.roll(logits, 4, 1) > 0) > 0.97


def test_an_opinion_that_wavers_over_a_still_picture_changes_nothing():
    carrier = Carrier(np.full((180, 320), -1, np.float32), ROOM)
    for logit in [1.0, -1.0, 2.0, 1.0, -2.0] * 6:
        carrier.learn(carrier.carry(ROOM), np.full((180, 320), logit, np.float32), ROOM, 0.1)
        assert (carrier.logits < 0).all()


def test_the_model_rests_while_a_person_glides_and_the_matte_keeps_up(face, monkeypatch):
    infer, calls = OpenVinoQueue.infer, itertools.count()
    monkeypatch.setattr(OpenVinoQueue, "infer", lambda *a: (next(calls), infer(*a))[1])
    wide = cv2.copyMakeBorder(face, 0, 0, 160, 100, cv2.BORDER_REPLICATE)
    found = people_in([wide[:, 80 - 3 * n : 720 - 3 * n].copy() for n in range(24)])
    assert next(calls) < 20
    assert min(iou(each, np.roll(found[0], 3 * n, 1)) for n, each in enumerate(found)) > 0.93


def test_a_person_in_a_dark_room_keeps_their_outline():
    frames, random = frames_of("clips/signing/bird.mkv", 0, 8), np.random.default_rng(1)
    dark = [(0.15 * f + random.normal(0, 5, f.shape)).clip(0, 255).astype(np.uint8) for f in frames]
    pairs = zip(people_in(frames), people_in(dark), strict=True)
    assert min(iou(bright[:, :450], dim[:, :450]) for bright, dim in pairs) > 0.85


def parse(picture):
    with lensflow.Pipeline() as find:
        result = find(picture)
    return np.array(result.classes)[result.mask]


def test_a_curtain_is_not_hair_and_clothes_reach_the_bottom():
    names = parse(frames_of("webcam/curtain.mp4", 30, 31)[0])
    assert (names[160:370, 500:555] == "background").mean() > 0.98
    assert (names[660:, 520:900] == "cloth").mean() > 0.98


def test_long_hair_is_followed_and_the_shirt_is_not_hair():
    names = parse(frames_of("clips/long-hair.gif", 15, 16)[0])
    assert (names[189:210, 178:194] == "hair").mean() > 0.8
    assert (names[230:, 250:285] == "cloth").mean() > 0.9


def test_a_head_has_no_seam_at_the_hairline(face):
    with lensflow.Pipeline() as find:
        result = find(face)
    head = np.isin(np.array(result.classes)[result.mask], ["hair", "skin", "l_brow", "r_brow"])
    closed = cv2.morphologyEx(head.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    inner = cv2.erode(closed, np.ones((25, 25))) > 0
    assert head[inner].mean() > 0.999 and result.masks[-1].alpha("head")[inner].min() > 240
