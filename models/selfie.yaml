version: 1
description: The whole person, Google's selfie segmenter
licence: Apache-2.0
kind: segmentation
input:
  size: 256x256
  layout: NHWC
  colour: RGB
  mean: 0
  std: 255
  fit: stretch
mask_format: foreground
labels: [background, person]
files:
  - name: selfie_segmentation.tflite
    sha256: 9ee168ec7c8f2a16c56fe8e1cfbc514974cbbb7e434051b455635f1bd1462f5c
    origins:
      - wheel:
          requirement: mediapipe==0.10.21
          platform: manylinux_2_28_x86_64
          sha256: 05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3
          member: mediapipe/modules/selfie_segmentation/selfie_segmentation.tflite
