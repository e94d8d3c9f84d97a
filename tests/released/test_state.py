"""`state-5f0946a` is what that release left when it was killed, with its broker away.

One visitor had come and gone, and a second was in the zone. `shed` had been switched off.
"""

import hashlib
import shutil
from pathlib import Path

from released.surface import WATCHED
from support.media import read_lines
from support.servers import free_port
from support.site import Site

SAMPLE = Path(__file__).with_name("state-5f0946a")


def test_all_that_the_release_stored_is_still_there(command, broker, tmp_path):
    seen, site = broker.start().subscribe(), Site(command, tmp_path)
    state = shutil.copytree(SAMPLE, tmp_path / "state", copy_function=shutil.copy)
    # These files are named after ports, which are others here.
    owner = hashlib.sha256(f"127.0.0.1:{broker.port}/lensflow".encode()).hexdigest()[:12]
    for path in list(state.glob("outbox-*")):
        path.rename(path.with_stem(f"outbox-{owner}"))
    stored = read_lines(SAMPLE / "web-events-28080.jsonl")
    (state / "web-events-28080.jsonl").rename(state / f"web-events-{site.port}.jsonl")

    away = {"source": f"rtsp://127.0.0.1:{free_port()}/away"}
    cameras = {"yard": {**away, **WATCHED, "clips": True}, "shed": {**away, "pipeline": "none"}}
    site.start(cameras, mqtt={"url": broker.url})
    site.run.until(lambda: len(seen.json("lensflow/events")) == 5)
    *waiting, leaving, ending = seen.json("lensflow/events")
    assert waiting == stored[-3:]
    assert [(e["type"], e["reason"], e["object_id"]) for e in (leaving, ending)] == [
        (kind, "crash", stored[-1]["object_id"]) for kind in ("zone_leave", "end")
    ]
    assert site.run.until(lambda: seen.last("lensflow/yard/line/gate/in")) == b"2"
    assert site.run.until(lambda: seen.last("lensflow/shed/enabled")) == b"OFF"
    listed = {event["id"]: event for event in site.json("/api/events")}
    for event in stored:
        assert event.items() <= listed[event["id"]].items()
        for kind in ("snapshot", "clip"):
            kept = SAMPLE / f"{kind}s/yard" / Path(event[kind]).name
            assert site.open(listed[event["id"]][f"{kind}_url"]).read() == kept.read_bytes()
