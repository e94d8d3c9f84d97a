"""Made-up things to teach, and the folder that they are taught in."""

import cv2
import numpy as np
import yaml


def teach(path, picture, **note):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), picture)
    if note:
        path.with_name(f"{path.name}.yaml").write_text(yaml.safe_dump(note))
    return path


def grainy(picture, seed, light=1):
    noise = np.random.default_rng(seed).normal(0, 1.5, (*picture.shape[:2], 1))
    return (picture * light + noise).clip(0, 255).astype(np.uint8)
