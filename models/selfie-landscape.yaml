version: 1
description: The whole person, Google's selfie segmenter for wide frames
licence: Apache-2.0
kind: segmentation
input:
  size: 256x144
  layout: NHWC
  colour: RGB
  mean: 0
  std: 255
  fit: stretch
mask_format: foreground
labels: [background, person]
files:
  - name: selfie_segmentation_landscape.tflite
    sha256: a77d03f4659b9f6b6c1f5106947bf40e99d7655094b6527f214ea7d451106edd
    origins:
      - wheel:
          requirement: mediapipe==0.10.21
          platform: manylinux_2_28_x86_64
          sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
          member: mediapipe/modules/selfie_segmentation/selfie_segmentation_landscape.tflite
