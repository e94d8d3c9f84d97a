version: 1
description: 33 points of a body, Google's BlazePose (full)
licence: Apache-2.0
kind: pose-landmarks
input:
  size: 256x256
  layout: NHWC
  colour: RGB
  mean: 0
  std: 255
files:
  - name: pose_landmark_full.tflite
    sha256: e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f
    origins:
      - wheel:
          requirement: mediapipe==0.10.21
          platform: manylinux_2_28_x86_64
          sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
          member: mediapipe/modules/pose_landmark/pose_landmark_full.tflite
