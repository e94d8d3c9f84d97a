"""The numbered points of a hand and of a body, and the bones between them."""

from __future__ import annotations

from lensflow.core.landmarks import Layout

_SIDES = "left", "right"
_FINGERS = "index_finger", "middle_finger", "ring_finger", "pinky"

_HAND = (
    "wrist",
    *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
    *(f"{finger}_{joint}" for finger in _FINGERS for joint in ("mcp", "pip", "dip", "tip")),
)
_PAIRS = "shoulder elbow wrist pinky index thumb hip knee ankle heel foot_index"
_BODY = (
    "nose",
    *(f"{side}_{part}" for side in _SIDES for part in ("eye_inner", "eye", "eye_outer")),
    *("left_ear", "right_ear", "mouth_left", "mouth_right"),
    *(f"{side}_{part}" for part in _PAIRS.split() for side in _SIDES),
)
_LEFT_LIMBS = (11, 13, 15, 17, 19, 15, 21), (11, 23, 25, 27, 29, 31, 27)

HAND = Layout(
    names={name: number for number, name in enumerate(_HAND)},
    outlines={"palm": (0, 1, 5, 9, 13, 17)},
    bones=((0, 1), (0, 5, 9, 13, 17, 0), *(tuple(range(n, n + 4)) for n in range(1, 21, 4))),
)
BODY = Layout(
    names={name: number for number, name in enumerate(_BODY)},
    outlines={"torso": (11, 12, 24, 23)},
    bones=(
        *((7, 3, 2, 1, 0, 4, 5, 6, 8), (9, 10), (11, 12), (23, 24)),
        *(tuple(n + side for n in limb) for limb in _LEFT_LIMBS for side in (0, 1)),
    ),
)
