version: 1
description: Enlarge each frame by 2, 3 or 4.
paint: false
steps:
  - upscale: {model: upscaler}
