"""Reminds you to sit up and to blink. Sit well for the first two seconds, which it goes by.

python examples/coach.py 0 --show
"""

import math
import sys
from statistics import median

import lensflow

LEARN, SLOUCH, STARE = 2, 3, 10  # seconds
SOURCE = next((each for each in sys.argv[1:] if each != "--show"), 0)

samples, blinks, told = [], [], set()
last = {}  # when things last happened


def uprightness(body):
    """The height of the ears over the shoulders, in shoulder widths."""
    left, right = body.named("left_shoulder"), body.named("right_shoulder")
    ears = body.named("left_ear")[1] + body.named("right_ear")[1]
    return (left[1] + right[1] - ears) / 2 / math.dist(left, right)


def advise(advice, is_due, now):
    if is_due and advice not in told:
        print(f"{now:.1f} s: {advice}")
    (told.add if is_due else told.discard)(advice)


def watch(result):
    now = result.frame.media_time
    bodies = [face.person.landmarks for face in result.objects if face.head_pose and face.person]
    if not bodies or bodies[0].visibility[[11, 12]].min() < 0.5:  # the shoulders
        last.update(upright=now, away=now)
        return
    height = uprightness(bodies[0])
    if is_learning := now - last.setdefault("start", now) < LEARN:
        samples.append(height)
    if is_learning or height > 0.85 * median(samples):
        last["upright"] = now
    advise("Sit up.", now - last["upright"] > SLOUCH, now)
    advise("Blink.", now - max([last.get("away", 0), *blinks[-1:]]) > STARE, now)


def note(event):
    if event["type"] == "blink":
        blinks.append(event["media_time"])


lensflow.run(SOURCE, pipeline="holistic", sinks=[watch], on_event=note, show="--show" in sys.argv)
print(f"Blinks: {len(blinks)}")
