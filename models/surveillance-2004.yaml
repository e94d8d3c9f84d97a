version: 1
description: People, vehicles and bikes from a fixed camera, Intel's 2004
licence: Apache-2.0
kind: boxes-and-labels
input:
  size: 448x256
  colour: BGR
  fit: stretch
outputs: [boxes, labels]
labels: [vehicle, person, bike]
files:
  - name: person-vehicle-bike-detection-2004.xml
    sha384: 19a906728e2ecbe59af76977f6c28a8f4c4f2c90bc79769026f080d18054eec1846ee2a5df41acb02f0928636279b002
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/person-vehicle-bike-detection-2004/FP16/person-vehicle-bike-detection-2004.xml
  - name: person-vehicle-bike-detection-2004.bin
    sha384: b05653a5f220e21ba57b9d1a3f95f0b83ea1c97879398d1b6422a51c2955adcc8467508002fe503064ce4ee9f85e2508
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/person-vehicle-bike-detection-2004/FP16/person-vehicle-bike-detection-2004.bin
