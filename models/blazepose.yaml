version: 1
description: Finds bodies by their faces, Google's BlazePose detector
licence: Apache-2.0
kind: blazepose
input:
  size: 224x224
  layout: NHWC
  colour: RGB
  mean: 127.5
  std: 127.5
  pad: 0
labels: [person]
files:
  - name: pose_detection.tflite
    sha256: 9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c
    origins:
      - wheel:
          requirement: mediapipe==0.10.21
          platform: manylinux_2_28_x86_64
          sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
          member: mediapipe/modules/pose_detection/pose_detection.tflite
