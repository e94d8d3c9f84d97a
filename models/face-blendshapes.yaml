version: 1
description: 52 expressions from a face mesh, and the canonical face, Google's
licence: Apache-2.0
kind: blendshapes
files:
  - name: face_blendshapes.tflite
    sha256: 4f36dded049db18d76048567439b2a7f58f1daabc00d78bfe8f3ad396a2d2082
    inside:
      name: face_landmarker.task
      sha256: 64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff
      origins:
        - url: https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1/face_landmarker.task
  - name: geometry_pipeline_metadata_landmarks.binarypb
    sha256: bdbcda96dfcb7da883da124aaa2c55dee49770d934f0fcc71747f8c21bdc75b4
    inside:
      name: face_landmarker.task
      sha256: 64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff
      origins:
        - url: https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1/face_landmarker.task
