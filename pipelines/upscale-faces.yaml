version: 1
description: Enlarge a small stream, and then parse its faces.
steps:
  - upscale: {model: upscaler-video}
  - detect: {model: blazeface, min_score: 0.5, follow: 0.2}
  - track
  - events
  - parse-faces: {model: face-parser}
