"""The detector's training samples."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from detector_network import PAD, Detector, look_at
from detector_pasting import blob, car_from_above, paste, posed, with_a_shadow
from detector_pictures import (
    KIND_OF,
    KINDS,
    LABELS,
    PHOTOGRAPHS,
    UNSURE,
    Boxes,
    Picture,
    Pixels,
    areas,
    intersections,
    pictures_in,
)
from detector_weather import CONDITIONS, in_condition

SIDE = 416  # of the network's input, for a whole frame
CAMERA_SHARE = 0.4  # of the samples, the others being photographs
TRAP_SHARE, TRAP_SCORE, MINED_PHOTOGRAPHS = 0.2, 0.2, 500  # see `Samples.mine`
PASTED = {"person": 0.36, "vehicle": 0.07, "roof": 0.08, "bike": 0.03, "animal": 0.12}
PASTED |= {"decoy": 0.14, "blob": 0.14, "shadow": 0.06}
ANIMAL_WEIGHT = 4  # how much oftener a photograph with one is drawn
WHOLE_BODY = 1.7  # a photographed person's height over width, below which it is often a bust
LEAST_PIXELS, LEAST_IN_A_PHOTOGRAPH = 10, 18  # of an object's longer side
LEAST_CONTRAST = 4  # grey levels, as the standard deviation in its box


@dataclass(frozen=True, slots=True)
class Sample:
    pixels: Pixels
    boxes: Boxes
    numbers: NDArray[np.int64]  # of the labels; -1 is unsure
    clear: Pixels | None = None  # the same, before the weather


class Samples:
    def __init__(self, folders: Sequence[Path], held_out: Collection[str]) -> None:
        scenes: defaultdict[str, list[Picture]] = defaultdict(list)
        self._cutouts: defaultdict[str, list[tuple[str, Pixels]]] = defaultdict(list)
        for folder in folders:
            for picture in pictures_in(folder):
                if picture.scene not in held_out:
                    scenes[picture.scene].append(picture)
            for path in sorted((folder / "cutouts").glob("*.png")):
                label, _, scene = path.stem.split("_", 2)
                cutout = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
                is_squat = len(cutout) < WHOLE_BODY * cutout.shape[1]
                is_bust = is_squat and (label, scene) == ("person", PHOTOGRAPHS)
                if scene not in held_out and not is_bust:
                    self._cutouts[KIND_OF.get(label, label)].append((label, cutout))
        self._photographs = scenes.pop(PHOTOGRAPHS)
        with_animals = [p for p in self._photographs if {*p.labels} & {*KINDS["animal"]}]
        self._photographs += with_animals * (ANIMAL_WEIGHT - 1)
        self._scenes = list(scenes.values())
        self._traps: list[list[tuple[Picture, Boxes]]] = []  # false people, by scene

    def mine(self, network: Detector, random: Generator) -> None:
        """Find where the network sees people who are not there, so that more samples show that."""
        cameras = [picture for scene in self._scenes for picture in scene]
        photographs = [_any(self._photographs, random) for _ in range(MINED_PHOTOGRAPHS)]
        traps = defaultdict(list)
        for picture in (*cameras, *photographs):
            pixels = _pixels_of(picture)
            if picture.scene == PHOTOGRAPHS or random.random() < 0.5:
                small = cv2.resize(pixels, None, fx=(scale := SIDE / max(pixels.shape)), fy=scale)
                degraded = in_condition(small, random.choice(list(CONDITIONS)), random)
                pixels = cv2.resize(degraded, pixels.shape[1::-1])
            boxes, scores = (each.numpy() for each in look_at(network, pixels))
            is_free = intersections(boxes, picture.boxes).sum(1) < 0.1 * areas(boxes)
            false = scores[:, 0] * is_free
            if false.max() > TRAP_SCORE and "person" in picture.labelled:
                traps[picture.scene].append((picture, boxes[false.argmax()]))
        # Photographs are each a scene, but must not crowd the cameras out.
        self._traps = [*traps.values()] + [traps[PHOTOGRAPHS]] * (len(traps) - 1)
        self._traps = [each for each in self._traps if each]

    def draw(self, size: tuple[int, int], random: Generator) -> Sample:
        condition = random.choice(list(CONDITIONS), p=list(CONDITIONS.values()))
        if self._traps and random.random() < TRAP_SHARE:
            picture, box = _any(_any(self._traps, random), random)
            sample = _view(picture, size, np.exp(random.uniform(-0.3, 0.5)), random, box)
            pastes = random.integers(3)
        elif random.random() < CAMERA_SHARE:
            picture = _any(_any(self._scenes, random), random)
            sample = _view(picture, size, np.exp(random.uniform(-0.3, 0.9)), random)
            pastes = random.integers(6)
        else:
            sample, pastes = self._photograph(size, random), random.choice((0, 0, 1, 2, 3))
        is_grey = sample.pixels[::8, ::8].std(2).max() < 2
        # What is night already is mostly left as it is.
        if (is_grey or sample.pixels.mean() < 70) and random.random() < 0.6:
            condition = "day"
        for _ in range(pastes):
            sample = self._with_another(sample, random, infrared=condition == "infrared" or is_grey)
        pixels = in_condition(sample.pixels, condition, random)
        if random.random() < 0.1:  # the padding below a wide frame
            pixels[-random.integers(8, 24) :] = PAD
        corners = (sample.boxes + np.array([0, 0, 1, 1])).astype(int)
        contrasts = [pixels[top:low, left:right, 1].std() for left, top, right, low in corners]
        numbers = np.where(np.less(contrasts, LEAST_CONTRAST), -1, sample.numbers)
        return Sample(pixels, sample.boxes, numbers, sample.pixels)

    def _photograph(self, size: tuple[int, int], random: Generator) -> Sample:
        """One from near by, or two from further off."""
        if random.random() < 0.45:
            return _view(_any(self._photographs, random), size, random.uniform(0.5, 1.1), random)
        split = int(size[0] * random.uniform(0.35, 0.65))
        left, right = (
            _view(_any(self._photographs, random), part, random.uniform(0.35, 0.8), random)
            for part in ((split, size[1]), (size[0] - split, size[1]))
        )
        return Sample(
            np.hstack([left.pixels, right.pixels]),
            np.concatenate([left.boxes, right.boxes + np.float32([split, 0, split, 0])]),
            np.concatenate([left.numbers, right.numbers]),
        )

    def _with_another(self, sample: Sample, random: Generator, *, infrared: bool) -> Sample:
        kind = random.choice(list(PASTED), p=list(PASTED.values()))
        if kind == "shadow":
            shaded = with_a_shadow(sample.pixels, _any(self._cutouts["person"], random)[1], random)
            return Sample(shaded, sample.boxes, sample.numbers)
        if kind == "roof":
            label, cutout = "roof", car_from_above(random)
        elif kind == "blob":
            label, cutout = (
                "decoy",
                blob(_pixels_of(_any(_any(self._scenes, random), random)), random),
            )
        else:
            label, cutout = _any(self._cutouts[kind], random)
        longest = min(1.6 * max(cutout.shape), 120 if kind == "person" else 170)
        shortest = {"animal": 28, "roof": 45}.get(kind, 20)
        length = np.exp(random.uniform(np.log(shortest), np.log(longest)))
        pixels = sample.pixels.copy()
        box = paste(pixels, posed(cutout, label, length, random), random, infrared=infrared)
        if (
            box is None
            or (intersections(box[None], sample.boxes) > 0.3 * areas(sample.boxes)).any()
        ):
            return sample
        if label == "decoy":
            return Sample(pixels, sample.boxes, sample.numbers)
        number = LABELS.index("car" if label == "roof" else label)
        return Sample(pixels, np.vstack([sample.boxes, box]), np.append(sample.numbers, number))


def _any(items: Sequence, random: Generator):
    return items[random.integers(len(items))]


@cache
def _read(path: Path, halvings: int) -> Pixels:
    if halvings:
        return cv2.resize(
            _read(path, halvings - 1), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
        )
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)


def _pixels_of(picture: Picture) -> Pixels:
    return _read(picture.path, 0)


def _view(
    picture: Picture,
    size: tuple[int, int],
    zoom: float,
    random: Generator,
    box: Boxes | None = None,
) -> Sample:
    """A part of it around `box`, or else mostly around an object. A `zoom` of 1 is as in use."""
    whole = np.array(_pixels_of(picture).shape[1::-1])
    scale = zoom * SIDE / whole.max() * np.exp(random.normal(0, 0.06, 2))
    centre = random.uniform(0, whole)
    if box is None and len(picture.boxes) and random.random() < 0.6:
        box = _any(picture.boxes, random)
    if box is not None:
        centre = (box[:2] + box[2:]) / 2 + random.uniform(-0.35, 0.35, 2) * size / scale
    reach = np.minimum(size / scale, whole) / 2
    centre = centre.clip(reach, whole - reach)
    turn = cv2.getRotationMatrix2D((0, 0), random.normal(0, 3), 1)[:, :2]
    linear = turn * scale * (random.choice((-1, 1)), 1)
    shift = np.divide(size, 2) - linear @ centre
    halvings = max(int(-np.log2(scale.mean() * 1.1)), 0)  # which keeps a warp from aliasing
    coarse = linear * 2**halvings
    warp = np.column_stack([coarse, shift + coarse.sum(1) / 2 - 0.5])
    pixels = cv2.warpAffine(_read(picture.path, halvings), warp, size, borderValue=(PAD,) * 3)
    middles = (picture.boxes[:, :2] + picture.boxes[:, 2:]) / 2 @ linear.T + shift
    halves = np.hypot(*((picture.boxes[:, 2:] - picture.boxes[:, :2])[:, None] * linear).T).T / 2
    boxes = np.hstack([middles - halves, middles + halves]).astype(np.float32)
    inside = boxes.clip(0, np.tile(size, 2)).astype(np.float32)
    numbers = np.array([-1 if x == UNSURE else LABELS.index(x) for x in picture.labels], np.int64)
    least = LEAST_IN_A_PHOTOGRAPH if picture.scene == PHOTOGRAPHS else LEAST_PIXELS
    is_slight = (inside[:, 2:] - inside[:, :2]).max(1) < least
    numbers[is_slight | (areas(inside) < 0.35 * areas(boxes))] = -1
    return Sample(pixels, inside[areas(inside) > 4], numbers[areas(inside) > 4])
