version: 1
description: Raise events when eyes blink or stay shut, or a head stays turned away.
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.5, close_ups: true, confirm: true}
  - track
  - events
  - face-mesh: {model: face-mesh}
  - attention
  - blinks
