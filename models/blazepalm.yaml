version: 1
description: Palm detection, Google's BlazePalm (full)
licence: Apache-2.0
kind: blazepalm
input:
  size: 192x192
  layout: NHWC
  colour: RGB
  mean: 0
  std: 255
  pad: 0
labels: [hand]
files:
  - name: palm_detection_full.tflite
    sha256: 1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54
    origins:
      - wheel:
          requirement: mediapipe==0.10.21
          platform: manylinux_2_28_x86_64
          sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
          member: mediapipe/modules/palm_detection/palm_detection_full.tflite
