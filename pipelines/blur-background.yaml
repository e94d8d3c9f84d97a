version: 1
description: Blur everything but the person.
paint: false
on_demand: true
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3, close_ups: true, confirm: true}
  - track
  - parse-faces: {model: face-parser}
  - segment-person: {model: selfie}
  - blur-background: {classes: person}
