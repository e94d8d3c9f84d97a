version: 1
description: Give every hand 21 points, and raise events for its gestures.
steps:
  - hands: {model: hand-landmarks}
  - events
  - gestures
