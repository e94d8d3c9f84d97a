version: 1
description: Face detection, Google's BlazeFace (full range)
licence: Apache-2.0
kind: blazeface
input:
  size: 192x192
  smaller_sizes: [192x128, 128x192]
  layout: NHWC
  colour: RGB
  mean: 127.5
  std: 127.5
  pad: 0
labels: [face]
files:
  - name: face_detection_full_range_sparse.tflite
    sha256: 2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1
    origins:
      - wheel:
          requirement: mediapipe==0.10.21
          platform: manylinux_2_28_x86_64
          sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
          member: mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite
