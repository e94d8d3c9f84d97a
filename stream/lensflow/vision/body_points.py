"""COCO's key points of a person, which pose models give."""

from __future__ import annotations

_PAIRS = "eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"
_SIDES = "left", "right"
_CHAINS = ("ear", "eye"), ("wrist", "elbow", "shoulder", "hip", "knee", "ankle")

BODY_POINTS = ("nose", *(f"{side}_{part}" for part in _PAIRS for side in _SIDES))
FACE_POINTS = BODY_POINTS[:5]
LIMBS = (
    *((f"{side}_eye", "nose") for side in _SIDES),
    *((f"left_{part}", f"right_{part}") for part in ("shoulder", "hip")),
    *(
        (f"{side}_{chain[n]}", f"{side}_{chain[n + 1]}")
        for side in _SIDES
        for chain in _CHAINS
        for n in range(len(chain) - 1)
    ),
)
