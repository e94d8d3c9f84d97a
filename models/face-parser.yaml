version: 1
description: Face parsing, small and fast
licence: Non-commercial use only (learnt from CelebAMask-HQ)
kind: segmentation
input:
  size: 256x256
  colour: RGB
  mean: [123.675, 116.28, 103.53]
  std: [58.395, 57.12, 57.375]
  pad: 114
labels: [background, skin, l_brow, r_brow, l_eye, r_eye, eye_g, l_ear, r_ear, ear_r, nose, mouth,
         u_lip, l_lip, neck, neck_l, cloth, hair, hat]
files:
  - name: face-parser.xml
  - name: face-parser.bin
