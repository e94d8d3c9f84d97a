version: 1
description: Brighten a dark webcam, and take out its noise.
paint: false
steps:
  - low-light
