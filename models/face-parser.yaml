version: 1
description: Face parsing, small and fast
licence: Non-commercial use only (learnt from CelebAMask-HQ)
kind: segmentation
input:
  size: 256x256
  colour: BGR
  mean: [103.53, 116.28, 123.675]
  std: [57.375, 57.12, 58.395]
  pad: 114
  face_margin: 1.5
  face_drop: 0.08
  fovea: 0.7
labels: [background, skin, l_brow, r_brow, l_eye, r_eye, eye_g, l_ear, r_ear, ear_r, nose, mouth,
         u_lip, l_lip, neck, neck_l, cloth, hair, hat]
scraps:   # so small a hat is a sheen on the hair, and such glasses are a shadow on the skin
  - {label: hat, beside: hair, least: 0.4}
  - {label: eye_g, beside: skin, least: 0.06}
holes:    # a hand reaches in from outside, so what the face encloses is only a shadow
  labels: [background, cloth, hat]
  within: [skin, l_brow, r_brow, l_eye, r_eye, eye_g, nose, mouth, u_lip, l_lip]
  most: 0.2
commercial:
  parse-faces: {face-mesh: face-mesh, map-faces: hair}
files:
  - name: face-parser.onnx
