# One site on several machines. See docs/cluster.md.
#   export CAMERA_PASSWORD=... MQTT_PASSWORD=...
#   lensflow run --config configs/cluster.yaml --cluster auto
version: 1
web: 8080                              # on the driver, for every camera
mqtt:
  url: mqtt://broker.example:1883
  username: lensflow
  password: ${MQTT_PASSWORD}
defaults:
  pipeline: objects
  username: viewer
  password: ${CAMERA_PASSWORD}
cameras:
  gate:                                # goes wherever there is room
    source: rtsp://gate.example/sub
  yard:
    source: rtsp://yard.example/main
    cost: 0.6                          # cores; a large stream costs more than the estimate
  warehouse:
    source: rtsp://warehouse.example/sub
    node: {building: north}            # only on nodes that were started with this label
  reception:
    source: 0                          # a USB webcam belongs to one machine
    pipeline: faces
    node: {name: front-desk}
