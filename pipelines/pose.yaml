version: 1
description: Give every person 33 points of the body.
steps:
  - pose: {model: pose-landmarks}
  - events
