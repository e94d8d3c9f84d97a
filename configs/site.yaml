# A whole site: who comes and goes, in Home Assistant. See docs/home-assistant.md.
#   export CAMERA_PASSWORD=... MQTT_PASSWORD=...
#   lensflow check --config configs/site.yaml
version: 1
name: home                                   # to which its history and its files belong
web: 8080                                    # on this machine only; see docs/web.md
mqtt:
  url: mqtt://homeassistant.example:1883
  username: lensflow
  password: ${MQTT_PASSWORD}
defaults:
  pipeline: objects
  username: viewer
  password: ${CAMERA_PASSWORD}
cameras:
  door:
    source: rtsp://door.example/sub          # the small stream is all that the model needs
    clip_source: rtsp://door.example/main    # the large one, for a clip of each visit
    labels: [person]
    zones:                                   # fractions of the frame, from its top left
      porch:
        points: [[0.1, 0.5], [0.6, 0.5], [0.6, 1], [0.1, 1]]
        dwell: 2
    record: true
    alerts:
      visitor: {zones: [porch], cooldown: 60}
    ignore:
      - [[0, 0], [0.35, 0], [0.35, 0.06], [0, 0.06]]   # the camera's own clock
  drive:
    source: rtsp://drive.example/sub
    labels: [person, car, truck, bicycle]
    min_area: 0.002
    fps: 8
    lines:
      gate: [[0, 0.7], [1, 0.7]]             # "in" is downwards
  shed:
    source: rtsp://shed.example/sub
    pipeline: motion
    num_requests: 1
