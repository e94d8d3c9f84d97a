version: 1
description: Find every face, align it, and parse it into 19 classes.
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3, close_ups: true, confirm: true}
  - small-faces: {model: yunet, min_score: 0.7, weak_score: 0.5, follow: 0.3}
  - track
  - events
  - face-mesh: {model: face-mesh, on_demand: true}
  - parse-faces: {model: face-parser}
  - overlay
