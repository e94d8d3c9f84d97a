version: 1
description: Give every face its landmarks, blendshapes, head pose and gaze, and raise events for its blinks.
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.5, close_ups: true, confirm: true}
  - track
  - events
  - face-mesh: {model: face-mesh}
  - blinks
