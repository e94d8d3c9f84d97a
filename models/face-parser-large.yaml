version: 1
description: Face parsing, better and slower, for photographs and files
licence: Non-commercial use only (learnt from CelebAMask-HQ)
kind: segmentation
input:
  size: 352x352
  colour: BGR
  mean: [103.53, 116.28, 123.675]
  std: [57.375, 57.12, 58.395]
  pad: 114
  face_margin: 1.5
  face_drop: 0.08
  fovea: 0.7
labels: [background, skin, l_brow, r_brow, l_eye, r_eye, eye_g, l_ear, r_ear, ear_r, nose, mouth,
         u_lip, l_lip, neck, neck_l, cloth, hair, hat]
files:
  - name: face-parser-large.onnx
