version: 1
description: Report each episode of motion. Needs no model.
fps: 5
steps:
  - motion
  - events
