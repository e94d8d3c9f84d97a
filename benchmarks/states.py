"""How often a state that is taught by day is right, unknown or wrong, in that light and in others.

    python benchmarks/states.py FOOTAGE [--chosen] [--alone] [--also LIGHT] [--seed N]

FOOTAGE has `scenes/`, each a video with its people's boxes, and `images/` with `labels.json`.
Each sensor is taught two pictures of each state, and is then shown other frames of its scene.
Its states differ by a real person, or by a drawn parcel or door. `--chosen` takes the scenes on
which the limits were chosen, and not the others.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lensflow.core.frame import still_frame
from lensflow.core.known import Example, Known
from lensflow.core.result import Result
from lensflow.core.step import StepContext
from lensflow.inference.engine import Target
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from lensflow.steps.recognition.states import States
from lensflow.vision.boxes import covered_part

Picture = Any
CHOSEN = ("001100_003", "002100_006", "006100_003", "087102_005", "099305_004")
OTHERS = ("002200_002", "002200_005", "081104_004", "096103_001", "102302_004", "105304_007")
OTHERS += ("manaus-djalma:day",)
# The same place at another hour. In some, the camera has moved too.
REAL_LIGHT = {
    "006100_003": "006200_005",
    "087102_005": "113205_001",
    "002200_002": "002200_005",
    "002200_005": "002200_002",
    "102302_004": "102304_001",
    "manaus-djalma:day": "manaus-djalma:night",
}
AREAS = 3  # of each scene, for each thing


@dataclass
class Trial:
    """One sensor. Its pictures show just its area."""

    thing: str
    examples: list[tuple[str, Picture]]
    questions: list[tuple[str, str, Picture]]  # the light, and the true state


def lit(picture: Picture, light: str, random: Any) -> Picture:
    """The picture in a simulated light, with a camera's noise and compression."""
    height, width = picture.shape[:2]
    x, y = np.meshgrid(np.linspace(0, 1, width), np.linspace(0, 1, height))
    across, down, turn = *random.uniform(0.2, 0.8, 2), random.uniform(0, 2 * np.pi)
    beam = np.exp(-((x - across) ** 2 + (y - down) ** 2) / random.uniform(0.04, 0.2))[..., None]
    values, noise = picture / 255, 0.006
    if light == "cloud":
        values = values ** random.uniform(0.8, 1.3) * random.uniform(0.65, 0.8, 3)
    elif light == "dusk":
        values, noise = values**1.4 * random.uniform(0.15, 0.4) * [1.15, 0.9, 1], 0.012
    elif light == "night":
        values, noise = values * random.uniform(0.02, 0.08), 0.012
    elif light == "infrared":  # in which things have other brightnesses, and the lamp has a beam
        grey = cv2.GaussianBlur(values @ random.dirichlet([1, 1, 2]), (0, 0), 0.9)[..., None]
        values, noise = grey**0.6 * (0.4 + 0.6 * beam), 0.02
    elif light == "rain":
        drops = cv2.blur((random.random((height, width)) < 0.006) * 7.0, (1, 17))[..., None]
        values = cv2.GaussianBlur(values, (0, 0), 0.8) * 0.55 + 0.15 + drops
    elif light == "shadow":  # of a wall, or of leaves
        wall = (x - across) * np.cos(turn) + (y - down) * np.sin(turn)
        leaves = cv2.resize(random.normal(size=(5, 5)), (width, height), None, 0, 0, 2)
        shade = cv2.GaussianBlur(((wall if random.random() < 0.5 else leaves) > 0) * 1.0, (0, 0), 1)
        values = values * (1.1 - shade[..., None] * [0.6, 0.68, 0.72])
    elif light == "headlights":
        values, noise = values * (0.1 + random.uniform(1, 3) * beam * [0.8, 1, 1]), 0.012
    values = np.broadcast_to(values + random.normal(0, noise, (height, width, 1)), picture.shape)
    pixels = (255 * values).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1)


LIGHTS = ("taught", "cloud", "dusk", "night", "infrared", "rain", "shadow", "headlights")


