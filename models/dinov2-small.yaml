version: 1
description: Features of any picture, for what is taught by example, Meta's DINOv2 ViT-S/14
licence: Apache-2.0
kind: image-embedding
input:
  size: 112x112
  colour: RGB
  mean: [123.675, 116.28, 103.53]
  std: [58.395, 57.12, 57.375]
  fit: stretch
convert_from:
  name: dinov2-small.safetensors
  sha256: ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1
  origins:
    - url: https://huggingface.co/facebook/dinov2-small/resolve/main/model.safetensors
files:
  - name: dinov2-small.xml
  - name: dinov2-small.bin
