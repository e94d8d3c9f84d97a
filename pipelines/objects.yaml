version: 1
description: Find and track people, vehicles, animals and other things.
fps: 5
steps:
  - gate
  - detect: {model: yolox-nano, min_score: 0.5, weak_score: 0.1, regions: 2}
  - track
  - events
