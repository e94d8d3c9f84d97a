"""Number plates: what is taken for one, the vote, whose it is, and hiding them."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import lensflow
from lensflow.core.detection import Detection, Track
from lensflow.core.errors import ConfigError, DownloadError
from lensflow.core.frame import still_frame
from lensflow.core.known import Example, Known
from lensflow.core.result import Result
from lensflow.core.step import StepContext
from lensflow.inference.engine import Target
from lensflow.models.kinds.text import Reading
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from lensflow.steps.effects.face_trails import FaceTrails
from lensflow.steps.recognition.plate_text import Ballot, ballot_of, elect, owner_of
from lensflow.steps.recognition.read_plates import ReadPlates
from support.media import read_lines, write_picture, write_video
from support.needs import missing, shared

LIME = 0, 255, 0
CAR = 100, 40, 460, 330


def plates(**by_name):
    return [Example(kind="plates", name=n, path=Path(n), plate=p) for n, p in by_name.items()]


def ballots(*texts, score=0.95):
    return [Ballot(text, (score,) * len(text)) for text in texts]


@pytest.mark.parametrize(
    ("text", "plate"),
    [
        ("RK-346AL", "RK346AL"),
        ("M:AB1234", "MAB1234"),  # a German seal
        ("BIMMIAN", "BIMMIAN"),
        ("12-345-67", "1234567"),
        ("MH12AB1234", "MH12AB1234"),
        ("12:30:05", None),
        ("2027-01-04", None),
        ("CAM01", None),
        ("Camera1", None),
        ("0800123456", None),
        ("WWW.VAN.DE", None),
        ("POLICE", None),
        ("GT3", None),
    ],
)
def test_what_text_is_a_plate(text, plate):
    ballot = ballot_of(Reading(text, (1.0,) * len(text)))
    assert (ballot and ballot.text) == plate


def test_each_character_is_voted_on():
    assert elect(ballots("XB12CDE", "AX12CDE", "ABX2CDE", "AB1XCDE", "AB12XDE")) == "AB12CDE"
    assert elect(ballots("AB12CDE", "A812CDE")) == "A?12CDE"
    assert elect(ballots("AB102", "AB1O2", "AB102")) == "AB102"
    assert elect(ballots("AB12CDE") + ballots("A812CDE", "HAB12CDE", score=0.3)) == "AB12CDE"
    assert elect(ballots("AB12", score=0.5)) == "????"


@pytest.mark.parametrize(
    ("read", "name"),
    [
        ("AB10CDE", "ours"),
        ("ABIOCDE", "ours"),  # which look alike, and are no fault
        ("A8IOCDE", "ours"),
        ("AB10CD", "ours"),
        ("A?10CDE", "ours"),
        ("A?10CDF", None),
        ("XY10CDE", None),
        ("KL55MNP", "van"),
        ("KL55MNX", None),  # as near to one as to the other
    ],
)
def test_a_plate_is_matched_with_one_wrong_character(read, name):
    assert owner_of(read, plates(ours="AB10CDE", van="KL55MNP", twin="KL55MNR")) == name


@pytest.fixture(scope="module")
def runner():
    loader = Loader()

    def make(name):
        try:
            return loader.runner(load_model(load_manifest(name)), None, Target(), 1)
        except DownloadError as error:
            missing(str(error))

    kept = [make("text-reader"), make("text-detector")]  # so that each is compiled once
    yield make
    del kept


@pytest.fixture
async def step(runner):
    made = ReadPlates(runner("text-reader"), runner("text-detector"))
    known = Known(tuple(plates(ours="KT47XRA")))
    made.context = StepContext(known=lambda: known)
    yield made
    await made.close()


def write(picture, text, x, y, size, ink):
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_DUPLEX, size, 2)
    corner = x - width // 2, y + height // 2 - 2
    cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_DUPLEX, size, ink, 2, cv2.LINE_AA)
    return width


def van(*rows, x=280, lettering=()):
    """A blue back that fills CAR, with a white plate."""
    picture = np.full((360, 640, 3), 120, np.uint8)
    cv2.rectangle(picture, CAR[:2], CAR[2:], (130, 60, 20), -1)
    for number, text in enumerate(lettering):
        write(picture, text, 280, 150 + 45 * number, 1.0, (255, 255, 255))
    if rows:
        half = max(write(picture.copy(), row, x, 0, 0.8, (0, 0, 0)) for row in rows) // 2 + 8
        cv2.rectangle(picture, (x - half, 255), (x + half, 261 + 26 * len(rows)), (235,) * 3, -1)
    for number, row in enumerate(rows):
        write(picture, row, x, 272 + 26 * number, 0.8, (0, 0, 0))
    return picture


async def followed(step, pictures, boxes=(CAR,)):
    """For each frame, the plate and the name of each box."""
    cars = tuple(Detection(label="car", score=0.9, box=b, track=n) for n, b in enumerate(boxes, 1))
    tracks, told = tuple(Track(each, True, True) for each in cars), []
    for index, picture in enumerate(pictures):
        frame = still_frame(picture, index=index)
        frame = replace(frame, stem=None, is_video_file=True, media_time=index / 5)
        result = await step.process(Result(frame=frame, objects=cars, tracks=tracks))
        told.append([(each.plate, each.name) for each in result.objects])
    return told


async def test_a_name_takes_two_looks_and_then_no_more_are_taken(step):
    told = await followed(step, [van("KT47 XRA")] * 30)
    assert told[0] == [(None, None)] and told[1] == told[-1] == [("KT47XRA", "ours")]
    assert step.studies[1].tries == 2


async def test_one_misreading_names_no_stranger(step):
    told = await followed(step, [van("KT47 XRA")] + [van("PH93 XRA")] * 5)
    assert not any(name for [(_, name)] in told) and told[-1] == [("PH93XRA", None)]


@pytest.mark.parametrize(
    ("rows", "plate"), [(("LM28 FEY",), "LM28FEY"), (("LM28", "FEY"), "LM28FEY"), ((), None)]
)
async def test_lettering_is_no_plate(step, rows, plate):
    picture = van(*rows, lettering=("FIX 24H7", "555 1234"))
    assert (await followed(step, [picture] * 2))[-1] == [(plate, None)]


async def test_a_tilted_plate_is_read_in_the_dark(step):
    turn = cv2.getRotationMatrix2D((280, 270), 20, 1)
    picture = cv2.warpAffine(van("LM28 FEY"), turn, (640, 360)) // 5
    assert (await followed(step, [picture] * 2))[-1] == [("LM28FEY", None)]


async def test_a_plate_that_the_frame_cuts_is_not_read(step):
    picture = np.ascontiguousarray(van("KT47 XRA")[:, :322])
    assert (await followed(step, [picture] * 2, [(100, 40, 322, 330)]))[-1] == [(None, None)]


async def test_the_car_behind_does_not_get_the_plate(step):
    told = await followed(step, [van("KT47 XRA")] * 2, [CAR, (190, 20, 600, 310)])
    assert told[-1] == [("KT47XRA", "ours"), (None, None)]


async def test_no_look_is_spent_on_a_distant_car(step):
    await followed(step, [van("KT47 XRA")] * 2, [(240, 220, 330, 300)])
    assert not step.studies


async def test_a_photograph_of_only_a_plate_is_read(step):
    close = cv2.resize(van("LM28 FEY")[235:310, 190:370], None, fx=5, fy=5)
    [found] = (await step.process(Result(frame=still_frame(close)))).objects
    assert (found.label, found.plate) == ("plate", "LM28FEY")


def test_a_fast_plate_is_covered_where_it_is_missed():
    trails = FaceTrails(1.5, fast=True)
    boxes = [(10 * n, 30 * n, 10 * n + 90, 30 * n + 20) for n in range(8)]
    for number, box in enumerate(boxes):
        trails.note(number / 10, 0.1, [] if number in (3, 4) else [box], [])
    [cover] = trails.at(0.3, foreseen=True)
    margins = np.subtract(cover, boxes[3]) * [-1, -1, 1, 1]
    assert margins == pytest.approx([9, 25, 9, 25], abs=2)  # more along its way


@pytest.fixture
def photograph(runner, reference_models):
    """A car, with its plate's text and box."""
    label = json.loads(shared("data/plates/labels.json").read_text())["eu-0013.jpg"]
    return cv2.imread(str(shared("data/plates/eu-0013.jpg"))), label["text"], label["box"]


