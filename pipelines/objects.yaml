version: 1
description: Find and track people, vehicles, bikes and animals.
fps: 5
steps:
  - gate
  - detect: {model: yolox-cctv, min_score: 0.5, weak_score: 0.1, regions: 2}
  - track: {background: true}
  - appearance
  - events
