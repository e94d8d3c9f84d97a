version: 1
description: Blur the background, and keep the speaker framed.
paint: false
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3, close_ups: true, confirm: true}
  - track
  - segment-person: {model: selfie}
  - blur-background: {classes: person}
  - auto-frame
