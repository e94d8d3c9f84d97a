"""Made-up things to teach, and the folder that they are taught in."""

import cv2
import numpy as np
import pytest
import yaml

from lensflow.core.errors import DownloadError
from lensflow.models.manifest import load_manifest
from lensflow.models.store import fetch_weights
from support.needs import missing


@pytest.fixture(scope="session")
def example_model():
    try:
        return fetch_weights(load_manifest("dinov2-small"))
    except DownloadError as error:
        missing(str(error))


def teach(path, picture, **note):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), picture)
    if note:
        path.with_name(f"{path.name}.yaml").write_text(yaml.safe_dump(note))
    return path


def grainy(picture, seed, light=1):
    noise = np.random.default_rng(seed).normal(0, 1.5, (*picture.shape[:2], 1))
    return (picture * light + noise).clip(0, 255).astype(np.uint8)
