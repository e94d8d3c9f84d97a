"""Labelled portraits, cut as the face-parsing pipeline cuts a face out of a frame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader

import parser_props as props
from parser_camera import spoil
from parser_network import MEAN, SIDE, STD
from parser_props import SOURCE_SIDE, Face, Pixels

UNLABELLED = 255
_HAND_WEIGHT = 4  # a portrait with a real hand is drawn as often as this many more plain ones
# As in the manifest. Lengths are in portraits: 1 is the side of a CelebA-HQ picture.
MARGIN, DROP, FOVEA = 1.5, 0.08, 0.7

# Past the portrait's edge the picture is a stretched reflection. That makes believable wall, cloth,
# neck and hair, and nonsense of anything else.
_REFLECTED = np.full(256, UNLABELLED, np.uint8)
_BELIEVABLE = [props.BACKGROUND, props.NECK, props.CLOTH, props.HAIR, props.HAT]
_REFLECTED[_BELIEVABLE] = _BELIEVABLE


def _grid(side: int) -> NDArray[np.float32]:
    """(side, side, 2) places from -0.5 to 0.5, closer together in the middle."""
    even = (np.arange(side, dtype=np.float32) + 0.5) / side * 2 - 1
    places = even * (1 + FOVEA * even**4) / (1 + FOVEA) / 2
    return np.dstack(np.meshgrid(places, places))


class Portraits:
    """Folders with `images/NAME.*` and one-channel `masks/NAME.png`, aligned as CelebA-HQ is."""

    def __init__(
        self,
        folders: Sequence[Path],
        scenes: Path | None = None,
        hands: Path | None = None,
        *,
        mend: bool = True,
        clean_share: float = 0,
        side: int = SIDE,
        hand_masks: Path | None = None,
    ) -> None:
        self._grid = _grid(side)
        self._clean_share = clean_share
        files = portrait_files(folders)
        with ThreadPoolExecutor() as pool:
            self.faces = list(pool.map(read_face, files))
            if mend:
                list(pool.map(_mend_sides, self.faces))
        areas = np.array([np.bincount(f.mask.ravel(), minlength=256) for f in self.faces])
        chance = 1.0 + (areas[:, list(props.WORN)] > 100) @ np.array([1.0, 0.5, 2.0, 1.5])
        numbers = {path.stem: number for number, path in enumerate(files)}
        with_hands = []
        for path in sorted(hand_masks.iterdir()) if hand_masks else []:
            if (number := numbers.get(path.stem)) is not None:
                with_hands.append((self.faces[number], read_mask(path)))
                _mend_hands(*with_hands[-1])
                chance[number] += _HAND_WEIGHT
        self._chance = chance / chance.sum()
        paths = sorted(scenes.iterdir()) if scenes else []
        pictures = [_read(path, cv2.IMREAD_COLOR_RGB, cv2.INTER_AREA) for path in paths]
        cutouts = [
            cv2.cvtColor(_read(path, cv2.IMREAD_UNCHANGED, cv2.INTER_LINEAR), cv2.COLOR_BGRA2RGBA)
            for path in (sorted(hands.iterdir()) if hands else [])
        ]
        self._props = props.Props(self.faces, pictures, cutouts, with_hands)

    def plain(self, index: int) -> tuple[Pixels, Pixels]:
        """The crop that a perfect detector would give."""
        places = self._grid * MARGIN + np.float32([0, DROP])
        return _cut(self.faces[index], places, (114, 114, 114))

    def sample(self, random: Generator) -> tuple[Pixels, Pixels]:
        """A (side, side, 3) RGB crop, and its labels at half that size."""
        face = self.faces[int(random.choice(len(self.faces), p=self._chance))]
        face = self._props.dressed(face.mirrored() if random.random() < 0.5 else face, random)
        grey = (114, 114, 114) if random.random() < 0.5 else tuple(random.uniform(0, 255, 3))
        places = _view(self._grid, random)
        picture, labels = _cut(face, places, grey if random.random() < 0.4 else None)
        clean = self._clean_share > 0 and random.random() < self._clean_share
        return (picture if clean else spoil(picture, random)), labels

    def batch(self, random: Generator, count: int) -> tuple[Tensor, Tensor]:
        """That many samples, normalised as the network takes them."""
        return _normalised(*_drawn(self, count, random))


def portrait_files(folders: Sequence[Path]) -> list[Path]:
    return [path for folder in folders for path in sorted((folder / "images").iterdir())]


def read_face(path: Path) -> Face:
    picture = _read(path, cv2.IMREAD_COLOR_RGB, cv2.INTER_AREA)
    return Face(picture, read_mask(path.parents[1] / "masks" / f"{path.stem}.png"))


def read_mask(path: Path) -> Pixels:
    return _read(path, cv2.IMREAD_GRAYSCALE, cv2.INTER_NEAREST_EXACT)


def as_batch(samples: Sequence[tuple[Pixels, Pixels]]) -> tuple[Tensor, Tensor]:
    return _normalised(*_stacked(samples))


def batches(
    faces: Portraits,
    seeds: Sequence[tuple[int, ...]],
    count: int,
    workers: int,
    device: torch.device,
) -> Iterator[tuple[Tensor, Tensor]]:
    """A batch of `count` for each seed, the same whatever the number of worker processes."""
    draw, pinned = partial(_drawn, faces, count), device.type == "cuda"
    for batch in DataLoader(seeds, None, num_workers=workers, collate_fn=draw, pin_memory=pinned):
        yield _normalised(*(part.to(device, non_blocking=True) for part in batch))


def _drawn(faces: Portraits, count: int, seed: tuple[int, ...] | Generator) -> list[Tensor]:
    random = np.random.default_rng(seed)
    return _stacked([faces.sample(random) for _ in range(count)])


def _stacked(samples: Sequence[tuple[Pixels, Pixels]]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True)]


def _normalised(pictures: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    mean, deviation = (each.to(pictures.device, non_blocking=True) for each in (MEAN, STD))
    return (pictures.permute(0, 3, 1, 2).float() - mean) / deviation, labels.long()


def _mend_sides(face: Face) -> None:
    """A few masks in a hundred have left and right swapped, which would be learnt by heart."""
    nose = face.centre(props.NOSE)
    for left, right in ((2, 3), (4, 5), (7, 8)):
        _, parts, _, centres = cv2.connectedComponentsWithStats(face.where(left, right))
        middle = nose[0] if left == 7 and nose is not None else SOURCE_SIDE / 2
        if len(centres) > 2 or left == 7:  # a lone eye or brow may be on either side
            sides = np.where(centres[:, 0] > middle, left, right)
            if left == 7 or len(set(sides[1:])) == 2:
                face.mask[parts > 0] = sides[parts[parts > 0]]


def _mend_hands(face: Face, hands: Pixels) -> None:
    """CelebAMask-HQ labels a hand as whatever lies behind it. `hands` is `outline_hands.py`'s."""
    face.mask[(hands > 0) & (face.mask != props.BACKGROUND)] = UNLABELLED
    face.mask[hands == 255] = props.BACKGROUND


