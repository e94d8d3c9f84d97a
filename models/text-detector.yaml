version: 1
description: Finds lines of text, such as number plates, Baidu's PP-OCRv6 (small)
licence: Apache-2.0
kind: text-detector
input:
  size: 640x384
  smaller_sizes: [320x320, 320x224, 224x128]
  colour: BGR
  mean: 127.5
  std: 127.5
  fit: corner
files:
  - name: PP-OCRv6_det_small.onnx
    sha256: 090f04abcd9d9a7498bc4ebf677e4cb9bdce1fe4197ddb7e529f1ef44e1ff94f
    origins:
      - wheel:
          requirement: rapidocr==3.10.0
          sha256: 2fc34e26cd0f48514804a94f8832283039c7334076bff60768b1fed9ad068050
          member: rapidocr/models/PP-OCRv6_det_small.onnx
