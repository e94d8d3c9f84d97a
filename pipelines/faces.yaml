version: 1
description: Find faces.
steps:
  - detect: {model: blazeface, min_score: 0.5}
