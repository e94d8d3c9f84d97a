# Face parsing on the first webcam, in a mirrored window.
#   lensflow run --config configs/webcam.yaml
version: 1
show: true
mirror: true
cameras:
  me:
    source: 0
    size: 1280x720
    capture_fps: 30
