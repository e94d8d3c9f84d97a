"""Each `state-…` is what that release left when it was killed, with its broker away.

One visitor had come and gone, and a second was in the zone. In the first, `shed` had been switched
off. In the second, `yard` had been recorded for 48 s, and `events-daf5eae.jsonl` has its events.
"""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from released.surface import WATCHED
from support.media import read_lines, read_video
from support.scenes import passer_by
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


def test_the_second_releases_history_and_recordings_are_still_there(command, broker, tmp_path):
    def digest(value):
        return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]

    seen, site = broker.start().subscribe(), Site(command, tmp_path)
    sample, address = SAMPLE.with_name("state-daf5eae"), f"127.0.0.1:{broker.port}/lensflow"
    state = shutil.copytree(sample, tmp_path / "state", copy_function=shutil.copy)
    # The broker's port is another here. So are the page's and the file's path, as after a move.
    record = json.loads((state / "sites/1.json").read_text())
    record["keys"]["broker"] = digest(address)
    (state / "sites/1.json").write_text(json.dumps(record))
    with closing(sqlite3.connect(state / "sites/1.sqlite", isolation_level=None)) as store:
        store.execute(
            "UPDATE pending SET consumer = ? WHERE consumer LIKE 'mqtt%'",
            [f"mqtt {digest(address)}"],
        )
    stored = read_lines(SAMPLE.with_name("events-daf5eae.jsonl"))
    media = {path.relative_to(sample): path.read_bytes() for path in sample.glob("*/yard/**/*.*")}

    (tmp_path / "trial.yaml").write_text(
        "state_dir: state\nrecord_megabytes: 0.001\nclip_megabytes: 0.001\n"
        "defaults: {pipeline: motion, live: true, record: true, clips: true}\n"
        "cameras: {yard: {source: yard.mp4}}"
    )
    passer_by(tmp_path / "yard.mp4")
    command("run", "--config", "trial.yaml", "--max-frames", 3).finish()

    away = {"source": f"rtsp://127.0.0.1:{free_port()}/away"}
    site.start({"yard": away | WATCHED}, mqtt={"url": broker.url})
    site.run.until(lambda: len(seen.json("lensflow/events")) == len(stored) + 2)
    *waiting, _, ending = seen.json("lensflow/events")
    assert waiting == stored and (ending["reason"], ending["time"]) == ("crash", stored[-1]["time"])
    assert len(site.json("/api/events?q=motion")) == len(site.json("/api/events"))
    assert sum(row["count"] for row in site.json("/api/counts?line=gate")) == 2
    for event in site.json("/api/events"):
        for kind in ("snapshot", "clip"):
            link = f"/{kind}s/yard/{Path(event[kind]).name}"
            assert site.open(link).read() == media[Path(link[1:])]
    span = "start=2027-01-02T16:09:00Z&end=2027-01-02T16:10:00Z"
    (tmp_path / "all.mp4").write_bytes(site.open(f"/cameras/yard/recording.mp4?{span}").read())
    assert len(read_video(tmp_path / "all.mp4")) > 460
    site.run.stop()
    assert {path: (state / path).read_bytes() for path in media} == media
