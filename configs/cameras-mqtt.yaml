# Two network cameras, published on MQTT. Put in your own addresses, then:
#   export CAMERA_PASSWORD=... MQTT_PASSWORD=...
#   lensflow check --config configs/cameras-mqtt.yaml
version: 1
mqtt:
  url: mqtt://broker.example:1883
  username: lensflow
  password: ${MQTT_PASSWORD}
  results: true
  stats_interval: 10
defaults:
  device: CPU
  username: viewer
  password: ${CAMERA_PASSWORD}
cameras:
  desk:
    source: rtsp://desk.example/stream1
    pipeline: face-parsing
  door:
    source: rtsp://door.example/stream2
    pipeline: faces
    fps: 5
    num_requests: 1
