"""What the steps share that compare pictures of anything with a user's examples."""

from __future__ import annotations

import asyncio

from lensflow.core.detection import Box
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Frame, Pixels, still_frame
from lensflow.core.known import Example
from lensflow.core.transform import Floats
from lensflow.models.kinds.image_embedding import ImageEmbedder
from lensflow.sources.files.picture_file import read_picture
from lensflow.steps.model_step import ModelStep
from lensflow.steps.recognition.teachable import Teachable


class EmbeddingStep(Teachable, ModelStep[ImageEmbedder]):
    model_type = ImageEmbedder
    usual_model = "dinov2-small"
    seconds_per_frame = 0.004

    async def embed(self, picture: Pixels) -> Floats:
        """The features of each patch of a picture, at its own size if the device can take that."""
        runner = await self.runner.at_size((picture.shape[1], len(picture)))
        outputs = await runner.queue.infer(runner.model.prepare(picture)[0])
        return runner.model.decode(outputs)[1:]


async def picture_of(example: Example) -> Frame:
    return still_frame((await asyncio.to_thread(read_picture, example.path))[0])


def in_pixels(box: Box | None, frame: Frame) -> Box:
    """A box that is given in fractions of the frame. None is all of it."""
    left, top, right, bottom = box or (0, 0, 1, 1)
    return left * frame.width, top * frame.height, right * frame.width, bottom * frame.height


def check_size(picture: Pixels, least: int, what: str, remedy: str) -> None:
    height, width = picture.shape[:2]
    if min(width, height) < least:
        raise ConfigError(
            f"{what} is {width}x{height} pixels, and needs {least} each way to be seen. {remedy}"
        )
