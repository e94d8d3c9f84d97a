"""Made-up scenes, for the steps that work over time."""

import asyncio

import cv2
import numpy as np

from lensflow import Detection, Frame, Result
from lensflow.core.picture import Picture
from lensflow.core.step import StepContext
from support.media import write_video

SIZE = (640, 360)
_BLOTCHES = np.random.default_rng(3).integers(50, 170, (18, 32, 3), np.uint8)
YARD = cv2.resize(_BLOTCHES, SIZE, interpolation=cv2.INTER_CUBIC)


def thing(x, y=300, *, label="person", score=0.9, size=(40, 100)):
    """Standing at (x, y)."""
    return Detection(
        label=label, score=score, box=(x - size[0] / 2, y - size[1], x + size[0] / 2, y)
    )


def showing(*things, colours=((20, 20, 230), (230, 230, 20))):
    picture = YARD.copy()
    for each, colour in zip(things, colours, strict=False):
        left, top, right, bottom = map(round, each.box)
        cv2.rectangle(picture, (left, top), (right, bottom), colour, cv2.FILLED)
    return picture


def play(steps, moments):
    """`moments` are (seconds, picture, detections). Returns the results and the events' records."""

    async def run():
        results, context = [], StepContext()
        for step in steps:
            vars(step).setdefault("context", context)
        for index, (seconds, picture, found) in enumerate(moments):
            frame = Frame(
                camera="yard", index=index, media_time=seconds, picture=Picture.of(picture)
            )
            strong = tuple(each for each in found if each.score >= 0.5)
            weak = tuple(each for each in found if each.score < 0.5)
            result = Result(frame=frame, objects=strong, weak=weak)
            for step in steps:
                await step.look_ahead(result)
                result = await step.process(result)
            results.append(result)
        return results

    results = asyncio.run(run())
    events = [event for result in results for event in result.events]
    events += [event for step in steps for event in step.interrupt()]
    return results, [event.to_dict() for event in events]


def over_time(seconds, things_at, rate=5):
    times = np.arange(round(seconds * rate)) / rate
    return [(t, showing(*things_at(t)), things_at(t)) for t in times.tolist()]


def passer_by(path, *, then_quiet=0):
    """Something crosses from left to right in three seconds, at ten frames a second."""
    pictures = [showing(thing(20 * step)) for step in range(1, 31)] + [YARD] * (10 * then_quiet)
    return write_video(path, [cv2.resize(picture, (160, 90)) for picture in pictures], rate=10)


def walker(index):
    """A red figure that crosses a paved yard in 70 frames."""
    paving = np.random.default_rng(4).integers(60, 160, (36, 64, 1), np.uint8).repeat(3, 2)
    picture = cv2.resize(paving, SIZE, interpolation=cv2.INTER_NEAREST)
    picture[150:270, 20 + 8 * index : 60 + 8 * index] = (60, 60, 255)
    return picture


def where_walker_is(bgr):
    """Its middle, in fractions of the picture."""
    rows, columns = np.nonzero(cv2.inRange(bgr, (20, 20, 200), (100, 100, 255)))
    return (columns.mean() + 0.5) / bgr.shape[1], (rows.mean() + 0.5) / len(bgr)
