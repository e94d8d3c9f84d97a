version: 1
description: Give faces, hands and bodies their landmarks, and say whose each face and hand is.
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.5, close_ups: true, confirm: true}
  - track
  - hands: {model: hand-landmarks}
  - pose: {model: pose-landmarks}
  - events
  - face-mesh: {model: face-mesh}
  - blinks
  - gestures
