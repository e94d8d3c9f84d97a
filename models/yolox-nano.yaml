version: 1
description: Object detection, Megvii's YOLOX-Nano
licence: Apache-2.0
kind: yolox
input:
  size: 416x416
  smaller_sizes: [416x256, 416x320, 256x416, 320x416]
  colour: BGR
  fit: corner
  pad: 114
labels: [person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
         fire hydrant, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow,
         elephant, bear, zebra, giraffe, backpack, umbrella, handbag, tie, suitcase, frisbee,
         skis, snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, surfboard,
         tennis racket, bottle, wine glass, cup, fork, knife, spoon, bowl, banana, apple,
         sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch,
         potted plant, bed, dining table, toilet, tv, laptop, mouse, remote, keyboard, cell phone,
         microwave, oven, toaster, sink, refrigerator, book, clock, vase, scissors, teddy bear,
         hair drier, toothbrush]
files:
  - name: yolox_nano.onnx
    sha256: c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d
    origins:
      - url: https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx
