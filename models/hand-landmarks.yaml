version: 1
description: 21 points of a hand, Google's (full)
licence: Apache-2.0
kind: hand-landmarks
input:
  size: 224x224
  layout: NHWC
  colour: RGB
  mean: 0
  std: 255
files:
  - name: hand_landmark_full.tflite
    sha256: 11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3
    origins:
      - wheel:
          requirement: mediapipe==0.10.21
          platform: manylinux_2_28_x86_64
          sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
          member: mediapipe/modules/hand_landmark/hand_landmark_full.tflite
