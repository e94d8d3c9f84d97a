"""What another package needs to add a step, a sink, a kind of model or an engine.

These names are public, with the members that docs/plugins.md describes.
"""

from lensflow.core.step import BlockingStep, Step
from lensflow.core.transform import Transform
from lensflow.inference.blocking_engine import BlockingEngine
from lensflow.inference.engine import Output
from lensflow.models.manifest import ImageManifest
from lensflow.models.model import Detector, ImageModel
from lensflow.steps.custom_events import with_event
from lensflow.steps.model_step import ModelStep
from lensflow.steps.results import with_mask, with_matte

__all__ = [
    "BlockingEngine",
    "BlockingStep",
    "Detector",
    "ImageManifest",
    "ImageModel",
    "ModelStep",
    "Output",
    "Step",
    "Transform",
    "with_event",
    "with_mask",
    "with_matte",
]
