"""`lensflow models convert`."""

from __future__ import annotations

import re
from pathlib import Path

from lensflow.core.errors import ConfigError, InferenceError
from lensflow.models import conversion

_TOO_FAR = 0.05


def convert(source: str, output: Path | None, shape: str | None, precision: str) -> None:
    half = {"f16": True, "fp16": True, "f32": False, "fp32": False}.get(precision.lower())
    if half is None:
        raise ConfigError("IR holds its weights in f16 or f32. Give --precision one of those.")
    if shape and not re.fullmatch(
        r"\[?\s*[1-9]\d{0,4}(\s*[xX,\u00d7]\s*[1-9]\d{0,4})+\s*\]?", shape
    ):
        raise ConfigError("Write --shape as the first input's lengths, such as 1x3x224x224.")
    lengths = [int(length) for length in re.findall(r"\d+", shape or "")]
    name = Path(source)
    output = output or Path(f"{name.stem if name.is_file() else name.name}.xml")
    done = conversion.convert(source, output, lengths or None, half=half)
    print(
        f"Wrote {output}, with {output.with_suffix('.bin').stat().st_size / 1e6:.1f} MB of weights."
    )
    if done.difference is None:
        print(f"It was not compared with the original. {done.not_compared}")
    else:
        print(f"On a random input, it differs from the original by at most {done.difference:.3%}.")
        if done.difference > _TOO_FAR:
            remedy = (
                "Try --precision f32" if half else "Try it on real pictures before you rely on it"
            )
            raise InferenceError(
                f"That is too far, unless it gives labels or sorted boxes. {remedy}."
            )
