version: 1
description: Pan and zoom to keep the faces framed.
paint: false
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3, close_ups: true, confirm: true}
  - track
  - auto-frame
