version: 1
description: Tells people apart by their faces, Intel's face-reidentification-retail-0095
licence: Apache-2.0
kind: face-embedding
input:
  size: 128x128
  colour: BGR
files:
  - name: face-reidentification-retail-0095.xml
    sha384: 689fb39e94bbd0d22cfeeb9292d0b91ac753424a7ee2c0555070e4038a00bfcaad473b47303012b9a393027dbad0dbce
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/face-reidentification-retail-0095/FP16/face-reidentification-retail-0095.xml
  - name: face-reidentification-retail-0095.bin
    sha384: 6d51703e854509dafdab9dfc6b932136d301d95be6d52c9c23b5a4f5de1ffec80e8d38b87e0e9556ad36f0dded1588ed
    origins:
      - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/face-reidentification-retail-0095/FP16/face-reidentification-retail-0095.bin
