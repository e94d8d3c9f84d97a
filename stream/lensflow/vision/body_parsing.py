"""Keeps a face's hair, hat, neck and clothes to the person, and follows them beyond its crop.

A face parser sees no further than the collarbones, and may take a curtain for hair. A selfie model
knows where the person ends, but not what is what. So the two settle the outline together, and what
the parser leaves unclaimed within it goes to the class that its colour and its place suggest.

Places are in sides of the face's square, across and down from its middle.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.masks import Patch
from lensflow.core.transform import Floats, Transform
from lensflow.vision import fovea, silhouette
from lensflow.vision.colour_likeness import likeness, skin_likeness
from lensflow.vision.exposure import brightened
from lensflow.vision.patches import patch_from_scores
from lensflow.vision.preprocess import NO_MAP, FaceAlignment
from lensflow.vision.smoothing import ScoreSmoother

BODY_CLASSES = "neck", "cloth", "hair", "hat"
# Cells across a face, for its hair and clothes, for each pixel across the parser's input.
CELLS_IN_A_PICTURE, CELLS_IN_A_VIDEO = 0.3, 0.14
_BACKGROUND, _NECK, _CLOTH, _HAIR, _HAT, _FACE = range(6)

_WINDOW = np.array([(-2.1, -1.2), (2.1, 4.2)])  # its corners
_QUARTER, _MOST_TILT = math.pi / 2, math.radians(65)  # beyond that, the body is turned too
_SLACK = 0.3  # by which the face may stray before its window is moved
_GESTURE, _GESTURE_SHARE = 30, 0.03  # grey levels, and of the window
_PARSER, _SELFIE = 0.8, 1.0  # what the logits of each weigh, for the outline
_OVERLAP = 0.5  # logits by which these classes reach under the face's, so that no gap opens
# Logits for hair, by how far down a place is: beside a head there is little else.
_HAIR_DOWN = (0.25, 0.7, 1.5, 2.8), (2.5, 0.3, -0.5, -6)
_CHIN, _SHOULDERS, _CHEST = 0.3, 0.6, 1.6  # down
_NECKLINE = 0.5  # across


@dataclass(frozen=True, slots=True)
class BodyCrop:
    """An upright window around a face and the body below it, on a grid of cells."""

    face: FaceAlignment
    anchor: FaceAlignment  # for which the window was chosen
    transform: Transform  # from the frame to the cells
    picture: Pixels  # on the cells
    views: list[Pixels]  # for the selfie model
    mirrored: tuple[bool, ...]  # which are. It errs otherwise in the mirror, and that averages out
    media_time: float

    @classmethod
    def of(
        cls,
        frame: Frame,
        face: FaceAlignment,
        cells: float,
        model: Size,
        gain: float,
        last: BodyCrop | None,
    ) -> BodyCrop | None:
        """Cut it out, with so many `cells` across the face. The `last` window may be kept."""
        at = _anchor_for(face, last.anchor if last else None)
        turns, upright = round(at.angle / _QUARTER), _to_places(at)
        corners = np.sort(upright.to_frame(_WINDOW), 0).clip(0, frame.size).round()
        first, end = np.sort(upright.to_model(corners), 0)
        size = tuple(((end - first) * min(cells, at.side)).round().astype(int).tolist())
        if min(size) < 8:
            return None

        def cut(size: Size) -> Pixels:
            left, top, right, bottom = corners.astype(int).ravel().tolist()
            part = frame.picture.part(left, top, right, bottom, size[::-1] if turns % 2 else size)
            return brightened(np.ascontiguousarray(np.rot90(part, turns)), gain)

        seen = cut(model)
        picture = cut(size) if size[0] > model[0] else cv2.resize(seen, size)
        window = Transform(upright.matrix - np.outer(first, (0, 0, 1)))
        transform = window.scaled(*np.divide(size, end - first))
        mirrored = (False, True) if last is None else (not last.mirrored[-1],)
        views = [cv2.flip(seen, 1) if each else seen for each in mirrored]
        return cls(face, at, transform, picture, views, mirrored, frame.media_time)

    @property
    def size(self) -> Size:
        return self.picture.shape[1], len(self.picture)

    def has_changed(self, then: Pixels, now: Pixels, frame: Size) -> bool:
        """Whether much has moved in its window, between two thumbnails of a frame of that size."""
        scales = np.divide(now.shape[1::-1], frame)
        corners = self.transform.to_frame(np.array([(0, 0), self.size])) * scales
        corners.sort(0)
        left, top, right, bottom = corners.round().astype(int).ravel().tolist()
        change = cv2.absdiff(then, now)[top:bottom, left:right]
        return bool(np.count_nonzero(change > _GESTURE) > _GESTURE_SHARE * change.size)

    def places_in(self, transform: Transform) -> Floats:
        """Each cell's x and y, where that transform leads from the frame."""
        return cv2.transform(fovea.grid(*self.size, 0), self.transform.then_back(transform).matrix)

    def places_from(self, face: FaceAlignment) -> tuple[Floats, Floats]:
        """Each cell's place. A body leans less than its head does."""
        angle = face.angle - math.remainder(face.angle - self.anchor.angle, math.tau) / 2
        across, down = cv2.split(self.places_in(_to_places(replace(face, angle=angle))))
        return across, down


