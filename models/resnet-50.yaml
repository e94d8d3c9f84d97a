version: 1
description: Classification into ImageNet's 1,000 classes, Microsoft's ResNet-50
licence: Apache-2.0
kind: classifier
input:
  size: 224x224
  colour: RGB
  mean: [123.675, 116.28, 103.53]
  std: [58.395, 57.12, 57.375]
  fit: crop
labels_file: resnet-50.labels.txt
convert_from: microsoft/resnet-50
files:
  - name: resnet-50.xml
  - name: resnet-50.bin
  - name: resnet-50.labels.txt
