version: 1
description: Eyelids and irises, Google's iris model
licence: Apache-2.0
kind: iris
input:
  size: 64x64
  layout: NHWC
  colour: RGB
  mean: 0
  std: 255
files:
  - name: iris_landmark.tflite
    sha256: d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f
    origins:
      - wheel:
          requirement: mediapipe==0.10.21
          platform: manylinux_2_28_x86_64
          sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
          member: mediapipe/modules/iris_landmark/iris_landmark.tflite
