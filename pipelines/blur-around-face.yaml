version: 1
description: Blur everything but the head and shoulders.
paint: false
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3, close_ups: true}
  - track
  - parse-faces: {model: face-parser}
  - blur-background: {classes: person}
