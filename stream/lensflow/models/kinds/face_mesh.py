"""Google's models of a face's 468 points, and of one eye's."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.manifest import ImageManifest
from lensflow.models.model import ImageModel
from lensflow.models.signature import ZERO_TO_ONE, Draft, Signature
from lensflow.vision.mesh_points import MESH_POINTS, OUTLINES
from lensflow.vision.preprocess import FaceAlignment, warp_crop

_FACE_MARGIN, _EYE_MARGIN = 1.5, 2.3  # as the models were trained
_FACE_IN_A_PORTRAIT, _FACE_DROP = 0.62, 0.08  # in sides of a detector's aligned square
_MAX_STEP = (
    8  # landmarks bear more aliasing than hair does, and averaging costs as much as the model
)
_LID_POINTS = [*range(9), *range(15, 8, -1)]  # the eye model's, in the order of an outline


class FaceMeshManifest(ImageManifest):
    @property
    def gives(self) -> str:
        return "landmarks"


class FaceMeshModel(ImageModel):
    """Gives the points of the face in an upright crop, and whether there is one."""

    job = "face landmarks"
    pipeline = "face-mesh"
    manifest_type = FaceMeshManifest

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        if network.squeezed == [3 * MESH_POINTS] and len(network.outputs) == 2:
            return Draft(ZERO_TO_ONE)
        return None

    def outputs(self) -> tuple[Output, ...]:
        lengths = enumerate((3 * MESH_POINTS, 1))
        return tuple(
            Output(key=self.manifest.output(n), shape=(1, length), ones_vary=True)
            for n, length in lengths
        )

    @staticmethod
    def square_by_keypoints(keypoints: Floats) -> FaceAlignment:
        """A first guess at where the mesh lies, from a detector's key points."""
        portrait = FaceAlignment.of(keypoints)
        drop = _FACE_DROP * portrait.side
        return FaceAlignment(
            x=portrait.x - drop * math.sin(portrait.angle),
            y=portrait.y + drop * math.cos(portrait.angle),
            side=_FACE_IN_A_PORTRAIT * portrait.side,
            angle=portrait.angle,
        )

    @staticmethod
    def square_by_mesh(points: Floats) -> FaceAlignment:
        """The least square around the face that is level with its eyes."""
        across, down = (points[263, :2] - points[33, :2]).tolist()
        angle = math.atan2(down, across)
        turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        level = turn @ points[:, :2].T
        least, most = level.min(1), level.max(1)
        x, y = ((least + most) / 2 @ turn).tolist()
        return FaceAlignment(x=x, y=y, side=max(float((most - least).max()), 1), angle=angle)

    def cut(self, picture: Pixels, square: FaceAlignment) -> tuple[Pixels, Transform]:
        transform = square.crop(self.size, _FACE_MARGIN)
        return warp_crop(picture, transform, self.size, pad=None, max_step=_MAX_STEP), transform

    def decode(self, outputs: Sequence[Tensor]) -> Floats | None:
        """(468, 3) points in the crop's pixels. None if it shows no face."""
        points = outputs[0].reshape(MESH_POINTS, 3)
        return points if outputs[1].item() > 0 and np.isfinite(points).all() else None


class IrisModel(ImageModel):
    """Gives the lids and the iris of a right eye. A left one is shown to it in the mirror."""

    job = "iris landmarks"

    def outputs(self) -> tuple[Output, ...]:
        return tuple(
            Output(key=self.manifest.output(n), shape=(1, 3 * count), ones_vary=True)
            for n, count in enumerate((71, 5))
        )

    def transform_for(self, mesh: Floats, eye: str) -> Transform:
        """The map to the crop of `right_eye` or `left_eye`."""
        corners = OUTLINES[eye][::8] if eye == "right_eye" else OUTLINES[eye][8::-8]
        (left, top, _), (right, bottom, _) = (mesh[corner].tolist() for corner in corners)
        x, y, across, down = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        side = max(math.hypot(across, down), 1)
        square = FaceAlignment(x=x, y=y, side=side, angle=math.atan2(down, across))
        matrix = square.crop(self.size, _EYE_MARGIN).matrix
        if eye == "left_eye":
            matrix[0] = [0, 0, self.size[0]] - matrix[0]
        return Transform(matrix)

    def cut(self, picture: Pixels, transform: Transform) -> Pixels:
        return warp_crop(picture, transform, self.size, pad=None, max_step=_MAX_STEP)

    def decode(self, outputs: Sequence[Tensor], eye: str) -> Floats:
        """(21, 2) points in the crop: 16 around the eye, the iris's centre, and 4 around that."""
        lids, iris = (each.reshape(-1, 3)[:, :2] for each in outputs)
        return np.vstack([lids[_LID_POINTS], iris if eye == "right_eye" else iris[[0, 3, 2, 1, 4]]])
