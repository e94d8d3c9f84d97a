"""What a camera can be told to look for."""

from __future__ import annotations

from lensflow.config.recipe import load_recipe
from lensflow.config.settings import CameraSettings
from lensflow.config.stacking import stacked
from lensflow.models.manifest import load_manifest


def detectable_labels(camera: CameraSettings) -> list[str]:
    """Its detector's labels, and those of the general model that would take that one's place."""
    recipe = stacked([*map(load_recipe, dict.fromkeys(camera.pipeline))])
    if not ((step := recipe.detector) and step.choice):
        return []
    named = camera.detector or (camera.model if recipe.main is step else None)
    manifests = [load_manifest(str(named or step.choice.model))]
    if not named and (general := getattr(manifests[0], "general", None)):
        manifests.append(load_manifest(general))
    return list(dict.fromkeys(label for each in manifests for label in getattr(each, "labels", ())))
