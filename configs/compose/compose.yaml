# lensflow with its web UI on port 8080, and Mosquitto on 1883. See docs/operations.md.
services:
  lensflow:
    build:
      context: ../..
      dockerfile: configs/Dockerfile
    restart: unless-stopped
    depends_on: [mosquitto]
    ports: ["8080:8080"]
    environment:
      WEB_TOKEN: ${WEB_TOKEN:?Put a WEB_TOKEN of at least 12 characters into .env}
      MQTT_PASSWORD: ${MQTT_PASSWORD:?Put an MQTT_PASSWORD into .env}
      TIME_ZONE: ${TIME_ZONE:-UTC}
    volumes:
      - configuration:/etc/lensflow
      - state:/var/lib/lensflow
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]
      start_period: 60s
    logging: {driver: local}    # which rotates the log; the default driver does not
    # For a webcam, and an Intel GPU. The numbers are the host's groups:
    # stat -c %g /dev/video0 /dev/dri/renderD128
    # devices: ["/dev/video0:/dev/video0", "/dev/dri:/dev/dri"]
    # group_add: ["44", "109"]

  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    ports: ["1883:1883"]
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD}
    command:
      - sh
      - -ec
      - |
        rm -f /mosquitto/data/passwords
        mosquitto_passwd -c -b /mosquitto/data/passwords lensflow "$$MQTT_PASSWORD"
        chown mosquitto:mosquitto /mosquitto/data/passwords
        exec mosquitto -c /etc/mosquitto.conf
    volumes:
      - ./mosquitto.conf:/etc/mosquitto.conf:ro
      - broker:/mosquitto/data
    logging: {driver: local}

volumes:
  configuration:
  state:
  broker:
