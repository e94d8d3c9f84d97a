"""Other values for the product's constants, for tests that must not depend on the machine's speed.

Give them to a command as `constants=`, or to this process with `set_constants`.
"""

# A run waits only moments for its broker and, once stopped, for its outputs. These let it finish.
PATIENT = {
    "api.foreground.SHUTDOWN_SECONDS": 60,
    "runtime.supervisor._DRAIN_SECONDS": 30,
    "events.reader._HURRIED_SECONDS": 30,
    "sinks.mqtt.sink._FIRST_TRY_SECONDS": 30,
    "sinks.mqtt.sink._GOODBYE_SECONDS": 30,
    "sinks.mqtt.sink._PICTURE_SECONDS": 30,
}
# A live camera's frames wait for its steps and its outputs, where they would be dropped.
EVERY_FRAME = {
    "runtime.frame_reader._WAITING_FRAMES": 1000,
    "runtime.frame_reader._WAITING_FOR_ONE_REQUEST": 1000,
    "core.sink.Sink.backlog": 1000,
}


def set_constants(monkeypatch, constants):
    for path, value in constants.items():
        monkeypatch.setattr(f"lensflow.{path}", value)