def _view(grid: NDArray[np.float32], random: Generator) -> NDArray[np.float32]:
    """Where each pixel comes from, with a detector's errors and some change of shape."""
    if random.random() < 0.06:  # unaligned, for use without a detector
        span, angle, shift = random.uniform(1, 2.4), random.normal(0, 0.25), 0.1
    else:
        span, shift = MARGIN * np.exp(random.normal(0, 0.09)), 0.022
        angle = random.normal(0, 0.35 if random.random() < 0.1 else 0.1)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    shape = turn @ (np.eye(2) + random.normal(0, 0.04, (2, 2))) * span
    move = np.column_stack([shape, random.normal((0, DROP), shift)])
    wobble = random.standard_normal((6, 6, 2), np.float32) * 0.008
    return cv2.transform(grid, move) + cv2.resize(
        wobble, grid.shape[:2], None, 0, 0, cv2.INTER_CUBIC
    )


def _cut(
    face: Face, places: NDArray[np.float32], fill: tuple[float, ...] | None
) -> tuple[Pixels, Pixels]:
    """Beyond the portrait lies `fill`, as at a frame's edge, or else a made-up continuation."""
    coarse = cv2.resize(places, None, fx=0.5, fy=0.5)
    beyond = cv2.inRange(coarse, (-0.5, -0.5), (0.5, 0.5)) == 0
    if fill is None:
        places, coarse = _folded(places), _folded(coarse)
    fine, coarse = ((each + 0.5) * SOURCE_SIDE - 0.5 for each in (places, coarse))
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    picture = cv2.remap(face.picture, fine, None, cv2.INTER_LINEAR, None, border, fill or 0)
    labels = cv2.remap(face.mask, coarse, None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
    labels[beyond] = _REFLECTED[labels[beyond]] if fill is None else UNLABELLED
    return picture, labels


def _folded(places: NDArray[np.float32]) -> NDArray[np.float32]:
    across, down = cv2.split(places)
    places = cv2.merge([across / (1 + 1.5 * np.maximum(down - 0.5, 0)), down])  # shoulders widen
    return cv2.addWeighted(places.clip(-0.5, 0.5), 1.25, places, -0.25, 0)


def _read(path: Path, mode: int, interpolation: int) -> Pixels:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), mode) if path.is_file() else None
    if pixels is None:
        raise SystemExit(f"{path} is missing, or is not a picture. Mend the data folder.")
    return cv2.resize(pixels, (SOURCE_SIDE, SOURCE_SIDE), interpolation=interpolation)