def _anchor_for(face: FaceAlignment, last: FaceAlignment | None) -> FaceAlignment:
    angle = _QUARTER * round(face.angle / _QUARTER) if abs(face.angle) > _MOST_TILT else 0
    if last and last.angle == angle:
        strayed = math.dist((last.x, last.y), (face.x, face.y)) + 2 * abs(last.side - face.side)
        if strayed < _SLACK * face.side:
            return last
    return replace(face, angle=angle)


def _to_places(face: FaceAlignment) -> Transform:
    return Transform(face.crop((1, 1), 1).matrix - [0, 0, 0.5])


class BodyParser:
    """The outer patches of one face, over the frames of a video."""

    def __init__(self) -> None:
        self._crop: BodyCrop | None = None
        self._smoother = ScoreSmoother()
        self._found: tuple[Patch, Patch, Transform] | None = None  # and from the face's to them
        self._numbers: tuple[int, ...] = ()

    def around(self, face: Patch) -> Patch:
        """The face's patch with its outer ones. Hair moves with it, and clothes stay in place."""
        if self._found is None:
            return face
        clothes, head, from_face = self._found
        moved = Transform(from_face.matrix @ np.vstack([face.transform.matrix, (0, 0, 1)]))
        return replace(face, numbers=self._numbers, outer=(clothes, replace(head, transform=moved)))

    def learn(
        self,
        crop: BodyCrop,
        logits: Sequence[Floats],
        face: Patch,
        classes: Sequence[str],
        others: Sequence[FaceAlignment],
    ) -> None:
        """Take in the selfie model's `logits` for a crop's views, and the parser's patch."""
        neck, cloth, hair, hat = numbers = [classes.index(name) for name in BODY_CLASSES]
        parsed, trust = _parsed(face, numbers, crop)
        views = zip(logits, crop.mirrored, strict=True)
        mean = np.mean([each[:, ::-1] if mirrored else each for each, mirrored in views], 0)
        person = silhouette.on_canvas(mean, crop.size)
        scores = _scores(crop, parsed, trust, person, others)
        last, self._crop = self._crop, crop
        if last is None or last.anchor is not crop.anchor or last.size != crop.size:
            self._smoother = ScoreSmoother()
        seconds = crop.media_time - (last or crop).media_time
        scores = self._smoother.blend(scores, crop.picture.astype(np.float32), seconds)
        both = patch_from_scores(scores, crop.transform)
        self._found = (
            Patch(both.labels, both.transform, scores, numbers=(0, 0, cloth, 0, 0, 0)),
            Patch(both.labels, both.transform, scores, numbers=(0, neck, 0, hair, hat, 0)),
            face.transform.then_back(crop.transform),
        )
        self._numbers = tuple(0 if n in numbers else n for n in range(len(classes)))


