"""How often an object that is taught by example gets its name, and how often another one does.

    python benchmarks/named_objects.py VIDEO...

Each object that is tracked is taught in turn, by its largest view or by three, in another light.
Then every track is looked at five times a second, in frames that were not taught. Its own track
is the same passage, so another day's would be named less often.
"""

from __future__ import annotations

import asyncio
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import lensflow
from lensflow.core.frame import still_frame
from lensflow.core.known import Example, Known
from lensflow.core.lazy import constant
from lensflow.core.step import StepContext
from lensflow.inference.engine import Target
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from lensflow.steps.recognition.name_objects import NameObjects, agreed
from states import lit

LEAST_SIDE, MOST_VIEWS = 48, 24


def tracks_of(video: str) -> list[tuple[str, list[Any]]]:
    """Each one's label, and its crops at ten frames a second."""
    crops, labels = defaultdict(list), {}
    for result in lensflow.stream(video, pipeline="objects", fps=10):
        for found in (each.detection for each in result.tracks if each.seen):
            crop = result.frame.crop(found.box)
            if found.label != "person" and min(crop.shape[:2]) >= LEAST_SIDE:
                labels[found.track] = found.label
                crops[found.track].append(crop.copy())
    return [(labels[track], own[:MOST_VIEWS]) for track, own in crops.items() if len(own) >= 6]


async def main(folder: Path) -> None:
    names, random = (
        (NameObjects.usual_model, *NameObjects.more_models({})),
        np.random.default_rng(0),
    )
    models = (load_model(load_manifest(name)) for name in names)
    step = NameObjects(*(Loader().runner(model, None, Target(), 1) for model in models))
    print("| video | pictures | named | others named | looks at others that agree |")
    print("|---|---|---|---|---|")
    for video in sys.argv[1:]:
        tracks = tracks_of(video)
        for pictures in (1, 3):
            examples, tally = [], Counter[str]()
            for number, (label, crops) in enumerate(tracks):
                views = sorted(crops[::2], key=np.size, reverse=True)
                for view in views[:: max(len(views) // 3, 1)][:pictures]:
                    cv2.imwrite(path := folder / "it.png", lit(view, "cloud", random))
                    listed = Example(kind="objects", name=str(number), path=path, label=label)
                    examples.append(await step.learn(listed))
            step.context = StepContext(known=constant(Known(tuple(examples))))
            for number, (label, crops) in enumerate(tracks):
                looks = [await look_at(step, label, crop) for crop in crops[1::2]]
                for name in map(str, range(len(tracks))):
                    alone = [{name: look.get(name, -1)} for look in looks]
                    whose = "own" if name == str(number) else "other"
                    tally[whose] += 1
                    tally[f"{whose} named"] += any(
                        agreed(alone[: n + 1]) for n in range(len(alone))
                    )
                    tally[f"{whose} looks"] += len(alone)
                    tally[f"{whose} agree"] += sum(look[name] >= 0 for look in alone)
            shares = ("own named", "own"), ("other named", "other"), ("other agree", "other looks")
            cells = " | ".join(f"{tally[some]} of {tally[all_]}" for some, all_ in shares)
            print(f"| {Path(video).name} | {pictures} | {cells} |")


async def look_at(step: NameObjects, label: str, crop: Any) -> Any:
    whole = lensflow.Detection(label=label, score=1, box=(0, 0, crop.shape[1], len(crop)))
    return await step.look(still_frame(crop), whole) or {}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
