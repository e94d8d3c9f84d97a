version: 1
description: Find every face, align it, and parse it into 19 classes.
fallback: segment   # where the detector cannot be had
steps:
  - detect: {model: blazeface, min_score: 0.5, follow: 0.2}
  - track
  - events
  - parse-faces: {model: face-parser, margin: 1.2}
