version: 1
description: Hair, Google's hair segmenter
licence: Apache-2.0
kind: hair
input:
  size: 384x384
  layout: NHWC
  colour: RGB
  mean: 0
  std: 255
files:
  - name: hair_segmentation.tflite
    sha256: d2c940c4fd80edeaf38f5d7387d1b4235ee320ed120080df67c663e749e77633
    origins:
      - url: https://storage.googleapis.com/mediapipe-assets/hair_segmentation.tflite?generation=1661875756623461
