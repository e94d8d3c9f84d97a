version: 1
description: Find and track faces.
steps:
  - detect: {model: blazeface, min_score: 0.5, close_ups: true, confirm: true}
  - track
  - events
  - face-mesh: {model: face-mesh, on_demand: true}
