version: 1
description: Put the person before a picture, a video, a colour, or nothing.
paint: false
on_demand: true
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3, close_ups: true, confirm: true}
  - track
  - parse-faces: {model: face-parser}
  - segment-person: {model: selfie}
  - replace-background