def driving(picture, box, count, step):
    """Frames in which the photograph slides to the right, each with its plate's place."""
    for number in range(count):
        x = number * step
        shift = np.float32([[1, 0, x], [0, 1, 40]])
        frame = cv2.warpAffine(picture, shift, (640, 360), borderValue=(110,) * 3)
        yield frame, np.s_[box[1] + 40 : box[3] + 40, box[0] + x : box[2] + x]


def test_a_known_plate_names_the_car_in_events(photograph, command, tmp_path):
    picture, text, box = photograph
    write_video(tmp_path / "v.mp4", [frame for frame, _ in driving(picture, box, 12, 12)], rate=5)
    (tmp_path / "known/plates").mkdir(parents=True)
    (tmp_path / "known/plates/our car.txt").write_text("rk 262-ah\n")
    (tmp_path / "site.yaml").write_text("cameras: {drive: {source: v.mp4, pipeline: objects}}")
    command("run", "--config", "site.yaml", "--events", "events.jsonl").finish()
    ends = [each for each in read_lines(tmp_path / "events.jsonl") if each["type"] == "end"]
    assert [(e["plate"], e["name"]) for e in ends if "plate" in e] == [(text, "our car")]


def test_a_photograph_is_read_and_can_be_hidden(photograph, tmp_path):
    picture, text, (left, top, right, bottom) = photograph
    path = write_picture(tmp_path / "car.png", picture)
    [read] = lensflow.stream(path, pipeline="plates")
    assert [(each.label, each.plate) for each in read.objects if each.plate] == [("car", text)]
    [hidden] = lensflow.stream(path, pipeline="hide-faces", hide="face,plate", colour="lime")
    is_covered = (hidden.frame.bgr == LIME).all(2)
    assert is_covered[top:bottom, left:right].all() and is_covered.mean() < 0.15
    assert text not in json.dumps(hidden.to_dict())


