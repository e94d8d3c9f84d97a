version: 1
description: Find and track objects, and read the vehicles' number plates.
fps: 5
steps:
  - gate
  - detect: {model: yolox-cctv, min_score: 0.5, weak_score: 0.1, regions: 2}
  - track: {background: true}
  - read-plates: {model: text-reader}
  - appearance
  - events
