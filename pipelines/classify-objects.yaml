version: 1
description: Find and track objects, and then name each more closely.
fps: 5
steps:
  - gate
  - detect: {model: yolox-nano, min_score: 0.5, weak_score: 0.1, regions: 2}
  - track: {background: true}
  - classify: {model: resnet-50, top: 3, objects: true}
  - appearance
  - events