def test_a_moving_plate_is_hidden_in_every_frame_through_a_blur(photograph, tmp_path):
    frames, places = zip(*driving(photograph[0], photograph[2], 7, 35), strict=True)
    blurred = [cv2.blur(each, (11, 1)) if n in (0, 3, 4) else each for n, each in enumerate(frames)]
    path = write_video(tmp_path / "v.mp4", blurred, rate=10)
    results = lensflow.stream(path, pipeline="hide-faces", hide="plate", colour="lime")
    for result, place in zip(results, places, strict=True):
        assert (result.frame.bgr[place] == LIME).all(2).mean() > 0.95


def test_plates_cannot_be_both_read_and_hidden(photograph):
    with pytest.raises(ConfigError, match="would tell the plates that are to be hidden"):
        list(lensflow.stream([photograph[0]], pipeline=["plates", "hide-faces"], hide="plate"))


def test_both_rows_of_a_plate_are_hidden_without_a_vehicle_and_a_clock_is_not(photograph):
    picture = van("LM28", "FEY")
    write(picture, "2027-01-04 12:30:05", 280, 20, 0.7, (255, 255, 255))
    with lensflow.Pipeline("hide-faces", hide="plate", colour="lime") as hide:
        is_covered = (hide(picture).frame.bgr == LIME).all(2)
    assert is_covered[260:310, 250:310].all() and not is_covered[:40].any()