def _parsed(face: Patch, numbers: Sequence[int], crop: BodyCrop) -> tuple[Floats, Floats]:
    """On the body's cells: the parser's probability of each kind, and how far to trust it."""
    assert face.scores is not None
    rest = [n for n in range(1, len(face.scores)) if n not in numbers]
    kinds = [face.scores[0], *face.scores[numbers], face.scores[rest].max(0)]
    places = crop.places_in(face.transform)
    cells = fovea.among_cells(places, face.size, face.fovea)
    logits = np.stack(
        [
            cv2.remap(each, cells, NO_MAP, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            for each in kinds
        ]
    )
    shares = np.exp((logits - logits.max(0)).clip(-20, None))
    x, y = (
        np.square(each * (2 / n) - 1) for each, n in zip(cv2.split(places), face.size, strict=True)
    )
    return shares / shares.sum(0), ((0.9 - x * x - y * y) / 0.55).clip(0, 1)


def _scores(
    crop: BodyCrop, parsed: Floats, trust: Floats, person: Floats, others: Sequence[FaceAlignment]
) -> Floats:
    across, down = crop.places_from(crop.face)
    on_face = parsed[_FACE] * trust > 0.5
    is_seen = on_face.any() and np.mean(person[on_face] > 0) > 0.7
    lead = np.log((1.002 - parsed[_BACKGROUND]) / (parsed[_BACKGROUND] + 0.002)) * trust
    if is_seen:
        # To a parser, all below the collarbones is background. It has no say against a body.
        lead = _PARSER * np.maximum(lead, (down - _CHIN).clip(0, 0.2) * 30 - 6) + _SELFIE * person
    else:
        lead -= 6 * (1 - trust)
    for other in others:
        nearer = np.hypot(*_from_the_spine(*crop.places_from(other)))
        lead = np.minimum(lead, 40 * (nearer - np.hypot(*_from_the_spine(across, down))))
    inside = 1 / (1 + np.exp(-lead.clip(-12, 12)))

    shares = parsed * trust
    guesses = _guesses(crop.picture, shares, inside > 0.7, across, down) if is_seen else 0
    shares[_BACKGROUND] = 0
    shares += guesses * (1 - shares.sum(0))
    shares *= inside / (shares.sum(0) + 1e-6)
    shares[_BACKGROUND] += 1 - inside
    shares[_FACE] = np.maximum(shares[_FACE], parsed[_FACE] * trust) * math.exp(-_OVERLAP)
    scores: Floats = np.log(shares + 1e-4)
    return scores


def _from_the_spine(across: Floats, down: Floats) -> tuple[Floats, Floats]:
    return across, np.minimum(down, down / 2)


def _guesses(
    picture: Pixels, claimed: Floats, inside: Pixels, across: Floats, down: Floats
) -> Floats:
    """For each cell of the person, the probability of each kind. Hands and arms are background."""
    colours = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)
    sure = (claimed > 0.7) & inside
    crown = _HAT if np.count_nonzero(sure[_HAT]) > np.count_nonzero(sure[_HAIR]) else _HAIR
    skin = skin_likeness(colours, sure[_FACE] | sure[_NECK])
    body = inside & (down > _SHOULDERS) & (claimed[crown] < 0.3)
    lead = likeness(colours, sure[crown], body | sure[_FACE] | sure[_CLOTH])
    lead += np.interp(down[:, down.shape[1] // 2], *_HAIR_DOWN).astype(np.float32)[:, None]
    lead -= 12 * (np.abs(across) - 0.85).clip(0, None)
    if crown == _HAT:
        lead -= 20 * down.clip(0, None)
    # What hides the face, such as a hand or a cup, is none of these.
    free = (np.hypot(across / 0.3, (down - 0.05) / 0.38) * 4 - 4).clip(0, 1)
    hair = free / (1 + np.exp(-2 * lead.clip(-6, 6)))
    hair *= _joined((hair * (1 - claimed[1:].sum(0)) + claimed[crown] > 0.5) & inside, sure[crown])

    guesses = np.zeros_like(claimed)
    bare = (1 - hair) * skin
    guesses[crown] = hair
    # Skin that the parser has refused is a hand's, and so is skin that leads on to an arm.
    chest = _joined(
        ((bare > 0.5) & inside & (claimed[_BACKGROUND] < 0.15)) | sure[_NECK], sure[_NECK]
    )
    beyond = (np.abs(across) > _NECKLINE) | (down > _CHEST)
    if np.count_nonzero(chest & beyond) < 0.1 * np.count_nonzero(chest):
        guesses[_NECK] = bare * free * chest
    guesses[_CLOTH] = (1 - hair - bare) * free * ((down + np.abs(across) / 2 - 0.4) * 8).clip(0, 1)
    guesses[_BACKGROUND] = (1 - guesses.sum(0)).clip(0, 1)
    return guesses


def _joined(cells: Pixels, seeds: Pixels) -> Pixels:
    """1 in and beside those pieces of `cells` that hold any of the seeds, and otherwise 0."""
    count, found = cv2.connectedComponents(cells.view(np.uint8), connectivity=4, ltype=cv2.CV_16U)
    kept, pieces = np.zeros(count, np.uint8), np.asarray(found, np.uint16)
    kept[pieces[seeds & cells]] = 1
    return cv2.dilate(kept.take(pieces), np.ones((3, 3), np.uint8))
