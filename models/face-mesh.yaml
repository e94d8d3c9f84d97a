version: 1
description: 468 points of a face, Google's face mesh
licence: Apache-2.0
kind: face-mesh
input:
  size: 192x192
  layout: NHWC
  colour: RGB
  mean: 0
  std: 255
files:
  - name: face_landmark.tflite
    sha256: 1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814
    origins:
      - wheel:
          requirement: mediapipe==0.10.21
          platform: manylinux_2_28_x86_64
          sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
          member: mediapipe/modules/face_landmark/face_landmark.tflite
