version: 1
description: People, vehicles, bikes and animals, as fixed cameras see them
licence: Apache-2.0
kind: yolox
input:
  size: 416x416
  smaller_sizes: [416x256, 416x320, 256x416, 320x416]
  colour: BGR
  fit: corner
  pad: 114
labels: [person, car, bus, truck, bicycle, motorcycle, bird, cat, dog, horse, sheep, cow, bear]
needs_f32: true  # in bf16 it finds a fifth fewer people in infrared
general: yolox-nano
files:
  - name: yolox-cctv.onnx
