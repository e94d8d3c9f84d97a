version: 1
description: Find and track vehicles, and read their number plates.
fps: 5
steps:
  - gate
  - detect: {model: yolox-cctv, min_score: 0.5, weak_score: 0.1, labels: [car, bus, truck, motorcycle]}
  - track: {background: true}
  - read-plates: {model: text-reader}
  - appearance
  - events
