version: 1
description: Reads a line of text, such as a number plate, Baidu's PP-OCRv6 (small)
licence: Apache-2.0
kind: text-reader
input:
  size: 224x48
  colour: BGR
  mean: 127.5
  std: 127.5
alphabet: |-   # the first of its 18,708 characters
  !"#$%&'()*+,-./:;<=>?@[\]^_`{|}~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz
files:
  - name: PP-OCRv6_rec_small.onnx
    sha256: 6f327246b50388f3c176ae304bd95767ea6dc0c9ae92153ef8cbe210b3c14884
    origins:
      - wheel:
          requirement: rapidocr==3.10.0
          sha256: 2fc34e26cd0f48514804a94f8832283039c7334076bff60768b1fed9ad068050
          member: rapidocr/models/PP-OCRv6_rec_small.onnx
