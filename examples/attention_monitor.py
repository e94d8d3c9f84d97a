"""Says when someone's eyes stay shut, or they look away, here and on MQTT.

python examples/attention_monitor.py 0 mqtt://localhost

Home Assistant finds the sensors "Eyes closed" and "Looking away" by itself.
"""

import sys

import lensflow

MESSAGES = {
    "eyes_closed": "has had their eyes shut for {duration:.1f} s",
    "eyes_opened": "opened their eyes after {duration:.1f} s",
    "looked_away": "has been looking away for {duration:.1f} s",
    "looked_back": "looked back after {duration:.1f} s",
}


def report(event):
    if message := MESSAGES.get(event["type"]):
        print(f"{event['media_time']:.1f} s: face {event['track']} {message.format(**event)}")


lensflow.run(
    sys.argv[1],
    pipeline="attention",
    step_options={"attention": {"closed_seconds": 1, "away_seconds": 2}},
    mqtt=sys.argv[2],
    mqtt_results=False,
    on_event=report,
)
