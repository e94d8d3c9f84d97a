version: 1
description: Face detection for small faces and crowds, YuNet
licence: MIT
kind: yunet
input:
  size: 640x640
  smaller_sizes: [640x384, 640x480, 384x640, 480x640]
  colour: BGR
  fit: corner
  pad: 0
labels: [face]
files:
  - name: face_detection_yunet_2023mar.onnx
    sha256: 8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4
    origins:
      - url: https://huggingface.co/opencv/face_detection_yunet/resolve/main/face_detection_yunet_2023mar.onnx
