"""Puts cut-out people, vehicles, animals and decoys into a scene."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from detector_pictures import KIND_OF, Boxes, Pixels
from detector_weather import smooth_field

LEAST_CURLED = 36  # pixels; a smaller body would be a mere blob


def posed(cutout: Pixels, label: str, length: float, random: Generator) -> Pixels:
    """BGRA, about that long: upright, seen from above, or for a person lying on the ground."""
    height, width = cutout.shape[:2]
    angle, squash, taper, chance = random.normal(0, 6), 1.0, 0.0, random.random()
    if label == "person" and chance < 0.1 and length > LEAST_CURLED:
        cutout = _curled(cutout, random)
        height, width = cutout.shape[:2]
    if label in ("person", "decoy") and chance < 0.2:
        angle, squash = random.choice((-90, 90)) + random.normal(0, 40), random.uniform(0.55, 1)
    elif label in ("person", "decoy") and chance < 0.5:
        angle, squash = random.normal(0, 14), random.uniform(0.5, 0.95)
        taper = random.uniform(0, 0.22)
    elif label == "roof":
        angle = 90 * random.integers(4) + random.normal(0, 18)
        squash, taper = random.uniform(0.7, 1), random.uniform(0, 0.08)
    elif KIND_OF.get(label) == "vehicle":
        angle, squash = random.normal(0, 14), random.uniform(0.9, 1.3)
        if chance < 0.3:  # under a camera that looks steeply down, no way is up
            angle = random.uniform(0, 360)
    scale = length / max(height, width)
    size = max(round(width * scale * random.uniform(0.85, 1.2)), 3), max(round(height * scale), 3)
    small = cv2.resize(cutout, size, interpolation=cv2.INTER_AREA)
    corners = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)])
    moved = (corners + np.float32([(0, 0), (0, 0), (-taper, 0), (taper, 0)])) * size
    turn = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2]
    moved = moved @ turn.T * (random.choice((-1, 1)), squash)
    moved = np.float32(moved - moved.min(0) + 1)
    warp = cv2.getPerspectiveTransform(np.float32(corners * size), moved)
    room = (moved.max(0) + 2).astype(int).tolist()
    made = cv2.warpPerspective(small, warp, room, borderMode=cv2.BORDER_REPLICATE)
    made[..., 3] = cv2.warpPerspective(small[..., 3], warp, room)
    return made


def _curled(body: Pixels, random: Generator) -> Pixels:
    """Bent at the hips and the knees, and foreshortened, as someone who has collapsed is."""
    height, width = body.shape[:2]
    bends = np.array([0, 0, random.uniform(0.1, 0.3), random.uniform(-0.15, 0.1), 0.2]) * height
    along = np.linspace(0, 1, round(height * random.uniform(0.5, 0.9)), dtype=np.float32)
    shifts = np.interp(along, (0, 0.15, 0.5, 0.72, 1), bends - bends.min())
    columns = np.arange(width + round(shifts.max())) - shifts[:, None]
    rows = np.broadcast_to(along[:, None] * (height - 1), columns.shape)
    bent = cv2.remap(body, np.float32(columns), np.float32(rows), cv2.INTER_LINEAR)
    left, top, wide, high = cv2.boundingRect(bent[..., 3] // 128)
    return bent[top : top + high, left : left + wide]


def paste(scene: Pixels, cutout: Pixels, random: Generator, *, infrared: bool) -> Boxes | None:
    """Draws it somewhere, in place, and returns its box."""
    height, width = cutout.shape[:2]
    room = scene.shape[1] - width, scene.shape[0] - height
    left, top, wide, high = cv2.boundingRect(cutout[..., 3] // 128)
    if min(room) <= 0 or min(wide, high) < 3:
        return None
    x, y = random.integers(room).tolist()
    ground = scene[y : y + height, x : x + width]
    colours, alpha = cutout[..., :3].astype(np.float32), cutout[..., 3] / np.float32(255)
    level, own = ground.mean() + 8, np.average(colours.mean(2), weights=alpha) + 8
    if infrared:  # most cloth is pale there, whatever its colour, and the lamp is near
        detail = (colours - own) * random.uniform(0.05, 0.7) * random.choice((1, 1, -0.5))
        step = np.exp(random.uniform(np.log(18), np.log(130))) * random.choice((1, 1, 1, -0.6))
        colours = detail + level + step * smooth_field((width, height), 0.3, random)
    else:
        colours *= (level / 125) ** random.uniform(0.3, 1) * np.exp(random.normal(0, 0.2))
    if (
        np.average(np.abs(colours - ground).mean(2), weights=alpha) < 10 + ground.std() / 2
    ):  # nobody could see it
        return None
    if random.random() < 0.4:
        _cast_shadow(scene, alpha, (x, y), random)
    if random.random() < 0.5:
        alpha = cv2.GaussianBlur(alpha, (3, 3), 0.7)
    ground[:] = (ground + (colours - ground) * alpha[..., None]).clip(0, 255)
    return np.float32([x + left, y + top, x + left + wide, y + top + high])


def blob(picture: Pixels, random: Generator) -> Pixels:
    """A decoy: a piece of any picture, in the shape of a bush, a post or a stone."""
    width, height = random.integers(20, 64), 64
    y, x = random.integers((len(picture) - height, picture.shape[1] - width))
    angles = np.linspace(0, 2 * np.pi, random.integers(5, 14), endpoint=False)
    outline = np.stack([np.cos(angles), np.sin(angles)], 1) * random.uniform(
        0.5, 1, (len(angles), 1)
    )
    if random.random() < 0.4:
        foot, head = random.uniform(0.25, 1, 2).tolist()
        outline = np.array([(-head, -1), (head, -1), (foot, 1), (-foot, 1)]) * (20 / width, 1)
    alpha = np.zeros((height, width), np.uint8)
    cv2.fillPoly(alpha, [np.int32((outline + 1) / 2 * (width, height))], 255)
    piece = picture[y : y + height, x : x + width]
    flat = random.uniform(0, 1)
    return np.dstack([np.uint8(piece * (1 - flat) + flat * random.uniform(10, 230)), alpha])


def car_from_above(random: Generator) -> Pixels:
    """Drawn, since no picture that may be trained on looks straight down. BGRA, bonnet up."""
    width, height = int(random.uniform(52, 66)), 128
    paint = random.choice((30, 70, 150, 200, 240)) + random.normal(0, 5, 3)
    if random.random() < 0.35:
        paint = random.uniform(10, 220, 3)
    car = np.full((height, width, 3), paint, np.float32)
    car *= (1 - random.uniform(0.1, 0.5) * np.linspace(-1, 1, width) ** 4)[:, None]

    def panel(colour: object, *rows: tuple[float, float]) -> None:
        """Each row is its place along the car, and its share of the width."""
        right = [(0.5 + across / 2, along) for along, across in rows]
        points = np.array([*right, *((1 - x, y) for x, y in reversed(right))]) * (width, height)
        cv2.fillPoly(car, [np.int32(points)], np.broadcast_to(colour, 3).tolist())
        if random.random() < 0.6:  # a seam, or a bright trim
            cv2.polylines(car, [np.int32(points)], True, (random.choice((15.0, 15.0, 230.0)),) * 3)

    reflects_the_sky = random.random() < 0.4
    glass = random.uniform(*((70, 190) if reflects_the_sky else (10, 70))) + np.array([12, 8, 0])
    bonnet = random.uniform(0.05, 0.3)  # a camera behind it sees little of that
    roof, boot = bonnet + random.uniform(0.12, 0.19), random.uniform(0.82, 0.96)
    rear = boot - random.uniform(0.06, 0.25)
    panel(glass, (bonnet, 0.4), (bonnet + 0.04, 0.86), (boot - 0.03, 0.82), (boot, 0.45))
    for side in (-1, 1):  # the pillars
        for ends in (((0.43, bonnet + 0.04), (0.32, roof)), ((0.4, boot - 0.03), (0.32, rear))):
            points = [(round((0.5 + side * x) * width), round(y * height)) for x, y in ends]
            cv2.line(car, *points, paint.tolist(), 2)
    panel(paint * 1.08, (roof - 0.01, 0.3), (roof + 0.01, 0.68), (rear, 0.66))
    if random.random() < 0.3:
        panel(glass, (roof + 0.05, 0.45), (roof + 0.15, 0.45))
    for x in (width // 7, width - width // 7):
        cv2.ellipse(car, (x, 7), (6, 3), 0, 0, 360, (215, 215, 215), -1)
        cv2.ellipse(car, (x, height - 4), (7, 2), 0, 0, 360, (30, 30, 150), -1)
    car *= smooth_field((width, height), 0.15, random)
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    body = np.abs(x * 1.1) ** 4 + np.abs(y) ** random.uniform(6, 12) < 1
    body[round((bonnet + 0.08) * height) :][:4] = True  # the mirrors
    if random.random() < 0.5:  # from the side, wheels and windows show as a dark band
        car[:, : round(width * random.uniform(0.08, 0.2))] *= random.uniform(0.1, 0.6)
    return np.dstack([cv2.GaussianBlur(car, (0, 0), 1).clip(0, 255), 255 * body]).astype(np.uint8)


def with_a_shadow(scene: Pixels, body: Pixels, random: Generator) -> Pixels:
    """A copy with the shadow of someone who is out of view."""
    scale = random.uniform(50, 150) / len(body)
    alpha = cv2.resize(body[..., 3], None, fx=scale, fy=scale) / np.float32(255)
    x, y = random.integers(scene.shape[1::-1]).tolist()
    _cast_shadow(shaded := scene.copy(), alpha, (x, y - len(alpha) // 2), random, reach=1)
    return shaded


def _cast_shadow(
    scene: Pixels, alpha: np.ndarray, at: tuple[int, int], random: Generator, reach: float = 0.6
) -> None:
    lean, length, feet = random.normal(0, 0.8), random.uniform(-reach, reach), len(alpha)
    warp = np.float32([[1, -lean, at[0] + lean * feet], [0, length, at[1] + (1 - length) * feet]])
    darkness = np.uint8(alpha * random.uniform(40, 150))
    shadow = cv2.blur(cv2.warpAffine(darkness, warp, scene.shape[1::-1]), (3, 3))
    cv2.multiply(scene, cv2.cvtColor(255 - shadow, cv2.COLOR_GRAY2BGR), scene, 1 / 255)