def parcel(random: Any) -> Callable[[Picture], Picture]:
    """Draws a box that fills a tenth of the area."""
    colour = random.choice([(95, 140, 185), (70, 105, 140), (215, 215, 215), (60, 55, 55)])
    corner = random.uniform(0.03, 0.6, 2)
    faces = {
        0.8: [(0, 0.1), (0.28, 0.1), (0.28, 0.31), (0, 0.31)],
        1.1: [(0, 0.1), (0.07, 0), (0.35, 0), (0.28, 0.1)],
        0.55: [(0.28, 0.1), (0.35, 0), (0.35, 0.21), (0.28, 0.31)],
        0.95: [(0.12, 0.1), (0.19, 0), (0.22, 0), (0.15, 0.1), (0.15, 0.2), (0.12, 0.2)],
    }

    def draw(picture: Picture) -> Picture:
        drawn = picture.copy()
        for shade, points in faces.items():
            places = ((corner + points) * picture.shape[1::-1]).astype(np.int32)
            cv2.fillPoly(drawn, [places], (colour * shade).tolist(), cv2.LINE_AA)
        return drawn

    return draw


def door(random: Any, inside: Picture | None) -> Callable[[Picture], Picture]:
    """Draws a door of panels over half of the area, or else the dim room behind it."""
    colour = random.choice([(225, 225, 225), (50, 70, 110), (75, 70, 65), (70, 110, 50)])

    def draw(picture: Picture) -> Picture:
        drawn, (height, width) = picture.copy(), picture.shape[:2]
        part = drawn[height // 5 : -height // 10, width // 7 : -width // 7]
        part[:] = colour if inside is None else cv2.resize(inside, part.shape[1::-1]) * 0.35
        if inside is None:
            part[:: len(part) // 5] = colour * 0.6
        return drawn

    return draw


def frames_of(folder: Path, scene: str) -> list[tuple[Picture, Any]]:
    """Each labelled frame, with the boxes in it."""
    if ":" in scene:
        name, light = scene.split(":")
        return [
            (cv2.imread(folder / "images" / file), [each["box"] for each in entry["objects"]])
            for file, entry in json.loads((folder / "labels.json").read_text()).items()
            if entry["scene"] == name and file.startswith(light)
        ]
    video = cv2.VideoCapture(folder / "scenes" / f"{scene}.mp4")
    boxes = json.loads((folder / "scenes" / f"{scene}.json").read_text())
    frames = [(video.read()[1], each) for each in boxes]
    return [each for each in frames if each[1] is not None]


def crops(frames: list[tuple[Picture, Any]], area: Any, *, taken: bool = False) -> list[Picture]:
    """The area in the frames in which nobody touches it, or else somebody is wholly in it."""
    left, top, right, bottom = area
    chosen = []
    for picture, boxes in frames:
        most = covered_part(np.reshape(boxes, (-1, 4)), np.reshape(area, (1, 4))).max(initial=0)
        if most > 0.9 if taken else most == 0:
            chosen.append(picture[top:bottom, left:right])
    return chosen


def trials(folder: Path, scenes: tuple[str, ...], seed: int) -> Iterator[Trial]:
    random = np.random.default_rng(seed)
    room = cv2.imread(folder / "images" / "day-0262.jpg")
    for scene in scenes:
        frames = frames_of(folder, scene)
        later = frames_of(folder, REAL_LIGHT[scene]) if scene in REAL_LIGHT else []
        people = [box for _, boxes in frames for box in boxes]
        for thing in ("parcel", "door", "person"):
            made = 0
            for _ in range(60):
                size = random.integers(80, 200) * np.array([1, random.uniform(0.7, 1.1)])
                corner = random.random(2) * ((640, 360) - size)
                if thing == "person":
                    box = np.reshape(people[random.integers(len(people))], (2, 2))
                    size = np.minimum(np.full(2, max(1.5 * (box[1] - box[0]).max(), 48)), 360)
                    corner = np.clip(box.mean(0) - size / 2, 0, (640, 360) - size)
                area = np.concatenate([corner, corner + size]).astype(int)
                empty, taken = crops(frames, area), crops(frames, area, taken=True)
                if made < AREAS and len(empty) > 2 and (thing != "person" or len(taken) > 2):
                    made += 1
                    yield trial(thing, empty, taken, crops(later, area), room, random)
                    if thing == "parcel":
                        yield misleading(empty, random)


def misleading(empty: Any, random: Any) -> Trial:
    """Each state is taught in a light of its own, and is then shown in the other's."""
    draw, seed = {"without": np.copy, "with": parcel(random)}, random.integers(1000)
    lights = random.permutation(["taught", random.choice(["cloud", "shadow", "dusk"])])

    def shown(state: str, light: str, picture: Picture) -> Picture:
        return lit(draw[state](picture), light, np.random.default_rng(seed))

    own, other = dict(zip(draw, lights, strict=True)), dict(zip(draw, lights[::-1], strict=True))
    examples = [(state, shown(state, own[state], each)) for state in draw for each in empty[:2]]
    questions = [("misleading", state, shown(state, other[state], empty[-1])) for state in draw]
    return Trial("parcel", examples, questions)


def trial(thing: str, empty: Any, taken: Any, later: Any, room: Picture, random: Any) -> Trial:
    draw = {"without": np.copy, "with": parcel(random) if thing == "parcel" else np.copy}
    if thing == "door":
        draw = {"without": door(random, None), "with": door(random, room)}
    examples, questions = [], []
    for state, frames in (("without", empty), ("with", taken if thing == "person" else empty)):
        first, second, *rest = (frames[n] for n in random.permutation(len(frames)))
        examples += [(state, lit(draw[state](each), "taught", random)) for each in (first, second)]
        for light in LIGHTS:
            picture = draw[state](rest[random.integers(len(rest))])
            questions.append((light, state, lit(picture, light, random)))
        if later and (thing != "person" or state == "without"):
            for picture in (later[0], later[-1]):
                questions.append(("real", state, relit(draw[state], first, picture)))
    if thing == "parcel":  # another one, in another place
        questions.append(("untaught", "with", lit(parcel(random)(empty[-1]), "taught", random)))
    return Trial(thing, examples, questions)


def relit(draw: Callable[[Picture], Picture], day: Picture, other: Picture) -> Picture:
    """Draws into a real picture in other light, as bright and as colourful as that light allows."""
    drawn = draw(day)
    own = (drawn != day).any(2, keepdims=True)
    if np.ptp(other, axis=2).mean() < 3:
        day, drawn = (each.mean(2, keepdims=True) for each in (day, drawn))
    gain = other.mean((0, 1)) / day.mean((0, 1))
    return np.where(own, drawn * gain, other).clip(0, 255).astype(np.uint8)


async def answers(trial: Trial, runner: Any, folder: Path) -> list[str]:
    """What the step `states` says of each question, as a still picture."""
    listed = []
    for number, (state, picture) in enumerate(trial.examples):
        cv2.imwrite(path := folder / f"{number}.png", picture)
        listed.append(Example(kind="states", name=state, path=path, sensor="it"))
    step = States(runner, **States.options_for(listed))
    known = Known(tuple([await step.learn(each) for each in listed]))
    step.context = StepContext(known=lambda: known)
    results = [await step.process(Result(frame=still_frame(each[2]))) for each in trial.questions]
    return [each.classifications["it"][0][0] for each in results]


async def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--chosen", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--alone", action="store_true", help="teach only the empty state")
    parser.add_argument("--also", choices=LIGHTS, help="teach each state in that light too")
    flags = parser.parse_args()
    model = load_model(load_manifest(States.usual_model))
    runner = Loader().runner(model, None, Target(), 1)
    tally: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for each in trials(flags.footage, CHOSEN if flags.chosen else OTHERS, flags.seed):
        if flags.alone:
            each.examples = [pair for pair in each.examples if pair[0] == "without"]
        if flags.also and len(each.questions) > 2:
            random = np.random.default_rng(flags.seed)
            each.examples += [(state, lit(own, flags.also, random)) for state, own in each.examples]
        told = await answers(each, runner, scratch)
        for (light, truth, _), said in zip(each.questions, told, strict=True):
            outcome = "right" if said == truth else said if said == "unknown" else "wrong"
            for row in (light, f"{light}: {each.thing}"):
                tally[row][outcome] += 1
    print("| light | right | unknown | wrong |\n|---|---|---|---|")
    for row, counts in sorted(tally.items()):
        print(f"| {row} | {counts['right']} | {counts['unknown']} | {counts['wrong']} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
