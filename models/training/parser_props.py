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
WORN = {GLASSES: 0.04, EARRING: 0.05, NECKLACE: 0.04, HAT: 0.04}  # how often each is lent

EARS = (7, 8)
_OF_SKIN = (SKIN, 2, 3, *EARS, NOSE, 12, 13, NECK)  # with the brows and the lips
MIRRORED = np.arange(256, dtype=np.uint8)
MIRRORED[[2, 3, 4, 5, 7, 8]] = (3, 2, 5, 4, 8, 7)
_SIZE = SOURCE_SIDE, SOURCE_SIDE


@dataclass(frozen=True)
class Face:
    picture: Pixels  # RGB
    mask: Pixels

    def mirrored(self) -> Face:
        return Face(cv2.flip(self.picture, 1), cv2.LUT(cv2.flip(self.mask, 1), MIRRORED))

    def where(self, *labels: int) -> Pixels:
        table = np.zeros(256, np.uint8)
        table[list(labels)] = 255
        return cv2.LUT(self.mask, table)

    def centre(self, *labels: int) -> NDArray[np.float64] | None:
        halved = self.where(*labels)[::2, ::2]
        return 2 * _centroid(halved) if halved.any() else None

    def colour(self, label: int) -> NDArray[np.float64]:
        """The mean RGB of that class."""
        return np.array(cv2.mean(self.picture, self.where(label))[:3])

    def lay(self, picture: Pixels, where: Pixels, label: int) -> None:
        """Blend `picture` in, in place."""
        left, top, width, height = cv2.boundingRect(where)
        if width:
            box = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
            share = cv2.GaussianBlur(where[box], (5, 5), 0).astype(np.float32) / 255
            self.picture[box] = cv2.blendLinear(picture[box], self.picture[box], share, 1 - share)
            self.mask[box][where[box] > 127] = label


class Props:
    def __init__(
        self,
        faces: Sequence[Face],
        scenes: Sequence[Pixels],
        hands: Sequence[Pixels],
        with_hands: Sequence[tuple[Face, Pixels]],
    ) -> None:
        """`hands` are RGBA, from `cut_hands.py`. `with_hands` have `outline_hands.py`'s masks."""
        outlined = ((face, np.uint8(255) * (mask == 255)) for face, mask in with_hands)
        self._with_hands = [(face, where) for face, where in outlined if where.mean() > 10]
        self._faces, self._scenes, self._hands = faces, scenes, hands
        self._wearers = {
            label: [face for face in faces if np.count_nonzero(face.mask == label) > 150]
            for label in WORN
        }

    def dressed(self, face: Face, random: Generator) -> Face:
        face = Face(face.picture.copy(), face.mask.copy())
        if random.random() < 0.15:
            _darken_skin(face, random)
        if (chance := random.random()) < 0.35:
            wall = self._texture(random) if chance < 0.23 else _grain(face, random)
            face.lay(wall, face.where(BACKGROUND), BACKGROUND)
        for label, chance in ((CLOTH, 0.3), (HAT, 0.5), (HAIR, 0.1)):
            if random.random() < chance and (where := face.where(label)).any():
                dyed = _dyed(face.picture, random)
                if label != HAIR and random.random() < 0.4:
                    dyed = cv2.addWeighted(dyed, 0.5, self._texture(random), 0.5, 0)
                face.lay(dyed, where, label)
        for label, chance in WORN.items():
            if self._wearers[label] and random.random() < chance and not face.where(label).any():
                self._lend(face, label, random)
        if random.random() < 0.07:
            shape = np.zeros(_SIZE, np.uint8)
            centre, axes = random.uniform(50, 460, 2), random.uniform(40, 220, 2)
            cv2.ellipse(shape, (tuple(centre), tuple(axes), random.uniform(0, 180)), 255, -1)
            face.lay(self._texture(random), shape, BACKGROUND)
        if self._hands and random.random() < 0.08:
            _hold_up(self._hands[random.integers(len(self._hands))], face, random)
        elif self._with_hands and random.random() < 0.1:
            _lend_hand(*self._with_hands[random.integers(len(self._with_hands))], face, random)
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
            ear = face.where(*EARS)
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
            tones = face.colour(SKIN), donor.colour(SKIN)
            picture = cv2.transform(picture, np.diag(np.divide(*np.add(tones, 1))))
        elif random.random() < 0.6:
            picture = _dyed(picture, random)
        picture = cv2.warpAffine(picture, move, _SIZE, borderMode=cv2.BORDER_REPLICATE)
        where = cv2.warpAffine(where, move, _SIZE, borderMode=cv2.BORDER_REPLICATE)
        face.lay(picture, where & face.where(NECK, CLOTH) if label == NECKLACE else where, label)


def _centroid(where: Pixels) -> NDArray[np.float64]:
    sums = cv2.moments(where)
    return np.array([sums["m10"], sums["m01"]]) / sums["m00"]


def _darken_skin(face: Face, random: Generator) -> None:
    """Celebrities' portraits have few dark faces. Highlights stay, as they do on dark skin."""
    gains = 255 * random.uniform(0.45, 0.8) * (np.arange(256) / 255) ** random.uniform(0.3, 1.1)
    gain = cv2.LUT(cv2.cvtColor(face.picture, cv2.COLOR_RGB2GRAY), gains.astype(np.uint8))
    dark = cv2.multiply(face.picture, cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB), scale=1 / 255)
    share = cv2.blur(face.where(*_OF_SKIN), (7, 7)).astype(np.float32) / 255
    face.picture[:] = cv2.blendLinear(dark, face.picture, share, 1 - share)


