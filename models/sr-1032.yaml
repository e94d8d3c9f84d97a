version: 1
description: Upscaling by 4, Intel's 1032
licence: Apache-2.0
kind: upscaler
input:
  name: "0"
  colour: BGR
upscaling:
  scale: 4
  bicubic_input: "1"
  output_range: [0, 1]
files:
  - name: single-image-super-resolution-1032.xml
    sha256: fd0b648583d32fcda7892a225c5bcfc6e79628e5cacd711fec18ddf5a2ca6fef
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2021.4/models_bin/3/single-image-super-resolution-1032/FP16/single-image-super-resolution-1032.xml
  - name: single-image-super-resolution-1032.bin
    sha256: a52a4549011480d90246bbe6118718ee485c130480bbf5f7befdb3d5a2a1f057
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2021.4/models_bin/3/single-image-super-resolution-1032/FP16/single-image-super-resolution-1032.bin
