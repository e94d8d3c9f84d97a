version: 1
description: All that the demo's panels are made from.
paint: false
steps:
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, follow: 0.3}
  - track
  - parse-faces: {model: face-parser}
  - segment-person: {model: selfie}