def _grain(face: Face, random: Generator) -> Pixels:
    """Wood, a curtain or upholstery: streaks in about the hair's colour, which are not hair."""
    layers = (
        cv2.resize(random.standard_normal(cells, np.float32), _SIZE, interpolation=cv2.INTER_CUBIC)
        for cells in ((random.integers(60, 300), random.integers(4, 24)), (30, 5), (4, 4))
    )
    streaks = sum(layer * random.uniform(0.04, 0.25) for layer in layers)
    angle = random.choice((0, 90)) + random.normal(0, 12)
    turn = cv2.getRotationMatrix2D((SOURCE_SIDE / 2,) * 2, angle, 1)
    light = cv2.exp(cv2.warpAffine(streaks, turn, _SIZE, borderMode=cv2.BORDER_REFLECT))
    hair = face.colour(HAIR) + 8
    colour = hair * np.exp(random.normal(-0.1, 0.35) + random.normal(0, 0.06, 3))
    return cv2.convertScaleAbs(cv2.transform(light, colour[:, None]))


def _dyed(picture: Pixels, random: Generator) -> Pixels:
    gain = np.exp(random.normal(-0.1, 0.35) + random.normal(0, 0.2, 3))
    mix = np.eye(3)[random.permutation(3)] * gain
    return cv2.transform(picture, np.column_stack([mix, np.abs(random.normal(0, 22, 3))]))


def _hold_up(hand: Pixels, face: Face, random: Generator) -> None:
    """Put a cut-out hand, on a drawn forearm, before the face and in about its colour."""
    side = len(hand)
    skin = cv2.mean(hand, hand[..., 3].copy())[:3]
    picture, where = np.zeros((2 * side, side, 3), np.uint8), np.zeros((2 * side, side), np.uint8)
    wrist, elbow = (side // 2, int(side * 0.66)), (int(random.normal(0.5, 0.2) * side), 2 * side)
    sleeve = random.uniform(0, 230, 3) if random.random() < 0.4 else np.array(skin)
    cv2.line(where, wrist, elbow, 255, side // 6)
    for share, light in ((2, 0.7), (0.85, 0.85), (0.6, 0.97), (0.3, 1.04)):
        cv2.line(picture, wrist, elbow, (sleeve * light).tolist(), int(side / 6 * share))
    picture, own = cv2.blur(picture, (7, 7)), cv2.erode(hand[..., 3], None) > 0
    picture[:side][own], where[:side][own] = hand[own, :3], 255
    if random.random() < 0.5:
        picture, where = cv2.flip(picture, 1), cv2.flip(where, 1)
    tone = face.colour(SKIN) * random.normal(1, 0.12)
    picture = cv2.transform(picture, np.diag((tone + 1) / skin * random.normal(1, 0.025, 3)))
    knuckles = np.array([0.5, 0.4]) * side
    zoom = random.uniform(520, 800) / side
    move = cv2.getRotationMatrix2D(knuckles.tolist(), random.normal(0, 40), zoom)
    move[:, 2] += random.normal((256, 390), (110, 90)) - knuckles
    picture = cv2.dilate(picture, None) * (where == 0)[..., None] | picture * (where > 0)[..., None]
    picture, where = (cv2.warpAffine(each, move, _SIZE) for each in (picture, where))
    if random.random() < 0.6:  # the hands are from small pictures, and blur must not give them away
        cv2.GaussianBlur(face.picture, (0, 0), random.uniform(1.2, 3), face.picture)
    _lay_with_shadow(picture, where, face, random)


def _lend_hand(donor: Face, where: Pixels, face: Face, random: Generator) -> None:
    """Move another portrait's sharp hand before this face. Its cut edge is drawn out as an arm."""
    centre = _centroid(where)
    move = cv2.getRotationMatrix2D(centre.tolist(), random.normal(0, 22), random.uniform(0.8, 1.3))
    move[:, 2] += (np.array([256, 330]) - centre) * random.uniform(0, 0.9) + random.normal(0, 25, 2)
    if random.random() < 0.5:
        move[0] = (0, 0, SOURCE_SIDE) - move[0]
    tones = face.colour(SKIN), cv2.mean(donor.picture, where)[:3]
    gain = np.divide(*np.add(tones, 1)) * random.normal(0.97, 0.1)
    picture, where = (
        cv2.warpAffine(each, move, _SIZE, borderMode=cv2.BORDER_REPLICATE)
        for each in (cv2.transform(donor.picture, np.diag(gain)), where)
    )
    _lay_with_shadow(picture, cv2.erode(where, None), face, random)


def _lay_with_shadow(picture: Pixels, where: Pixels, face: Face, random: Generator) -> None:
    shadow = cv2.blur(np.roll(where, random.integers(-12, 13, 2), (0, 1)), (25, 25))
    light = 1 - shadow * np.float32(random.uniform(0, 0.45) / 255)
    np.multiply(face.picture, light[..., None], out=face.picture, casting="unsafe")
    face.lay(picture, where, BACKGROUND)
