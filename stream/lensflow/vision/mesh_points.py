"""Which of the face mesh's numbered points lie where. Left and right are the subject's."""

from __future__ import annotations

from lensflow.core.landmarks import Layout

MESH_POINTS, IRIS_POINTS = 468, 10  # in that order

NAMES = {
    "forehead": 10,
    "between_brows": 9,
    "nose_bridge": 168,
    "nose_tip": 1,
    "nose_base": 2,
    "chin": 152,
    "right_cheek": 205,
    "left_cheek": 425,
    "right_ear": 234,
    "left_ear": 454,
    "right_eye_outer": 33,
    "right_eye_inner": 133,
    "right_eye_top": 159,
    "right_eye_bottom": 145,
    "left_eye_outer": 263,
    "left_eye_inner": 362,
    "left_eye_top": 386,
    "left_eye_bottom": 374,
    "mouth_right": 61,
    "mouth_left": 291,
    "upper_lip_top": 0,
    "upper_lip_bottom": 13,
    "lower_lip_top": 14,
    "lower_lip_bottom": 17,
    "right_iris": 468,
    "left_iris": 473,
}

# fmt: off
# Each goes once around its part. An eye begins at its outer corner, along the lower lid.
OUTLINES = {
    "face": (
        10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
        152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109,
    ),
    "right_brow": (46, 53, 52, 65, 55, 107, 66, 105, 63, 70),
    "left_brow": (276, 283, 282, 295, 285, 336, 296, 334, 293, 300),
    "right_eye": (33, 7, 163, 144, 145, 153, 154, 155, 133, 173, 157, 158, 159, 160, 161, 246),
    "left_eye": (263, 249, 390, 373, 374, 380, 381, 382, 362, 398, 384, 385, 386, 387, 388, 466),
    "nose": (
        168, 193, 122, 188, 174, 198, 209, 129, 64, 98, 97,
        2, 326, 327, 294, 358, 429, 420, 399, 412, 351, 417,
    ),
    "lips": (
        61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146,
    ),
    "mouth": (
        78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95,
    ),
    "right_iris": (469, 470, 471, 472),
    "left_iris": (474, 475, 476, 477),
}
# fmt: on

FACE_MESH = Layout(NAMES, OUTLINES)
