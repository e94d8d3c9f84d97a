version: 1
description: Dye the hair, keeping its texture.
paint: false
on_demand: true
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3, close_ups: true, confirm: true}
  - track
  - parse-faces: {model: face-parser, tolerance: 60}   # hair need not wake it for each word
  - segment-person: {model: selfie}
  - recolour: {classes: hair, colour: '#7a2a3c'}
