version: 1
description: 478 points of a face and its irises, Google's face mesh
licence: Apache-2.0
kind: face-mesh
input:
  size: 256x256
  layout: NHWC
  colour: RGB
  mean: 0
  std: 255
files:
  - name: face_landmarks_detector.tflite
    sha256: c7d54204ce0448474c7f3fa9af494787c0965cbdd6f20fc72867e43046bd43d5
    inside:
      name: face_landmarker.task
      sha256: 64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff
      origins:
        - url: https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1/face_landmarker.task
