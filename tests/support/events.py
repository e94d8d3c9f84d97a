from lensflow.core.detection import Detection
from lensflow.core.events import Event


def stored_event(name, type="update", object_id="b", *, camera="door", label="cat", time=1e9):
    """An Event whose id is its name, to give to a store."""
    subject = Detection(label=label, score=1, box=(0, 0, 9, 9))
    fields = {"camera": camera, "time": time, "media_time": 0, "subject": subject}
    return Event(id=name, type=type, object_id=object_id, **fields)
