"""Reads a picture whose pixels are whole, but whose file has a flaw that Pillow refuses."""

from __future__ import annotations

from pathlib import Path

import av
import numpy as np
from PIL import Image

from lensflow.media.containers import open_input
from lensflow.media.orientation import Orientation

_FORMATS = "jpeg_pipe,png_pipe,bmp_pipe,tiff_pipe,webp_pipe,image2"


def read_flawed(path: Path, megapixels: int) -> Image.Image | None:
    """Decode the picture with FFmpeg, upright. None if the pixels are damaged too."""
    strict = {"err_detect": "explode", "max_pixels": str(megapixels * 10**6)}
    try:
        with open_input(
            f"file:{path}",
            container_options={"format_whitelist": _FORMATS, "pattern_type": "none"},
            options={"max_pixels": strict["max_pixels"]},
        ) as container:
            stream = container.streams.video[0]
            stream.codec_context.options = strict
            frame = next(container.decode(stream), None)
    except av.FFmpegError:
        return None
    if frame is None or frame.is_corrupt:
        return None
    parts = frame.format.components
    transparent = frame.format.has_palette or any(part.is_alpha for part in parts)
    if transparent:
        pixel_format = "rgba"
    elif len(parts) == 1:
        pixel_format = "gray"
    else:
        pixel_format = "rgb24"
    pixels = frame.to_ndarray(format=pixel_format)
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        pixels = Orientation.from_display_matrix(bytes(matrix)).apply(pixels)
    image = Image.fromarray(np.ascontiguousarray(pixels))
    if (profile := frame.side_data.get("ICC_PROFILE")) is not None:
        image.info["icc_profile"] = bytes(profile)
    return image
