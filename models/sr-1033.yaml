version: 1
description: Upscaling by 3, Intel's 1033
licence: Apache-2.0
kind: upscaler
input:
  name: "0"
  colour: BGR
upscaling:
  scale: 3
  bicubic_input: "1"
  output_range: [0, 1]
files:
  - name: single-image-super-resolution-1033.xml
    sha256: 3c54e36dc59dfe97738b85fc3d8070edf5ff244aa607f0a5a39a2d6b58c96759
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2021.4/models_bin/3/single-image-super-resolution-1033/FP16/single-image-super-resolution-1033.xml
  - name: single-image-super-resolution-1033.bin
    sha256: 9a9d5a8cbd9520e4c282600feea95b31228d7de9716e8807acb53c572bd9cd31
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2021.4/models_bin/3/single-image-super-resolution-1033/FP16/single-image-super-resolution-1033.bin
