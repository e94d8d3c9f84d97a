"""Makes more of few portraits: other walls, clothes and hair colours, borrowed glasses, hats and
jewellery, and things held in front of the face."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

SOURCE_SIDE = 512
BACKGROUND, SKIN, GLASSES, EARRING, NOSE = 0, 1, 6, 9, 10
NECK, NECKLACE, CLOTH, HAIR, HAT = 14, 15, 16, 17, 18
WORN = {GLASSES: 0.1, EARRING: 0.15, NECKLACE: 0.2, HAT: 0.1}  # how often each is lent

_EARS = (7, 8)
_MIRRORED = np.arange(256, dtype=np.uint8)
_MIRRORED[[2, 3, 4, 5, 7, 8]] = (3, 2, 5, 4, 8, 7)
_SIZE = SOURCE_SIDE, SOURCE_SIDE


@dataclass(frozen=True)
class Face:
    picture: Pixels  # RGB
    mask: Pixels

    def mirrored(self) -> Face:
        return Face(cv2.flip(self.picture, 1), cv2.LUT(cv2.flip(self.mask, 1), _MIRRORED))

    def where(self, *labels: int) -> Pixels:
        table = np.zeros(256, np.uint8)
        table[list(labels)] = 255
        return cv2.LUT(self.mask, table)

    def centre(self, *labels: int) -> NDArray[np.float64] | None:
        sums = cv2.moments(self.where(*labels)[::2, ::2])
        return 2 * np.array([sums["m10"], sums["m01"]]) / sums["m00"] if sums["m00"] else None

    def lay(self, picture: Pixels, where: Pixels, label: int) -> None:
        """Blend `picture` in, in place."""
        left, top, width, height = cv2.boundingRect(where)
        if width:
            box = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
            share = cv2.GaussianBlur(where[box], (5, 5), 0).astype(np.float32) / 255
            self.picture[box] = cv2.blendLinear(picture[box], self.picture[box], share, 1 - share)
            self.mask[box][where[box] > 127] = label


class Props:
    def __init__(self, faces: Sequence[Face], scenes: Sequence[Pixels]) -> None:
        self._faces, self._scenes = faces, scenes
        self._wearers = {
            label: [face for face in faces if np.count_nonzero(face.mask == label) > 150]
            for label in WORN
        }

    def dressed(self, face: Face, random: Generator) -> Face:
        face = Face(face.picture.copy(), face.mask.copy())
        if random.random() < 0.25:
            face.lay(self._texture(random), face.where(BACKGROUND), BACKGROUND)
        for label, chance in ((CLOTH, 0.3), (HAT, 0.5), (HAIR, 0.1)):
            if random.random() < chance and (where := face.where(label)).any():
                dyed = _dyed(face.picture, random)
                if label != HAIR and random.random() < 0.4:
                    dyed = cv2.addWeighted(dyed, 0.5, self._texture(random), 0.5, 0)
                face.lay(dyed, where, label)
        for label, chance in WORN.items():
            if self._wearers[label] and random.random() < chance and not face.where(label).any():
                self._lend(face, label, random)
        if random.random() < 0.08:
            _draw_necklace(face, random)
        if random.random() < 0.07:
            shape = np.zeros(_SIZE, np.uint8)
            centre, axes = random.uniform(50, 460, 2), random.uniform(40, 220, 2)
            cv2.ellipse(shape, (tuple(centre), tuple(axes), random.uniform(0, 180)), 255, -1)
            face.lay(self._texture(random), shape, BACKGROUND)
        if random.random() < 0.08:
            _draw_hand(face, random)
        return face

    def _texture(self, random: Generator) -> Pixels:
        """Part of a scene, or else a portrait's corner, with some straight edges as rooms have."""
        if self._scenes and random.random() < 0.75:
            side = int(random.uniform(150, SOURCE_SIDE))
            top, left = random.integers(SOURCE_SIDE - side, size=2)
            scene = self._scenes[random.integers(len(self._scenes))]
            part = scene[top : top + side, left : left + side].copy()
        else:
            part = self._faces[random.integers(len(self._faces))].picture[:90, :90].copy()
        for _ in range(random.integers(8) * (random.random() < 0.4)):
            corners = random.integers(-40, len(part) + 40, (2, 2)).tolist()
            colour = random.uniform(0, 230) + random.normal(0, 20, 3)
            cv2.rectangle(part, *corners, colour.tolist(), int(random.choice((-1, 2, 6))))
        part = cv2.GaussianBlur(part, (0, 0), random.uniform(0.3, 2))
        return cv2.resize(_dyed(part, random) if random.random() < 0.5 else part, _SIZE)

    def _lend(self, face: Face, label: int, random: Generator) -> None:
        """Move what another face wears to the same place on this one."""
        donor = self._wearers[label][random.integers(len(self._wearers[label]))]
        donor = donor.mirrored() if random.random() < 0.5 else donor
        anchor = {GLASSES: NOSE, NECKLACE: NECK}.get(label, SKIN)
        start, end = donor.centre(anchor), face.centre(anchor)
        if start is None or end is None:
            return
        where, shift, zoom = donor.where(label), (end - start) * (1, 0), random.normal(1, 0.05)
        if label == EARRING:
            side = np.s_[:, :256] if random.random() < 0.5 else np.s_[:, 256:]
            ear = face.where(*_EARS)
            where[side] = ear[side] = 0
            (x, y, width, _), (left, top, across, down) = map(cv2.boundingRect, (where, ear))
            start, zoom = np.array([x + width / 2, y]), random.uniform(0.7, 1.4)
            shift = np.array([left + across / 2, top + down - 6]) - start if down else shift
        elif label == NECKLACE:
            shift[1] = random.uniform(-25, 5)
        move = cv2.getRotationMatrix2D(start.tolist(), random.normal(0, 3), zoom)
        move[:, 2] += shift
        picture = donor.picture
        if label in (GLASSES, NECKLACE):  # skin shows through both
            tones = [cv2.mean(f.picture, f.where(SKIN))[:3] for f in (face, donor)]
            picture = cv2.transform(picture, np.diag(np.divide(*np.add(tones, 1))))
        elif random.random() < 0.6:
            picture = _dyed(picture, random)
        picture = cv2.warpAffine(picture, move, _SIZE, borderMode=cv2.BORDER_REPLICATE)
        where = cv2.warpAffine(where, move, _SIZE, borderMode=cv2.BORDER_REPLICATE)
        face.lay(picture, where & face.where(NECK, CLOTH) if label == NECKLACE else where, label)


