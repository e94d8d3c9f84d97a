version: 1
description: People, vehicles and bikes from a fixed camera, Intel's 2000
licence: Apache-2.0
kind: ssd
input:
  size: 256x256
  colour: BGR
  fit: stretch
labels: [vehicle, person, bike]
files:
  - name: person-vehicle-bike-detection-2000.xml
    sha384: d920f8564b6a472203f5256a99d2b5b3822765ebd39aff55543a6505f0d22a82e2d7de7adb3cbc4fef06dc42ad50c9c6
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/person-vehicle-bike-detection-2000/FP16/person-vehicle-bike-detection-2000.xml
  - name: person-vehicle-bike-detection-2000.bin
    sha384: d84eca5a354caac23f275c6c4e7bd7cc55742cfa3b819f5de16c91d4c535890370b159f968f3d3e9e570483369a45ea8
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/person-vehicle-bike-detection-2000/FP16/person-vehicle-bike-detection-2000.bin
