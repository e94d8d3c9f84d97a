"""Time-outs for tests that must not depend on the machine's speed.

Give them to a command as `tunables=`, or to this process with `tune`.
"""

import os

from lensflow.system.tunables import VARIABLE

# A run waits only moments for its broker and, once stopped, for its outputs. These let it finish.
PATIENT = {"shutdown": 60} | dict.fromkeys(
    ("drain", "event_readers", "broker_first_try", "broker_goodbye", "broker_picture"), 30
)
# A main stream is decoded for every snapshot, however long that takes.
EVERY_SNAPSHOT = {"sharp_wait": 30, "sharp_silence": 10, "sharp_share": 100}
# A live camera's frames wait for its steps and its outputs, where they would be dropped.
EVERY_FRAME = {"backlog": 1000}


def environment_for(tunables):
    pairs = (f"{name}={value}" for name, value in tunables.items())
    return {VARIABLE: ",".join([os.environ.get(VARIABLE, ""), *pairs])}


def tune(monkeypatch, **tunables):
    monkeypatch.setenv(VARIABLE, environment_for(tunables)[VARIABLE])
