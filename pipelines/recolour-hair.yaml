version: 1
description: Dye the hair, keeping its texture.
paint: false
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3, close_ups: true}
  - track
  - parse-faces: {model: face-parser}
  - recolour: {classes: hair, colour: '#7a2a3c'}
