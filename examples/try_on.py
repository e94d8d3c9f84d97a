"""A virtual try-on: lipstick, a hair tint and sunglasses.

python examples/try_on.py 0 try-on.mp4          # a webcam, until Ctrl-C
python examples/try_on.py talk.mp4 try-on.mp4
"""

import sys

import cv2
import numpy as np

import lensflow

LIPSTICK, HAIR_TINT, LENS, RIM = (60, 20, 170), (150, 60, 110), (50, 35, 25), (20, 20, 20)  # BGR


def tint(picture, alpha, colour, strength):
    """Blend in a colour, and keep the light and shade."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    shade = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) / np.float32(cv2.mean(grey, alpha)[0] + 1)
    tinted = cv2.convertScaleAbs(shade * np.float32(colour))
    share = alpha * np.float32(strength / 255)
    return cv2.blendLinear(tinted, picture, share, 1 - share)


def with_sunglasses(picture, face):
    points, pose = face.landmarks, face.head_pose
    eyes = [points.outline(eye).mean(0) for eye in ("right_eye", "left_eye")]
    width = 0.85 * np.linalg.norm(eyes[1] - eyes[0])
    lenses = [(eye.tolist(), (width, 0.75 * width), pose.roll) for eye in eyes]
    dark, thickness = picture.copy(), max(round(width / 20), 1)
    for lens in lenses:
        cv2.ellipse(dark, lens, LENS, cv2.FILLED, cv2.LINE_AA)
    picture = cv2.addWeighted(dark, 0.7, picture, 0.3, 0)
    for lens in lenses:
        cv2.ellipse(picture, lens, RIM, thickness, cv2.LINE_AA)
    bridge = [(eyes[0] + share * (eyes[1] - eyes[0])).astype(int) for share in (0.42, 0.58)]
    return cv2.line(picture, *bridge, RIM, thickness, cv2.LINE_AA)


def try_on(result):
    picture = tint(result.frame.bgr, result.alpha("hair"), HAIR_TINT, 0.45)
    picture = tint(picture, result.alpha("lips"), LIPSTICK, 0.6)
    for face in result.objects:
        if face.landmarks:
            picture = with_sunglasses(picture, face)
    return result.showing(picture)


lensflow.run(sys.argv[1], steps=[try_on], output=sys.argv[2])
