version: 1
description: Colour the lips, keeping their texture.
paint: false
on_demand: true
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3, close_ups: true, confirm: true}
  - track
  - parse-faces: {model: face-parser, body: false}
  - segment-person: {model: selfie}
  - recolour: {classes: lips, colour: '#c42848', strength: 0.6}