def _dyed(picture: Pixels, random: Generator) -> Pixels:
    gain = np.exp(random.normal(-0.1, 0.35) + random.normal(0, 0.2, 3))
    mix = np.eye(3)[random.permutation(3)] * gain
    return cv2.transform(picture, np.column_stack([mix, np.abs(random.normal(0, 22, 3))]))


def _draw_necklace(face: Face, random: Generator) -> None:
    """A chain or a string of beads, hanging from both sides of the neck."""
    left, top, width, _ = cv2.boundingRect(face.where(NECK)[:470])
    if width < 80:
        return
    radius, start = random.choice((1.5, 2, 3, 4, 6, 8)), max(top + 30, random.uniform(400, 470))
    along = np.linspace(-1, 1, int(width / radius / random.uniform(0.8, 1.5)))
    sag = random.uniform(30, 170) * (1 - np.abs(along) ** random.uniform(1.5, 3))
    picture, where = face.picture.copy(), np.zeros(_SIZE, np.uint8)
    colours = (
        (215, 175, 95),
        (205, 205, 205),
        (235, 225, 210),
        (35, 30, 30),
        random.uniform(0, 255, 3),
    )
    colour = np.array(colours[random.integers(len(colours))]) * random.uniform(0.6, 1.05)
    beads = np.column_stack([left + width * (0.5 + 0.52 * along), start + sag]).astype(np.int32)
    cv2.polylines(picture, [beads + 1], False, (colour * 0.4).tolist(), round(radius), cv2.LINE_AA)
    cv2.polylines(where, [beads], False, 255, round(2 * radius + 1))
    for x, y in beads.tolist():
        for size, light in ((radius, 0.6), (radius * 0.7, 0.9), (radius * 0.3, 1.3)):
            shade = (colour * light * random.uniform(0.7, 1.2)).tolist()
            cv2.circle(picture, (x, y), int(size), shade, -1, cv2.LINE_AA)
    face.lay(picture, where & face.where(NECK, CLOTH), NECKLACE)


def _draw_hand(face: Face, random: Generator) -> None:
    """Rounded, shaded fingers and a palm, in the face's own colour."""
    tone = np.array(cv2.mean(face.picture, face.where(SKIN))[:3]) * random.normal(1, 0.1)
    picture, where = face.picture.copy(), np.zeros(_SIZE, np.uint8)
    palm, heading = random.uniform((90, 330), (420, 560)), random.normal(-np.pi / 2, 0.7)
    ahead = np.array([np.cos(heading), np.sin(heading)])
    across, spread = ahead[::-1] * (-1, 1), random.uniform(0, 16)
    limbs = [(palm - 300 * ahead, palm, 115.0), (palm - 30 * ahead, palm + 20 * ahead, 145.0)]
    for finger in (-1.5, -0.5, 0.5, 1.5):
        root = palm + 45 * ahead + 34 * finger * across
        tip = root + random.uniform(60, 160) * ahead + spread * finger * across
        limbs.append((root, tip, random.uniform(30, 38)))
    for start, end, width in limbs:
        ends = start.astype(int).tolist(), end.astype(int).tolist()
        cv2.line(where, *ends, 255, int(width))
        for share, light in ((1, 0.62), (0.85, 0.82), (0.65, 0.96), (0.35, 1.06)):
            colour = tone * light * (1, light**0.3, light**0.4) * random.normal(1, 0.03)
            cv2.line(picture, *ends, colour.tolist(), int(width * share))
    face.lay(cv2.blur(picture, (7, 7)), where, BACKGROUND)
