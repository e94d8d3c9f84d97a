version: 1
description: Pixelate or blur every face, or fill it with a colour.
paint: false
steps:
  - detect: {model: yunet, min_score: 0.6, weak_score: 0.4, tiles: true}   # small faces
  - detect: {model: blazeface, min_score: 0.5, weak_score: 0.3, close_ups: true, min_side: 0.08}   # and near ones
  - turned-faces: {model: yunet}
  - track
  - hide-faces
  - events   # last, so that its snapshots have no faces either
