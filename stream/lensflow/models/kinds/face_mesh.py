"""Google's model of a face's 478 points, and the one that reads an expression from those."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.errors import ConfigError
from lensflow.core.transform import Floats
from lensflow.inference.engine import Output, PictureInput, Tensor
from lensflow.models.landmarks import LandmarkModel, Reading, sigmoid, square_around
from lensflow.models.manifest import ImageManifest, Manifest
from lensflow.models.model import Model
from lensflow.models.signature import ZERO_TO_ONE, Draft, Signature
from lensflow.vision.mesh_points import IRIS_POINTS, MESH_POINTS, OUTLINES
from lensflow.vision.preprocess import FaceAlignment, Square

_FACE_IN_A_PORTRAIT, _FACE_DROP = 0.62, 0.08  # in sides of a detector's aligned square
_LENGTHS = 3 * MESH_POINTS, 3 * (MESH_POINTS + IRIS_POINTS)  # the older mesh has no irises

# The blendshape model reads every outline but the nose's, the nose's ridge, and the pupils.
_EXPRESSIVE = sorted(
    {1, 4, 5, 6, 8, 168, 195, 197, 468, 473}.union(*(v for k, v in OUTLINES.items() if k != "nose"))
)


def _sided(*names: str) -> list[str]:
    return [name + side for name in names for side in ("Left", "Right")]


BLENDSHAPES = (
    "_neutral",
    *sorted(
        [
            *_sided("browDown", "browOuterUp", "cheekSquint", "noseSneer", "jaw", "mouth"),
            *_sided("eyeBlink", "eyeSquint", "eyeWide"),
            *_sided("eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp"),
            *_sided("mouthDimple", "mouthFrown", "mouthLowerDown", "mouthPress", "mouthSmile"),
            *_sided("mouthStretch", "mouthUpperUp"),
            *("browInnerUp", "cheekPuff", "jawForward", "jawOpen"),
            *("mouthClose", "mouthFunnel", "mouthPucker"),
            *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
        ]
    ),
)


class FaceMeshManifest(ImageManifest):
    @property
    def gives(self) -> str:
        return "landmarks"


class FaceMeshModel(LandmarkModel):
    """Gives the points of the face in an upright crop, and whether there is one."""

    job = "face landmarks"
    pipeline = "face-mesh"
    manifest_type = FaceMeshManifest
    margin, noise, lengths = 1.5, 0.004, (None, 1)
    needs_f32 = True  # in bf16 its points are whole pixels, and an open eye has only eight

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        if network.squeezed in ([length] for length in _LENGTHS) and len(network.outputs) > 1:
            return Draft(ZERO_TO_ONE)
        return None

    def square_by_detection(self, found: Detection) -> Square:
        portrait = FaceAlignment.of(np.array(found.keypoints))
        drop = _FACE_DROP * portrait.side
        return Square(
            x=portrait.x - drop * math.sin(portrait.angle),
            y=portrait.y + drop * math.cos(portrait.angle),
            side=_FACE_IN_A_PORTRAIT * portrait.side,
            angle=portrait.angle,
        )

    def square_by_points(self, points: Floats) -> Square:
        across, down = (points[263, :2] - points[33, :2]).tolist()
        return square_around(points, math.atan2(down, across))

    def decode(self, outputs: Sequence[Tensor]) -> Reading:
        if outputs[0].size not in _LENGTHS:
            raise ConfigError(
                f"'{self.manifest.name}' gives {outputs[0].size} values, and a face mesh has "
                f"{' or '.join(map(str, _LENGTHS))}. Give it the weights of a face mesh."
            )
        return Reading(points=outputs[0].reshape(-1, 3), score=sigmoid(outputs[1]).item())


class BlendshapeModel(Model):
    """Gives the weights of 52 expressions, from a mesh's points."""

    job = "blendshapes"
    manifest_type = Manifest
    needs_f32 = True

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest, (2, len(_EXPRESSIVE)))

    def outputs(self) -> tuple[Output, ...]:
        return (Output(key=self.manifest.output(0), shape=(len(BLENDSHAPES),), ones_vary=True),)

    def prepare(self, points: Floats) -> list[Tensor]:
        return [points[None, _EXPRESSIVE, :2]]

    def decode(self, outputs: Sequence[Tensor]) -> dict[str, float]:
        return dict(zip(BLENDSHAPES, outputs[0].ravel().tolist(), strict=True))

    def _inputs(self) -> tuple[PictureInput, ...]:
        return (PictureInput.of_values((1, len(_EXPRESSIVE), 2)),)
